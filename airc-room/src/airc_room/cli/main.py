"""Parses the command line, and turns errors and signals into exit statuses."""

import argparse
import asyncio
import atexit
import gc
import importlib
import io
import os
import signal
import sqlite3
import sys
from collections.abc import Sequence
from pathlib import Path

from airc_core import AircError
from airc_room.cli.deadline import exit_at_the_latest
from airc_room.cli.logs import start_logging
from airc_room.cli.subcommands import offered
from airc_room.plugins import Subcommand
from airc_room.plugins.setup import FLAG
from airc_room.text import inert


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _add_common(parser: argparse.ArgumentParser, entry: Subcommand | None) -> None:
    """Every subcommand parses all of these, but shows only those that it uses."""
    add = parser.add_argument
    for flag, kind, metavar, text in (
        ("--config", _path, "F", "the config file"),
        ("--agents-dir", _path, "D", "the folder of personas"),
        ("--db", _path, "F", "the database"),
        ("--model", str, "ID", "the default model, as provider:model"),
    ):
        is_hidden = entry and flag not in entry.uses.split()
        shown = argparse.SUPPRESS if is_hidden else text
        add(flag, type=kind, metavar=metavar, help=shown)
    text = "print JSON, one line a message"
    if entry:
        text = entry.json_help if entry.prints_json else ""
    add("--json", action="store_true", help=text or argparse.SUPPRESS)
    add("-v", "--verbose", action="store_true", help="log in more detail")


def _add_transports(parser: argparse.ArgumentParser, flags: dict[str, str]) -> None:
    for kind, text in flags.items():
        parser.add_argument(
            f"--{kind}", dest=FLAG + kind, action="store_true", help=text
        )


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    subcommands, flags = offered(argv)
    parser = argparse.ArgumentParser(
        "airc", description="A chat room that people share with expert agents."
    )
    _add_common(parser, None)
    add = parser.add_argument
    add("--headless", action="store_true", help="run without a console until SIGTERM")
    _add_transports(parser, flags)
    add("--no-watch", action="store_true", help="start no subscribers")
    add("--init-config", action="store_true", help="write a config and personas")
    add("--plugin", metavar="MODULE", help="let --init-config add this plugin")
    add("--team", metavar="NAME", help="let --init-config write this team: ops")
    add("--force", action="store_true", help="let --init-config overwrite files")
    add("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(dest="subcommand", metavar="COMMAND")
    for name, entry in subcommands.items():
        # Without SUPPRESS, a flag given before the subcommand would be forgotten.
        common = argparse.ArgumentParser(
            add_help=False, argument_default=argparse.SUPPRESS
        )
        _add_common(common, entry)
        if name in ("doctor", "tools", "service"):  # For the room that these start.
            _add_transports(common, flags)
        sub = subparsers.add_parser(
            name, help=entry.help, description=entry.help, parents=[common]
        )
        sub.set_defaults(module=entry.module)
        if name in argv:
            module = importlib.import_module(entry.module)
            getattr(module, "add_arguments", lambda _: None)(sub)
    args = parser.parse_args(argv)
    if args.plugin and not args.init_config:
        parser.error("--plugin goes with --init-config, which sets plugin_module")
    if args.team and (args.plugin or not args.init_config):
        parser.error("--team goes with --init-config, and without --plugin")
    if args.force and not (args.init_config or args.subcommand == "backup"):
        parser.error("--force goes with --init-config or backup")
    if args.json and args.subcommand and not subcommands[args.subcommand].prints_json:
        parser.error(f"{args.subcommand} prints no JSON. Leave out --json.")
    return args


async def _run(args: argparse.Namespace) -> int:
    name = args.subcommand or ("init" if args.init_config else "room")
    module = args.module if args.subcommand else f"airc_room.cli.{name}"
    task = asyncio.create_task(importlib.import_module(module).run(args))
    status: int | None = None

    def stop(number: int) -> None:
        nonlocal status
        if status is None:
            status = 130 if number == signal.SIGINT else 0
            task.cancel()
            if name == "room":
                exit_at_the_latest(status)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    try:
        return int(await task or 0)
    except asyncio.CancelledError:
        return status or 0


def main(argv: Sequence[str] | None = None) -> int:
    # Collections would take a fifth of the time of the imports, and most of the exit's.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        if args.version:
            from importlib.metadata import version

            print(f"airc {version('airc-room')}")
            return 0
        start_logging(verbose=args.verbose)
        status = asyncio.run(_run(args))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the exit flushes again
        return 0
    except (AircError, OSError, sqlite3.Error) as error:
        print(f"airc: {inert(str(error))}", file=sys.stderr)
        return 2
    return status
