"""Brings a database up to date, and only while no other room is running on it."""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from airc_core import SetupError
from airc_core.database import Database
from airc_core.supervision import finish_in_thread
from airc_room.store.index import repair
from airc_room.store.lock import LockedError, room_lock
from airc_room.store.numbered import NUMBERED
from airc_room.store.tables import Migration, Tables

_BUSY_SECONDS = 30
_LOCK_TRIES = 6


async def migrate(path: Path, components: Sequence[Tables], *, has_lock: bool) -> None:
    """`has_lock` says that the caller holds the room's lock."""
    # A room that is just starting holds the lock, and will migrate by itself.
    for _ in range(_LOCK_TRIES):
        if not await finish_in_thread(_is_behind, path, components):
            return
        with ExitStack() as held:
            try:
                if not has_lock:
                    held.enter_context(room_lock(path))
            except LockedError:
                continue
            async with Database.open(path, NUMBERED):
                await finish_in_thread(_apply, path, components)
            return
    raise SetupError(
        f"{path} needs an upgrade, and a room with another airc or other plugins is"
        " running on it. Restart that room first. The file was left untouched."
    )


def _is_behind(path: Path, components: Sequence[Tables]) -> bool:
    if not path.exists():
        return True
    try:
        with closing(sqlite3.connect(path, _BUSY_SECONDS)) as db:
            version: int = db.execute("PRAGMA user_version").fetchone()[0]
            if version != len(NUMBERED):
                return version < len(NUMBERED)  # Database.open refuses a newer one.
            return bool(_pending(db, path, components))
    except sqlite3.Error as error:
        raise SetupError(f"Can't open the database {path}: {error}.") from error


def _pending(
    db: sqlite3.Connection, path: Path, components: Sequence[Tables]
) -> list[tuple[str, str, Migration]]:
    pending = []
    for tables in components:
        sql = "SELECT name FROM migrations WHERE component = ?"
        applied = {name for (name,) in db.execute(sql, [tables.component])}
        for unknown in applied - tables.migrations.keys():
            raise SetupError(
                f"{path} was written by a newer airc or plugin ({tables.component} has"
                f" the migration '{unknown}'). Upgrade. The file was left untouched."
            )
        pending += [
            (tables.component, name, migration)
            for name, migration in tables.migrations.items()
            if name not in applied
        ]
    return pending


def _apply(path: Path, components: Sequence[Tables]) -> None:
    """All in one transaction, so that a failure leaves no component half done."""
    with closing(sqlite3.connect(path, _BUSY_SECONDS, autocommit=True)) as db:
        db.executescript("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
        if not repair.opens(db):
            repair.rebuild(db)
        for component, name, migration in _pending(db, path, components):
            try:
                if isinstance(migration, str):
                    db.executescript(migration)
                else:
                    migration(db)
                sql = "INSERT INTO migrations (component, name) VALUES (?, ?)"
                db.execute(sql, [component, name])
            except Exception as error:
                raise SetupError(
                    f"The migration '{name}' of {component} failed on {path}: {error}."
                ) from error
        db.execute("COMMIT")
