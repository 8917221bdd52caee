"""The search as the rest of the room uses it. numpy loads at the first search."""

from __future__ import annotations

import asyncio
import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from functools import cached_property, partial
from typing import TYPE_CHECKING

from airc_core.supervision import finish_in_thread
from airc_room.domain.audience import Audience
from airc_room.domain.messages import Message
from airc_room.domain.people import Person
from airc_room.domain.search import Filters
from airc_room.encoder import Encode, encode_if_downloaded
from airc_room.store import Store
from airc_room.store.index import repair
from airc_room.store.threads import MEMBER_OF

if TYPE_CHECKING:
    from airc_room.search.indexing import Indexer
    from airc_room.search.meaning import Signs
    from airc_room.search.scope import Scope

_PATIENCE_SECONDS = 5


class Search:
    def __init__(self, store: Store, zone: tzinfo, people: Sequence[Person]) -> None:
        """`zone` is that of the dates that people type, and `people` have names."""
        self._db = store.db
        self._scans = store.scans
        self.load_encoder: Callable[[], Encode | None] = encode_if_downloaded
        """Called in a thread, at each use. With None, words alone are searched."""
        self.zone = zone
        self.people = people
        self._repairing = asyncio.Lock()

    @classmethod
    def of(cls, store: Store) -> Search:
        assert isinstance(store.finder, cls), "the store was opened without its search"
        return store.finder

    @cached_property
    def indexer(self) -> Indexer:
        from airc_room.search.indexing import Indexer

        return Indexer(self._db)

    @cached_property
    def _signs(self) -> Signs:
        from airc_room.search.meaning import Signs

        return Signs()

    async def encode_step(self) -> int:
        """Store some of the vectors that are due. Says how many."""

        def prepare() -> Callable[[str], bytes | None] | None:
            from airc_room.search.meaning import vector_of

            encode = self.load_encoder()
            return partial(vector_of, encode=encode) if encode else None

        if not await self._db.one("SELECT 1 FROM unencoded LIMIT 1"):
            return 0
        vectorize = await asyncio.to_thread(prepare)
        return await self.indexer.encode_step(vectorize) if vectorize else 0

    async def repair(self, *, thorough: bool = False) -> bool:
        """Check the index, and rebuild it if it is broken. Says whether it was."""
        async with self._repairing:
            path = self._db.path
            was_broken = await finish_in_thread(repair.repair, path, thorough=thorough)
            # A trigger does not make the writer notice a new table, but a read does.
            await self._db.write(lambda tx: tx.all("SELECT 1 FROM search_config"))
            return was_broken

    async def load_vectors(self) -> None:
        """Now, and not in the first search: a million take some seconds."""
        if await self._db.one("SELECT 1 FROM vectors LIMIT 1"):
            await self._scans.run(lambda db: self._signs.load(db))

    async def find(
        self,
        audience: Audience,
        text: str,
        limit: int,
        *,
        notices: bool,
        before: int,
        filters: Filters,
        offset: int,
    ) -> list[Message]:
        """See `View.search`."""

        def read(db: sqlite3.Connection) -> list[Message]:
            from airc_room.search import dates, finding, meaning, query

            words, given = query.split_filters(text, filters)
            parsed = query.parse(words)
            scope = self._scope(db, audience, notices, before, given)
            finder = finding.Finder(db, parsed, scope)
            if parsed.terms:
                encode = None if parsed.is_exact else self.load_encoder()
                vector = (
                    meaning.query_vector(finder.subject(), encode) if encode else None
                )
                spans = dates.spans_named(parsed.text, self.zone)
                rows = finder.best(self._signs, vector, spans)
            else:
                rows = iter(()) if given == Filters() else finder.newest()
            return finder.messages(rows, offset, limit)

        async def attempt() -> list[Message]:
            await self._index_the_newest()
            # What was just said gets its vector now. More than a few would be felt.
            if not await self._db.one("SELECT 1 FROM unencoded LIMIT 1 OFFSET 16"):
                await self.encode_step()
            return await self._scans.run(read)

        try:
            # Before new posts are indexed, which would make a part of it sound again.
            if await self._scans.run(repair.finds_samples):
                return await attempt()
        except sqlite3.DatabaseError as error:
            if not repair.is_damage(error):
                raise
        await self.repair(thorough=True)
        return await attempt()

    async def _index_the_newest(self) -> None:
        """So that what was just said is found. A long backlog is left to the worker."""
        with suppress(TimeoutError):  # A large PDF can take a minute to read.
            async with asyncio.timeout(_PATIENCE_SECONDS):
                indexer = self.indexer
                # So short a rest would be missed with no word of a backlog.
                if await indexer.index_step() and not await indexer.has_backlog():
                    await indexer.index_step()

    def _scope(
        self,
        db: sqlite3.Connection,
        audience: Audience,
        notices: bool,
        before: int,
        filters: Filters,
    ) -> Scope:
        from airc_room.search.dates import moment
        from airc_room.search.scope import Scope

        sender = filters.sender.strip().removeprefix("@")
        named = (p for p in self.people if p.name.casefold() == sender.casefold())
        accounts = [account for person in named for account in person.accounts]
        scope = Scope(audience, notices, before, filters.thread_id, sender, accounts)
        own = db.execute(MEMBER_OF, [json.dumps(sorted(audience.accounts))])
        private_ids = filter(None, [audience.private_id, *(row[0] for row in own)])
        scope = replace(scope, private_ids=list(private_ids))
        if filters.after:
            scope = replace(scope, start=moment("after", filters.after, self.zone))
        if filters.before:
            scope = replace(scope, end=moment("before", filters.before, self.zone))
        return scope
