"""The hooks of Matrix."""

from airc_room import Config, Room, Store
from airc_room.chat import ChatTransport
from airc_room.plugins import Subcommand, Tables
from airc_room.plugins.contract import Check
from airc_room.transports.matrix.config import MATRIX, NAME
from airc_room.transports.matrix.store import TABLES

PLUGIN_API_VERSION = 1


def slow_imports(cfg: Config) -> list[str]:
    return [f"{__package__}.service"] if NAME in cfg.transport.kind else []


def build_transport(
    cfg: Config, room: Room, store: Store, kind: str
) -> ChatTransport | None:
    if kind != NAME:
        return None
    from airc_room.transports.matrix.service import Matrix

    return ChatTransport(room, Matrix(MATRIX.of(cfg), room))


def build_tables() -> list[Tables]:
    return [TABLES]


def build_checks(cfg: Config, *, is_running: bool) -> dict[str, Check]:
    async def try_homeserver() -> str:
        from airc_room.transports.matrix.check import check

        return await check(cfg)

    return {f"transport {NAME}": try_homeserver} if NAME in cfg.transport.kind else {}


def build_subcommands() -> list[Subcommand]:
    text = "log the bot in to a Matrix homeserver"
    return [Subcommand(NAME, text, f"{__package__}.login_command", uses="--config")]
