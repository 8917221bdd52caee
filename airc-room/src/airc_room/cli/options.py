"""What the common flags name."""

from argparse import Namespace
from contextlib import AbstractAsyncContextManager

from airc_core import SetupError
from airc_room.app import Setup, default_db
from airc_room.store import Store


def setup_of(args: Namespace) -> Setup:
    transports = [kind for kind in ("web", "lan") if getattr(args, kind)]
    return Setup.load(args.config, args.agents_dir, args.db, args.model, transports)


def store_of(args: Namespace) -> AbstractAsyncContextManager[Store]:
    """The store, unlocked, so that a subcommand works beside a running room."""
    if args.db and not args.db.exists():
        raise SetupError(f"There is no database at {args.db}. Check --db.")
    return Store.open(args.db or default_db())
