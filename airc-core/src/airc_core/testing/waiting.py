"""Tests wait on conditions, never for a length of time."""

import asyncio
import time
from collections.abc import Callable

PATIENCE = 60


async def eventually[T](probe: Callable[[], T]) -> T:
    """Wait until `probe` returns something true."""
    # In real time, whatever a test's clock says.
    deadline = time.perf_counter() + PATIENCE
    while not (found := probe()):
        if time.perf_counter() > deadline:
            raise TimeoutError(f"It did not come about in {PATIENCE} s.")
        await asyncio.sleep(0.01)
    return found
