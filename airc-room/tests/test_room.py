import asyncio
import sqlite3
from contextlib import closing, suppress

import pytest

from airc_core import AircError, SetupError
from airc_room import Audience, Kind
from airc_room.app import Setup, open_room
from airc_room.room.delivery import serve
from airc_room.store import Store
from airc_room.testing import eventually


@pytest.fixture
async def room(team):
    async with open_room(Setup.load()) as room:
        await room.open_thread("main")
        yield room


async def test_a_key_posts_once(room):
    posts = [room.post(1, "ana", Kind.HUMAN, f"try {n}", key="k") for n in range(5)]
    assert len({message.id for message in await asyncio.gather(*posts)}) == 1
    assert len(await room.store.log.after(0)) == 1


async def test_an_empty_thread_is_as_recent_as_its_opening(room):
    async def order():
        return [thread.title for thread in await room.store.threads.latest()]

    await room.notice(1, "one")
    await room.open_thread("empty")
    assert await order() == ["empty", "main"]
    assert 2 not in await room.store.routing.unrouted_threads()
    await room.notice(1, "two")
    assert await order() == ["main", "empty"]


async def test_a_message_past_the_limit_is_refused_by_name(room):
    with pytest.raises(AircError, match="1 MB"):
        await room.post(1, "ana", Kind.HUMAN, "\u00e9" * 600_000)


@pytest.mark.parametrize(
    "query",
    [
        '"cache',
        "cache AND (",
        "-cache*",
        "text:x cache",
        "NEAR(a cache",
        "cache\0\ud800",
    ],
)
async def test_any_text_is_a_safe_query(room, query):
    await room.post(1, "ana", Kind.HUMAN, "the caches are cold")
    assert [
        hit.id for hit in await room.store.view(Audience.operator()).search(query)
    ] == [1]


async def test_search_ranks_the_best_match_first(room):
    for text in ("a cold day", "the cache is cold", "other", "words", "here"):
        await room.post(1, "ana", Kind.HUMAN, text)
    assert [
        hit.id
        for hit in await room.store.view(Audience.operator()).search("cold cache")
    ] == [2, 1]


async def test_data_from_a_newer_version_is_refused_untouched(tmp_path):
    path = tmp_path / "new.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    with pytest.raises(SetupError, match="newer airc"):
        async with Store.open(path):
            pass
    assert path.read_bytes() == before


class Flaky:
    """A transport whose first delivery fails."""

    name = "wire"

    def __init__(self):
        self.delivered = []
        self.is_running = self.has_failed = False

    async def run(self):
        self.is_running = True
        await asyncio.Future()

    async def deliver(self, message):
        if not self.has_failed:
            self.has_failed = True
            raise ConnectionError("down")
        self.delivered.append(message.text)


async def test_a_transport_gets_its_own_spaces_from_its_cursor(room):
    remote = await room.open_thread("remote", space="wire:a")
    await room.post(remote.id, "ana", Kind.HUMAN, "before it existed")
    wire = Flaky()
    serving = asyncio.create_task(serve(room, wire))
    await eventually(lambda: wire.is_running)
    serving.cancel()
    with suppress(asyncio.CancelledError):
        await serving
    await room.post(1, "ana", Kind.HUMAN, "local")
    await room.post(remote.id, "ana", Kind.HUMAN, "while it was down")
    serving = asyncio.create_task(serve(room, wire))
    assert await eventually(lambda: wire.delivered) == ["while it was down"]
    serving.cancel()
