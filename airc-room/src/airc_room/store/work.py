"""What the room still owes: each persona's queue of open turns in each thread."""

from dataclasses import dataclass
from typing import Literal

from airc_core.database import Database, Transaction
from airc_room.domain.changes import REDACTION
from airc_room.domain.messages import Message, Turn
from airc_room.store.log import COLUMNS, to_message
from airc_room.store.routing import UNDECIDED

type TurnState = Literal["queued", "running", "waiting"]
"""A turn that is done has no row. Its outcome, if any, is in the log."""

_IS_WAITING = """
EXISTS (SELECT 1 FROM waits WHERE trigger = t.trigger AND persona = t.persona)
"""
_IS_OUTSTANDING = """
SELECT EXISTS (SELECT 1 FROM threads WHERE routed < last_id) OR EXISTS (
    SELECT 1 FROM open_turns t WHERE NOT EXISTS (
        SELECT 1 FROM waits w WHERE w.thread_id = t.thread_id AND w.persona = t.persona
        AND (w.kind != 'approval'
            OR t.state != 'queued' OR t.is_background OR t.is_deferred)))
"""


@dataclass(frozen=True)
class Queued:
    turn: Turn
    is_background: bool
    """No person began its exchange."""
    state: TurnState
    parent: Turn | None
    """The turn that wrote its trigger, if a persona did."""


