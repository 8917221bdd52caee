"""Agents' tools for action items."""

from typing import Literal

from langchain_core.tools import BaseTool, tool

from airc_core import AircError
from airc_room import Person, Room
from airc_room.domain.messages import source_of
from airc_room.features.schedules.items.dates import read_date
from airc_room.features.schedules.items.service import Items
from airc_room.features.schedules.timers import ORIGIN
from airc_room.prompts import transcript
from airc_room.turns.context import current_turn

_TRIGGER = r"\btodo_|\baction items?\b|^Item \d+ is due"
_LISTED = 50


def item_tools(room: Room, items: Items) -> list[BaseTool]:
    async def asker() -> Person:
        return (await room.askers_of(current_turn().trigger)).owner

    def date(words: str, person: Person) -> float:
        return read_date(words, items.zone(person.account), items.clock.now())

    @tool
    async def todo_add(text: str, owner: str, due: str = "") -> str:
        """Track something that was agreed to be done. Its owner is reminded when due.

        `owner` is a person's name or an agent's handle, such as your own. `due` is like
        "tomorrow 9:00", "friday" or YYYY-MM-DD; by default, in a week.
        """
        context, name = current_turn(), owner.strip("@: ")
        askers = await room.askers_of(context.trigger)
        if context.trigger.origin == ORIGIN and name.lower() in room.roster:
            raise AircError("A turn that a timer started can't give an agent an item.")
        item = await items.add(
            context.thread,
            text,
            name,
            date(due, askers.owner) if due else None,
            asker=askers.owner,
            by=context.turn.persona,
            others=askers.others,
        )
        return f"Item {item.id} is due {items.when(item)}. The thread has been told."

    @tool(response_format="content_and_artifact")
    async def todo_list() -> tuple[str, dict[str, list[str]]]:
        """List the open action items."""
        view = current_turn().view
        found = await items.open_for(view.audience)
        shown, more = found[:_LISTED], len(found) - _LISTED
        view.visited.update(item.thread_id for item in shown)
        lines = [*map(items.line, shown), *[f"({more} are due later.)"] * (more > 0)]
        text = transcript.quote("\n".join(lines)) or "No item is open."
        return text, {"sources": [source_of(item.notice) for item in shown]}

    @tool
    async def todo_update(
        id: int, state: Literal["open", "done", "dropped"] = "open", due: str = ""
    ) -> str:
        """Close or drop an action item or, with `due`, put it off."""
        context, person = current_turn(), await asker()
        item, by = (
            await items.get(context.view.audience, id, person),
            context.turn.persona,
        )
        if state != "open":
            await items.close(item, state, by)
            return f"Item {id} is {state}."
        when = await items.move(item, date(due, person), person, by)
        return f"Item {id} is now due {when}."

    for each in (tools := [todo_add, todo_list, todo_update]):
        each.metadata = {"trigger_pattern": _TRIGGER}
    return tools
