"""The notes and decisions, for the page."""

from typing import TypedDict

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from airc_room.features.notes.quoting import origin
from airc_room.features.notes.records import record
from airc_room.features.notes.service import Notes
from airc_room.features.notes.undo import Forgotten
from airc_room.plugins.routes import Id, RequestCaller

_HITS = 50


class NoteView(TypedDict):
    id: int
    text: str
    author: str
    ts: float
    thread_id: int
    source: int
    notice: int
    """The message that shows it."""
    space: str
    is_confined: bool
    """Whether it holds in its thread only."""
    kind: str
    """note, proposal or decision."""
    reasons: str
    dissent: str
    owner: str
    replaced_by: int | None
    origin: dict[str, str]
    """For one from a shared space, its `channel` and perhaps its `link`."""


def note_routes(notes: Notes) -> APIRouter:
    router = APIRouter(prefix="/api/notes", tags=["notes"])
    forgotten = Forgotten()

    @router.get("")
    async def list_notes(
        caller: RequestCaller, decisions: bool = False, q: str = ""
    ) -> list[NoteView]:
        """The notes, or the decisions. The newest first or, with `q`, the best."""
        audience = (await caller.wide_view()).audience
        found = await notes.readable_by(audience)
        found = [note for note in found if (note.kind != "note") == decisions]
        if q.strip():
            found = [match.item for match in await notes.search(found, q, _HITS)]
        return [
            NoteView(
                id=note.id,
                text=note.text,
                author=note.author,
                ts=note.ts,
                thread_id=note.thread_id,
                source=note.source,
                notice=note.notice,
                space=note.space,
                is_confined=bool(note.is_confined),
                kind=note.kind,
                reasons=note.reasons,
                dissent=note.dissent,
                owner=note.owner,
                replaced_by=note.replaced_by or None,
                origin=await origin(caller.room, audience, note),
            )
            for note in found
        ]

    @router.get("/decisions.md", response_class=PlainTextResponse)
    async def export_decisions(caller: RequestCaller) -> str:
        """As Markdown decision records, the oldest first."""
        found = await notes.readable_by((await caller.wide_view()).audience)
        decided = [note for note in reversed(found) if note.kind == "decision"]
        return "\n".join(record(note, caller.room.zone) for note in decided)

    @router.post("/{note_id}/confirm", status_code=204)
    async def confirm_proposal(caller: RequestCaller, note_id: Id) -> None:
        await notes.confirm(caller, note_id)

    @router.delete("/{note_id}", status_code=204)
    async def forget_note(caller: RequestCaller, note_id: Id, request: Request) -> None:
        note = await notes.removable(caller, note_id)
        thread = await caller.view.thread(note.thread_id)
        await notes.remove(note, caller.person.name, thread)
        forgotten.keep(caller.room, request.state.token, note)

    @router.post("/{note_id}/restore", status_code=204)
    async def restore_note(
        caller: RequestCaller, note_id: Id, request: Request
    ) -> None:
        """Undoes your own forgetting of it, within a minute."""
        note = forgotten.take(request.state.token, note_id)
        await caller.view.thread(note.thread_id)
        await notes.restore(note, caller.person.name)

    return router
