"""Checks that a backup opens, and puts one in the place of a room's data."""

import shutil
import sqlite3
import tarfile
import tempfile
import time
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

from airc_core import AircError, SetupError
from airc_core.supervision import finish_in_thread
from airc_room.app.upkeep.backups import REPLACED, is_no_data
from airc_room.store import Store, Tables
from airc_room.store.lock import room_lock

_DB = "airc.db"
_IS_SAME_ROOM = """
SELECT 1 FROM main.messages JOIN later.messages USING (id, ts)
UNION ALL SELECT 1 FROM main.model_calls JOIN later.model_calls USING (id, ts) LIMIT 1
"""
"""Messages may have been pruned since, but the ledger is kept for good."""


@dataclass(frozen=True)
class Restored:
    kept: Path | None
    """The folder that holds what was replaced, if anything was."""
    knows_revocations: bool
    """Whether the logins that have ended since the backup could be kept from it."""


async def check(backup: Path, tables: Sequence[Tables]) -> None:
    """Raises AircError unless a room could start from it."""
    async with _unpacked(backup, backup.parent, tables):
        pass


async def restore(
    backup: Path, db: Path, folder: Path | None, tables: Sequence[Tables]
) -> Restored:
    """Replace `db` and, from an archive, all of `folder`, if that is given."""
    with room_lock(db):
        async with _unpacked(backup, db.parent, tables) as stage:
            knows_revocations = _keep_revoked(stage / _DB, db, tables)
            moves = {stage / _DB: db}
            old = [db, db.with_name(f"{db.name}-wal"), db.with_name(f"{db.name}-shm")]
            if folder and tarfile.is_tarfile(backup):
                moves = {path: folder / path.name for path in _data_in(stage)}
                old = [p for p in _data_in(folder) if not backup.is_relative_to(p)]
            old = [path for path in old if path.exists(follow_symlinks=False)]
            kept = None
            if old:
                start = f"{REPLACED}{time.strftime('%Y%m%d-%H%M%S')}-"
                kept = Path(tempfile.mkdtemp(prefix=start, dir=db.parent))
                for path in old:
                    path.rename(kept / path.name)
            for source, target in moves.items():
                source.rename(target)
    return Restored(kept, knows_revocations)


def _keep_revoked(restored: Path, later: Path, tables: Sequence[Tables]) -> bool:
    """False if `later` is missing, damaged or another room's."""
    with closing(sqlite3.connect(restored, autocommit=True, uri=True)) as db:
        try:
            db.execute("ATTACH ? AS later", [f"{later.as_uri()}?mode=ro"])
            if not db.execute(_IS_SAME_ROOM).fetchall():
                return False
            scripts = "\n".join(each.after_restore for each in tables)
            db.executescript(f"BEGIN; {scripts}; COMMIT")
        except sqlite3.Error:
            return False
    return True


def _data_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not is_no_data(Path(path.name))]


@asynccontextmanager
async def _unpacked(
    backup: Path, within: Path, tables: Sequence[Tables]
) -> AsyncIterator[Path]:
    """In a new folder, with its database migrated and found sound."""
    with tempfile.TemporaryDirectory(".part", REPLACED, within) as scratch:
        stage = Path(scratch)
        try:
            await finish_in_thread(_unpack, backup, stage)
        except (tarfile.TarError, EOFError, zlib.error, sqlite3.Error) as error:
            raise SetupError(f"{backup} is no whole backup of airc: {error}.") from None
        async with Store.open(stage / _DB, tables) as store:
            if damage := await store.damage():
                raise AircError(f"The database in {backup} is damaged: {damage}.")
        yield stage


def _unpack(backup: Path, stage: Path) -> None:
    if tarfile.is_tarfile(backup):
        with tarfile.open(backup) as archive:
            # Not the filter "data", which refuses the links that a backup may hold.
            archive.extractall(stage, filter="tar")
    else:
        shutil.copyfile(backup, stage / _DB)
        (stage / _DB).chmod(0o600)
    if (stage / _DB).is_symlink():
        raise tarfile.TarError("its database is a link")
    with closing(sqlite3.connect(stage / _DB)) as db:
        db.execute("SELECT 1 FROM messages LIMIT 1")
