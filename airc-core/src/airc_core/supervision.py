"""Keeps a part running: restarts it with backoff and reports each outage once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from boltons.iterutils import backoff_iter

from airc_core.errors import AircError, describe

log = logging.getLogger(__name__)

type Report = Callable[[str], None]
"""Shows one line to the operator."""

_FIRST_DELAY = 0.25
_LONGEST_DELAY = 30.0
_HEALTHY_AFTER = 60.0
_CANCELLED = "something that it waited for was cancelled"
_CLEANUP_SECONDS = 10.0
"""A task that still runs this long after it was cancelled is cancelled again."""


@dataclass
class PartState:
    error: str = ""
    """Its last failure."""
    failed_at: float = 0.0

    @property
    def is_healthy(self) -> bool:
        """Whether it has outlasted its longest wait, and then run for as long."""
        return time.time() - self.failed_at > 2 * _LONGEST_DELAY


PARTS: ContextVar[dict[str, PartState]] = ContextVar("parts")
"""If it is set, each supervised part keeps its state there, by name."""


async def supervise[T](
    name: str, run: Callable[[], Awaitable[T]], report: Report, *, is_step: bool = False
) -> T:
    """Call `run` until it returns. A step is among the `PARTS` only while it fails."""
    parts = PARTS.get({})
    if not is_step:
        parts.setdefault(name, PartState())
    try:
        attempt = partial(_in_this_task if is_step else cancellable, run)
        return await _until_done(name, attempt, report, parts)
    finally:
        if is_step:
            parts.pop(name, None)


async def _until_done[T](
    name: str,
    run: Callable[[], Awaitable[T]],
    report: Report,
    parts: dict[str, PartState],
) -> T:
    pauses = _pauses()
    while True:
        started = time.monotonic()
        try:
            return await run()
        except Exception as error:
            if time.monotonic() - started > _HEALTHY_AFTER:
                pauses = _pauses()
            delay = next(pauses)
            parts[name] = PartState(describe(error), time.time())
            is_new = delay == _FIRST_DELAY
            log.warning("%s failed: %s", name, describe(error), exc_info=is_new)
            if is_new:
                report(f"{name} failed: {describe(error).rstrip('.')}. Retrying.")
        await asyncio.sleep(delay)


def _pauses() -> Iterator[float]:
    return backoff_iter(_FIRST_DELAY, _LONGEST_DELAY, "repeat")


async def cancellable[T](run: Callable[[], Awaitable[T]]) -> T:
    """`await run()`, but a cancellation always comes out as one.

    A library that fails just as it is cancelled may raise only its failure, and a loop
    that retries would then never end. So `run` gets a task of its own.
    """

    async def attempt() -> T:
        return await run()

    task = asyncio.create_task(attempt())
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        await cancel_all(task)
        raise
    if task.cancelled():  # Its caller was not, and must not end in silence.
        raise AircError(_CANCELLED)
    return task.result()


async def _in_this_task[T](run: Callable[[], Awaitable[T]]) -> T:
    """The same for a step, of which there are too many to give each a task."""
    task = asyncio.current_task()
    try:
        return await run()
    except (asyncio.CancelledError, Exception) as error:
        if task and task.cancelling():
            raise asyncio.CancelledError from error
        if isinstance(error, asyncio.CancelledError):
            raise AircError(_CANCELLED) from None
        raise


async def finish_in_thread[**P, T](
    work: Callable[P, T], *args: P.args, **keys: P.kwargs
) -> T:
    """As `asyncio.to_thread`, but a cancelled caller waits until `work` has ended.

    A thread can't be cancelled. Use this if it needs a lock, a database or a folder
    that its caller gives up on the way out.
    """
    thread = asyncio.create_task(asyncio.to_thread(work, *args, **keys))
    try:
        return await asyncio.shield(thread)
    finally:
        await asyncio.gather(thread, return_exceptions=True)


async def cancel_all(*tasks: asyncio.Task[Any]) -> None:
    """Cancel them, and wait until they have ended, however they end."""
    again: asyncio.TimerHandle

    def cancel() -> None:
        nonlocal again
        for task in tasks:
            task.cancel()
        again = asyncio.get_running_loop().call_later(_CLEANUP_SECONDS, cancel)

    cancel()
    try:
        await asyncio.gather(*tasks, return_exceptions=True)
    finally:
        again.cancel()
