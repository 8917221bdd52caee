"""What the tests of every member need."""

import signal
import threading
from collections.abc import AsyncIterator, Iterator

import pytest

from airc_core.testing import Clock


def pytest_configure() -> None:
    # A suite that is started with `&` or nohup ignores these, and so would each program
    # that it signals. A handler, unlike SIG_IGN, is not inherited.
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
async def clock() -> AsyncIterator[Clock]:
    """Time stands still until the test lets it pass."""
    with Clock() as clock:
        yield clock


@pytest.fixture
def hold() -> Iterator[threading.Event]:
    """An event for `Reply(hold=...)`, set at the end so that no reply hangs."""
    event = threading.Event()
    yield event
    event.set()
