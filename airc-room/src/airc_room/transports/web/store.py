"""What the web transport keeps: tokens, sessions, and how far each reader has read."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from airc_core.database import Queries, Transaction
from airc_room.domain.audience import Audience
from airc_room.domain.messages import PRIVATE, Thread
from airc_room.store import Columns, Store, Tables
from airc_room.store.threads import COLUMNS, readable, to_thread
from airc_room.transports.web.mentions import mentions

_ATTACHMENTS = """
INSERT INTO attachments (message_id, name, size, data)
    SELECT m.id, name, length(data), data FROM files JOIN messages m USING (key)
    WHERE NOT deleted ORDER BY m.id;
UPDATE messages SET text = '' WHERE key IN (SELECT key FROM files) AND kind = 'notice';
DROP TRIGGER file_purged;
DROP TRIGGER file_removed;
DROP TABLE files;
"""
_ACCOUNTS = """
UPDATE messages SET account = 'web:' || sender
    WHERE kind = 'human' AND origin = 'web' OR key GLOB 'web:teammate:*';
UPDATE messages SET account = 'operator' WHERE key GLOB 'web:operator:*';
UPDATE messages SET account = 'agent:' || sender
    WHERE kind = 'agent' AND origin = 'web' AND persona IS NULL;
"""
_MENTIONS = (
    "CREATE INDEX messages_with_at ON messages (thread_id) WHERE instr(text, '@')"
)
# Release 0.2 could redact two accounts into one, which opened both people's threads.
_REDACTED_NAMES = """
DELETE FROM tokens WHERE instr(name, '[redacted]');
DELETE FROM grants WHERE instr(account, '[redacted]');
"""
_SESSIONS = """
ALTER TABLE tokens ADD COLUMN expires REAL;
CREATE TABLE sessions (
    digest TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    expires REAL NOT NULL,
    renewal REAL
);
CREATE TABLE identities (
    account TEXT PRIMARY KEY,
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    email TEXT NOT NULL,
    groups TEXT NOT NULL,
    ts REAL NOT NULL,
    UNIQUE (issuer, subject)
);
"""
_AFTER_RESTORE = """
DELETE FROM tokens
    WHERE (name, created) NOT IN (SELECT name, created FROM later.tokens);
UPDATE tokens AS t SET (digest, may_approve, expires) =
    (SELECT digest, may_approve, expires FROM later.tokens WHERE name = t.name);
DELETE FROM sessions WHERE digest NOT IN (SELECT digest FROM later.sessions);
"""
TABLES = Tables(
    "web",
    {
        "files to attachments": _ATTACHMENTS,
        "accounts": _ACCOUNTS,
        "mentions": _MENTIONS,
        "names that were redacted": _REDACTED_NAMES,
        "sessions": _SESSIONS,
    },
    columns={
        "tokens": Columns(ids="name scope digest"),
        "sessions": Columns(ids="digest name"),
        "identities": Columns(ids="issuer subject email groups", accounts="account"),
        "read_marks": Columns(ids="reader", thread="thread_id"),
    },
    states={"web": "", "web-agents": ""},
    credentials={"web": ["operator", "relay"]},
    after_restore=_AFTER_RESTORE,
)
"""They hold no text of messages. A token's row lasts until it is revoked, and a read
mark as long as its thread. An identity outlasts its token, to keep that person out."""

MOST_UNREAD = 100
_FIRST_VISIT = 0
"""In place of a thread: what was said before this mark is not news."""
_MARK = f"""coalesce(
    (SELECT message_id FROM read_marks WHERE reader = :reader AND thread_id = t.id),
    iif(t.space GLOB '{PRIVATE}*', 0, :start))"""
_IS_NEWS = "sender != :name AND origin != 'import'"
_CHOSEN = f"t.id IN (SELECT value FROM json_each(:ids)) AND t.last_id > {_MARK}"


@dataclass(frozen=True)
class TokenRow:
    name: str
    scope: str
    may_approve: bool
    created: float
    expires: float | None


@dataclass(frozen=True)
class Session:
    """One browser's login, under the name of a token."""

    name: str
    expires: float
    renewal: float | None
    """The seconds that it lasts after each use. None if a provider vouched for it."""


