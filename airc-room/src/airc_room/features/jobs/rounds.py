"""Starts the next round of a job that has ended, for what was said to it since."""

import asyncio
import re
import time
from contextlib import suppress

from airc_core import AircError
from airc_core.database import Transaction
from airc_room import Room
from airc_room.approvals import Approvals, Ask, Request, Scope, State
from airc_room.approvals.records import DAY
from airc_room.features.jobs import formatting, publishing, specs
from airc_room.features.jobs.branch import Branch
from airc_room.features.jobs.config import RepoConfig
from airc_room.features.jobs.feedback import DROPPED, Feedback, FeedbackRows, Source
from airc_room.features.jobs.job_thread import JobThread
from airc_room.features.jobs.protocol import Progress
from airc_room.features.jobs.store import JobRecord, JobRows, NextRound, Stage
from airc_room.text import excerpt

_SOURCE = "round"
_GATHER_SECONDS = 5.0
"""A review and each of its comments come as events of their own."""
_LONGEST_GATHERING = 60
_GRANT_SECONDS = 7 * DAY
_CLUTTER = re.compile(r"```+|https?://\S+")
_CAUSES = {Source.REVIEW: "a review", Source.FAILURE: "a failed run"}


async def close(room: Room, job: JobRecord, how: str, why: str, key: str) -> None:
    """End a job for good. `how` is "merged" or "closed"."""
    text = f"Job {job.id} has ended, since its branch was {how}. {why}".strip()
    await JobThread(room).say(job, text, f"closed:{key}")
    await publishing.withdraw_requests(room, job, _SOURCE, publishing.SOURCE)
    job = await JobRows(room.store.db).update(job, closed=how, stopped_by="airc")
    if job.stage is Stage.ENDED:
        await JobThread(room).show_status(job)
    room.touch()


