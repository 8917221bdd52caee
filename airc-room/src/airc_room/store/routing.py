"""Who is to answer each message: the decisions, and each thread's routing cursor."""

import json

from airc_core.database import Database, Queries, Transaction
from airc_room.domain.messages import Decision, Message, Turn
from airc_room.store.log import COLUMNS, to_message

UNDECIDED = """
m.id > t.routed AND m.thread_id = t.id AND m.kind != 'notice' AND NOT m.deleted
AND NOT EXISTS (SELECT 1 FROM decisions WHERE message_id = m.id)
"""
_ROUTED = f"""
coalesce((SELECT m.id - 1 FROM messages m WHERE {UNDECIDED} ORDER BY m.id LIMIT 1),
    last_id)
"""
"""Decisions can overtake each other, so it stops before the first that is due."""
_HELD = """
decisions INDEXED BY waiting_decisions CROSS JOIN messages m ON m.id = message_id
WHERE stage = 'waiting' AND NOT m.deleted
"""
"""The messages for which people have the first chance."""


class Routing:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def unrouted_threads(self) -> list[int]:
        sql = "SELECT id FROM threads WHERE routed < last_id"
        return [row[0] for row in await self._db.all(sql)]

    async def next_unrouted(self, thread_id: int, after: int = 0) -> Message | None:
        row = await self._db.one(
            f"SELECT {COLUMNS} FROM threads t, messages m WHERE t.id = ?"
            f" AND {UNDECIDED} AND m.id > max(t.routed, ?) ORDER BY m.id LIMIT 1",
            thread_id,
            after,
        )
        return to_message(row) if row else None

    async def threads_with_waiting(self) -> list[int]:
        sql = f"SELECT DISTINCT thread_id FROM {_HELD}"
        return [row[0] for row in await self._db.all(sql)]

    async def first_waiting(self, thread_id: int) -> Message | None:
        sql = f"SELECT {COLUMNS} FROM {_HELD} AND thread_id = ? ORDER BY message_id"
        row = await self._db.one(f"{sql} LIMIT 1", thread_id)
        return to_message(row) if row else None

    async def first_under(self, root: Message, space: str) -> int | None:
        """The first reply by anybody else in a service's thread under a message."""
        found: int | None = await self._db.value(
            "SELECT min(m.id) FROM external_ids e CROSS JOIN threads t"
            " ON t.space = e.scope AND t.key = e.external_id"
            " CROSS JOIN messages m ON m.thread_id = t.id"
            " WHERE e.message_id = ? AND e.scope = ? AND m.id > ? AND NOT m.deleted"
            " AND m.kind IN ('human', 'agent') AND m.sender != ?",
            *(root.id, space, root.id, root.sender),
        )
        return found

    async def advance(self, thread_id: int) -> bool:
        """Move the cursor past what needs no decision. False if it could not move."""
        sql = f"SELECT routed < {_ROUTED} FROM threads t WHERE id = ?"
        is_behind = await self._db.value(sql, thread_id)
        return bool(is_behind) and await advance(self._db, thread_id)

    async def turns_taken(self, exchange: int) -> int:
        return await turns_taken(self._db, exchange)

    async def heard_before(self, message: Message) -> set[str]:
        """The agents that were asked, or spoke, earlier in a message's exchange."""
        rows = await self._db.all(
            "SELECT iif(kind = 'agent', sender, ''), repliers FROM messages m"
            " LEFT JOIN decisions ON message_id = m.id WHERE thread_id = ?"
            " AND m.id >= ? AND m.id < ? AND coalesce(exchange, m.id) = ?",
            message.thread_id,
            message.exchange,
            message.id,
            message.exchange,
        )
        return {
            name for who, asked in rows for name in (who, *json.loads(asked or "[]"))
        }

    async def add_replier(self, message: Message, persona: str, reason: str) -> bool:
        """Address a decided message to one more persona. False if it is one already."""

        async def work(tx: Transaction) -> bool:
            rows = await tx.all(
                "UPDATE decisions SET repliers = json_insert(repliers, '$[#]', ?),"
                " stage = 'address', against = NULL,"
                " reason = ? || ' (at first: ' || reason || ')'"
                " WHERE message_id = ?"
                " AND ? NOT IN (SELECT value FROM json_each(repliers)) RETURNING 1",
                persona,
                reason,
                message.id,
                persona,
            )
            if rows:
                await _open(tx, message, persona, message.turn)
            return bool(rows)

        return await self._db.write(work)

    async def decision(self, message_id: int) -> Decision | None:
        row = await self._db.one(
            "SELECT repliers, stage, reason, scores, merged, against FROM decisions"
            " WHERE message_id = ?",
            message_id,
        )
        if row is None:
            return None
        return Decision(
            tuple(json.loads(row["repliers"])),
            row["stage"],
            row["reason"],
            tuple((name, score) for name, score in json.loads(row["scores"])),
            tuple(json.loads(row["merged"]).items()),
            row["against"],
        )

    async def has_objected(self, precedent: int, thread_id: int, since: float) -> bool:
        """Whether an agent has spoken up for it in the thread, or is about to.

        A decision with no repliers is that of a message answered in another thread.
        """
        return bool(
            await self._db.value(
                "SELECT 1 FROM decisions CROSS JOIN messages m ON m.id = message_id"
                " WHERE against = ? AND thread_id = ? AND ts > ?"
                " AND (repliers = '[]' OR EXISTS"
                " (SELECT 1 FROM open_turns WHERE trigger = m.id) OR EXISTS (SELECT 1"
                " FROM messages WHERE reply_to = m.id AND persona IS NOT NULL))",
                precedent,
                thread_id,
                since,
            )
        )