async def add_token(
    tx: Transaction, row: TokenRow, digest: str, *, replaces: bool = False
) -> bool:
    """False if the name is taken. With `replaces`, only by another kind of owner."""
    sql = (
        "INSERT INTO tokens (name, scope, may_approve, created, expires, digest)"
        " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET"
        " (may_approve, expires, digest) = (excluded.may_approve, excluded.expires,"
        " excluded.digest) WHERE ? AND scope = excluded.scope"
        " AND name = excluded.name COLLATE BINARY RETURNING name"
    )
    return bool(await tx.all(sql, *astuple(row), digest, replaces))


async def marks_of(db: Queries, readers: Sequence[str]) -> dict[int, int]:
    rows = await db.all(
        "SELECT thread_id, max(message_id) FROM read_marks"
        " WHERE reader IN (SELECT value FROM json_each(?)) GROUP BY thread_id",
        json.dumps(readers),
    )
    return {row[0]: row[1] for row in rows}


async def last_written(
    store: Store, thread_id: int, accounts: Iterable[str]
) -> int | None:
    """The id of the last message that one of these accounts typed in the thread."""
    found: int | None = await store.scans.value(
        "SELECT id FROM messages WHERE thread_id = ? AND kind = 'human' AND NOT deleted"
        " AND account IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT 1",
        thread_id,
        json.dumps(list(accounts)),
    )
    return found


async def forget_reader(tx: Transaction, reader: str) -> None:
    await tx.all("DELETE FROM read_marks WHERE reader = ?", reader)


class TokenRows:
    def __init__(self, store: Store) -> None:
        self._db = store.db
        self._reads = store.reads

    async def remove(self, name: str) -> str | None:
        """The name as it was stored, which may differ in case."""

        async def work(tx: Transaction) -> str | None:
            sql = "DELETE FROM tokens WHERE name = ? RETURNING name"
            stored: str | None = await tx.value(sql, name)
            await tx.all("DELETE FROM sessions WHERE name = ?", stored)
            return stored

        return await self._db.write(work)

    async def all(
        self, digest: str | None = None, name: str | None = None
    ) -> list[TokenRow]:
        """With `digest` or `name`, only the one that has it."""
        rows = await self._reads.all(
            "SELECT name, scope, may_approve, created, expires FROM tokens WHERE"
            " coalesce(digest = ?, TRUE) AND coalesce(name = ?, TRUE) ORDER BY created",
            digest,
            name,
        )
        return [TokenRow(row[0], row[1], bool(row[2]), *row[3:]) for row in rows]


class SessionRows:
    def __init__(self, store: Store) -> None:
        self._db = store.db
        self._reads = store.reads

    async def add(self, digest: str, session: Session) -> None:
        """Not for a name that has just been revoked. Those that have ended go."""
        await self._db.all("DELETE FROM sessions WHERE expires < ?", time.time())
        await self._db.all(
            "INSERT INTO sessions (digest, expires, renewal, name)"
            " SELECT ?, ?, ?, name FROM tokens WHERE name = ?",
            digest,
            session.expires,
            session.renewal,
            session.name,
        )

    async def get(self, digest: str) -> Session | None:
        sql = "SELECT name, expires, renewal FROM sessions WHERE digest = ?"
        row = await self._reads.one(sql, digest)
        return Session(*row) if row and row[1] > time.time() else None

    async def renew(self, digest: str) -> None:
        sql = "UPDATE sessions SET expires = ? + renewal WHERE digest = ?"
        await self._db.all(sql, time.time(), digest)

    async def remove(self, digest: str) -> str | None:
        """Whose it was."""
        sql = "DELETE FROM sessions WHERE digest = ? RETURNING name"
        name: str | None = await self._db.value(sql, digest)
        return name

    async def names(self) -> set[str]:
        """Of those who are logged in somewhere."""
        sql = "SELECT name FROM sessions WHERE expires > ?"
        return {row[0] for row in await self._reads.all(sql, time.time())}


