"""A room for tests, on a scripted model. See docs/testing.md."""

from airc_core.testing import Clock, Reply, Request, ScriptedModel, eventually
from airc_room.testing.room import LiveRoom, Result, ScriptedRoom

__all__ = [
    "Clock",
    "LiveRoom",
    "Reply",
    "Request",
    "Result",
    "ScriptedModel",
    "ScriptedRoom",
    "eventually",
]
