"""One SQLite file: one connection that writes, and two ways to read beside it."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from pathlib import Path
from typing import Any, Self

from airc_core.database.opening import migrate
from airc_core.database.queries import Queries, Row, Transaction, Work
from airc_core.database.reading import QuickReads, Scans
from airc_core.database.writing import WriteQueue
from airc_core.supervision import finish_in_thread

__all__ = ["Database", "Queries", "Row", "Scans", "Transaction", "Work"]

_CHANGES = ("INSERT", "UPDATE", "DELETE", "REPLAC")
"""The first six letters of the statements that can share a commit with others."""


class Database(Transaction):
    """Each statement commits by itself, and a SELECT goes to `reads`."""

    def __init__(self, path: Path, writes: WriteQueue, scans: Scans) -> None:
        self.path = path
        self.scans = scans
        """For reads that are known to be slow, such as searches and totals."""
        self.reads = QuickReads(path, scans)
        """For all other reads. Neither kind waits for the writer, or holds it up."""
        self._writes = writes

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, migrations: Sequence[str]) -> AsyncIterator[Self]:
        """Open or create `path`. A migration is a script; its position, a version."""
        await finish_in_thread(migrate, path, migrations)
        async with WriteQueue.open(path) as writes:
            with closing(Scans(path)) as scans:
                db = cls(path, writes, scans)
                with closing(db.reads):
                    yield db

    async def all(self, sql: str, *args: Any) -> list[Row]:
        verb = sql.lstrip()[:6].upper()
        if verb == "SELECT":
            return await self.reads.all(sql, *args)
        if verb in _CHANGES:
            return await self.write(lambda tx: tx.all(sql, *args))
        return await self._writes.execute(sql, args)  # Such as a PRAGMA.

    async def write[T](
        self, work: Work[T], then: Callable[[T], object] | None = None
    ) -> T:
        """Run `work` as a transaction, in one hop to the writer's thread.

        It may await only its `tx`. Once handed in, it commits even if the caller is
        cancelled, and `then` is called on the event loop with its result.
        """
        return await self._writes.add(work, then)

    def write_soon[T](
        self, work: Work[T], then: Callable[[T], object] | None = None
    ) -> None:
        """As `write`, but it shares the next commit, and nobody waits for it."""
        self._writes.add_unhurried(work, then)

    async def flush(self) -> None:
        """Wait until all that was handed in has been committed."""
        await self._writes.flush()

    def transaction(self) -> AbstractAsyncContextManager[Transaction]:
        """For a transaction that must await other things. Each statement is a hop."""
        return self._writes.transaction()