class Work:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def is_outstanding(self) -> bool:
        """Whether any message awaits routing, or any turn can run.

        A waiting turn does not count, nor do those queued behind it, but for a
        question that may be answered aside.
        """
        return bool(await self._db.value(_IS_OUTSTANDING))

    async def under_way(self) -> set[int]:
        """The messages that are being routed, or whose turns are running."""
        await self._db.flush()
        rows = await self._db.all(
            "SELECT trigger FROM open_turns t WHERE state = 'running'"
            f" AND NOT {_IS_WAITING} UNION SELECT m.id FROM threads t"
            f" CROSS JOIN messages m WHERE t.routed < t.last_id AND {UNDECIDED}"
        )
        return {row[0] for row in rows}

    async def backlog(self, account: str) -> int:
        """How many of an account's messages await a decision or a turn."""
        return int(
            await self._db.value(
                "SELECT (SELECT count(DISTINCT trigger) FROM open_turns"
                " CROSS JOIN messages ON id = trigger WHERE account = ?)"
                " + (SELECT count(*) FROM threads t CROSS JOIN messages m"
                f" WHERE t.routed < t.last_id AND {UNDECIDED} AND m.account = ?)",
                account,
                account,
            )
        )

    async def is_pending(self, message_id: int) -> bool:
        """Whether a message awaits a decision or a turn."""
        return bool(
            await self._db.value(
                # Release 0.2 could leave a turn open after its outcome was posted.
                "SELECT EXISTS (SELECT 1 FROM open_turns o WHERE trigger = ?"
                " AND NOT EXISTS (SELECT 1 FROM messages"
                " WHERE reply_to = o.trigger AND persona = o.persona))"
                " OR EXISTS (SELECT 1 FROM messages m, threads t"
                f" WHERE m.id = ? AND {UNDECIDED})",
                message_id,
                message_id,
            )
        )

    async def news_for(
        self, turn: Turn, after: int, limit: int
    ) -> list[tuple[int, Message]]:
        """People's newest posts and edits after a place in the log, each with its own.

        Its persona's asides are among them. A line is not, if it was written before the
        turn began and has a turn of its own.
        """
        where = (turn.thread_id, after)
        rows = await self._db.all(
            f"SELECT seq, {COLUMNS} FROM (SELECT id AS seq, id FROM messages"
            " WHERE thread_id = ? AND id > ? AND id NOT IN (SELECT trigger"
            "  FROM open_turns WHERE thread_id = ? AND persona = ? AND trigger <="
            "  coalesce((SELECT started_at FROM open_turns WHERE trigger = ?"
            "  AND persona = ?), 1 << 62))"
            " UNION ALL SELECT max(seq), message_id FROM changes WHERE kind = 'edit'"
            "  AND thread_id = ? AND seq > ? AND via != ? GROUP BY message_id"
            ") CROSS JOIN messages m USING (id) WHERE NOT deleted"
            " AND (kind = 'human' OR kind = 'agent' AND persona = ?)"
            " ORDER BY seq DESC LIMIT ?",
            *where,
            *(turn.thread_id, turn.persona, turn.trigger, turn.persona),
            *where,
            REDACTION,
            turn.persona,
            limit,
        )
        return [(row["seq"], to_message(row)) for row in reversed(rows)]

    async def open_turns(self, thread_id: int | None = None) -> list[Turn]:
        rows = await self._db.all(
            "SELECT trigger, persona, thread_id FROM open_turns"
            " WHERE coalesce(thread_id = ?, TRUE) ORDER BY trigger",
            thread_id,
        )
        return [Turn(*row) for row in rows]

    async def queue(self, thread_id: int, persona: str, limit: int) -> list[Queued]:
        """In the order of taking: the one that has begun, people's, then the rest."""
        rows = await self._db.all(
            f"SELECT trigger, is_background, iif({_IS_WAITING}, 'waiting', state),"
            " parent_trigger, parent_persona FROM open_turns t"
            " WHERE thread_id = ? AND persona = ?"
            " ORDER BY state = 'queued', is_background, trigger LIMIT ?",
            thread_id,
            persona,
            limit,
        )
        return [
            Queued(
                Turn(trigger, persona, thread_id),
                bool(is_background),
                state,
                Turn(parent, its_persona, thread_id) if parent else None,
            )
            for trigger, is_background, state, parent, its_persona in rows
        ]

    async def next_turn(self, thread_id: int, persona: str) -> Turn | None:
        return next((q.turn for q in await self.queue(thread_id, persona, 1)), None)

    def start(self, turn: Turn) -> None:
        """It shares the commit of the turn's first step."""
        sql = (
            "UPDATE open_turns SET state = 'running', started_at = (SELECT seq"
            " FROM sqlite_sequence WHERE name = 'messages') WHERE trigger = ?"
            " AND persona = ?"
        )
        self._db.write_soon(lambda tx: tx.all(sql, turn.trigger, turn.persona))

    async def end_outages(self) -> None:
        """At a start, each provider is tried again at once."""
        await self._db.all("DELETE FROM waits WHERE kind = 'provider'")

    async def next_aside(self, waiting: Turn) -> Turn | None:
        """The next of people's turns behind `waiting` that has not been deferred."""
        trigger = await self._db.value(
            "SELECT min(trigger) FROM open_turns WHERE thread_id = ? AND persona = ?"
            " AND state = 'queued' AND NOT is_background AND NOT is_deferred",
            waiting.thread_id,
            waiting.persona,
        )
        return Turn(trigger, waiting.persona, waiting.thread_id) if trigger else None

    async def defer(self, turn: Turn) -> None:
        sql = "UPDATE open_turns SET is_deferred = 1 WHERE trigger = ? AND persona = ?"
        await self._db.all(sql, turn.trigger, turn.persona)

    async def mark_aside(self, turn: Turn) -> None:
        await self._db.all(
            "UPDATE decisions SET asides = json_insert(asides, '$[#]', ?)"
            " WHERE message_id = ?",
            turn.persona,
            turn.trigger,
        )

    async def is_aside(self, turn: Turn | None) -> bool:
        """Whether it was answered beside a waiting turn, and so is in no history."""
        sql = (
            "SELECT 1 FROM decisions, json_each(asides)"
            " WHERE message_id = ? AND value = ?"
        )
        return bool(turn and await self._db.value(sql, turn.trigger, turn.persona))

    async def stop(self, thread_id: int) -> None:
        """End every exchange that has begun in a thread."""

        async def work(tx: Transaction) -> None:
            sql = "UPDATE threads SET stopped_at = last_id WHERE id = ?"
            await tx.all(sql, thread_id)
            await tx.all("DELETE FROM waits WHERE thread_id = ?", thread_id)

        await self._db.write(work)

    async def is_stopped(self, message: Message) -> bool:
        sql = "SELECT stopped_at >= ? FROM threads WHERE id = ?"
        return bool(await self._db.value(sql, message.exchange, message.thread_id))


async def close(tx: Transaction, turn: Turn) -> bool:
    """Whether it was open."""
    which = "WHERE trigger = ? AND persona = ?"
    await tx.all(f"DELETE FROM waits {which}", turn.trigger, turn.persona)
    sql = f"DELETE FROM open_turns {which} RETURNING 1"
    return bool(await tx.all(sql, turn.trigger, turn.persona))