async def turns_taken(db: Queries, exchange: int) -> int:
    sql = "SELECT turns FROM exchanges WHERE id = ?"
    return int(await db.value(sql, exchange) or 0)


async def decide(
    tx: Transaction,
    message: Message,
    decision: Decision,
    turns: int,
    parent: Turn | None,
) -> bool:
    """Store a decision, open its turns, and add `turns` to its exchange's count.

    False if the message has a decision already. Only a waiting one is replaced.
    """
    is_stored = await tx.all(
        "INSERT INTO decisions (message_id, repliers, stage, reason, scores, merged,"
        " against) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
        " (repliers, stage, reason, scores, merged) = (excluded.repliers,"
        " excluded.stage, excluded.reason, excluded.scores, excluded.merged)"
        " WHERE stage = 'waiting' RETURNING 1",
        message.id,
        json.dumps(decision.repliers),
        decision.stage,
        decision.reason,
        json.dumps(decision.scores),
        json.dumps(dict(decision.merged)),
        decision.against,
    )
    if not is_stored:
        return False
    for persona in decision.repliers:
        if persona not in dict(decision.merged):
            await _open(tx, message, persona, parent)
    if turns:
        await tx.all(
            "INSERT INTO exchanges (id, turns) VALUES (?, ?)"
            " ON CONFLICT DO UPDATE SET turns = turns + excluded.turns",
            message.exchange,
            turns,
        )
    await advance(tx, message.thread_id)
    return True


async def turns_of(tx: Transaction, message: Message) -> list[Turn]:
    """Those that it has started."""
    sql = "SELECT value FROM decisions, json_each(repliers) WHERE message_id = ?"
    rows = await tx.all(sql, message.id)
    return [Turn(message.id, row[0], message.thread_id) for row in rows]


async def _open(
    tx: Transaction, message: Message, persona: str, parent: Turn | None
) -> None:
    await tx.all(
        "INSERT INTO open_turns (trigger, persona, thread_id, parent_trigger,"
        " parent_persona, is_background) SELECT ?, ?, ?, ?, ?,"
        " NOT EXISTS (SELECT 1 FROM messages WHERE id = ? AND kind = 'human')",
        message.id,
        persona,
        message.thread_id,
        parent and parent.trigger,
        parent and parent.persona,
        message.exchange,
    )


async def merge(tx: Transaction, turn: Turn, into: Turn) -> None:
    """Note that `into` answers for `turn`. If that was addressed, it now must."""
    await tx.all(
        "UPDATE decisions SET merged = json_patch(merged, json_object(?, ?))"
        " WHERE message_id = ?",
        turn.persona,
        into.trigger,
        turn.trigger,
    )
    await tx.all(
        "UPDATE decisions SET stage = 'address', against = NULL"
        " WHERE message_id = ? AND message_id > ?"
        " AND (SELECT stage FROM decisions WHERE message_id = ?) = 'address'",
        into.trigger,
        turn.trigger,
        turn.trigger,
    )


async def advance(tx: Transaction, thread_id: int) -> bool:
    rows = await tx.all(
        f"UPDATE threads AS t SET routed = {_ROUTED}"
        " WHERE id = ? AND routed < last_id RETURNING id",
        thread_id,
    )
    return bool(rows)
