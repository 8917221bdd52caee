"""Finds the messages that are meant for a job, and not for the personas."""

import re
from functools import partial

from airc_core.database import Transaction
from airc_room import Kind, Message, Room
from airc_room.approvals.advice import may_approve
from airc_room.domain.messages import RoutingMode
from airc_room.domain.people import Role
from airc_room.features.jobs import formatting
from airc_room.features.jobs.feedback import FeedbackRows, Source
from airc_room.features.jobs.store import JobRecord, JobRows, Stage
from airc_room.features.jobs.tables import STATE
from airc_room.routing.router import addressees
from airc_room.store.log import Log
from airc_room.store.state import KeyValueStore

_ADDRESS = re.compile(r"@?job ?#?([0-9]{0,18})\s*[:,]", re.IGNORECASE)
_LONGEST_NOTE = 20_000
_BATCH = 200


async def job_for(room: Room, message: Message) -> JobRecord | None:
    if message.kind is not Kind.HUMAN or message.routing is RoutingMode.ELSEWHERE:
        return None
    rows, address = JobRows(room.store.reads), _ADDRESS.match(message.text)
    if address and address[1]:
        job = await rows.numbered(int(address[1]))
        return job if job and await _is_in_reach(room, job, message) else None
    jobs = await rows.in_thread(message.thread_id, is_open=not address)
    for job in sorted(jobs, key=lambda job: (job.stage is Stage.ENDED, -job.id)):
        is_reply = message.reply_to in (job.status_id, job.question_id)
        is_there = job.has_own_thread and message.id > job.status_id
        if (address and job.has_started) or (job.status_id and (is_reply or is_there)):
            return job
    return None


async def _is_in_reach(room: Room, job: JobRecord, message: Message) -> bool:
    """Another thread will do if it has the same readers as the job's."""
    if message.thread_id == job.thread_id:
        return True
    here = await room.store.threads.get(message.thread_id)
    there = await room.store.threads.get(job.thread_id)
    assert here and there, "a deleted thread keeps its row"
    ours, theirs = await room.audience_of(here), await room.audience_of(there)
    return ours.at_home.may_read(there) and theirs.at_home.may_read(here)


class Listener:
    name = "The listener of jobs"

    def __init__(self, room: Room) -> None:
        self._room = room

    async def run(self) -> None:
        room = self._room
        stored = cursor = await room.store.state(STATE).get("read through", 0)
        while True:
            if not await JobRows(room.store.reads).exist():
                last = await room.store.log.last_id()
                # In this order, since a job may be made between the two.
                cursor = cursor if await JobRows(room.store.reads).exist() else last
            messages = await room.until(
                partial(room.store.log.after, cursor, None, _BATCH)
            )
            for message in messages:
                job = await job_for(room, message)
                if job and message.id > job.read_through:
                    await self._take(job, message)
                    stored = message.id
            cursor = messages[-1].id
            if cursor - stored > _BATCH:
                await room.store.state(STATE).set("read through", stored := cursor)

    async def _take(self, job: JobRecord, message: Message) -> None:
        room = self._room
        thread = await room.store.threads.get(job.thread_id)
        assert thread, "a deleted thread keeps its row"
        source = None
        if problem := self._problem(job, message):
            key = f"{job.name}:refused:{message.id}"
            await room.notice(message.thread_id, f"Not passed on. {problem}", key=key)
        elif not addressees(message, room.roster):
            is_approver = await may_approve(room, message.account, thread)
            source = Source.APPROVER if is_approver else Source.MEMBER
            if message.thread_id != job.thread_id:
                text = f"Passed on to job {job.id}, in its thread: /t {job.thread_id}"
                await room.notice(
                    message.thread_id, text, key=f"{job.name}:{message.id}"
                )

        async def store(tx: Transaction) -> None:
            if source and await Log(tx).get(message.id):
                await FeedbackRows(tx).add(job, message.id, source)
            await KeyValueStore(tx, STATE).set("read through", message.id)

        await room.store.db.write(store)
        room.touch()

    def _problem(self, job: JobRecord, message: Message) -> str:
        if addressees(message, self._room.roster):
            return ""
        if self._room.people.author(message).role is Role.GUEST:
            return "A guest can't steer a job. Ask a member."
        if job.closed or job.outcome == "rejected":
            return f"Job {job.id} {formatting.state(job)}. Ask for a new job."
        if message.attachments and job.stage is not Stage.ENDED:
            return "A job takes files only at the start of a round. Paste the text."
        if len(message.text) > _LONGEST_NOTE:
            return f"A job takes at most {_LONGEST_NOTE:,} characters at a time."
        return ""
