"""Has a question at a channel's top level answered in a thread under it.

It is routed where it was asked, among the lines around it. Its turns then run on a copy
in the new thread, so that follow-ups, corrections and `!stop` there all reach them.
The copy is never sent, and follows the edits and the delete of its original.
"""

from dataclasses import replace

from airc_room.chat.service import Service
from airc_room.chat.store import ChatRecords
from airc_room.chat.thread_map import ThreadMap
from airc_room.domain.messages import (
    MAIN,
    Decision,
    Kind,
    Message,
    Thread,
    transport_of,
)
from airc_room.domain.people import Person
from airc_room.prompts import transcript
from airc_room.room import Room
from airc_room.room.hooks import Context, TurnStart
from airc_room.room.writer import Writer
from airc_room.routing.bursts import in_one_burst

BURST_SECONDS = 5
_LINES, _FEW_LINES = 15, 2
"""How many lines above the question a turn reads, and how many a small model."""
_NEAREST = 3
_TOKENS, _NEAREST_TOKENS = 150, 600


class AnswerThreads:
    def __init__(self, room: Room, service: Service, threads: ThreadMap) -> None:
        self._room = room
        self._store = room.store
        self._service = service
        self._threads = threads
        self._records = ChatRecords(room.store.db)

    async def divert(self, message: Message, decision: Decision) -> bool:
        """See `SpaceRules.divert`."""
        if not (self._service.has_threads and (decision.repliers or message.may_merge)):
            return False
        source = await self._store.threads.get(message.thread_id)
        if not (source and source.key == MAIN):
            return False
        if not (place := await self._threads.place_of(message)):
            return False
        channel, _, root = place
        if not await self._service.answers_in_thread(channel):
            return False
        if continued := await self._continued(message, decision):
            thread, routing = continued, message.routing
        elif decision.repliers:
            thread, routing = await self._threads.open_under(channel, root), None
            if not await self._records.ends_of(thread.id):
                await self._records.extend_thread(thread.id, root, root)
        else:
            return False

        async def decide(writer: Writer, copy: Message) -> None:
            moved = Decision((), "rule", f"it is answered in thread {thread.id}")
            await writer.decide(message, replace(moved, against=decision.against), 0)
            if not continued:  # A further line is routed there, and joins the turn.
                await writer.decide(copy, decision, len(decision.repliers))

        return await self._threads.copy(
            message, thread, "ask", routing=routing, then=decide
        )

    async def context(self, turn: TurnStart) -> list[Context]:
        """What stood above the question, which all readers of its thread can see."""
        thread = await self._store.threads.get(turn.trigger.thread_id)
        if not (thread and transport_of(thread.space) == self._service.name):
            return []
        asked = await self._records.diverted_to(thread.id)
        if not (question := await self._store.log.get(asked or 0)):
            return []
        lines = await self._store.log.recent(
            question.thread_id,
            _FEW_LINES if turn.is_small else _LINES,
            through=question.id - 1,
            notices=False,
        )
        found = []
        for line in lines:
            is_near = line in lines[-_NEAREST:] and not turn.is_small
            found.append(self._quoted(line, _NEAREST_TOKENS if is_near else _TOKENS))
            if is_near and (answer := await self._answer_under(line, turn)):
                found.append(self._quoted(answer, _NEAREST_TOKENS))
        prompts = self._room.prompts.beside(__name__)
        heading = Context(prompts.render("above", thread=question.thread_id))
        return [heading, *found] if found else []

    async def stop(self, thread: Thread, person: Person) -> list[str]:
        """`!stop` at the top level ends the work on that person's own questions."""
        if thread.key != MAIN or transport_of(thread.space) != self._service.name:
            return []
        found = []
        for turn in await self._store.work.open_turns():
            asked = await self._records.diverted_to(turn.thread_id)
            question = await self._store.log.get(asked or 0)
            if not question or question.thread_id != thread.id:
                continue
            trigger = await self._store.log.get(turn.trigger)
            start = await self._room.start_of(trigger) if trigger else None
            found.append((turn, bool(start and start.account in person.accounts)))
        others = {turn.thread_id for turn, is_own in found if not is_own}
        turns = [turn for turn, _ in found if turn.thread_id not in others]
        for thread_id in {turn.thread_id for turn in turns}:
            await self._room.stop(thread_id)
        return list(dict.fromkeys(turn.persona for turn in turns))

    async def _continued(self, message: Message, decision: Decision) -> Thread | None:
        """The thread where a line that was typed along with it is being answered."""
        if decision.stage == "address" and not decision.repliers:
            return None
        log, where = self._store.log, message.thread_id
        around = await log.recent(where, 3, through=message.id - 1, notices=False)
        for other in [*reversed(around), *await log.after(message.id, where, 3)]:
            is_burst = in_one_burst(other, message) or in_one_burst(message, other)
            if not is_burst or abs(message.ts - other.ts) > BURST_SECONDS:
                continue
            for copy in await self._threads.copies_of(other):
                turns = await self._store.work.open_turns(copy.thread_id)
                if turns and {turn.persona for turn in turns} >= {*decision.repliers}:
                    return await self._store.threads.get(copy.thread_id)
        return None

    async def _answer_under(self, line: Message, turn: TurnStart) -> Message | None:
        """A follow-up may be asked at the top level, and mean that answer."""
        for copy in await self._threads.copies_of(line):
            is_apart = copy.thread_id != turn.trigger.thread_id
            if is_apart and await turn.view.find_thread(copy.thread_id):
                recent = await turn.view.recent(copy.thread_id, 10, notices=False)
                return next((m for m in reversed(recent) if m.kind is Kind.AGENT), None)
        return None

    def _quoted(self, message: Message, tokens: int) -> Context:
        time = transcript.when(message.ts, self._room.zone)
        entry = transcript.entry(message, tokens, thread=message.thread_id, time=time)
        return Context(entry, [message.id])
