"""The [airc.timers] and [[airc.schedules]] tables."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from airc_core import Section
from airc_room.config.people import time_zone
from airc_room.config.tables import Table
from airc_room.domain.messages import LOCAL
from airc_room.features.schedules.cron import checked


class TimersConfig(Section):
    """Limits on timers and reminders."""

    min_interval: int = Field(60, ge=1)
    """The least seconds between two firings of a recurring one."""
    max_per_thread: int = Field(10, ge=0, le=100)
    """How many timers agents may have in a thread. 0 takes away their tools for timers
    and action items."""


class ScheduleConfig(Section):
    """Posts a text at set times, and one persona takes it. Repeat it for more."""

    cron: Annotated[str, AfterValidator(checked)] = Field(examples=["30 9 * * 1-5"])
    """Minute, hour, day, month and weekday."""
    text: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)
    ] = Field(examples=["Stand-up: what moved since yesterday?"])
    """What is posted."""
    timezone: Annotated[str, AfterValidator(time_zone)] = Field(
        "", examples=["Europe/Berlin"]
    )
    """By default, the room's."""
    persona: str = ""
    """Who takes it. By default, the one that fits best."""
    to: str = LOCAL
    """local, or a space such as matrix:<room>."""


TIMERS = Table("airc.timers", TimersConfig, TimersConfig())
SCHEDULES = Table("airc.schedules", list[ScheduleConfig], [])
