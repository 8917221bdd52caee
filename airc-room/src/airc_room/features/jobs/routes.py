"""A thread's jobs, for the page."""

from typing import TypedDict

from fastapi import APIRouter

from airc_room import Room
from airc_room.features.jobs import formatting
from airc_room.features.jobs.store import JobRows, Stage
from airc_room.plugins.routes import Id, RequestCaller

_LISTED = 20


class RoundView(TypedDict):
    number: int
    cause: str
    """Completes "after ...". Empty for the first."""
    outcome: str
    check: str
    commit: str
    message_id: int
    """The result, which has the diff as a file."""


class JobView(TypedDict):
    id: int
    state: str
    """Completes "Job 3 ..."."""
    is_running: bool
    has_own_thread: bool
    round: int
    max_rounds: int
    branch: str
    rounds: list[RoundView]
    """Those that have ended."""


def job_routes(room: Room) -> APIRouter:
    router = APIRouter(tags=["jobs"])

    @router.get("/api/threads/{thread_id}/jobs")
    async def list_jobs(caller: RequestCaller, thread_id: Id) -> list[JobView]:
        """Those that have started in this thread, the newest first."""
        rows, thread = JobRows(room.store.reads), await caller.view.thread(thread_id)
        return [
            JobView(
                id=job.id,
                state=formatting.state(job),
                is_running=job.stage is not Stage.ENDED,
                has_own_thread=job.has_own_thread,
                round=job.spec.round,
                max_rounds=job.spec.max_rounds,
                branch=job.name if job.branch_commit else "",
                rounds=[
                    RoundView(
                        number=each.number,
                        cause=each.cause,
                        outcome=formatting.outcome(each.outcome),
                        check=each.verdict,
                        commit=each.commit_id,
                        message_id=each.message_id,
                    )
                    for each in await rows.rounds(job)
                ],
            )
            for job in (await rows.in_thread(thread.id))[:_LISTED]
            if job.has_started
        ]

    return router
