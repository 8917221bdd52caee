"""The [slack] table."""

import os
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from airc_core import SetupError
from airc_core.settings import Section, one_or_many
from airc_room.config.tables import Table

NAME = "slack"
CHANNEL_ID = re.compile(r"[CG][A-Z0-9]{2,}")


def _channel(text: str) -> str:
    if CHANNEL_ID.fullmatch(text := text.strip()):
        return text
    if not re.fullmatch(r"#?[^\s#]+", text):
        raise ValueError(f"'{text}' is no channel. Give a name like #ops, or its id")
    return "#" + text.removeprefix("#").lower()


def _user(text: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9]+", text := text.strip()):
        raise ValueError(f"'{text}' is no member id. Copy it from their profile")
    return text


def _bot(text: str) -> str:
    if not re.fullmatch(r"([ABUW]|Wf)[A-Z0-9]+", text := text.strip()):
        raise ValueError(
            f"'{text}' is no bot's id. Copy its member id from its profile"
        )
    return text


class SlackConfig(Section):
    """An app in Slack, on with "slack" in [transport] kind. See: airc slack manifest"""

    bot_token: str = Field("", repr=False)
    """Starts with xoxb-. By default, SLACK_BOT_TOKEN."""
    app_token: str = Field("", repr=False)
    """Starts with xapp-. By default, SLACK_APP_TOKEN."""
    channels: list[Annotated[str, AfterValidator(_channel)]] = Field(
        [], examples=[["#ops"]]
    )
    """Channels that it serves, by name or id. Invite it to each."""
    invites: bool = True
    """Whether it also serves a channel to which somebody with the right invites it."""
    trusted_channels: list[Annotated[str, AfterValidator(_channel)]] = Field(
        [], examples=[["#contractors"]]
    )
    """Where personas keep their documents and notes, though guests read along."""
    wake_bots: list[Annotated[str, AfterValidator(_bot)]] = Field(
        [], examples=[["B0123456789"]]
    )
    """Bots and workflows whose posts are routed as events: bot, app or member ids."""
    reply_in: Literal["thread", "channel"] = "thread"
    """Where a question at a channel's top level is answered."""
    direct_messages: bool = True
    """Whether it answers those too, and group DMs."""
    approvers: list[Annotated[str, AfterValidator(_user)]] = Field(
        [], examples=[["U0123456789"]]
    )
    """Who may approve tool calls from Slack, besides the admins of [people]."""
    mode: Literal["auto", "unanswered", "addressed"] = "auto"
    """unanswered: people get the first chance. addressed: agents speak only when spoken
    to. !mode changes it for one channel."""
    api_url: str = "https://slack.com/api/"

    _listed = field_validator(
        "channels", "trusted_channels", "wake_bots", "approvers", mode="before"
    )(one_or_many)

    def token(self, key: Literal["bot_token", "app_token"]) -> str:
        variable, start = f"SLACK_{key.upper()}", "xoxb-" if key[0] == "b" else "xapp-"
        token: str = (getattr(self, key) or os.environ.get(variable, "")).strip()
        if not re.fullmatch(rf"{start}[!-~]+", token):
            problem = f"must start with {start}" if token else "is missing"
            raise SetupError(
                f"[slack] {key}, or {variable}, {problem}. See: airc slack manifest"
            )
        return token


SLACK = Table(NAME, SlackConfig, SlackConfig())