class Rounds:
    name = "The rounds of jobs"

    def __init__(self, room: Room, erasing: asyncio.Lock) -> None:
        """No round begins while `erasing` is held, or its order would be erased too."""
        self._room = room
        self._erasing = erasing
        self._rows = JobRows(room.store.db)
        self._feedback = FeedbackRows(room.store.db)
        self._approvals = Approvals(room)
        self._lock = asyncio.Lock()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._approvals.follow(_SOURCE, self._take_answer))
            while True:
                changed = self._room.next_change()
                async with self._lock:
                    jobs = await JobRows(self._room.store.reads).with_feedback()
                    pauses = [await self._consider(job) for job in jobs]
                with suppress(TimeoutError):
                    seconds = min(filter(None, pauses), default=None)
                    await asyncio.wait_for(changed.wait(), seconds)

    async def _consider(self, job: JobRecord) -> float:
        """Returns the seconds after which to look again, or 0."""
        heard = await self._feedback.waiting(job)
        if not heard or (
            job.next_round and job.next_round.through >= heard[-1].message_id
        ):
            return 0
        due = min(heard[-1].ts + _GATHER_SECONDS, heard[0].ts + _LONGEST_GATHERING)
        pause = due - time.time()
        if not heard[-1].source.is_person and 0 < pause <= _GATHER_SECONDS:
            return pause
        if job.next_round:  # An approval must cover all that the round is given.
            request = await self._approvals.find(_SOURCE, job.next_round.key(job))
            if request and request.state is State.PENDING:
                await self._approvals.withdraw(request)
                request = await self._approvals.find(_SOURCE, request.ask.key)
            if request and request.state is not State.WITHDRAWN:
                return 0  # Its answer has come, and is taken first.
            job = await self._rows.update(job, next_round=None)
        try:
            await self._propose(job, heard)
        except AircError as error:
            through = heard[-1].message_id
            text = f"Job {job.id} takes no further round for now. {error}"
            await self._room.notice(job.thread_id, text, key=f"{job.name}:no:{through}")
            await self._feedback.shelve(job, through)
        return 0

    async def _propose(self, job: JobRecord, heard: list[Feedback]) -> None:
        config = specs.current_config(self._room).named(job.spec.repo_name)
        _check_limits(job, config)
        branch, spec = Branch(job), job.spec
        commit = (await branch.tip()).commit
        base = await branch.repository.resolve(config.base)
        if await branch.is_merged(commit, config.base, base):
            await close(self._room, job, "merged", "Ask for a new job.", "base")
            await self._feedback.settle(job, heard[-1].message_id, DROPPED)
            return
        if not job.branch_commit and commit == spec.base_commit:  # It starts afresh.
            commit = base
            spec = spec.model_copy(update={"base_commit": base, "setup_commit": base})
        changed = await specs.changed_lock_files(spec, config, commit)
        causes = (_CAUSES.get(each.source, "a request") for each in heard if each.asks)
        changes = {
            "round": job.spec.round + 1,
            "cause": " and ".join(dict.fromkeys(causes)),
            "commit": commit,
            "earlier_commit": job.branch_commit,
        }
        # Setup has the network, so it runs on a job's work only if a person says so.
        setup_commit = commit if changed else spec.setup_commit or spec.commit
        spec = spec.model_copy(update=changes | specs.limits_of(config))
        spec = await specs.with_commands(spec, config, setup_commit)
        next_round = NextRound(spec=spec, through=heard[-1].message_id)
        if not changed and any(f.source is Source.APPROVER and f.asks for f in heard):
            await self._begin(job, next_round)
            return
        request = await self._approvals.ask(
            await self._ask(job, next_round, config, heard, changed)
        )
        await self._act(await self._rows.update(job, next_round=next_round), request)

    async def _ask(
        self,
        job: JobRecord,
        next_round: NextRound,
        config: RepoConfig,
        heard: list[Feedback],
        changed: list[str],
    ) -> Ask:
        spec, lines, account = next_round.spec, [], ""
        for each in heard:
            if message := await self._room.store.log.get(each.message_id):
                words = excerpt(_CLUTTER.sub("", message.full_text), 200)
                lines.append(f"#{message.id} {message.sender}: {words}")
                account = message.account or account
        arguments = formatting.terms(spec, config)
        if changed:
            arguments["setup"] += f", on the branch's own {formatting.paths(changed)}"
        label = f"further rounds of {job.agent}, for whatever is said to it"
        return Ask(
            _SOURCE,
            next_round.key(job),
            job.thread_id,
            job.agent,
            f"start round {spec.round}, after {spec.cause}",
            {"for": "\n".join(lines), **arguments},
            scope=None
            if changed
            else Scope(job.name, label, job.thread_id, _GRANT_SECONDS),
            account=account,
        )

    async def _take_answer(self, request: Request) -> None:
        async with self._lock:
            if job := await self._rows.named(request.ask.key.partition(":")[0]):
                await self._act(job, request)

    async def _act(self, job: JobRecord, request: Request) -> None:
        next_round = job.next_round
        is_current = next_round and next_round.key(job) == request.ask.key
        if not (next_round and is_current) or request.state is State.PENDING:
            return
        if request.state is State.APPROVED and not job.closed:
            await self._begin(job, next_round)
            return
        if request.state is State.REJECTED:
            await self._feedback.settle(job, next_round.through, DROPPED)
        else:
            await self._feedback.shelve(job, next_round.through)
        await self._rows.update(job, next_round=None)
        self._room.touch()

    async def _begin(self, job: JobRecord, next_round: NextRound) -> None:
        spec = next_round.spec

        async def begin(tx: Transaction) -> None:
            now = await JobRows(tx).numbered(job.id)
            if now is None or now.closed:
                return
            await FeedbackRows(tx).settle(job, next_round.through, spec.round)
            await JobRows(tx).update(
                job,
                spec=spec,
                stage=Stage.APPROVED,
                leg=job.leg + 1,
                progress=Progress(usd=job.progress.usd, job_round=spec.round),
                **dict.fromkeys(["result", "next_round"]),
                **dict.fromkeys(["status_id", "question_id", "last_note"], 0),
                **dict.fromkeys(["stopped_by", "outcome"], ""),
            )

        async with self._erasing:
            await self._room.store.db.write(begin)
        self._room.touch()


def _check_limits(job: JobRecord, config: RepoConfig) -> None:
    if job.closed or not job.has_started:
        raise AircError(f"It {formatting.state(job)}.")
    if config.repo != job.spec.repo:
        raise AircError("Its repository is no longer in the config.")
    if job.spec.round >= config.max_rounds:
        raise AircError(
            f"It has had {config.max_rounds}, which is the limit. Raise max_rounds, or"
            f" ask for a new job from its branch, as in @{job.name}: TASK."
        )
    if config.max_usd is not None and job.progress.usd >= config.max_usd:
        raise AircError(f"It has spent its ${config.max_usd:g}. Raise max_usd.")
