"""Agent state on disk: each message appended once, and the trail of tool calls.

A conversation is what one agent remembers of one thread or job. Its window is a
summary followed by the entries after `folded`, and no turn reads older ones.
"""

import json
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from airc_core.database import Database, Row, Transaction
from airc_core.history.entries import (
    Head,
    NewEntry,
    add_source,
    append_entries,
    append_entry,
    find_head,
)
from airc_core.history.erasing import (
    STEPS,
    blank_argument,
    blank_step,
    discard_summary,
    done_steps,
    reset_of,
    stored_text,
    text_of,
)
from airc_core.history.tables import CREATE_HISTORY, IS_NEWS

__all__ = [
    "CREATE_HISTORY",
    "IS_NEWS",
    "Head",
    "History",
    "NewEntry",
    "ToolRecord",
    "blank_argument",
    "text_of",
]

_OUTDATED_KEPT = 10_000
_EDITED = "[left out: it quoted a message that was edited since]"
_WITHHELD = "[left out: it came from a place that not all readers here may read now]"

type Replacements = Sequence[tuple[str, str]]
"""Each is an old text, and the new one."""


@dataclass(frozen=True)
class ToolRecord:
    agent: str
    turn: str
    tool: str
    args: dict[str, Any]
    approved_by: str | None
    started: float
    finished: float | None
    result: str | None
    said: str = ""
    """The text of the answer that made the call, which may include thinking."""


