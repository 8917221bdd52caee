"""The timer tools."""

from datetime import datetime, tzinfo
from datetime import time as time_of_day

from langchain_core.tools import BaseTool, tool

from airc_core import AircError
from airc_room import Room
from airc_room.config.people import time_zone
from airc_room.domain.people import Role
from airc_room.features.schedules.cron import checked
from airc_room.features.schedules.phrases import next_time_of_day
from airc_room.features.schedules.store import Timer
from airc_room.features.schedules.timers import ORIGIN, Timers
from airc_room.features.schedules.timing import YEAR, Timing
from airc_room.prompts import transcript
from airc_room.turns.context import current_turn

_A_TIMER = r"\b.{0,20}\b(timer|reminder)s?\b"
_TRIGGERS = {
    "timer_create": rf"timer_create|\bremind (me|us)\b|\b(set|start|create){_A_TIMER}",
    "timer_list": rf"timer_list|\b(list|show|which|what|any){_A_TIMER}",
    "timer_cancel": rf"timer_cancel|\b(cancel|stop|delete|remove){_A_TIMER}",
}


def timer_tools(room: Room, timers: Timers) -> list[BaseTool]:
    @tool
    async def timer_create(
        note: str,
        seconds: int = 0,
        repeat: bool = False,
        at: str = "",
        cron: str = "",
        timezone: str = "",
    ) -> str:
        """Set a reminder: be woken here with `note`, after `seconds` or `at` a time.

        `at` is [YYYY-MM-DDT]HH:MM. `repeat` wakes you every `seconds`. For set days,
        give only a five-field `cron`. `timezone` is by default the asker's.
        """
        context = current_turn()
        if context.trigger.origin == ORIGIN:
            raise AircError("A turn that a timer started can't set a timer.")
        askers = await room.askers_of(context.trigger)
        owner = askers.owner
        if owner.role is Role.GUEST and not owner.account:
            raise AircError("Whoever began this is no longer known.")
        now = timers.clock.now()
        try:
            zone = time_zone(timezone) or owner.timezone or ""
            if cron:
                timing = Timing.of_cron(checked(cron), timers.zone(zone), now)
            else:
                timing = _timing(seconds, at, timers.zone(zone), now, repeat=repeat)
        except ValueError as error:
            raise AircError(f"{str(error).rstrip('.')}.") from None
        timer = await timers.add(
            Timer(
                context.thread.id,
                context.turn.persona,
                note,
                timing,
                owner=owner.account,
                owner_name=owner.name,
                zone=zone,
                others=askers.others,
            )
        )
        return f"{timer.name} is set for {timers.when(timer)}."

    @tool
    async def timer_list() -> str:
        """List this thread's timers, and tell the time."""
        found = await timers.rows.in_thread(current_turn().thread.id)
        listing = transcript.quote("\n".join(map(timers.line, found)))
        now = f"{datetime.now(room.zone):%a %F %T %z}"
        return f"{listing or 'No timer is set.'}\nIt is now {now}."

    @tool
    async def timer_cancel(id: int) -> str:
        """Cancel one of this thread's timers."""
        for timer in await timers.rows.in_thread(current_turn().thread.id):
            if timer.id == id:
                askers = await room.askers_of(current_turn().trigger)
                await timers.cancel(timer, *askers.people)
                return f"{timer.name} is cancelled."
        raise AircError(f"This thread has no timer {id}.")

    tools = [timer_create, timer_list, timer_cancel]
    for each in tools:
        each.metadata = {
            "trigger_pattern": _TRIGGERS[each.name],
            "creates": each is timer_create,
        }
    return tools


def _timing(seconds: int, at: str, zone: tzinfo, now: float, *, repeat: bool) -> Timing:
    if not (0 if at else 1) <= seconds <= YEAR:
        raise AircError(f"Give `seconds` from 1 to {YEAR} (a year), `at` or `cron`.")
    due = _moment(at, zone, now) if at else now + seconds
    return Timing(due, now, every=seconds if repeat else None, is_date=bool(at))


def _moment(at: str, zone: tzinfo, now: float) -> float:
    """A time of day means its next occurrence."""
    try:
        if ":" in at[:3]:
            clock = time_of_day.fromisoformat(at if at[2] == ":" else f"0{at}")
            return next_time_of_day(clock, zone, now)
        given = datetime.fromisoformat(at)
        moment = given.replace(tzinfo=given.tzinfo or zone).timestamp()
    except (ValueError, IndexError):
        raise AircError("Write `at` like 14:30 or 2030-01-31T14:30.") from None
    if not now < moment <= now + YEAR:
        raise AircError(f"`at` must be within a year after {datetime.now(zone):%FT%R}.")
    return moment
