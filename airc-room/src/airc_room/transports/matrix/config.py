"""The [matrix] table."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from airc_core.settings import Section, one_or_many
from airc_room.config.tables import Table

NAME = "matrix"


def _user(text: str) -> str:
    if not re.fullmatch(r"@[^\s:]+:\S+", text := text.strip()):
        raise ValueError(f"'{text}' is no user id. One looks like @ana:example.org")
    return text


def _room(text: str) -> str:
    if not re.fullmatch(r"!\S+|#[^\s:]+:\S+", text := text.strip()):
        raise ValueError(
            f"'{text}' is no room. Give an alias, like #ops:example.org, or the id"
            " from the room's settings, which starts with !"
        )
    return text


class MatrixConfig(Section):
    """A bot in Matrix rooms, on with "matrix" in [transport] kind."""

    homeserver: str = Field("", examples=["https://matrix.example.org"])
    """By default, the one that `airc matrix login` was given."""
    user_id: str = Field("", examples=["@airc:example.org"])
    """The bot's account. If it is set, the token must belong to it."""
    access_token: str = Field("", repr=False)
    """By default MATRIX_ACCESS_TOKEN, or else what `airc matrix login` stored."""
    room_ids: list[Annotated[str, AfterValidator(_room)]] = Field(
        [], examples=[["#ops:example.org"]]
    )
    """The only rooms that it joins and reads, by id or alias."""
    use_threads: bool = False
    """Whether Matrix threads are threads here too. Otherwise a room is one thread."""
    approvers: list[Annotated[str, AfterValidator(_user)]] = Field(
        [], examples=[["@ana:example.org"]]
    )
    """Who may approve tool calls from Matrix, besides the admins of [people]."""
    mode: Literal["auto", "unanswered", "addressed"] = "auto"
    """unanswered: people get the first chance. addressed: agents speak only when spoken
    to. !mode changes it for one room."""

    @field_validator("homeserver")
    @classmethod
    def _as_url(cls, text: str) -> str:
        if not (text := text.strip()):
            return ""
        text = text if "://" in text else f"https://{text}"
        url = urlsplit(text)
        is_plain = url.hostname and url.port != 0 and not re.search(r"[\s@?#]", text)
        if url.scheme not in ("http", "https") or not is_plain:
            raise ValueError("give a plain URL, like https://matrix.example.org")
        return text.rstrip("/")

    @field_validator("user_id")
    @classmethod
    def _as_user(cls, text: str) -> str:
        return text and _user(text)

    _listed = field_validator("room_ids", "approvers", mode="before")(one_or_many)


MATRIX = Table(NAME, MatrixConfig, MatrixConfig())
