"""`airc restore FILE`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from airc_core import SetupError, paths
from airc_room.app import default_db
from airc_room.app.upkeep.restoring import restore
from airc_room.config import load_config
from airc_room.plugins.host import PluginHost, tables_of
from airc_room.plugins.loading import built_in_plugins


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="what `airc backup` or the room wrote")


async def run(args: Namespace) -> None:
    file, tables = args.file.expanduser().resolve(), tables_of(built_in_plugins())
    if not file.is_file():
        raise SetupError(f"There is no file {file}.")
    with suppress(SetupError):  # The config may be among what was lost.
        tables = PluginHost(load_config(args.config)).tables()
    # With --db, the data folder may be another room's.
    folder = None if args.db else paths.data_dir().resolve()
    done = await restore(file, (args.db or default_db()).resolve(), folder, tables)
    print(f"Restored {file}. `airc token link` prints your new link to the page.")
    if not done.knows_revocations:
        print(
            "Logins are as they were at the backup, since no later database of this"
            " room could be read. See `airc token list`, and revoke whoever has left."
        )
    if done.kept:
        print(f"What it replaced is in {done.kept}. Remove that once all is well.")
