"""The hooks of feedback."""

from airc_room import Config, Room
from airc_room.commands import Command
from airc_room.domain.audience import Audience
from airc_room.domain.corrections import Correction
from airc_room.features.feedback.commands import list_cases, missed, unwanted
from airc_room.features.feedback.store import HEEDED, TABLES, Cases
from airc_room.plugins import Subcommand, Tables

PLUGIN_API_VERSION = 1


async def routing_cases(room: Room, audience: Audience) -> list[Correction]:
    return [
        case.correction for case in await Cases(room.store).newest(audience, HEEDED)
    ]


def build_commands(cfg: Config, room: Room) -> list[Command]:
    return [
        Command.of("missed <handle> [id]", missed),
        Command.of("unwanted [id]", unwanted, reaction="\N{ZIPPER-MOUTH FACE}"),
        Command.of("cases [remove <id>]", list_cases),
    ]


def build_tables() -> list[Tables]:
    return [TABLES]


def build_subcommands() -> list[Subcommand]:
    text = "list routing feedback; with --json, as cases for airc route"
    return [
        Subcommand(
            "cases",
            text,
            f"{__package__}.subcommand",
            prints_json=True,
            json_help="print JSON, one line a case",
            uses="--db",
        )
    ]
