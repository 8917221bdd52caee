"""The hooks of Slack."""

from airc_room import Config, Room, Store
from airc_room.chat import ChatTransport
from airc_room.chat.extras import require_extra
from airc_room.plugins import Subcommand, Tables
from airc_room.plugins.contract import Check
from airc_room.transports.slack.config import NAME, SLACK
from airc_room.transports.slack.store import TABLES

PLUGIN_API_VERSION = 1


def slow_imports(cfg: Config) -> list[str]:
    if NAME not in cfg.transport.kind:
        return []
    require_extra(NAME, "slack_sdk")
    return [f"{__package__}.service"]


def build_transport(
    cfg: Config, room: Room, store: Store, kind: str
) -> ChatTransport | None:
    if kind != NAME:
        return None
    from airc_room.transports.slack.service import Slack

    return ChatTransport(room, Slack(SLACK.of(cfg), room))


def build_tables() -> list[Tables]:
    return [TABLES]


def build_checks(cfg: Config, *, is_running: bool) -> dict[str, Check]:
    async def try_slack() -> str:
        require_extra(NAME, "slack_sdk")
        from airc_room.transports.slack.workspace import check

        return await check(SLACK.of(cfg))

    return {f"transport {NAME}": try_slack} if NAME in cfg.transport.kind else {}


def build_subcommands() -> list[Subcommand]:
    text = "print the Slack app to paste at api.slack.com/apps"
    return [Subcommand(NAME, text, f"{__package__}.manifest", uses="")]
