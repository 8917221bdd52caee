"""Gets the gate ready once, away from the event loop."""

from __future__ import annotations

import asyncio
import logging
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

from airc_core.errors import describe
from airc_core.supervision import Report

if TYPE_CHECKING:
    from airc_room.routing.gate.gate import Gate

log = logging.getLogger(__name__)


class GateLoader:
    def __init__(self, report: Report, soft_turn_budget: int) -> None:
        self._report = report
        self._budget = soft_turn_budget
        self._loop = asyncio.get_running_loop()
        self._gate: Future[Gate | None] = Future()
        self._started = False

    async def get(self) -> Gate | None:
        """None if its model can't be had, which is reported once."""
        if not self._started:
            self._started = self._gate.set_running_or_notify_cancel()
            # A daemon, so that a stalled download does not hold up the exit.
            threading.Thread(target=self._load, daemon=True).start()
        return await asyncio.wrap_future(self._gate)

    def _load(self) -> None:
        try:
            from airc_room.routing.gate.gate import Gate

            self._gate.set_result(Gate(self._tell, self._budget))
        except Exception as error:
            log.warning("The gate did not load", exc_info=True)
            self._tell(
                f"The routing gate's model can't be had: {describe(error).rstrip('.')}."
                " The coordinator routes instead."
            )
            self._gate.set_result(None)

    def _tell(self, text: str) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._report, text)
