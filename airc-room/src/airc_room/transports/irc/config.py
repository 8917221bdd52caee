"""The [irc] table."""

import os
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from airc_core import SetupError
from airc_core.proxies import is_loopback
from airc_core.settings import Section, one_or_many
from airc_room.config.tables import Table

NAME = "irc"
_NICK = r"[A-Za-z\[\]\\`_^{|}][\w\[\]\\`^{|}-]{0,29}"


def _nick(text: str) -> str:
    if not re.fullmatch(_NICK, text := text.strip(), re.ASCII):
        raise ValueError(f"'{text}' is no IRC name. Use letters, digits, '_' and '-'")
    return text


def _channel(text: str) -> str:
    if not re.fullmatch(r"[#&][^\s,\x00-\x1f]{1,60}( [^\s,]+)?", text := text.strip()):
        raise ValueError(f"'{text}' is no channel. Write '#ops', or '#ops key'")
    return text


class IrcConfig(Section):
    """A bot in IRC channels, on with "irc" in [transport] kind."""

    host: str = Field("", examples=["irc.example.org"])
    port: int = Field(0, ge=0, le=65535)
    """0 is 6697 with TLS, and 6667 without."""
    tls: bool = True
    ca_file: str = ""
    """A certificate to trust in place of the system's, for a server of your own."""
    nick: Annotated[str, AfterValidator(_nick)] = "airc"
    channels: list[Annotated[str, AfterValidator(_channel)]] = Field(
        [], examples=[["#ops"]]
    )
    """The only channels that it joins. A key follows its channel after a space."""
    sasl_user: str = ""
    """The account to log in to."""
    sasl_password: str = Field("", repr=False)
    """By default, IRC_SASL_PASSWORD."""
    approvers: list[Annotated[str, AfterValidator(_nick)]] = Field(
        [], examples=[["ana"]]
    )
    """Accounts, not nicks, that may approve tool calls, besides [people]'s admins."""
    mode: Literal["auto", "unanswered", "addressed"] = "auto"
    """unanswered: people get the first chance. addressed: agents speak only when spoken
    to. !mode changes it for one channel."""
    lines_per_second: float = Field(0.5, gt=0)
    """How fast it writes after a first few lines. Servers drop a client that floods."""

    _listed = field_validator("channels", "approvers", mode="before")(one_or_many)

    @property
    def address(self) -> tuple[str, int]:
        return self.host.strip(), self.port or (6697 if self.tls else 6667)

    @property
    def password(self) -> str:
        return self.sasl_password or os.environ.get("IRC_SASL_PASSWORD", "")

    def check(self) -> None:
        """Raises SetupError for what it lacks once the transport is on."""
        if not self.address[0] or self.host.count(":") == 1 or "/" in self.host:
            raise SetupError(
                "[irc] host must be the server's name alone, with no port."
            )
        if not self.channels:
            raise SetupError('[irc] names no channel. Add channels = ["#ops"].')
        if bool(self.sasl_user) != bool(self.password):
            raise SetupError("[irc] sasl_user and sasl_password go together.")
        if self.sasl_user and not (self.tls or is_loopback(f"irc://{self.host}")):
            raise SetupError("[irc] would send its password in the clear. Turn tls on.")


IRC = Table(NAME, IrcConfig, IrcConfig())
