"""The mode `unanswered`: people get the first chance at a question.

Its decision is stored as waiting. When its time is up, it is routed again, unless
somebody has taken it up.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from airc_room.domain.messages import WAITING, Decision, Kind, Message, Thread
from airc_room.room import Room
from airc_room.room.workers import KeyedWorkers
from airc_room.routing.input import RoutingInput
from airc_room.routing.modes import duration
from airc_room.routing.router import Router, addressees

_MOST_LATER = 100
_CATCH_UP_SECONDS = 60
"""After a start, a service may still be fetching the answers that people gave."""
_LONGEST_SLEEP = 60
"""The clock can jump, as when a laptop wakes."""


class Unanswered:
    def __init__(
        self,
        room: Room,
        router: Router,
        seconds: float,
        route: Callable[[Message], Awaitable[None]],
    ) -> None:
        """`route` gets each waiting message when its time is up, and must decide it."""
        self._room = room
        self._store = room.store
        self._router = router
        self._seconds = seconds
        self._route = route
        self._caught_up = time.monotonic() + min(seconds, _CATCH_UP_SECONDS)
        self.threads = KeyedWorkers[int]("Routing", self._route_next, room.report)
        """Wake a thread when one of its messages has begun to wait."""

    async def at_first(self, inputs: RoutingInput) -> Decision:
        """For a person's message, when it arrives. Only a follow-up calls a model."""
        inputs = replace(inputs, precedents=())
        reading = await self._router.read(inputs)
        if reading and self._router.settles(reading) and not reading.decision.repliers:
            return reading.decision
        if reading and reading.is_follow_up:
            return await self._router.decide(inputs)
        reason = f"people have the first chance, for {duration(self._seconds)} (mode)"
        return Decision((), WAITING, reason, reading.decision.scores if reading else ())

    async def at_last(self, thread: Thread, inputs: RoutingInput) -> Decision:
        """For a message whose time is up."""
        question = inputs.last
        if await self._store.work.is_stopped(question):
            return Decision((), "rule", "the talk was stopped")
        later = await self._store.log.after(question.id, thread.id, _MOST_LATER)
        if await self._is_being_answered(question, later):
            return Decision((), "rule", "an agent has answered its sender since")
        if taker := await self._taker(thread, question, later):
            return Decision((), "rule", f"it was taken up in #{taker}")
        decision = await self._router.decide(replace(inputs, precedents=()))
        waited = f"nobody took it up in {duration(self._seconds)}"
        return replace(decision, reason=f"{waited}: {decision.reason}")

    async def _route_next(self, thread_id: int) -> bool:
        if (message := await self._store.routing.first_waiting(thread_id)) is None:
            return False
        left = message.ts + self._seconds - time.time()
        if message.via:
            left = max(left, self._caught_up - time.monotonic())
        if left > 0:
            await asyncio.sleep(min(left, _LONGEST_SLEEP))
        else:
            with self._room.busy():
                await self._route(message)
        return True

    async def _is_being_answered(self, question: Message, later: list[Message]) -> bool:
        """A question of several lines, or one that was asked again, gets one reply."""
        turns = await self._store.work.open_turns(question.thread_id)
        replies = [m for m in later if m.kind is Kind.AGENT and m.reply_to]
        for id in {t.trigger for t in turns} | {m.reply_to or 0 for m in replies}:
            trigger = await self._store.log.get(id)
            if trigger and trigger.sender == question.sender:
                return True
        return False

    async def _taker(
        self, thread: Thread, question: Message, later: list[Message]
    ) -> int | None:
        """The id of a person's message that answers it, or promises to."""
        if under := await self._store.routing.first_under(question, thread.space):
            return under
        roster = self._room.roster
        said = [m for m in later if m.kind is Kind.HUMAN and not addressees(m, roster)]
        if gate := await self._router.gate():
            taker = await asyncio.to_thread(gate.taker, question, said)
        else:
            others = (m for m in said if m.sender != question.sender)
            taker = next((m for m in others if m.reply_to in (None, question.id)), None)
        return taker.id if taker else None
