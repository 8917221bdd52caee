"""Migrations, read connections and scrubbing."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from airc_core import SetupError
from airc_core.database import Database
from airc_room import Kind, Store
from airc_room.store import Tables
from airc_room.store.lock import room_lock
from airc_room.testing import eventually

ONE = {"one": "CREATE TABLE mine (a)"}
TWO = ONE | {"two": "ALTER TABLE mine ADD COLUMN b"}


async def opened(path, migrations):
    async with Store.open(path, [Tables("app", migrations)]) as store:
        return [row["name"] for row in await store.db.all("PRAGMA table_info(mine)")]


async def test_migrations_run_once_and_never_under_a_running_room(tmp_path):
    db = tmp_path / "airc.db"
    assert await opened(db, ONE) == ["a"]
    with room_lock(db):
        assert await opened(db, ONE) == ["a"]
        with pytest.raises(SetupError, match="Restart that room first"):
            await opened(db, TWO)
    assert await opened(db, TWO) == await opened(db, TWO) == ["a", "b"]
    with pytest.raises(SetupError, match="newer airc or plugin"):
        await opened(db, ONE)


async def test_a_migration_that_fails_leaves_nothing_behind(tmp_path):
    db = tmp_path / "airc.db"
    with pytest.raises(SetupError, match="'bad' of app failed"):
        await opened(db, ONE | {"bad": "CREATE TABLE other (a); nonsense"})
    assert await opened(db, ONE | {"bad": "CREATE TABLE other (a)"}) == ["a"]


async def test_a_column_that_is_added_breaks_no_statement(team):
    async with team.open() as live:
        db = live.room.store.db
        sql = (
            "SELECT name FROM pragma_table_list"
            " WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        )
        for (table,) in await db.all(sql):
            await db.all(f"ALTER TABLE {table} ADD COLUMN later TEXT")
        await live.type("/mute db")
        assert await live.say("perf: hello") == [("perf", "ok")]
        assert "-> perf" in await live.type("/why 1")


async def test_slow_searches_hold_up_no_post_turn_or_delete(team, hold):
    async with team.open() as live:
        store, started = live.room.store, threading.Semaphore(0)

        def slow(db):
            for _ in db.execute("SELECT 1 FROM threads UNION ALL SELECT 2"):
                started.release()  # in the middle of a read
                return hold.wait()
            return None

        searches = [asyncio.create_task(store.scans.run(slow)) for _ in range(2)]
        for _ in searches:
            await asyncio.to_thread(started.acquire)
        assert await live.say("perf: secretword") == [("perf", "ok")]
        assert "is deleted" in await live.type("/delete 1")
        await live.room.post(live.seat.thread.id, "bo", Kind.HUMAN, "goes on")
        hold.set()
        await asyncio.gather(*searches)
        await live.said()
        stored = b"".join(file.read_bytes() for file in team.home.glob("airc.db*"))
    assert b"secretword" not in stored


async def test_posts_go_on_during_a_scrub_and_a_restart_finishes_it(team):
    async with team.open() as live:
        room, thread = live.room, await live.room.open_thread("archive")
        secret = await room.notice(thread.id, "zzsecretword")
        await room.store.db.all(
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 60)"
            " INSERT INTO messages (thread_id, sender, kind, text, ts, origin) SELECT"
            " ?, 'bo', 'notice', replace(hex(randomblob(20000)), 'A', ' '), 0, ''"
            " FROM n",
            thread.id,
        )
        while await room.search.indexer.index_step():
            pass
        await room.delete(secret, patience=0)
        for _ in range(3):
            await room.notice(thread.id, "meanwhile")
        assert await room.store.state("purge").get("due")
    async with team.open() as live:
        await live.room.store.scrubber.wait()
        stored = b"".join(file.read_bytes() for file in team.home.glob("airc.db*"))
    assert b"secretword" not in stored
    with closing(sqlite3.connect(team.home / "airc.db")) as db:
        db.execute("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")


async def test_the_index_outlives_a_thousand_scrubs(team):
    """On a SQLite that adds levels without end, such as 3.40 of Debian 12."""
    add = "INSERT INTO passages VALUES (?, 1, 0, 0, '', ?, NULL)"
    async with team.open() as live:
        room, scrubber = live.room, live.room.store.scrubber
        async with room.store.db.transaction() as tx:
            await tx.all(add, -1, " ".join(f"w{n}" for n in range(3000)))
            for number in range(2, 990):  # As earlier deletes left it.
                await tx.all(add, -number, "word")
                await tx.all("INSERT INTO search (search) VALUES ('optimize')")
            await tx.all("DELETE FROM unencoded")
        await room.notice(1, "keptword")
        for _ in range(20):
            secret = await room.notice(1, "zzsecretword")
            await room.search.indexer.index_step()
            await room.delete(secret, patience=60)
            assert not await scrubber.is_due()
        assert "#1 " in await live.type("/search keptword")


async def test_a_first_open_waits_for_another_process_that_writes(tmp_path):
    path = tmp_path / "new.db"
    with closing(sqlite3.connect(path, autocommit=True)) as other:
        other.executescript(
            "CREATE TABLE t (n); PRAGMA user_version = 1; BEGIN IMMEDIATE"
        )
        asyncio.get_running_loop().call_later(0.2, other.execute, "COMMIT")
        async with Database.open(path, ["CREATE TABLE t (n)"]) as db:
            assert await db.value("PRAGMA journal_mode") == "wal"


@pytest.mark.parametrize(
    "work", ["scrubbing.Scrubber._truncate", "index.repair.repair"]
)
async def test_no_thread_keeps_the_database_open_past_the_room(
    team, hold, monkeypatch, work
):
    begun, order = threading.Event(), []

    def slow(*_, **__):
        begun.set()
        hold.wait()
        order.append("thread")

    monkeypatch.setattr(f"airc_room.store.{work}", slow)
    async with team.open() as live:
        await live.room.delete(await live.room.notice(1, "x"), patience=0)
        await eventually(begun.is_set)
        threading.Timer(0.3, hold.set).start()
    order.append("room")
    assert order == ["thread", "room"]
