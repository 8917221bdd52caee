"""What a job is given, and what it gives back."""

from collections.abc import Awaitable, Callable
from typing import Literal

from pydantic import BaseModel, Field

from airc_core import Section

type Check = Callable[[], Awaitable[str | None]]
"""Says what is still wrong with the work, or None if it passes."""

type Ending = Literal[
    "complete",
    "blocked",
    "abandoned",
    "out_of_turns",
    "out_of_time",
    "out_of_money",
    "stalled",
    "failed",
]


class Limits(Section):
    """Each counts over the whole job, however often it is resumed."""

    max_turns: int = Field(20, ge=1)
    """Turns."""
    max_seconds: float = Field(3600, gt=0)
    """Seconds of running."""
    max_usd: float | None = Field(None, ge=0)
    """Dollars. The call that crosses it is the last."""
    max_idle_turns: int = Field(3, ge=1)
    """Turns in a row without progress."""
    max_calls: int = Field(40, ge=1)
    """Model calls in one turn."""


class Report(BaseModel):
    """End this turn, and say where the task stands."""

    status: Literal["continue", "complete", "blocked", "abandon"] = Field(
        description="blocked: a person must help. abandon: it can't be done."
    )
    summary: str = Field(description="What was done, and what is left or needed.")
    made_progress: bool = Field(True, description="Whether this turn got any closer.")


class Outcome(BaseModel):
    status: Ending
    summary: str
    turns: int
    seconds: float
    usd: float
    """Calls whose price is unknown add nothing."""
