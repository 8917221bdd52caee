"""A clock that the test controls, so that no test waits for a window or races it."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self
from unittest.mock import patch

from airc_core.testing.waiting import PATIENCE, eventually

_BRIEF = 0.1
"""A wait up to this long ends in real time as well, since polling needs that."""
_TICK = 1e-6
"""Each reading is later than the last, as with a real clock."""


@dataclass(frozen=True)
class _Timer:
    handle: asyncio.TimerHandle
    callback: Callable[[], object]
    real_end: float


class Clock:
    """While entered, time stands still in this process until the test lets it pass.

    Other processes keep the real time. A long wait also ends after PATIENCE real
    seconds, so that a test fails and does not hang.
    """

    def __init__(self, start: float | None = None) -> None:
        """`start` is the time of day at which it stands, by default the present."""
        self._start = start
        self._passed = 0.0
        self._running_since: float | None = None
        self._timers: dict[int, _Timer] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._call_at = self._loop.call_at
        wall, uptime = self._start or time.time(), time.monotonic()
        for owner, name, stand_in in (
            (self._loop, "call_at", self._set_timer),
            (time, "time", lambda: wall + self._read()),
            (time, "monotonic", lambda: uptime + self._read()),
            (time, "clock_gettime", lambda _: uptime + self._read()),
        ):
            self._stack.enter_context(patch.object(owner, name, stand_in))
        is_over = threading.Event()
        ticker = threading.Thread(target=self._tick, args=[is_over], daemon=True)
        ticker.start()
        self._stack.callback(ticker.join)
        self._stack.callback(is_over.set)
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def let_run(self) -> None:
        """From now on, real time passes as well, for work that polls slowly."""
        self._running_since = time.perf_counter()

    def advance(self, seconds: float) -> None:
        """Timers that come due in that time fire at the test's next `await`."""
        self._passed += seconds

    async def awaited(self, seconds: float) -> float:
        """Wait until something waits for about that long. Returns just how long."""

        def find_wait() -> float:
            now, handles = self._loop.time(), [t.handle for t in self._timers.values()]
            waits = (each.when() - now for each in handles if not each.cancelled())
            return max((w for w in waits if abs(w - seconds) < _BRIEF), default=0)

        return await eventually(find_wait)

    async def run_out(self, seconds: float) -> None:
        """Wait until something waits for that long, and then let that time pass."""
        self.advance(await self.awaited(seconds))

    def _read(self) -> float:
        self._passed += _TICK
        since = self._running_since
        return self._passed + (time.perf_counter() - since if since else 0)

    def _set_timer(
        self, when: float, callback: Callable[..., object], *args: Any, **options: Any
    ) -> asyncio.TimerHandle:
        def fire() -> None:
            del self._timers[id(handle)]
            handle.cancel()
            callback(*args)

        handle, wait = self._call_at(when, fire, **options), when - self._loop.time()
        end = time.perf_counter() + (wait if wait <= _BRIEF else max(wait, PATIENCE))
        self._timers[id(handle)] = _Timer(handle, fire, end)
        return handle

    def _tick(self, is_over: threading.Event) -> None:
        while not is_over.wait(0.005):
            self._loop.call_soon_threadsafe(self._fire_in_real_time)

    def _fire_in_real_time(self) -> None:
        for key, timer in list(self._timers.items()):
            if timer.handle.cancelled():
                del self._timers[key]
            elif timer.real_end <= time.perf_counter():
                timer.callback()
