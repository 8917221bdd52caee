"""Takes the stored turns of each thread and persona, people's first, to one outcome."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any

from airc_core.errors import AircError, BudgetError, OutageError, describe
from airc_core.ledger import PAYER, SHARES_COMMIT, TURN
from airc_core.sizes import BYTES_PER_TOKEN, clip
from airc_core.tracing import span
from airc_room.approvals import Approvals, State
from airc_room.approvals.records import Request
from airc_room.config.routing import OrchestratorConfig
from airc_room.domain.errors import NotFoundError
from airc_room.domain.events import (
    Decided,
    Deleted,
    Event,
    Resumed,
    Stopped,
    Waiting,
    Working,
)
from airc_room.domain.messages import (
    MAX_MESSAGE_BYTES,
    ROOM_SENDER,
    Kind,
    Message,
    RoutingMode,
    Turn,
    heard_source,
)
from airc_room.room import Room
from airc_room.room.workers import KeyedWorkers
from airc_room.room.writer import Writer
from airc_room.routing.bursts import in_one_burst, wants_own_reply
from airc_room.store import routing, waits
from airc_room.store.waits import Wait, WaitKind
from airc_room.store.work import Queued
from airc_room.text.fences import with_fence_closed
from airc_room.turns import reply_files
from airc_room.turns.asides import answer_aside
from airc_room.turns.outages import Outage
from airc_room.turns.runner import Runner
from airc_room.turns.slots import Slots
from airc_room.turns.waiting import Deadlines, WaitingError

log = logging.getLogger(__name__)

type Queue = tuple[int, str]
"""The turns of one persona in one thread, by thread id and handle."""

_MOST_IN_BACKGROUND = 100
"""In one queue. Past it, the oldest are answered along with later ones."""
_LINES_SECONDS = 0.3
"""How long a turn waits for its asker's next lines to be routed."""


