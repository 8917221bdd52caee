"""Parses the command line, and turns errors and signals into exit statuses."""

import argparse
import asyncio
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
from airc_room.text import inert

# name -> help. `airc_room.cli.<name>` has `async run(args)`, and `add_arguments` if
# it takes any. `run` may return an exit status.
SUBCOMMANDS = {
    "log": "print stored messages",
    "search": "search the chat",
    "usage": "show tokens and dollars spent",
    "route": "route test cases, to see who would answer",
    "doctor": "check the set-up, and name each fix",
    "prune": "remove old messages",
    "backup": "copy the data, also while the room runs",
    "tools": "list the tools, and who may use each",
    "token": "make, list and revoke tokens for the web page and the API",
    "mcp": "let a coding agent join the running room, as an MCP server on stdio",
    "matrix": "log the bot in to a Matrix homeserver",
}
_PRINT_JSON = ("log", "search", "route", "token")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _add_common(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=_path, metavar="F", help="the config file")
    add("--agents-dir", type=_path, metavar="D", help="the folder of personas")
    add("--db", type=_path, metavar="F", help="the database")
    add("--model", metavar="ID", help="the default model, as provider:model")
    add("--json", action="store_true", help="print JSON, one line a message")
    add("-v", "--verbose", action="store_true", help="log in more detail")


def _add_transports(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--web", action="store_true", help="also serve the web page and the API")
    add("--lan", action="store_true", help="also join the chat on the local network")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "airc", description="A chat room that people share with expert agents."
    )
    _add_common(parser)
    add = parser.add_argument
    add("--headless", action="store_true", help="run without a console until SIGTERM")
    _add_transports(parser)
    add("--no-watch", action="store_true", help="start no subscribers")
    add("--init-config", action="store_true", help="write a config and personas")
    add("--plugin", metavar="MODULE", help="let --init-config set up this app")
    add("--force", action="store_true", help="let --init-config overwrite files")
    add("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(dest="subcommand", metavar="COMMAND")
    for name, text in SUBCOMMANDS.items():
        # Without SUPPRESS, a flag given before the subcommand would be forgotten.
        common = argparse.ArgumentParser(
            add_help=False, argument_default=argparse.SUPPRESS
        )
        _add_common(common)
        if name in ("doctor", "tools"):  # They show the room that these flags start.
            _add_transports(common)
        sub = subparsers.add_parser(name, help=text, description=text, parents=[common])
        if name in argv:
            module = importlib.import_module(f"airc_room.cli.{name}")
            getattr(module, "add_arguments", lambda _: None)(sub)
    args = parser.parse_args(argv)
    if args.plugin and not args.init_config:
        parser.error("--plugin goes with --init-config, which sets plugin_module")
    if args.force and not (args.init_config or args.subcommand == "backup"):
        parser.error("--force goes with --init-config or backup")
    if args.json and args.subcommand not in (None, *_PRINT_JSON):
        parser.error(f"{args.subcommand} prints no JSON. Leave out --json.")
    return args


async def _run(args: argparse.Namespace) -> int:
    name = args.subcommand or ("init" if args.init_config else "room")
    task = asyncio.create_task(
        importlib.import_module(f"airc_room.cli.{name}").run(args)
    )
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
    args = _parse(sys.argv[1:] if argv is None else argv)
    if args.version:
        from importlib.metadata import version

        print(f"airc {version('airc-room')}")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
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
