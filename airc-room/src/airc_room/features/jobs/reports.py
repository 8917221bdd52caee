"""Gives a persona the result of the job that it asked for.

Its turn waits for that. But a job can take hours, so the wait ends as soon as anything
else is queued for the persona there. The result then starts a turn of its own.
"""

import time

from airc_core.database import Queries
from airc_core.sizes import clip
from airc_room import Kind, Message, Room
from airc_room.domain.errors import NotFoundError
from airc_room.domain.messages import Decision, RoutingMode, Turn
from airc_room.features.jobs import formatting
from airc_room.features.jobs.store import JobRecord, JobRows, Stage
from airc_room.plugins import Context
from airc_room.prompts import transcript
from airc_room.room.writer import Writer
from airc_room.store import View, routing, waits
from airc_room.store.waits import Wait, WaitKind
from airc_room.text import fenced

_LONGEST_WAIT = 2 * 86400
_DIFF_TOKENS = 5000


def wait_for(job: JobRecord) -> Wait:
    return Wait(WaitKind.JOB, job.name, time.time() + _LONGEST_WAIT)


def has_result(job: JobRecord) -> bool:
    return job.stage is Stage.ENDED or job.spec.round > 1


async def result_of(room: Room, job: JobRecord, view: View) -> Context:
    """Of its first round, as far as that audience may read it."""
    rounds = await JobRows(room.store.reads).rounds(job)
    try:
        message = await view.message(rounds[0].message_id if rounds else 0)
        files = [await view.file(file.id) for file in message.attachments]
    except NotFoundError:
        return Context(f"Job {job.id} {formatting.state(job)}.")
    diff = "".join(file.data.decode(errors="replace") for file in files)
    text = room.prompts.beside(__name__).render(
        "result",
        entry=transcript.entry(message, 2000),
        diff=diff and transcript.quote(fenced(clip(diff, _DIFF_TOKENS), "diff")),
    )
    return Context(text, [message.id])


class Reports:
    name = "The results of personas' jobs"

    def __init__(self, room: Room, max_turns: int) -> None:
        self._room = room
        self._max_turns = max_turns

    async def run(self) -> None:
        while True:
            changed = self._room.next_change()
            for job in await JobRows(self._room.store.reads).awaited():
                await self._look_at(job)
            await changed.wait()

    async def _look_at(self, job: JobRecord) -> None:
        room, turn = self._room, Turn(job.trigger, job.persona, job.asked_in)
        if has_result(job):
            await self._tell(job, turn)
        elif await _waits(room.store.reads, job, turn):
            queue = await room.store.work.queue(turn.thread_id, turn.persona, 2)
            if len(queue) > 1:
                await room.write(lambda writer: writer.resume(turn, wait_for(job)))

    async def _tell(self, job: JobRecord, turn: Turn) -> None:
        room = self._room
        trigger = await room.store.log.get(turn.trigger)
        is_wanted = (
            trigger
            and job.outcome != "rejected"
            and turn.persona in room.roster
            and turn.persona not in await room.store.threads.muted(turn.thread_id)
            and not await room.store.work.is_stopped(trigger)
        )

        async def tell(writer: Writer) -> None:
            told_id = 0
            if await _waits(writer.tx, job, turn):
                await writer.resume(turn, wait_for(job))
            elif trigger and is_wanted:
                told_id = await self._open_turn(writer, job, trigger)
            await JobRows(writer.tx).update(job, persona="", told_id=told_id)

        await room.write(tell)

    async def _open_turn(self, writer: Writer, job: JobRecord, trigger: Message) -> int:
        """In the exchange that asked for the job, with its payer and its count."""
        if await routing.turns_taken(writer.tx, trigger.exchange) >= self._max_turns:
            return 0
        draft = Message(
            0,
            job.asked_in,
            job.agent,
            Kind.EVENT,
            f"Job {job.id} has a result for {job.persona} to review.",
            exchange=trigger.exchange,
            origin=trigger.origin,
            routing=RoutingMode.IF_ADDRESSED,
        )
        if not (message := await writer.post(draft)).is_deleted:
            decision = Decision((job.persona,), "rule", "it asked for this job")
            await writer.decide(message, decision, 1)
        return message.id


async def _waits(db: Queries, job: JobRecord, turn: Turn) -> bool:
    return any(wait.key == job.name for wait in await waits.of_turn(db, turn))
