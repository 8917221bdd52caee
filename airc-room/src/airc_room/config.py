"""airc.toml: the common tables, and the room's own."""

from pathlib import Path

from pydantic import Field, field_validator

from airc_core import CommonConfig
from airc_core.config import read_config
from airc_core.settings import Section, validate
from airc_room.routing.config import OrchestratorConfig

__all__ = ["Config", "load_config"]


class TransportConfig(Section):
    """How people reach the room."""

    kind: list[str] = Field(["console"], min_length=1)
    """One transport, or a list of them."""

    @field_validator("kind", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class RoomConfig(Section):
    """The room itself."""

    room_topic: str = ""
    """What the room is for. It goes into every prompt."""
    orchestrator: OrchestratorConfig = OrchestratorConfig()


class Config(CommonConfig):
    transport: TransportConfig = TransportConfig()
    airc: RoomConfig = RoomConfig()


def load_config(path: Path | None = None) -> Config:
    return validate(Config, *read_config(path))
