"""Reads each thread from its cursor, and stores a decision for every message.

What is addressed is decided at once. The rest may need a model, and waits in one of
its thread's two lanes, so that people wait behind no event and no agent.
"""

import asyncio
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from airc_core.ledger import PAYER, SHARES_COMMIT
from airc_core.tracing import span
from airc_room.config.routing import OrchestratorConfig
from airc_room.domain.audience import Audience
from airc_room.domain.events import Decided, Event, Posted
from airc_room.domain.messages import (
    WAITING,
    Decision,
    Kind,
    Message,
    RoutingMode,
    Thread,
)
from airc_room.domain.precedents import Precedent
from airc_room.room import Room
from airc_room.room.workers import KeyedWorkers
from airc_room.routing import bursts
from airc_room.routing.input import RECENT_MESSAGES, RoutingInput
from airc_room.routing.modes import Modes, is_side_thread
from airc_room.routing.reports import without_reports
from airc_room.routing.router import Router, Undecided, addressees
from airc_room.routing.unanswered import Unanswered

type Lane = tuple[int, bool]
"""A thread's id, and whether the messages are people's."""
_OBJECTS_EVERY = 86400


class Orchestrator:
    def __init__(self, room: Room, router: Router, config: OrchestratorConfig) -> None:
        self._room = room
        self._routing = room.store.routing
        self._router = router
        self._modes = Modes(room)
        self._max_turns = config.max_turns
        self._threads = KeyedWorkers[int]("Routing", self._sort_next, room.report)
        self._lanes = KeyedWorkers[Lane]("Routing", self._route_next, room.report)
        self._waiting: dict[Lane, deque[int]] = {}
        self._unanswered = Unanswered(
            room, router, config.unanswered_after, partial(self._route, is_due=True)
        )

    async def run(self) -> None:
        try:
            with self._room.listen(self._hear):
                for thread_id in await self._routing.unrouted_threads():
                    self._threads.wake(thread_id)
                for thread_id in await self._routing.threads_with_waiting():
                    self._unanswered.threads.wake(thread_id)
                await asyncio.Future()
        finally:
            await self._threads.aclose()
            await self._lanes.aclose()
            await self._unanswered.threads.aclose()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Posted):
            self._threads.wake(event.message.thread_id)
        elif isinstance(event, Decided) and event.decision.stage == WAITING:
            self._unanswered.threads.wake(event.message.thread_id)

    async def _sort_next(self, thread_id: int) -> bool:
        lanes = [self._waiting.get((thread_id, which)) for which in (True, False)]
        after = max((lane[-1] for lane in lanes if lane), default=0)
        if (message := await self._routing.next_unrouted(thread_id, after)) is None:
            if await self._routing.advance(thread_id):
                self._room.touch()
            return False
        # Agents' messages stay in order, because each changes its exchange's count.
        if message.kind is not Kind.AGENT and addressees(message, self._room.roster):
            await self._route(message)
        else:
            lane = (thread_id, message.kind is Kind.HUMAN)
            self._waiting.setdefault(lane, deque()).append(message.id)
            self._lanes.wake(lane)
        return True

    async def _route_next(self, lane: Lane) -> bool:
        if not (waiting := self._waiting.get(lane)):
            return False
        if message := await self._room.store.log.get(waiting[0]):
            await self._route(message)
        elif await self._routing.advance(lane[0]):
            self._room.touch()
        waiting.popleft()
        if not waiting:
            del self._waiting[lane]
        return True

    async def _route(self, message: Message, *, is_due: bool = False) -> None:
        """`is_due` if it has been waiting for people, whose time is up."""
        # No decision has counted the turn of an agent from outside.
        uncounted = int(message.kind is Kind.AGENT and not message.is_reply)
        turns = await self._routing.turns_taken(message.exchange) + uncounted
        about = {"airc.thread": message.thread_id, "airc.message": message.id}
        with span("route", about) as found:
            decision = await self._decide(
                await without_reports(self._room.store, message), turns, is_due=is_due
            )
            found["airc.stage"] = decision.stage
            found["airc.repliers"] = list(decision.repliers)
        if isinstance(decision, Undecided):
            await self._announce_failure(message, decision)
        elif decision.stage != "address":
            decision = await bursts.without_repeats(self._room.store, message, decision)
        divert = self._room.spaces.rules_of(message.via).divert
        if divert and await divert(message, decision):
            return
        added = uncounted + len(decision.repliers)
        await self._room.write(lambda writer: writer.decide(message, decision, added))

    async def _decide(self, message: Message, turns: int, *, is_due: bool) -> Decision:
        roster, store = self._room.roster, self._room.store
        thread = await store.threads.get(message.thread_id)
        assert thread, "threads are never deleted"
        routing_mode = message.routing or await self._room.hooks.routing_mode(
            thread, message
        )
        named = addressees(message, roster)
        if routing_mode is RoutingMode.ELSEWHERE:
            why = "it was asked for" if message.is_reply else "it is answered elsewhere"
            return Decision((), "rule", why)
        if routing_mode is RoutingMode.IF_ADDRESSED and not named:
            why = "only an addressed agent speaks in this thread"
            is_answer = message.is_reply and message.routing
            return Decision((), "rule", "it was asked for" if is_answer else why)
        if not (message.text or message.to or routing_mode):
            return Decision((), "rule", "a file without words asks nothing")
        if message.kind is Kind.AGENT and await self._room.store.work.is_stopped(
            message
        ):
            return Decision((), "rule", "the talk was stopped")
        left = self._max_turns - turns
        if left <= 0:
            await self._announce_limit(message)
            return Decision((), "rule", f"the limit of {self._max_turns} agent turns")
        allowed = await self._room.personas_for(thread, message)
        if refused := [handle for handle in named if handle not in allowed]:
            await self._announce_refusal(thread, message, refused[0])
        if not allowed or (named and named == refused):
            return Decision((), "address", "the agent is not open to whoever asked")
        muted = await store.threads.muted(message.thread_id)
        if muted and await self._addresses_only(message, muted):
            return Decision((), "address", "addressed to a muted agent")
        if muted and set(roster) <= {*muted, message.persona}:
            return Decision((), "rule", "every agent that could answer is muted")
        if named and message.kind is not Kind.AGENT:
            decision = Decision(tuple(named), "address", "addressed by name")
        elif routing_mode is RoutingMode.ALWAYS and not named:
            decision = await self._pick_any(thread, message, turns, muted)
        else:
            decision = await self._pick(thread, message, turns, is_due=is_due)
        picked = tuple(handle for handle in decision.repliers if handle in allowed)
        decision = replace(decision, repliers=picked)
        # Muted personas are routed to like any other, so that nobody stands in.
        repliers = tuple(handle for handle in decision.repliers if handle not in muted)
        if decision.repliers and not repliers:
            reason = f"{decision.repliers[0]} is muted here ({decision.reason})"
            return Decision((), "rule", reason, decision.scores)
        if len(repliers) > left:
            await self._announce_limit(message)
        return replace(decision, repliers=repliers[:left])

    async def _pick(
        self, thread: Thread, message: Message, turns: int, *, is_due: bool
    ) -> Decision:
        inputs = await self._inputs(thread, message, turns)
        mode = await self._modes.of(thread)
        if teammate := await self._teammate_called(message):
            why = f"addressed to {teammate}, who is a person"
            silence = Decision((), "address", why)
            if mode != "auto":
                return silence
            return await self._router.objection(inputs, silence)
        if is_due and mode != "addressed":
            return await self._unanswered.at_last(thread, inputs)
        store, earlier = self._room.store, inputs.messages[:-1]
        if decision := await bursts.continuation(store, earlier, message):
            return decision
        is_called_for = message.kind is Kind.SYSTEM or addressees(
            message, inputs.candidates
        )
        if is_called_for or mode == "auto":
            return await self._router.decide(inputs)
        if mode == "addressed":
            return Decision((), "rule", "agents speak here only when addressed (mode)")
        if message.kind is not Kind.HUMAN:
            return Decision((), "rule", "agents answer only people's questions (mode)")
        return await self._unanswered.at_first(inputs)

    async def _teammate_called(self, message: Message) -> str | None:
        """Whose `@name` opens a person's message, if that holds no persona's name."""
        text = message.text.lower()
        if message.kind is not Kind.HUMAN or not text.startswith("@"):
            return None
        if not set(re.findall(r"[\w-]+", text)).isdisjoint(self._room.roster):
            return None
        for person in await self._room.hooks.local_people():
            if re.match(rf"@{re.escape(person.name.lower())}(?![\w-]|\.\w)", text):
                return person.name
        return None

    async def _pick_any(
        self, thread: Thread, message: Message, turns: int, muted: set[str]
    ) -> Decision:
        """Routed as an announcement is, so that exactly one persona takes it."""
        inputs = await self._inputs(thread, replace(message, kind=Kind.SYSTEM), turns)
        personas = {h: p for h, p in inputs.personas.items() if h not in muted}
        pick = await self._router.decide(replace(inputs, personas=personas))
        reason = f"addressed to any agent, and this one fits best: {pick.reason}"
        return replace(pick, stage="address", reason=reason) if pick.repliers else pick

    async def _inputs(
        self, thread: Thread, message: Message, turns: int
    ) -> RoutingInput:
        room = self._room
        PAYER.set((await room.askers_of(message)).payer)
        SHARES_COMMIT.set(True)
        earlier = await room.store.log.recent(
            thread.id, RECENT_MESSAGES - 1, through=message.id - 1, notices=False
        )
        audience, messages = await room.audience_of(thread), [*earlier, message]
        corrections = await room.hooks.routing_cases(audience.at_home)
        personas = await room.personas_for(thread, message)
        precedents = await self._precedents(audience, messages)
        return RoutingInput(
            messages, personas, turns, corrections, precedents, is_side_thread(thread)
        )

    async def _precedents(
        self, audience: Audience, messages: Sequence[Message]
    ) -> list[Precedent]:
        """Without those that the thread has lately been reminded of."""
        last = messages[-1]
        if last.kind is not Kind.HUMAN:
            return []
        since = last.ts - _OBJECTS_EVERY
        return [
            each
            for each in await self._room.hooks.routing_precedents(audience, messages)
            if not await self._routing.has_objected(each.said.id, last.thread_id, since)
        ]

    async def _addresses_only(self, message: Message, muted: set[str]) -> bool:
        """Whether all its addressees are muted. A person is told of any that is."""
        named = addressees(message, self._room.roster)
        silent = [handle for handle in named if handle in muted]
        if silent and message.kind is Kind.HUMAN:
            await self._room.notice(
                message.thread_id,
                f"Muted in this thread: {', '.join(silent)}. Use unmute to hear them.",
                key=f"muted:{message.id}",
            )
        return bool(named) and named == silent

    async def _announce_refusal(
        self, thread: Thread, message: Message, handle: str
    ) -> None:
        text = self._room.roster[handle].refusal
        if thread.persona not in (None, handle):
            text = f"{handle} does not read this DM with {thread.persona}."
        await self._room.notice(thread.id, text, key=f"refused:{message.id}")

    async def _announce_limit(self, message: Message) -> None:
        await self._room.notice(
            message.thread_id,
            f"The agents have taken {self._max_turns} turns (max_turns), and stop here."
            " Write again to go on.",
            key=f"limit:{message.exchange}",
        )

    async def _announce_failure(self, message: Message, decision: Undecided) -> None:
        """Once for each person and thread, however long the coordinator is down."""
        advice = f"Address one by name: '{next(iter(self._room.roster))}: ...'."
        if decision.is_budget_spent:
            advice = "Agents go on at midnight, or when the operator raises it."
        await self._room.notice(
            message.thread_id,
            f"No agent was picked for that, because {decision.cause}. {advice}",
            key=f"undecided:{decision.since}:{message.thread_id}:{message.sender}",
        )
