import threading

import pytest

from airc_room.testing import ScriptedRoom


@pytest.fixture
def bare(tmp_path):
    """A scripted room with the starter personas."""
    with ScriptedRoom(tmp_path / "home") as room:
        yield room


@pytest.fixture
def team(bare):
    """A scripted room with two personas, perf and db."""
    bare.add_persona("perf", "Profiling and speed.")
    bare.add_persona("db", "Databases and queries.")
    return bare


@pytest.fixture
def hold():
    """An event for `Reply(hold=...)`, set at the end so that no reply hangs."""
    event = threading.Event()
    yield event
    event.set()
