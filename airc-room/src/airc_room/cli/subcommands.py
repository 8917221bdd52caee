"""Which subcommands and transport flags there are: the core's, and the plugins'."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from airc_core import AircError
from airc_room.config import load_config
from airc_room.plugins import Subcommand
from airc_room.plugins.loading import Plugin, built_in_plugins


def _own(name: str, text: str, uses: str, json_help: str = "") -> Subcommand:
    module = f"airc_room.cli.{name}"
    return Subcommand(name, text, module, bool(json_help), json_help, uses)


_CORE = [
    _own("log", "print stored messages", "--db", "print JSON, one line a message"),
    _own(
        "usage",
        "show tokens and dollars spent",
        "--db",
        "print JSON, one line a row, with `by` and `name`",
    ),
    _own(
        "route",
        "see who would answer test cases or an export",
        Subcommand.uses,
        "print JSON, one line for every decision",
    ),
    _own("doctor", "check the set-up, and name each fix", Subcommand.uses),
    _own("prune", "remove old messages and files", "--config --db"),
    _own("backup", "copy the data, also while the room runs", "--config --db"),
    _own("restore", "put a backup in the place of the data", "--config --db"),
    _own("tools", "list the tools, and who may use each", "--config --agents-dir --db"),
]


def offered(argv: Sequence[str]) -> tuple[dict[str, Subcommand], dict[str, str]]:
    """The subcommands by name, and the help of each kind of transport with a flag."""
    plugins = built_in_plugins()
    subcommands = _subcommands(plugins)
    # An app may be slow to import, and airc's own subcommands can do without it.
    if subcommands.keys().isdisjoint(argv) or "doctor" in argv:
        plugins += _apps(argv)
        subcommands = _subcommands(plugins)
    flags = {k: v for p in plugins for k, v in p.mapping("build_flags").items()}
    return subcommands, flags


def _subcommands(plugins: Sequence[Plugin]) -> dict[str, Subcommand]:
    found = {entry.name: entry for entry in _CORE}
    for plugin in plugins:
        for entry in plugin.items(Subcommand, "build_subcommands"):
            if found.setdefault(entry.name, entry) is not entry:
                raise plugin.fault(f"`airc {entry.name}` exists. Rename yours.")
    return found


def _apps(argv: Sequence[str]) -> list[Plugin]:
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--config", type=lambda text: Path(text).expanduser())
    # Whatever is wrong with these is reported by the command that needs them.
    with suppress(AircError, argparse.ArgumentError):
        config = load_config(parser.parse_known_args(argv)[0].config)
        return [Plugin(name) for name in config.airc.plugins]
    return []
