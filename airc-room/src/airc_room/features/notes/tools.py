"""Agents' tools for notes and decisions."""

from dataclasses import replace

from langchain_core.tools import BaseTool, tool

from airc_core import AircError
from airc_room import Right, Room
from airc_room.domain.errors import ForbiddenError
from airc_room.domain.messages import source_of
from airc_room.domain.people import Role
from airc_room.features.notes.decisions import with_parts
from airc_room.features.notes.quoting import quoted
from airc_room.features.notes.service import Notes
from airc_room.features.notes.store import Note
from airc_room.turns.context import current_turn

_TRIGGERS = {
    "remember": r"(?<!you )\bremember\b|\b(make|take|keep) a note\b",
    "forget": r"\bforget\b.{0,20}\bnote\b",
    "propose_decision": r"propose_decision|\b(propose|record)\b.{0,20}\bdecision\b",
    "list_decisions": r"list_decisions|\b(list|show|which)\b.{0,20}\bdecisions\b",
}
_LISTED = 15


def note_tools(room: Room, notes: Notes) -> list[BaseTool]:
    async def removable(note_id: int) -> Note:
        """A guest can't have an agent do what they may not do themselves."""
        context = current_turn()
        note = await notes.get(context.view.audience, note_id)
        if note.kind == "decision":
            raise ForbiddenError("Only a person removes a decision. Propose another.")
        asker = (await room.askers_of(context.trigger)).owner
        if asker.role is Role.GUEST and note.account not in asker.accounts:
            raise ForbiddenError(Right.STEER.value)
        return note

    @tool
    async def remember(text: str, replaces: int = 0) -> str:
        """Save a lasting fact for all agents, in later threads too.

        Write one sentence that stands alone. If it corrects a note, give that note's
        number as `replaces`.
        """
        context = current_turn()
        old = await removable(replaces) if replaces else None
        draft = await notes.draft(
            context.thread, text, context.turn.persona, turn=context.turn
        )
        return f"Saved as note {(await notes.add(draft, old)).id}."

    @tool
    async def forget(id: int) -> str:
        """Remove a saved note that is wrong or no longer holds."""
        context = current_turn()
        await notes.remove(await removable(id), context.turn.persona, context.thread)
        return f"Note {id} is forgotten."

    @tool
    async def propose_decision(
        text: str, reasons: str, dissent: str = "", replaces: int = 0
    ) -> str:
        """Put what the team has just settled on record, for a person to confirm.

        `text` is one sentence that stands alone. `replaces` is a decision's number.
        """
        context = current_turn()
        old = await notes.get(context.view.audience, replaces) if replaces else None
        if old and old.kind == "note":  # It would be removed before anybody confirms.
            raise AircError(f"{replaces} is a note, not a decision. Use `forget`.")
        draft = await notes.draft(
            context.thread, text, context.turn.persona, turn=context.turn
        )
        draft = replace(with_parts(draft, reasons, dissent, ""), kind="proposal")
        note = await notes.add(draft, old)
        return f"It is shown in the thread, as {note.name}. Don't repeat it."

    @tool(response_format="content_and_artifact")
    async def list_decisions(query: str = "") -> tuple[str, dict[str, list[str]]]:
        """The team's recorded decisions: the latest, or those that match `query`."""
        view = current_turn().view
        found = [n for n in await notes.readable_by(view.audience) if n.kind != "note"]
        if query:
            found = [match.item for match in await notes.search(found, query, _LISTED)]
        shown, more = found[:_LISTED], len(found) - _LISTED
        view.visited.update(note.thread_id for note in shown)
        lines = [await quoted(room, view.audience, note) for note in shown]
        lines += [f"({more} are older. Give a query for them.)"] * (more > 0)
        lines += [room.prompts.render("cite", example=n.notice) for n in shown[:1]]
        sources = [source_of(id) for n in shown for id in (n.source, n.notice)]
        return "\n".join(lines) or "None is recorded.", {"sources": sources}

    for each in (tools := [remember, forget, propose_decision, list_decisions]):
        each.metadata = {"trigger_pattern": _TRIGGERS[each.name]}
    return tools
