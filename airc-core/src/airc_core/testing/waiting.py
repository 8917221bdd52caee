"""Tests wait on conditions, never for a length of time."""

import asyncio
from collections.abc import Callable

PATIENCE = 60


async def eventually[T](probe: Callable[[], T]) -> T:
    """Wait until `probe` returns something true."""
    async with asyncio.timeout(PATIENCE):
        while not (found := probe()):
            await asyncio.sleep(0.01)
    return found
