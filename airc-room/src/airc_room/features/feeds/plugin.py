"""The hooks of feeds: a subscriber for each [[airc.feeds]], and the bus's retention."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from airc_core import SetupError
from airc_core.budgets import Limit
from airc_room import Config, Room, Store
from airc_room.features.feeds.config import FEEDS, FeedConfig
from airc_room.features.feeds.firing import other_alerts
from airc_room.features.feeds.retention import Retention
from airc_room.plugins import Context, Subcommand, TurnStart
from airc_room.room.limits import subscriber_account

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from airc_core.tools.toolset import Toolset
    from airc_room.features.feeds.subscriber import Feed

PLUGIN_API_VERSION = 1


def build_subscribers(
    cfg: Config, room: Room, store: Store, toolset: Toolset
) -> list[Feed]:
    from airc_room.features.feeds.subscriber import Feed

    return [Feed(cfg, room, name, feed) for (name, _), feed in _named(cfg).items()]


def build_local_tools(cfg: Config, *, room: Room) -> dict[str, list[BaseTool]]:
    from airc_core.tools.toolset import EVERYONE
    from airc_room.features.feeds.tool import event_tool

    return {EVERYONE: [event_tool(cfg, room)] if FEEDS.of(cfg) else []}


async def turn_context(room: Room, turn: TurnStart) -> list[Context]:
    return await other_alerts(room, turn)


def build_subcommands() -> list[Subcommand]:
    text = "show what a feed would post for a payload: airc feed test FILE"
    return [
        Subcommand(
            "feed",
            text,
            f"{__package__}.subcommand",
            prints_json=True,
            json_help="print JSON, one line a result",
            uses="--config",
        )
    ]


def aux_services(cfg: Config, room: Room, store: Store) -> list[Retention]:
    return [Retention(cfg.bus)] if cfg.bus.keep_days or cfg.bus.keep_mb else []


def _named(cfg: Config) -> dict[tuple[str, str], FeedConfig]:
    """By name and topic."""
    feeds: dict[tuple[str, str], FeedConfig] = {}
    unnamed = Counter[str]()
    for feed in FEEDS.of(cfg):
        unnamed[feed.topic] += not feed.name
        name = feed.name or f"feed-{unnamed[feed.topic]}".removesuffix("-1")
        if (name, feed.topic) in feeds:
            raise SetupError(f"Two feeds of {feed.topic} are named {name}. Rename one.")
        feeds[name, feed.topic] = feed
    return feeds


def build_budgets(cfg: Config) -> list[Limit]:
    return [
        Limit(
            feed.daily_usd,
            "the feed's daily_usd",
            topic,
            payer=subscriber_account(name, topic),
        )
        for (name, topic), feed in _named(cfg).items()
        if feed.daily_usd is not None
    ]
