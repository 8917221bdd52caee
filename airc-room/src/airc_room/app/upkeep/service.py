"""Takes backups and prunes, as [airc.upkeep] says, while the room runs."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from airc_core import SetupError, paths
from airc_core.errors import describe
from airc_core.supervision import finish_in_thread
from airc_room.app.upkeep import restoring
from airc_room.app.upkeep.backups import back_up
from airc_room.app.upkeep.retention import prune_files
from airc_room.plugins.setup import Setup, default_db
from airc_room.room import Room
from airc_room.store.pruning import prune

_DAY = 86400
_LOOKS_EVERY = 600
_TIME = "%Y%m%d-%H%M%S"


class Upkeep:
    name = "Upkeep"

    def __init__(self, setup: Setup, room: Room) -> None:
        self._setup = setup
        self._room = room
        self._config = setup.config.airc.upkeep
        self._db = room.store.db.path
        # With --db, the data folder may be another room's.
        self._has_folder = self._db.resolve() == default_db().resolve()
        self._folder = Path(self._config.backup_folder).expanduser().resolve()
        self._fault = ""
        is_inside = self._folder.is_relative_to(paths.data_dir().resolve())
        if self._config.backup_folder and is_inside:
            raise SetupError(
                f"[airc.upkeep] backup_folder lies in {paths.data_dir()}, which is what"
                " gets backed up. Name a folder outside it."
            )

    async def run(self) -> None:
        while True:
            await self.do_what_is_due(time.time())
            await asyncio.sleep(_LOOKS_EVERY)

    async def do_what_is_due(self, now: float) -> None:
        """While backups fail, nothing is pruned."""
        try:
            if self._config.backup_folder:
                await self._back_up(now)
        except Exception as error:
            if not self._fault:
                self._room.report(f"The backup failed. {describe(error)}")
            self._fault = describe(error)
            return
        self._fault = ""
        if days := self._config.retention_days:
            await self._prune(now, days)

    async def _back_up(self, now: float) -> None:
        """The files themselves say when the last was taken."""
        known, gap = self._backups(), self._config.backup_hours * 3600
        if any(0 <= now - taken < gap for taken in known.values()):
            return
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = f"{self._db.stem}-{datetime.fromtimestamp(now, UTC):{_TIME}}"
        file = self._folder / f"{name}{'.tar.gz' if self._has_folder else '.db'}"
        unchecked, plugins = (
            file.with_name(f".unchecked-{file.name}"),
            self._setup.plugins,
        )
        tables = plugins.tables()
        try:
            await finish_in_thread(
                back_up,
                self._db,
                paths.data_dir(),
                unchecked,
                plugins.folders(),
                tables,
            )
            await restoring.check(unchecked, tables)
            unchecked.replace(file)
        finally:
            unchecked.unlink(missing_ok=True)
        if kept := self._config.backups_kept:
            for old in sorted(known, key=known.__getitem__, reverse=True)[kept - 1 :]:
                old.unlink(missing_ok=True)

    def _backups(self) -> dict[Path, float]:
        """This room's, each with its time. Other files there are left alone."""
        found = {}
        for file in self._folder.glob("*-*"):
            for suffix in (".tar.gz", ".db"):
                with suppress(ValueError):
                    stamp = file.name.removeprefix(f"{self._db.stem}-")
                    taken = datetime.strptime(stamp, f"{_TIME}{suffix}")
                    if stamp != file.name:
                        found[file] = taken.replace(tzinfo=UTC).timestamp()
        return found

    async def _prune(self, now: float, days: float) -> None:
        state, setup = self._room.store.state("purge"), self._setup
        if 0 <= now - await state.get("pruned", 0) < _DAY:
            return
        count = await prune(self._room.store, now - days * _DAY)
        if self._has_folder:
            await prune_files(setup.config, setup.plugins, days * _DAY)
        await state.set("pruned", now)
        if count:
            self._room.report(f"Pruned messages older than {days:g} days: {count:,}.")
