"""A room for tests, on a scripted model. See docs/testing.md."""

from airc_core.testing import Reply, Request, ScriptedModel, eventually
from airc_room.testing.room import LiveRoom, Result, ScriptedRoom

__all__ = [
    "LiveRoom",
    "Reply",
    "Request",
    "Result",
    "ScriptedModel",
    "ScriptedRoom",
    "eventually",
]
