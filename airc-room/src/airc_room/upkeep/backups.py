"""Copies of a room's data that are consistent although the room runs."""

import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from airc_core import AircError

ARCHIVES = (".tar.gz", ".tgz")
_SQLITE = b"SQLite format 3\0"
_OF_THE_MOMENT = ("-wal", "-shm", "-journal", ".lock", ".owner", ".log", *ARCHIVES)


def back_up(db: Path, folder: Path, target: Path) -> None:
    """The database alone or, if `target` names an archive, all of `folder` too."""
    with tempfile.TemporaryDirectory(".part", dir=target.parent) as scratch:
        stage = Path(scratch).absolute()
        made = stage / "airc.db"
        # The room first: a bus that is ahead of it is replayed, and its keys hold.
        _copy_database(db, made)
        if target.name.endswith(ARCHIVES):
            made = _archive(folder, made, skip=db.absolute())
        made.chmod(0o600)
        made.replace(target)


def _archive(folder: Path, db_copy: Path, skip: Path) -> Path:
    stage = db_copy.parent
    made, copy = stage / "archive", stage / "copy"
    with tarfile.open(made, "w:gz") as archive:
        archive.add(db_copy, "airc.db")
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder)
            if (
                file.is_file()
                and not file.is_relative_to(stage)
                and not file.name.endswith(_OF_THE_MOMENT)
                and file not in (skip, folder / "airc.db")
            ):
                with suppress(FileNotFoundError):  # Retention may have just taken it.
                    _copy(file, copy)
                    archive.add(copy, name)
                copy.unlink(missing_ok=True)
    return made


def _copy(file: Path, copy: Path) -> None:
    with file.open("rb") as content:
        is_database = content.read(len(_SQLITE)) == _SQLITE
    (_copy_database if is_database else shutil.copyfile)(file, copy)
    shutil.copymode(file, copy)


def _copy_database(db: Path, copy: Path) -> None:
    with closing(sqlite3.connect(db)) as source, closing(sqlite3.connect(copy)) as out:
        source.backup(out)
        if (verdict := out.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
            raise AircError(f"{db} is damaged ({verdict}). No backup was written.")
