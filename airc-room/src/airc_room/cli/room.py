"""`airc`: runs the room."""

import asyncio
import sys
from argparse import Namespace

from airc_core.errors import SetupError, suggest
from airc_room.app import open_room, run_engine, until_first_ends
from airc_room.cli.options import setup_of
from airc_room.events import Event, Posted
from airc_room.room import Room
from airc_room.transports.console.piped import (
    PipedConsole,
    format_message,
    print_report,
)
from airc_room.transports.console.seat import Seat


async def run(args: Namespace) -> None:
    setup = setup_of(args)
    for kind in set(setup.config.transport.kind) - {"console"}:
        hint = suggest(kind, ["console"])
        raise SetupError(f"[transport] kind: there is no transport '{kind}'. {hint}")
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty() and not args.json
    async with open_room(setup) as room:
        if args.headless:
            console = _headless(room, as_json=args.json)
        elif on_terminal:
            from airc_room.transports.console.interactive import InteractiveConsole

            console = InteractiveConsole(room, await Seat.take(room)).run()
        else:
            console = PipedConsole(room, await Seat.take(room), as_json=args.json).run()
        # A pipe may hold nothing but commands, so it loads no model until it must.
        engine = run_engine(setup, room, warm=args.headless or on_terminal)
        await until_first_ends([console, engine])


async def _headless(room: Room, *, as_json: bool) -> None:
    def hear(event: Event) -> None:
        print_report(event)
        if as_json and isinstance(event, Posted):
            print(format_message(event.message, as_json), flush=True)

    with room.listen(hear):
        await asyncio.Future()
