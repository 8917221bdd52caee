"""The room's record of its jobs. `airc prune` removes those that have ended."""

import json
import secrets
import time
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from airc_core.database import Queries, Row
from airc_room.domain.audience import Audience
from airc_room.domain.messages import Message, Turn
from airc_room.features.jobs.protocol import Progress, Result, Spec
from airc_room.store.log import Log
from airc_room.store.threads import readable


class Stage(StrEnum):
    ASKED = "asked"
    APPROVED = "approved"
    """Its order has yet to go on the bus."""
    SENT = "sent"
    BLOCKED = "blocked"
    ENDED = "ended"
    """Until its next round."""


@dataclass(frozen=True)
class Asker:
    name: str
    payer: str
    owner_name: str
    """The person to mention. Empty for a feed."""
    account: str
    turn: Turn | None = None
    """A persona's, which gets the result."""


class NextRound(BaseModel):
    """One that waits for its approval."""

    spec: Spec
    through: int
    """The last message that it is for."""

    def key(self, job: "JobRecord") -> str:
        return f"{job.name}:{self.spec.round}:{self.through}"


@dataclass(frozen=True)
class Round:
    """One that has ended."""

    number: int
    cause: str
    outcome: str
    verdict: str
    commit_id: str
    summary: str
    message_id: int


@dataclass(frozen=True)
class JobRecord:
    id: int
    token: str
    """Keeps its name apart from those of another database's jobs."""
    created: float
    asker: str
    """A person, a persona or a feed."""
    owner_name: str
    """The person to mention, if one began it."""
    payer: str
    account: str
    persona: str
    """The one that asked for it, until it has been given the result."""
    trigger: int
    told_id: int
    """The message with which it was given that, if its turn no longer waited."""
    asked_in: int
    thread_id: int
    """`asked_in`, until it has a thread of its own. In a flat room it never does."""
    spec: Spec
    stage: Stage
    stage_since: float
    leg: int
    status_id: int
    """This round's status line. It is 0 until that has been posted."""
    question_id: int
    read_through: int
    """No message up to this one is new to it."""
    last_note: int
    control_after: int
    progress_after: int
    progress: Progress
    result: Result | None
    stopped_by: str
    outcome: str
    branch_commit: str
    unmoved_tip: str
    """Where its branch stayed, if a checkout kept it from moving to `branch_commit`."""
    published_commit: str
    publish_request: int
    """The last one for which the command was started."""
    next_round: NextRound | None
    closed: str
    """Why it takes no more rounds: "merged", "closed" or "deleted"."""

    @property
    def name(self) -> str:
        return f"airc-job-{self.id}-{self.token}"

    @property
    def agent(self) -> str:
        """Under which it posts and is booked. No persona's handle has a space."""
        return f"job {self.id}"

    @property
    def has_started(self) -> bool:
        return bool(self.status_id) or self.spec.round > 1

    @property
    def has_own_thread(self) -> bool:
        return self.thread_id != self.asked_in

    def key_for(self, step: str) -> str:
        """For what happens once in each round."""
        number = str(self.spec.round) if self.spec.round > 1 else ""
        return ":".join(filter(None, [self.name, step, number]))


_COLUMNS = ", ".join(JobRecord.__annotations__)
_ROUND = ", ".join(Round.__annotations__)


