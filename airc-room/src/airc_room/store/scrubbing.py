"""Takes deleted words out of the files, in steps short enough that posts go on.

A delete blanks its rows at once. But the search index keeps old words until its
segments are merged, and the write-ahead log keeps old pages until it is truncated.
"""

import asyncio
import logging
import secrets
import sqlite3
from contextlib import closing

from airc_core.database import Database, Transaction
from airc_core.supervision import cancel_all, finish_in_thread
from airc_room.store.state import KeyValueStore

log = logging.getLogger(__name__)

_STATE, _DUE, _LATEST = "purge", "due", "latest"
_PAGES_A_STEP = 100
_PAUSE_SECONDS = 0.005
"""Between steps. SQLite's lock is not fair to another process that waits for it."""
_TRUNCATE_TRIES = 50
_MOST_STRUCTURE_BYTES = 2000
"""About 1,000 levels of the index, half of the most that FTS5 can read."""


class Scrubber:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._task: asyncio.Task[None] | None = None
        self._is_asked = False

    async def mark(self, tx: Transaction) -> None:
        """Note in the deleting transaction that a scrub is due, in case of a crash."""
        state, mark = KeyValueStore(tx, _STATE), secrets.token_hex(8)
        await state.set(_DUE, mark)
        await state.set(_LATEST, mark)

    async def latest_mark(self) -> str | None:
        """It changes whenever words are taken out, by whichever process."""
        mark: str | None = await KeyValueStore(self._db, _STATE).get(_LATEST)
        return mark

    def start(self) -> None:
        """Do in the background whatever is due."""
        self._is_asked = True
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())

    async def wait(self, seconds: float | None = None) -> None:
        """Until the files are clean, or the time is up."""
        if self._task and not self._task.done():
            await asyncio.wait([self._task], timeout=seconds)

    async def is_due(self) -> bool:
        return bool(await KeyValueStore(self._db, _STATE).get(_DUE))

    async def aclose(self) -> None:
        await cancel_all(*filter(None, [self._task]))

    async def _run(self) -> None:
        try:
            while self._is_asked:
                self._is_asked = False
                due = await KeyValueStore(self._db, _STATE).get(_DUE)
                if due and await self._scrub():
                    await KeyValueStore(self._db, _STATE).delete_if(_DUE, due)
        except sqlite3.Error as error:
            log.warning("Deleted text stays in the files for now: %s", error)

    async def _scrub(self) -> bool:
        """False if it must be tried again, at the next delete or start."""
        await self._rebuild_if_too_deep()
        # A negative count starts a merge of all segments; positive ones carry it on.
        pages = -_PAGES_A_STEP
        while await self._merge(pages):
            pages = _PAGES_A_STEP
            await asyncio.sleep(_PAUSE_SECONDS)
        for _ in range(_TRUNCATE_TRIES):
            if await finish_in_thread(self._truncate):
                return True
            await asyncio.sleep(0.1)
        log.warning("Deleted text stays in the write-ahead log for now: it is in use.")
        return False

    async def _rebuild_if_too_deep(self) -> None:
        """Older SQLites, such as 3.40, add levels at each full merge, without end.

        Past 2,000 they call the index corrupt. Only a rebuild takes levels away.
        """

        async def work(tx: Transaction) -> None:
            # FTS5's manual has this row as the "structure record".
            size = await tx.value("SELECT length(block) FROM search_data WHERE id = 10")
            if size > _MOST_STRUCTURE_BYTES:
                await tx.all("INSERT INTO search (search) VALUES ('rebuild')")

        await self._db.write(work)

    async def _merge(self, pages: int) -> bool:
        """Whether there was work to do. FTS5 tells that by changing 2 rows or more."""

        async def work(tx: Transaction) -> bool:
            before = await tx.value("SELECT total_changes()")
            await tx.all("INSERT INTO search (search, rank) VALUES ('merge', ?)", pages)
            return bool(await tx.value("SELECT total_changes()") - before >= 2)

        return await self._db.write(work)

    def _truncate(self) -> bool:
        # With no timeout: waiting for a slow reader would block the writer meanwhile.
        with closing(sqlite3.connect(self._db.path, timeout=0)) as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")
            is_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_busy
