import os
import socket
import subprocess

import pytest

from airc_core import AircError
from airc_core.testing.needs import free_port, require_program, unavailable
from airc_core.testing.waiting import eventually
from airc_room.encoder import shared_encoder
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


@pytest.fixture(scope="session")
def encoder():
    """Downloads the encoder, so that search goes by meaning too."""
    try:
        shared_encoder(print)
    except AircError as error:
        unavailable(f"The encoder can't be had: {error}")


@pytest.fixture
async def on_nats(team, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    program, port = require_program("nats-server"), free_port()
    options = ["-js", "-a", "127.0.0.1", "-p", str(port), "-sd", tmp_path / "nats"]

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, *options], stderr=subprocess.DEVNULL) as server:
        try:
            await eventually(is_up)
            team.configure(bus={"url": f"nats://127.0.0.1:{port}"})
            yield
        finally:
            server.kill()


@pytest.fixture(params=["folder", "nats"])
def either_bus(request):
    if request.param == "nats":
        request.getfixturevalue("on_nats")