class ReadMarks:
    def __init__(self, store: Store, reader: str) -> None:
        self._db = store.db
        self._reads = store.reads
        self._reader = reader

    async def get(self, thread_id: int) -> int | None:
        sql = "SELECT message_id FROM read_marks WHERE reader = ? AND thread_id = ?"
        mark: int | None = await self._reads.value(sql, self._reader, thread_id)
        return mark

    async def advance(self, thread_id: int, message_id: int) -> None:
        await self._db.all(
            "INSERT INTO read_marks (reader, thread_id, message_id)"
            " SELECT ?, id, min(?, last_id) FROM threads"
            " WHERE id = ? ON CONFLICT DO UPDATE SET message_id = excluded.message_id"
            " WHERE excluded.message_id > message_id",
            self._reader,
            message_id,
            thread_id,
        )

    async def unread(self, own_name: str, threads: Sequence[Thread]) -> dict[int, int]:
        """By thread id, where there are any. A count stops at MOST_UNREAD."""
        sql = (
            "SELECT t.id, (SELECT count(*) FROM (SELECT sender, origin FROM messages m"
            f" WHERE m.thread_id = t.id AND m.id > {_MARK} AND NOT deleted"
            f" ORDER BY m.id DESC LIMIT :most) WHERE {_IS_NEWS})"
            f" FROM threads t WHERE {_CHOSEN}"
        )
        values = await self._values(own_name, threads)
        rows = await self._db.scans.run(lambda db: db.execute(sql, values).fetchall())
        return {thread_id: count for thread_id, count in rows if count}

    async def first_unread(self, own_name: str, thread: Thread) -> int | None:
        sql = (
            "SELECT m.id FROM threads t CROSS JOIN messages m ON m.thread_id = t.id"
            f" AND m.id > {_MARK} WHERE {_CHOSEN} AND NOT m.deleted AND {_IS_NEWS}"
            " ORDER BY m.id LIMIT 1"
        )
        values = await self._values(own_name, [thread])
        row = await self._db.scans.run(lambda db: db.execute(sql, values).fetchone())
        return row[0] if row else None

    async def mentions(
        self, own_name: str, threads: Sequence[Thread]
    ) -> dict[int, list[int]]:
        """By thread id, the ids of the unread messages that mention that name."""
        sql = (
            "SELECT t.id, m.id, text FROM threads t CROSS JOIN messages m"
            " INDEXED BY messages_with_at ON m.thread_id = t.id AND instr(text, '@')"
            f" AND m.id > {_MARK} WHERE {_CHOSEN} AND {_IS_NEWS}"
            " AND text LIKE '%@' || :name || '%' LIMIT 10 * :most"
        )
        values = await self._values(own_name, threads)

        def find(db: sqlite3.Connection) -> dict[int, list[int]]:
            found: dict[int, list[int]] = {thread.id: [] for thread in threads}
            for thread_id, message_id, text in db.execute(sql, values):
                if mentions(text, own_name):
                    found[thread_id].append(message_id)
            return found

        return await self._db.scans.run(find)

    async def threads_with_news(
        self, audience: Audience, limit: int, offset: int
    ) -> list[Thread]:
        """Those that go on past their mark, the most recently active first."""
        in_audience, args = readable(audience, "space", "id")
        mark = _MARK.replace(":reader", "?").replace(":start", "?")
        rows = await self._reads.all(
            f"SELECT {COLUMNS} FROM threads t WHERE {in_audience} AND last_id > {mark}"
            " ORDER BY last_id DESC, id DESC LIMIT ? OFFSET ?",
            *args,
            self._reader,
            await self._start(),
            limit,
            offset,
        )
        return [to_thread(row) for row in rows]

    async def _values(self, name: str, threads: Sequence[Thread]) -> dict[str, object]:
        return {
            "reader": self._reader,
            "start": await self._start(),
            "ids": json.dumps([thread.id for thread in threads]),
            "name": name,
            "most": MOST_UNREAD,
        }

    async def _start(self) -> int:
        if (start := await self.get(_FIRST_VISIT)) is None:
            await self._db.all(
                "INSERT OR IGNORE INTO read_marks (reader, thread_id, message_id)"
                " SELECT ?, ?, coalesce(max(id), 0) FROM messages",
                self._reader,
                _FIRST_VISIT,
            )
        return start or await self.get(_FIRST_VISIT) or 0
