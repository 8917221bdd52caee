"""A turn's question to other agents: who may be asked, posting it, and the answers.

The question is a message with a decision of its own, and the asker has a wait for each
one asked. Asking again under the same key posts nothing, so a resumed turn just repeats
its call.
"""

import time
from collections.abc import Sequence

from airc_core.database import Queries
from airc_room.config.routing import OrchestratorConfig
from airc_room.domain.messages import (
    ASKED,
    ROOM_SENDER,
    Decision,
    Kind,
    Message,
    RoutingMode,
    Turn,
)
from airc_room.room import Room
from airc_room.room.writer import Writer
from airc_room.store import routing, waits
from airc_room.turns.context import TurnContext
from airc_room.turns.questions import Answer, Question, Result
from airc_room.turns.waiting import WaitingError

_DEEPEST = 3
"""How many turns may wait in a row, each for the next."""


class Asking:
    def __init__(self, room: Room, config: OrchestratorConfig) -> None:
        self._room = room
        self._config = config

    async def ask(self, context: TurnContext, question: Question) -> list[Answer]:
        """Raises WaitingError until each one has answered, or its time is up."""
        await self.post(context, question)
        if await waits.of_turn(self._room.store.reads, context.turn):
            raise WaitingError
        return await self.answers(context, question)

    async def post(self, context: TurnContext, question: Question) -> None:
        if await self.posted(context.turn, question):
            return
        refusals = await self._refusals(context, question.names)
        names = [name for name in question.names if name not in refusals]

        async def post_with_turns(writer: Writer) -> None:
            # Here, so that two turns can't each begin to wait for the other.
            turn, trigger = context.turn, context.trigger
            free = [n for n in names if not await _why_not_now(writer.tx, turn, n)]
            taken = await routing.turns_taken(writer.tx, trigger.exchange)
            if not (asked := free[: max(0, self._config.max_turns - taken)]):
                return
            message = await writer.post(self._draft(context, question, asked))
            personas = tuple(name for name in asked if name in self._room.roster)
            decision = Decision(personas, ASKED, f"{turn.persona} waits for the answer")
            await writer.decide(message, decision, len(personas), parent=turn)
            until = time.time() + self._config.ask_timeout
            for name in asked:
                await waits.begin(
                    writer.tx, turn, waits.for_answer(message, name, until)
                )

        await self._room.write(post_with_turns)

    async def posted(self, turn: Turn, question: Question) -> Message | None:
        return await self._room.store.log.by_key(_key(turn, question))

    async def answers(self, context: TurnContext, question: Question) -> list[Answer]:
        """How each one's part has ended. Call it once the turn waits no more."""
        message, reads = (
            await self.posted(context.turn, question),
            self._room.store.reads,
        )
        asked = await self._asked(message) if message else []
        refusals, found = await self._refusals(context, question.names), []
        for name in question.names:
            if message and name in asked:
                found.append(await self._answer(message, name))
                continue
            reason = refusals.get(name) or await _why_not_now(reads, context.turn, name)
            spent = f"the agents have taken their {self._config.max_turns} turns"
            found.append(Answer(name, Result.REFUSED, reason=reason or spent))
        return found

    def _draft(
        self, context: TurnContext, question: Question, names: Sequence[str]
    ) -> Message:
        turn, trigger = context.turn, context.trigger
        is_persona = turn.persona in self._room.roster
        return Message(
            0,
            turn.thread_id,
            turn.persona if is_persona else ROOM_SENDER,
            Kind.AGENT if is_persona else Kind.EVENT,
            f"{', '.join(names)}: {question.text}",
            key=_key(turn, question),
            exchange=trigger.exchange,
            origin=trigger.origin,
            follow_up=question.instruction,
            reply_to=trigger.id if is_persona else None,
            # The question itself is decided here. This is how its answers are routed.
            routing=RoutingMode.IF_ADDRESSED
            if question.lets_address
            else RoutingMode.ELSEWHERE,
        )

    async def _asked(self, question: Message) -> list[str]:
        decision = await self._room.store.routing.decision(question.id)
        named = question.text.partition(": ")[0].split(", ")
        outside = [name for name in named if name not in self._room.roster]
        return [*(decision.repliers if decision else ()), *outside]

    async def _refusals(
        self, context: TurnContext, names: Sequence[str]
    ) -> dict[str, str]:
        """By name. Work that is handed on keeps the rights of whoever began it."""
        room, thread = self._room, context.thread
        allowed = await room.personas_for(thread, context.trigger)
        muted = await room.store.threads.muted(thread.id)
        outside = await room.hooks.outside_agents(thread)

        def refusal(name: str) -> str:
            if name == context.turn.persona:
                return "that is you"
            if name not in room.roster:
                return "" if name in outside else "there is no agent of that name"
            if name not in allowed:
                return "it is not open to whoever asked you, or not in this thread"
            return "it is muted in this thread" if name in muted else ""

        return {name: refusal(name) for name in names if refusal(name)}

    async def _answer(self, question: Message, name: str) -> Answer:
        store, turn = self._room.store, Turn(question.id, name, question.thread_id)
        if name not in self._room.roster:
            said = await store.log.first_from(name, question)
            return Answer(name, Result.ANSWERED if said else Result.LATE, said)
        # In this order, since posting the outcome is what closes the turn.
        is_open = turn in await store.work.open_turns(turn.thread_id)
        if (outcome := await store.log.outcome(turn)) and not outcome.is_deleted:
            is_answer = outcome.kind is Kind.AGENT
            return Answer(
                name, Result.ANSWERED if is_answer else Result.FAILED, outcome
            )
        return Answer(name, Result.LATE if is_open else Result.DECLINED)


def _key(turn: Turn, question: Question) -> str:
    return f"ask:{turn.key}:{question.key}"


async def _why_not_now(db: Queries, asker: Turn, name: str) -> str:
    """A persona takes one turn at a time in a thread, so a circle would never end."""
    found = await waits.in_thread(db, asker.thread_id)
    awaited = {turn: waits.names_awaited(each) for turn, each in found.items()}
    waiting, depth = {asker.persona}, 0
    while True:
        waiting = {t.persona for t, names in awaited.items() if waiting & {*names}}
        if not waiting:
            return ""
        if name in waiting:
            return "it is waiting for your answer"
        if (depth := depth + 1) >= _DEEPEST:
            return f"questions can be passed on only {_DEEPEST} deep"