class JobRows:
    def __init__(self, db: Queries) -> None:
        self._db = db

    async def add(
        self, spec: Spec, thread_id: int, asker: Asker, key: str | None
    ) -> JobRecord:
        """A known `key` gives the first job."""
        columns = {
            "key": key,
            "token": secrets.token_hex(3),
            "created": time.time(),
            "stage_since": time.time(),
            "asker": asker.name,
            "owner_name": asker.owner_name,
            "payer": asker.payer,
            "account": asker.account,
            "persona": asker.turn.persona if asker.turn else "",
            "trigger": asker.turn.trigger if asker.turn else 0,
            "asked_in": thread_id,
            "thread_id": thread_id,
            "spec": spec.model_dump_json(),
            "read_through": await Log(self._db).last_id(),
        }
        [row] = await self._db.all(
            f"INSERT INTO jobs ({', '.join(columns)})"
            f" VALUES ({', '.join('?' * len(columns))})"
            f" ON CONFLICT (key) DO UPDATE SET key = key RETURNING {_COLUMNS}",
            *columns.values(),
        )
        return _record(row)

    async def update(self, job: JobRecord, **columns: Any) -> JobRecord:
        """Writes only these columns, so tasks that own different ones need no lock."""
        if "stage" in columns:
            columns["stage_since"] = time.time()
        changes = ", ".join(f"{name} = ?" for name in columns)
        values = [
            value.model_dump_json() if isinstance(value, BaseModel) else value
            for value in columns.values()
        ]
        sql = f"UPDATE jobs SET {changes} WHERE id = ? RETURNING {_COLUMNS}"
        [row] = await self._db.all(sql, *values, job.id)
        return _record(row)

    async def named(self, name: str) -> JobRecord | None:
        number, _, token = name.removeprefix("airc-job-").partition("-")
        found = await self._select("WHERE id = ? AND token = ?", number, token)
        return found[0] if found else None

    async def numbered(self, number: int) -> JobRecord | None:
        return next(iter(await self._select("WHERE id = ?", number)), None)

    async def by_key(self, key: str) -> JobRecord | None:
        return next(iter(await self._select("WHERE key = ?", key)), None)

    async def told_by(self, message: Message) -> JobRecord | None:
        number = message.sender.removeprefix("job ")
        found = await self._select("WHERE id = ? AND told_id = ?", number, message.id)
        return next(iter(found), None)

    async def exist(self) -> bool:
        return bool(await self._db.value("SELECT 1 FROM jobs LIMIT 1"))

    async def in_thread(
        self, thread_id: int, *, is_open: bool = False
    ) -> list[JobRecord]:
        """The newest first."""
        where = "WHERE thread_id = ? AND NOT (? AND stage = 'ended') ORDER BY id DESC"
        return await self._select(where, thread_id, is_open)

    async def awaited(self) -> list[JobRecord]:
        return await self._select("WHERE persona != ''")

    async def with_feedback(self) -> list[JobRecord]:
        """Those that have ended, and for which another round is wanted."""
        return await self._select(
            "WHERE id IN (SELECT job_id FROM job_feedback WHERE asks AND round = 0)"
            " AND stage = 'ended' AND NOT must_erase"
        )

    async def rounds(self, job: JobRecord) -> list[Round]:
        sql = f"SELECT {_ROUND} FROM job_rounds WHERE job_id = ? ORDER BY number"
        return [Round(*row) for row in await self._db.all(sql, job.id)]

    async def add_round(self, job: JobRecord, ended: Round) -> None:
        marks = ", ?" * len(Round.__annotations__)
        sql = f"INSERT OR IGNORE INTO job_rounds (job_id, {_ROUND}) VALUES (?{marks})"
        await self._db.all(sql, job.id, *astuple(ended))

    async def add_quotes(self, job: JobRecord, message_ids: Iterable[int]) -> None:
        await self._db.all(
            "INSERT OR IGNORE INTO job_quotes (message_id, job_id)"
            " SELECT value, ? FROM json_each(?)",
            job.id,
            json.dumps(list(message_ids)),
        )

    async def open(self) -> list[JobRecord]:
        return await self._select("WHERE stage != 'ended' ORDER BY id")

    async def to_erase(self) -> list[JobRecord]:
        """Those that have ended, and of whose words some were deleted."""
        return await self._select("WHERE must_erase AND stage = 'ended'")

    async def add_blob(self, job: JobRecord, blob: str) -> None:
        sql = "INSERT OR IGNORE INTO job_patches (job_id, patch) VALUES (?, ?)"
        await self._db.all(sql, job.id, blob)

    async def own_blobs(self, job: JobRecord) -> list[str]:
        """A blob is named by its content, so another job may have the same one."""
        rows = await self._db.all(
            "SELECT patch FROM job_patches WHERE job_id = ? EXCEPT SELECT patch"
            " FROM job_patches JOIN jobs ON id = job_id"
            " WHERE id != ? AND NOT (must_erase AND stage = 'ended')"
            " AND closed != 'deleted'",
            job.id,
            job.id,
        )
        return [row[0] for row in rows]

    async def readable_by(self, audience: Audience, limit: int) -> list[JobRecord]:
        """The open ones first, then the newest."""
        space = "(SELECT space FROM threads WHERE threads.id = thread_id)"
        in_audience, args = readable(audience, space, "thread_id")
        order = "ORDER BY stage = 'ended', id DESC LIMIT ?"
        return await self._select(f"WHERE {in_audience} {order}", *args, limit)

    async def _select(self, rest: str, *args: Any) -> list[JobRecord]:
        rows = await self._db.all(f"SELECT {_COLUMNS} FROM jobs {rest}", *args)
        return [_record(row) for row in rows]


def _record(row: Row) -> JobRecord:
    fields = dict(row)
    fields["spec"] = Spec.model_validate_json(row["spec"])
    fields["progress"] = Progress.model_validate_json(row["progress"])
    fields["result"] = row["result"] and Result.model_validate_json(row["result"])
    fields["next_round"] = row["next_round"] and NextRound.model_validate_json(
        row["next_round"]
    )
    fields["stage"] = Stage(row["stage"])
    return JobRecord(**fields)
