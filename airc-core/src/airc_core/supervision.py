"""Keeps a part running: restarts it with backoff and reports each outage once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from airc_core.errors import describe

log = logging.getLogger(__name__)

type Report = Callable[[str], None]
"""Shows one line to the operator."""

_FIRST_DELAY = 0.25
_LONGEST_DELAY = 30.0
_HEALTHY_AFTER = 60.0


async def supervise[T](name: str, run: Callable[[], Awaitable[T]], report: Report) -> T:
    """Call `run` until it returns."""
    delay = _FIRST_DELAY
    while True:
        started = time.monotonic()
        try:
            return await run()
        except Exception as error:
            if time.monotonic() - started > _HEALTHY_AFTER:
                delay = _FIRST_DELAY
            is_new = delay == _FIRST_DELAY
            log.warning("%s failed: %s", name, describe(error), exc_info=is_new)
            if is_new:
                report(f"{name} failed: {describe(error).rstrip('.')}. Retrying.")
        await asyncio.sleep(delay)
        delay = min(delay * 2, _LONGEST_DELAY)


async def cancel_all(*tasks: asyncio.Task[Any]) -> None:
    """Cancel them, and wait until they have ended, however they end."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
