"""Tells a tool which turn is calling it."""

from contextvars import ContextVar
from dataclasses import dataclass

from airc_room.messages import OPERATOR, Message, Thread, Turn


@dataclass(frozen=True)
class TurnContext:
    turn: Turn
    thread: Thread
    trigger: Message

    @property
    def space(self) -> str | None:
        """The one space that the turn may read, or None for all of them."""
        return None if self.trigger.origin == OPERATOR else self.thread.space


CURRENT: ContextVar[TurnContext] = ContextVar("turn")


def current_turn() -> TurnContext:
    return CURRENT.get()
