"""Shell commands from the config, such as a job's `publish` or a feed's `log`."""

import asyncio

import pytest
from filelock import FileLock

from airc_core.testing.needs import require_program
from airc_core.testing.waiting import PATIENCE
from airc_room.plugins.shell import run_configured


async def test_a_cancel_during_the_start_ends_all_that_it_started(
    tmp_path, cancel_during_start
):
    require_program("flock")
    command = "exec 9> lock; flock 9; sleep 100 & touch up; wait"
    run = run_configured(command, {}, seconds=100, kept_bytes=9, folder=str(tmp_path))
    cancel_during_start(task := asyncio.create_task(run), tmp_path / "up")
    with pytest.raises(asyncio.CancelledError):
        await task
    # The lock is free once the last process that holds it is gone.
    with FileLock(tmp_path / "lock", timeout=PATIENCE) as lock:
        assert lock.is_locked