class History:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.revision = 0
        """Rises when stored entries change, so that copies in memory are reloaded."""
        self._outdated = OrderedDict[str, Replacements | None]()
        """The latest sources that were revised or, with None, forgotten. A turn may
        have read one, and have yet to store it."""

    async def load(self, thread: str, agent: str) -> tuple[Head, dict[int, Any]]:
        """A conversation's head and the bodies in its window, by entry id."""

        # Not a read: it must come after a delete that has already raised `revision`.
        async def work(tx: Transaction) -> tuple[Head, list[Row]]:
            head = await find_head(tx, thread, agent)
            return head, await tx.all(
                "SELECT id, body FROM entries WHERE conversation = ? AND id > ?"
                " ORDER BY id",
                head.id,
                head.folded,
            )

        head, rows = await self._db.write(work)
        return head, {row["id"]: json.loads(row["body"]) for row in rows}

    async def open_turn(
        self, head: Head, turn: str, seen: int, new_entries: Sequence[NewEntry]
    ) -> list[int]:
        async def work(tx: Transaction) -> list[int]:
            await tx.all(
                "UPDATE conversations SET turn = ?, seen = max(seen, ?) WHERE id = ?",
                turn,
                seen,
                head.id,
            )
            return await append_entries(tx, head, [*map(self._up_to_date, new_entries)])

        return await self._db.write(work)

    async def append(self, head: Head, new: NewEntry) -> int:
        return await self._db.write(lambda tx: append_entry(tx, head, new))

    def _up_to_date(self, new: NewEntry) -> NewEntry:
        for source in self._outdated.keys() & new.sources:
            content, replacements = new.body["content"], self._outdated[source]
            if replacements is None:
                content = "[deleted]"
            elif isinstance(content, str):
                content = _replaced(content, replacements)
            if content != new.body["content"]:
                self.revision += 1
                new = NewEntry(new.body | {"content": content}, new.sources)
        return new

    def _mark_outdated(self, source: str, replacements: Replacements | None) -> None:
        self._outdated[source] = replacements
        if len(self._outdated) > _OUTDATED_KEPT:
            self._outdated.popitem(last=False)
        self.revision += 1

    async def summarize(self, head: Head, through: int, summary: str) -> None:
        await self._db.all(
            "UPDATE conversations SET summary = ?, folded = ?"
            " WHERE id = ? AND folded < ?",
            summary,
            through,
            head.id,
            through,
        )

    async def start_call(
        self, head: Head, request: int, call: dict[str, Any], approved_by: str | None
    ) -> None:
        """Record a call of the entry `request`, before it runs."""
        await self._db.all(
            "REPLACE INTO tool_calls (conversation, turn, request, call_id, tool, args,"
            " approved_by, started) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            head.id,
            head.turn,
            request,
            call["id"],
            call["name"],
            json.dumps(call["args"]),
            approved_by,
            time.time(),
        )

    async def finish_call(self, head: Head, request: int, result: NewEntry) -> int:
        async def work(tx: Transaction) -> int:
            entry = await append_entry(tx, head, self._up_to_date(result))
            await tx.all(
                "UPDATE tool_calls SET finished = ?, result = ?"
                " WHERE request = ? AND call_id = ?",
                time.time(),
                entry,
                request,
                result.body["tool_call_id"],
            )
            return entry

        return await self._db.write(work)

    async def has_sources(
        self, thread: str, agent: str, sources: Sequence[str]
    ) -> set[str]:
        """Those that an entry of the conversation has."""
        rows = await self._db.all(
            "SELECT source FROM entry_sources CROSS JOIN entries ON id = entry"
            " WHERE source IN (SELECT value FROM json_each(?)) AND conversation ="
            " (SELECT id FROM conversations WHERE thread = ? AND agent = ?)",
            json.dumps(list(sources)),
            thread,
            agent,
        )
        return {row[0] for row in rows}

    async def span(
        self, conversation: int, after: int, through: int
    ) -> dict[int, dict[str, Any]]:
        """The bodies of a range of entries as they are now, by id."""
        rows = await self._db.scans.all(
            "SELECT id, body FROM entries WHERE conversation = ? AND id > ? AND id <= ?"
            " ORDER BY id",
            conversation,
            after,
            through,
        )
        return {row["id"]: json.loads(row["body"]) for row in rows}

    async def started_calls(self, request: int) -> set[str]:
        sql = "SELECT call_id FROM tool_calls WHERE request = ?"
        return {row[0] for row in await self._db.all(sql, request)}

    async def tool_calls(self, thread: str, limit: int = 100) -> list[ToolRecord]:
        """The audit trail's newest calls in a thread, oldest first."""
        return await self._calls("thread = ?", thread, limit)

    async def calls_of(self, turn: str, limit: int = 100) -> list[ToolRecord]:
        return await self._calls("t.turn = ?", turn, limit)

    async def _calls(self, where: str, value: str, limit: int) -> list[ToolRecord]:
        rows = await self._db.all(
            "SELECT agent, t.turn, tool, args, approved_by, started, finished,"
            " json_extract(e.body, '$.content') AS result, r.body AS said"
            " FROM tool_calls t LEFT JOIN entries r ON r.id = t.request"
            " JOIN conversations c ON c.id = t.conversation"
            " LEFT JOIN entries e ON e.id = t.result"
            f" WHERE {where} ORDER BY t.id DESC LIMIT ?",
            value,
            limit,
        )
        return [_record(dict(row)) for row in reversed(rows)]

    async def reset(self, thread: str, agent: str, seen: int) -> None:
        """Empty a conversation's window. The audit trail stays."""

        async def work(tx: Transaction) -> None:
            head = await find_head(tx, thread, agent)
            last = await tx.value("SELECT coalesce(max(id), 0) FROM entries")
            sql = (
                "UPDATE conversations SET summary = '', seen = ?, folded = ?"
                " WHERE id = ?"
            )
            await tx.all(sql, seen, last, head.id)
            await add_source(tx, reset_of(head.id), last)
            self.revision += 1

        await self._db.write(work)

    async def forget(self, tx: Transaction, source: str) -> None:
        """Blank the entries that quote `source`, and discard summaries made of them."""
        quoting = "SELECT entry FROM entry_sources WHERE source = ?"
        sql = f"SELECT conversation, id FROM entries WHERE id IN ({quoting})"
        for conversation, entry in await tx.all(sql, source):
            await discard_summary(tx, conversation, entry)
        await tx.all(
            "UPDATE entries SET body = json_set(body, '$.content', '[deleted]')"
            f" WHERE id IN ({quoting})",
            source,
        )
        self._mark_outdated(source, None)

    async def withhold(self, tx: Transaction, source: str) -> bool:
        """Blank the entries that quote `source`, and the agent's later thoughts.

        Its final answers stay, since the thread has them anyway. So do calls that have
        yet to run: then it returns False, and must be called again after them.
        """
        quoting, is_whole = "SELECT entry FROM entry_sources WHERE source = ?", True
        sql = f"SELECT conversation, min(id) FROM entries WHERE id IN ({quoting})"
        for conversation, first in await tx.all(f"{sql} GROUP BY conversation", source):
            sql = "SELECT id, body FROM entries WHERE conversation = ? AND id > ?"
            done = done_steps(later := await tx.all(sql, conversation, first))
            is_whole &= len(done) == len(later)
            for entry, text in done:
                if (body := json.loads(text))["type"] == "ai":
                    await blank_step(tx, entry, body)
            await discard_summary(tx, conversation, first)
        await tx.all(
            "UPDATE entries SET body = json_remove(json_set(body, '$.content', ?),"
            f" '$.additional_kwargs.pictures') WHERE id IN ({quoting})",
            _WITHHELD,
            source,
        )
        self.revision += 1
        return is_whole

    async def revise(
        self, tx: Transaction, source: str, replacements: Replacements
    ) -> None:
        """Change the entries that quote `source`. One that fits none is blanked."""
        rows = await tx.all(
            "SELECT id, conversation, body FROM entries"
            " WHERE id IN (SELECT entry FROM entry_sources WHERE source = ?)",
            source,
        )
        for entry, conversation, body in rows:
            text = stored_text(body)
            is_known = any(form in text for pair in replacements for form in pair)
            content = _replaced(text, replacements) if is_known else _EDITED
            sql = (
                "UPDATE entries SET body = json_set(body, '$.content', ?) WHERE id = ?"
            )
            await tx.all(sql, content, entry)
            await discard_summary(tx, conversation, entry)
        self._mark_outdated(source, replacements)

    async def forget_steps(
        self,
        tx: Transaction,
        thread: str,
        agent: str,
        source: str,
        holding: Sequence[str] = (),
    ) -> None:
        """Blank the calls, results and reasoning of the turn that answered `source`.

        With `holding`, only the steps that hold one of those words, and are done.
        """
        steps = await tx.all(STEPS, source, thread, agent)
        if holding:
            steps = [
                s for s in done_steps(steps) if any(w in s["body"] for w in holding)
            ]
        for entry, conversation, body in steps:
            await blank_step(tx, entry, json.loads(body))
            await discard_summary(tx, conversation, entry)
        self.revision += 1

    async def drop_through(self, tx: Transaction, sources: Sequence[str]) -> None:
        """Delete each conversation up to its last entry that came from `sources`."""
        chosen, names = "(SELECT value FROM json_each(?))", json.dumps(list(sources))
        cuts = await tx.all(
            "SELECT conversation, max(id) FROM entries e WHERE id IN"
            f" (SELECT entry FROM entry_sources WHERE source IN {chosen})"
            # A recent tool result, reply or new may quote something old.
            " AND json_extract(body, '$.type') != 'tool' AND NOT EXISTS (SELECT 1"
            " FROM entry_sources WHERE entry = e.id AND source GLOB 'message:*'"
            f" AND source NOT IN {chosen}) GROUP BY conversation",
            names,
            names,
        )
        for cut in cuts:
            await tx.all(
                "DELETE FROM entry_sources WHERE source NOT GLOB 'reset:*' AND entry IN"
                " (SELECT id FROM entries WHERE conversation = ? AND id <= ?)",
                *cut,
            )
            await tx.all("DELETE FROM entries WHERE conversation = ? AND id <= ?", *cut)
            sql = "DELETE FROM tool_calls WHERE conversation = ? AND request <= ?"
            await tx.all(sql, *cut)
            conversation, last = cut
            sql = "SELECT min(folded, ?) FROM conversations WHERE id = ?"
            await discard_summary(
                tx, conversation, await tx.value(sql, last, conversation)
            )
        await tx.all(f"DELETE FROM entry_sources WHERE source IN {chosen}", names)
        self.revision += 1


def _replaced(text: str, replacements: Replacements) -> str:
    for old, new in replacements:
        text = text.replace(old, new)
    return text


def _record(row: dict[str, Any]) -> ToolRecord:
    row.update(args=json.loads(row["args"]), said=stored_text(row["said"]))
    return ToolRecord(**row)
