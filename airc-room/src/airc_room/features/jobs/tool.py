"""The `start_job` tool."""

from contextlib import suppress
from typing import Any

from langchain_core.tools import BaseTool, tool
from pydantic import BaseModel, Field, ValidationError

from airc_core import AircError
from airc_room import Room
from airc_room.domain.messages import source_of
from airc_room.domain.people import Role
from airc_room.features.jobs import formatting, reports
from airc_room.features.jobs.approvals import JobApprovals
from airc_room.features.jobs.specs import Wish
from airc_room.features.jobs.store import Asker, JobRecord
from airc_room.subscribers.store import short_hash
from airc_room.turns.context import current_turn


class _Arguments(BaseModel):
    task: str = Field(description="What to do, with a short title as the first line.")
    repo: str = Field("", description="The repository's name, if there are several.")
    base: str = Field("", description="A branch or commit, if not the usual one.")


def job_tool(room: Room, approvals: JobApprovals, repos: list[str]) -> BaseTool:
    async def ask(wish: Wish) -> JobRecord:
        """A repeat in the same turn gives the same job."""
        context = current_turn()
        turn, trigger = context.turn, context.trigger
        askers = await room.askers_of(trigger)
        person, payer = askers.owner, askers.payer
        if person.role is Role.GUEST:
            raise AircError("A guest can't start a job. A member must ask for it.")
        asker = Asker(turn.persona, payer, person.name, person.account, turn)
        key = f"{turn.key}:{short_hash(wish.repo + wish.base + wish.task)}"
        return await approvals.ask(wish, turn.thread_id, asker, key)

    async def begin(arguments: dict[str, Any]) -> None:
        # The tool itself tells the model what is wrong.
        with suppress(ValidationError, AircError):
            await ask(Wish(**_Arguments.model_validate(arguments).model_dump()))

    @tool(args_schema=_Arguments, response_format="content_and_artifact")
    async def start_job(
        task: str, repo: str = "", base: str = ""
    ) -> tuple[str, dict[str, list[str]]]:
        """Have a coding agent change a repository, on a new branch, and get its diff.

        It reads this thread, but not your tools' results, so put what you have found
        in `task`. A person must approve it.
        """
        job = await ask(Wish(task, repo, base))
        if not reports.has_result(job):
            state = formatting.state(job)
            return f"Job {job.id} {state}. You will be given its result later.", {}
        result = await reports.result_of(room, job, current_turn().view)
        return result.text, {"sources": [*map(source_of, result.quotes)]}

    if len(repos) > 1:
        start_job.description += f" The repositories: {', '.join(repos)}."
    start_job.metadata = {
        "trigger_pattern": r"\bjob\b|start_job",
        "begin": begin,
        "is_repeatable": True,
    }
    return start_job
