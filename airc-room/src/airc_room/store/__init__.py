"""Everything that the room keeps, in one SQLite file."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Self

from airc_core.database import Database, Transaction
from airc_core.history import History
from airc_core.ledger import Ledger
from airc_room.domain.audience import Audience
from airc_room.domain.changes import ChangeKind
from airc_room.domain.messages import source_of
from airc_room.store import changes, declared, routing, writes
from airc_room.store.changes import Changes
from airc_room.store.command_runs import CommandRuns
from airc_room.store.cursors import Cursors
from airc_room.store.external_ids import ExternalIds
from airc_room.store.log import Log
from airc_room.store.migrations import migrate
from airc_room.store.numbered import NUMBERED
from airc_room.store.routing import Routing
from airc_room.store.schema import CORE
from airc_room.store.scrubbing import Scrubber
from airc_room.store.state import KeyValueStore
from airc_room.store.tables import Columns, Keepsake, Tables
from airc_room.store.threads import Threads, find_thread
from airc_room.store.view import Finder, View
from airc_room.store.work import Work

__all__ = ["Columns", "Keepsake", "KeyValueStore", "Store", "Tables", "View"]


class Store:
    def __init__(
        self,
        db: Database,
        tables: Sequence[Tables],
        search: Callable[["Store"], Finder] | None,
    ) -> None:
        self.db = db
        """The one connection that writes."""
        self.reads = db.reads
        self.scans = db.scans
        self.tables = [CORE, *tables]
        """Of every component."""
        self.threads = Threads(db)
        self.log = Log(db)
        self.changes = Changes(db)
        self.cursors = Cursors(db)
        self.external_ids = ExternalIds(db)
        self.command_runs = CommandRuns(db)
        self.routing = Routing(db)
        self.work = Work(db)
        self.history = History(db)
        self.ledger = Ledger(db)
        self.scrubber = Scrubber(db)
        self.finder = search(self) if search else None
        self._latest_mark: str | None = None

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        path: Path,
        tables: Sequence[Tables] = (),
        *,
        search: Callable[["Store"], Finder] | None = None,
        has_lock: bool = False,
    ) -> AsyncIterator[Self]:
        """With the core's tables and `tables`, migrated under the room's lock.

        `search` makes what its views search with, which lies in a layer above.
        """
        await migrate(path, [CORE, *tables], has_lock=has_lock)
        async with Database.open(path, NUMBERED) as db:
            store = cls(db, tables, search)
            async with aclosing(store.scrubber):
                yield store

    def view(self, audience: Audience) -> View:
        return View(audience, self.db, self.finder)

    def state(self, namespace: str) -> KeyValueStore:
        """Small named values that belong to one component."""
        return KeyValueStore(self.db, namespace)

    async def delete(self, tx: Transaction, message_id: int, *, via: str) -> str | None:
        """Log a delete, and purge the message. Gives its space, unless it was gone."""
        message = await Log(tx).get(message_id)
        thread = await find_thread(tx, message.thread_id) if message else None
        if message is None or thread is None:
            return None
        quoting = [
            quote
            for tables in self.tables
            if tables.quotes
            for quote in await tables.quotes(tx, message.id)
        ]
        await self.blank(tx, [message.id])
        await self.history.forget(tx, source_of(message.id))
        if message.turn:
            await self.history.forget(tx, message.turn.key)
        for turn in await routing.turns_of(tx, message):
            await self.history.forget_steps(
                tx, str(thread.id), turn.persona, source_of(message.id)
            )
        await changes.append(tx, ChangeKind.DELETE, thread, message.id, via=via)
        for quote in quoting:
            await self.delete(tx, quote, via="")
        return thread.space

    async def blank(self, tx: Transaction, message_ids: Sequence[int]) -> None:
        """Remove what the messages said from the tables of every component."""
        await declared.purge_messages(tx, self.tables, message_ids)
        await writes.blank(tx, message_ids)
        await self.scrubber.mark(tx)

    async def notice_rewrites(self) -> None:
        """Have agents reload their history if another process has changed it."""
        mark = await self.scrubber.latest_mark()
        if mark != self._latest_mark:
            self._latest_mark = mark
            self.history.revision += 1

    async def damage(self) -> str | None:
        """SQLite's first complaint about the file, if it has one."""
        verdict: str = await self.db.value("PRAGMA integrity_check(1)")
        return None if verdict == "ok" else verdict
