"""The hooks of traces, versions, evals and the report."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from airc_room import Config, Message, Person, Room, Store
from airc_room.features.quality import store as records
from airc_room.features.quality.evals.checks import Checks
from airc_room.features.quality.explaining import explain
from airc_room.plugins import Findings, Service, Subcommand, Tables, TurnRun
from airc_room.plugins.contract import Redacted, Redactor

if TYPE_CHECKING:
    from fastapi import APIRouter

PLUGIN_API_VERSION = 1


def build_tables() -> list[Tables]:
    return [records.TABLES]


def panel_dir() -> Path:
    return Path(__file__).with_name("page")


def build_subcommands() -> list[Subcommand]:
    return [
        Subcommand(
            "eval",
            "run personas' cases, or save a reply as one",
            f"{__package__}.evals.command",
            prints_json=True,
            json_help="print every reply, call and figure as one JSON object",
        ),
        Subcommand(
            "report",
            "show how useful each persona has been",
            f"{__package__}.report_command",
            prints_json=True,
            json_help="print one JSON object",
            uses="--config --agents-dir --db",
        ),
    ]


def build_redactors(cfg: Config) -> list[Redactor]:
    async def list_cases(store: Store, secret: Redacted) -> Findings:
        """They are the user's own files, and may be in git, so they are only named."""
        paths = await records.saved_cases(store.reads)

        def holding() -> list[str]:
            files = [Path(path) for path in paths if Path(path).is_file()]
            return [str(file) for file in files if secret.is_in(file.read_bytes())]

        found = await asyncio.to_thread(holding)
        return Findings(left=[f"{path} (a saved case)" for path in found])

    return [list_cases]


async def turn_ran(room: Room, run: TurnRun) -> None:
    """It shares the commit of the turn's reply."""
    room.store.db.write_soon(lambda tx: records.record(tx, run))


async def explain_reply(room: Room, reader: Person, reply: Message) -> list[str]:
    return await explain(room, reader, reply)


def build_hooks(cfg: Config, room: Room) -> _Hooks:
    return _Hooks(Checks(cfg, room))


class _Hooks:
    def __init__(self, checks: Checks) -> None:
        self._checks = checks

    def aux_services(self, cfg: Config, room: Room, store: Store) -> list[Service]:
        return [self._checks]

    def build_routes(self, cfg: Config, room: Room) -> list[APIRouter]:
        from airc_room.features.quality.routes import persona_routes, reply_routes

        return [reply_routes(room), persona_routes(room, self._checks)]