class Scheduler:
    def __init__(self, room: Room, runner: Runner, config: OrchestratorConfig) -> None:
        self._room = room
        self._work = room.store.work
        self._approvals = Approvals(room)
        self._runner = runner
        self._slots = Slots(config.max_concurrent_turns)
        self._config = config
        self._outages: dict[Queue, Outage] = {}
        self._deadlines = Deadlines(room)
        self._queues = KeyedWorkers[Queue]("A turn", self._take_next, room.report)
        self._occupied: set[Queue] = set()
        """Those with an open turn. One whose turn is waiting has no worker."""
        self._hurried: set[Queue] = set()
        """Those that a person has joined since their worker last read them."""
        self._drafts: dict[Turn, str] = {}
        """What people have read so far of each running turn."""
        self._running: dict[Turn, asyncio.Task[str | None]] = {}
        self._stopped_by: dict[int, str] = {}
        """Who last stopped each thread."""

    async def run(self) -> None:
        try:
            with self._room.listen(self._hear):
                await self._work.end_outages()
                for turn in await self._work.open_turns():
                    self._queues.wake((turn.thread_id, turn.persona))
                await asyncio.Future()
        finally:
            await self._queues.aclose()
            self._deadlines.close()

    def _hear(self, event: Event) -> None:
        if isinstance(event, Working) and event.turn in self._running:
            self._drafts[event.turn] = event.draft
        elif isinstance(event, Decided):
            for persona in event.decision.repliers:
                queue = (event.message.thread_id, persona)
                self._queues.wake(queue)
                if event.message.kind is Kind.HUMAN:
                    self._hurried.add(queue)
                    self._slots.hurry(queue)
        elif isinstance(event, Resumed):
            self._queues.wake((event.turn.thread_id, event.turn.persona))
        elif isinstance(event, Stopped | Deleted):
            for queue in self._occupied:
                if queue[0] == event.thread_id:
                    self._queues.wake(queue)
        if isinstance(event, Stopped):
            self._stopped_by[event.thread_id] = event.by
            for turn, task in self._running.items():
                if turn.thread_id == event.thread_id:
                    task.cancel()
        elif isinstance(event, Deleted):
            # Its turns would otherwise write its text back into their history.
            for turn, task in self._running.items():
                if turn.trigger == event.message_id:
                    task.cancel()

    async def _take_next(self, queue: Queue) -> bool:
        self._hurried.discard(queue)
        queued = await self._work.queue(*queue, 2 * _MOST_IN_BACKGROUND)
        if not queued:
            self._occupied.discard(queue)
            self._outages.pop(queue, None)
            return False
        self._occupied.add(queue)
        if await self._shorten(queued):
            return True
        head, turn = queued[0], queued[0].turn
        trigger = await self._room.store.log.get(turn.trigger)
        if trigger is None or await self._room.store.log.outcome(turn):
            await self._finish(turn)
        elif head.state == "waiting" and not await self._work.is_stopped(trigger):
            return await self._while_waiting(turn)
        elif head.state != "queued" or not await self._is_covered(turn, trigger):
            try:
                if not await self._take(turn, trigger, self._reply(head, trigger)):
                    await self._finish(turn)
            except WaitingError:
                self._room.emit(Waiting(turn))
        return True

    async def _while_waiting(self, turn: Turn) -> bool:
        """False once there is nothing to do until the turn is resumed."""
        its_waits = await waits.of_turn(self._room.store.reads, turn)
        self._deadlines.watch(turn, its_waits)
        if names := waits.names_awaited(its_waits):
            self._room.emit(Waiting(turn, names))
        if requests := await self._approvals.of_turn(turn, State.PENDING):
            return await self._answer_beside(turn, requests)
        return not its_waits

    async def _finish(self, turn: Turn) -> None:
        """For a turn that leaves no outcome."""
        await self._withdraw_requests(turn)
        await self._room.write(lambda writer: writer.finish(turn))

    async def _withdraw_requests(self, turn: Turn) -> None:
        for request in await self._approvals.of_turn(turn, State.PENDING):
            await self._approvals.withdraw(request)

    async def _merge(self, turn: Turn, into: Turn) -> None:
        async def merge(writer: Writer) -> None:
            await routing.merge(writer.tx, turn, into)
            await writer.finish(turn)

        await self._room.write(merge)

    async def _shorten(self, queued: Sequence[Queued]) -> bool:
        turns = [q.turn for q in queued if q.is_background and q.state == "queued"]
        for turn in (excess := turns[:-_MOST_IN_BACKGROUND]):
            await self._merge(turn, turns[len(excess)])
        return bool(excess)

    async def _is_covered(self, turn: Turn, trigger: Message) -> bool:
        """Whether another reply of the persona covers it. If so, it is closed."""
        store = self._room.store
        if wants_own_reply(trigger, turn.persona):
            return False
        if await store.history.has_sources(
            str(turn.thread_id), turn.persona, [heard_source(trigger.id)]
        ) and (reply := await store.log.reply_after(turn.persona, trigger)):
            assert reply.turn
            await self._merge(turn, reply.turn)
            return True
        return await self._merge_lines(turn, trigger)

    async def _merge_lines(self, turn: Turn, trigger: Message) -> bool:
        """Leave it to the turn for its asker's next line, if there is one."""
        if not trigger.may_merge:
            return False

        async def are_routed() -> bool:
            return not await self._room.store.routing.next_unrouted(
                turn.thread_id, trigger.id
            )

        with suppress(TimeoutError):
            await asyncio.wait_for(self._room.until(are_routed), _LINES_SECONDS)
        for other in await self._work.queue(turn.thread_id, turn.persona, 20):
            if other.turn.trigger > trigger.id and not other.is_background:
                line = await self._room.store.log.get(other.turn.trigger)
                if line and in_one_burst(trigger, line):
                    if await self._work.is_stopped(trigger):
                        return False
                    await self._merge(turn, other.turn)
                    return True
        return False

    async def _answer_beside(self, waiting: Turn, requests: Sequence[Request]) -> bool:
        """Answer the next person behind a waiting turn, or tell them that it waits."""
        if (turn := await self._work.next_aside(waiting)) is None:
            return False
        messages = self._room.store.log
        question = await messages.get(turn.trigger)
        is_persons = question and question.kind is Kind.HUMAN
        if question and is_persons and not await messages.outcome(turn):
            if await self._merge_lines(turn, question):
                return True
            aside = self._aside(turn, waiting, requests, question)
            await self._take(turn, question, aside)
        if question is None or await messages.outcome(turn):
            await self._finish(turn)
            return True
        if is_persons:
            await self._room.notice(
                turn.thread_id,
                f"{turn.persona} waits for approval of request {requests[0].id}, and"
                " will answer after that.",
                key=f"deferred:{turn.key}",
            )
        await self._work.defer(turn)
        self._room.emit(Waiting(turn))
        return True

    async def _aside(
        self, turn: Turn, waiting: Turn, requests: Sequence[Request], question: Message
    ) -> str | None:
        PAYER.set((await self._room.askers_of(question)).payer)
        TURN.set(turn.key)
        self._room.emit(Working(turn))
        try:
            async with (
                self._slots.take((turn.thread_id, turn.persona), is_background=False),
                asyncio.timeout(self._config.turn_timeout),
            ):
                words = await answer_aside(self._room, waiting, requests, question)
        except (AircError, TimeoutError) as error:
            log.warning("%s failed beside %s: %s", turn, waiting, describe(error))
            return None
        if words:
            await self._work.mark_aside(turn)
        return words

    async def _take(
        self, turn: Turn, trigger: Message, reply: Coroutine[Any, Any, str | None]
    ) -> bool:
        """Run `reply`, and post its outcome. False if there is none."""
        # A task of its own, so that stopping the turn spares the queue's worker.
        task = self._running[turn] = asyncio.create_task(reply)
        try:
            words = await task
        except asyncio.CancelledError:
            worker = asyncio.current_task()
            if worker and worker.cancelling():
                raise  # The room is closing; the turn stays open for the next start.
            if not await self._room.store.log.get(trigger.id):
                return False
            await self._keep_draft(turn, trigger)
            if by := self._stopped_by.get(turn.thread_id):
                await self._explain(turn, f"stopped {turn.persona}.", subject=by)
            else:
                await self._explain(turn, "was stopped.")
        except WaitingError:
            raise
        except BudgetError as error:
            await self._explain(turn, f"could not answer: a budget is spent. {error}")
        except Exception as error:
            is_bug = not isinstance(error, AircError)
            log.warning("%s failed: %s", turn, describe(error), exc_info=is_bug)
            await self._explain(turn, f"could not answer. {describe(error)}")
        else:
            if not words:
                return False
            await self._room.post(
                turn.thread_id,
                turn.persona,
                Kind.AGENT,
                clip(words, MAX_MESSAGE_BYTES // BYTES_PER_TOKEN),
                turn=turn,
                cause=trigger,
                files=await reply_files.of_turn(self._room.store.db, turn),
            )
        finally:
            del self._running[turn]
            self._drafts.pop(turn, None)
        return True

    async def _keep_draft(self, turn: Turn, trigger: Message) -> None:
        if draft := self._drafts.get(turn, "").strip():
            text = clip(draft, MAX_MESSAGE_BYTES // BYTES_PER_TOKEN - 100)
            await self._room.post(
                turn.thread_id,
                turn.persona,
                Kind.AGENT,
                f"{with_fence_closed(text)}\n\n*(stopped here)*",
                key=f"stopped:{turn.key}",
                cause=trigger,
                routing=RoutingMode.ELSEWHERE,
            )

    async def _reply(self, queued: Queued, trigger: Message) -> str | None:
        turn, queue = queued.turn, (queued.turn.thread_id, queued.turn.persona)
        if await self._work.is_stopped(trigger):
            raise asyncio.CancelledError
        PAYER.set((await self._room.askers_of(trigger)).payer)
        TURN.set(turn.key)
        SHARES_COMMIT.set(True)
        if queued.state == "queued":
            self._work.start(turn)
        about: dict[str, str | int] = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": turn.persona,
            "airc.thread": turn.thread_id,
            "airc.message": turn.trigger,
        }
        if queued.parent:
            about["airc.parent"] = queued.parent.key
        is_background = queued.is_background and queue not in self._hurried
        try:
            async with self._slots.take(queue, is_background=is_background):
                with span(f"invoke_agent {turn.persona}", about, WaitingError):
                    words = await self._runner.reply(turn, trigger)
        except OutageError as error:
            await self._wait_out(turn, error)
            raise WaitingError from None
        except WaitingError:
            self._outages.pop(queue, None)
            raise
        self._outages.pop(queue, None)
        return words

    async def _wait_out(self, turn: Turn, error: OutageError) -> None:
        """Store the turn's wait, or raise `error` if it has waited enough."""
        limit = self._config.outage_wait
        outage = self._outages.setdefault((turn.thread_id, turn.persona), Outage(limit))
        if (pause := outage.postpone(error.after)) is None:
            raise error
        if outage.failures == 1:
            span = f"{limit / 60:g} min" if limit >= 60 else f"{limit:g} s"
            with suppress(NotFoundError):  # The question has just been deleted.
                await self._room.post(
                    turn.thread_id,
                    ROOM_SENDER,
                    Kind.NOTICE,
                    f"{turn.persona} can't reach its model, and will answer if that is"
                    f" back within {span}. {describe(error)}",
                    key=f"outage:{turn.key}",
                    reply_to=turn.trigger,
                )
        wait = Wait(WaitKind.PROVIDER, until=time.time() + pause)
        await self._room.store.db.write(lambda tx: waits.begin(tx, turn, wait))

    async def _explain(self, turn: Turn, why: str, *, subject: str = "") -> None:
        """Only the first sentence reaches remote readers: see `Message.public_text`."""
        await self._withdraw_requests(turn)
        text = f"{subject or turn.persona} {why}"
        await self._room.post(turn.thread_id, ROOM_SENDER, Kind.NOTICE, text, turn=turn)
