"""The rows of a conversation: its head, and its entries with their sources."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from airc_core.database import Transaction


@dataclass(frozen=True)
class NewEntry:
    """A message about to be stored."""

    body: dict[str, Any]
    sources: Sequence[str] = ()
    """Names of what it quotes, by which `History.forget` finds it."""


@dataclass
class Head:
    """A conversation's current turn, cursor and summary."""

    id: int
    turn: str
    """The key of the last turn that was opened."""
    seen: int
    """The id of the last of the caller's messages that was added."""
    summary: str
    folded: int
    """The id of the last entry that the summary covers."""


async def find_head(tx: Transaction, thread: str, agent: str) -> Head:
    columns = "id, turn, seen, summary, folded"
    rows = await tx.all(
        f"SELECT {columns} FROM conversations WHERE thread = ? AND agent = ?",
        thread,
        agent,
    ) or await tx.all(
        f"INSERT INTO conversations (thread, agent) VALUES (?, ?) RETURNING {columns}",
        thread,
        agent,
    )
    return Head(*rows[0])


async def append_entry(tx: Transaction, head: Head, new: NewEntry) -> int:
    body = json.dumps(new.body, ensure_ascii=False, separators=(",", ":"))
    entry: int = await tx.value(
        "INSERT INTO entries (conversation, body) VALUES (?, ?) RETURNING id",
        # A model's or tool's JSON can hold lone surrogates, which SQLite refuses.
        head.id,
        body.encode(errors="replace").decode(),
    )
    for source in new.sources:
        await add_source(tx, source, entry)
    return entry


async def append_entries(
    tx: Transaction, head: Head, new_entries: Sequence[NewEntry]
) -> list[int]:
    """In two statements, since catching up on a long thread brings thousands."""
    bodies = json.dumps([new.body for new in new_entries], ensure_ascii=False)
    rows = await tx.all(
        "INSERT INTO entries (conversation, body)"
        " SELECT ?, value FROM json_each(?) ORDER BY key RETURNING id",
        head.id,
        bodies.encode(errors="replace").decode(),
    )
    ids = sorted(row[0] for row in rows)
    pairs = [
        (s, id) for id, new in zip(ids, new_entries, strict=True) for s in new.sources
    ]
    await tx.all(
        "INSERT OR IGNORE INTO entry_sources (source, entry) SELECT"
        " json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)",
        json.dumps(pairs),
    )
    return ids


async def add_source(tx: Transaction, source: str, entry: int) -> None:
    sql = "INSERT OR IGNORE INTO entry_sources (source, entry) VALUES (?, ?)"
    await tx.all(sql, source, entry)
