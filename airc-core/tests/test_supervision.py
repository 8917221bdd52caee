"""A supervised part ends when it is told to, whatever it was doing."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest

from airc_core import supervision
from airc_core.config import ServerConfig
from airc_core.supervision import cancel_all, supervise
from airc_core.testing.needs import free_port
from airc_core.testing.waiting import PATIENCE
from airc_core.tools.server import Server


async def ends_when_cancelled(task):
    task.cancel()
    await asyncio.wait([task], timeout=PATIENCE)
    has_ended = task.cancelled()
    await cancel_all(task)
    return has_ended


@pytest.mark.parametrize("reaction", ["fails", "returns", "goes on"])
async def test_a_part_that_hides_its_cancellation_still_ends(reaction, monkeypatch):
    monkeypatch.setattr(supervision, "_CLEANUP_SECONDS", 0.01)
    started, reports = asyncio.Event(), []

    async def part():
        with suppress(asyncio.CancelledError):
            started.set()
            await asyncio.Future()
        if reaction == "fails":
            raise ConnectionError
        if reaction == "goes on":
            await asyncio.Future()

    task = asyncio.create_task(supervise("It", part, reports.append))
    await started.wait()
    assert await ends_when_cancelled(task)
    assert reports == []


async def test_a_part_is_restarted_after_a_cancellation_that_nobody_asked_for():
    attempts, reports = count(), []

    async def part():
        if next(attempts) == 0:
            raise asyncio.CancelledError
        return "done"

    assert await supervise("It", part, reports.append) == "done"
    assert len(reports) == 1


async def test_a_connection_can_be_cancelled_at_each_step_of_its_failure():
    config = ServerConfig(url=f"http://127.0.0.1:{free_port()}/mcp")
    for steps in range(100):
        task = asyncio.create_task(Server("a", config, print).run())
        for _ in range(steps):
            await asyncio.sleep(0)
        assert await ends_when_cancelled(task), steps
