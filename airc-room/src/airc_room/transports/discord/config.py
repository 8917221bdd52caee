"""The [discord] table."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from airc_core.settings import Section
from airc_room.config.tables import Table

NAME = "discord"
_CHANNEL = re.compile(r"(?:https://[\w.]+/channels/\d+/)?([0-9]{15,20})/?")


def _channel(value: object) -> str:
    if not (found := _CHANNEL.fullmatch(str(value).strip())):
        raise ValueError(
            f"'{value}' is no channel's id or link. Right-click the channel in Discord,"
            " and choose Copy Link"
        )
    return found[1]


def _bot(value: object) -> str:
    if not re.fullmatch("[0-9]{15,20}", id := str(value).strip()):
        raise ValueError(
            f"'{value}' is no id. Right-click the bot, and copy its user id"
        )
    return id


class DiscordConfig(Section):
    """A bot in Discord channels, on with "discord" in [transport] kind."""

    token: str = Field("", repr=False)
    """The bot's token. By default, DISCORD_TOKEN."""
    channels: list[Annotated[str, BeforeValidator(_channel)]] = Field(
        [], examples=[["1290000000000000001"]]
    )
    """Text or forum channels that it serves, by id or link. Their readers may DM it."""
    invites: bool = True
    """Whether it also serves a channel in which somebody with the right mentions it."""
    wake_bots: list[Annotated[str, BeforeValidator(_bot)]] = Field(
        [], examples=[["1290000000000000003"]]
    )
    """Bots and webhooks whose posts are routed, as events. By user id."""
    reply_in: Literal["thread", "channel"] = "thread"
    """Where a question at a channel's top level is answered."""
    mode: Literal["auto", "unanswered", "addressed"] = "auto"
    """unanswered: people get the first chance. addressed: agents speak only when spoken
    to. !mode changes it for one channel."""
    api_url: str = "https://discord.com/api/v10"
    """Where Discord's API is, for a proxy or a test server."""

    @field_validator("channels", "wake_bots", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [value] if isinstance(value, str | int) else value


DISCORD = Table(NAME, DiscordConfig, DiscordConfig())
