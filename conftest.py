"""What the tests of every member need."""

import asyncio
import gc
import signal
import subprocess
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from airc_core.testing import Clock


def pytest_configure() -> None:
    # A suite that is started with `&` or nohup ignores these, and so would each program
    # that it signals. A handler, unlike SIG_IGN, is not inherited.
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    gc.set_threshold(20_000)  # As the `airc` command does.


def pytest_collection_finish() -> None:
    # What has been imported stays, and each full collection would walk it again.
    gc.freeze()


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


@pytest.fixture
def cancel_during_start(
    monkeypatch: pytest.MonkeyPatch,
) -> Callable[[asyncio.Task[Any], Path], None]:
    """As on a busy machine: a command makes its file before asyncio has it ready."""

    def arrange(task: asyncio.Task[Any], sign: Path) -> None:
        class SlowStart(subprocess.Popen[bytes]):
            def __init__(self, *args: Any, **options: Any) -> None:
                super().__init__(*args, **options)
                if options.get("start_new_session"):
                    while not sign.exists():
                        time.sleep(0.01)
                    task.cancel()

        monkeypatch.setattr(subprocess, "Popen", SlowStart)

    return arrange
