"""Holds a forgotten note in memory for a minute, so that a slip can be undone."""

import asyncio
from contextlib import ExitStack

from airc_room import Room
from airc_room.domain.errors import NotFoundError
from airc_room.domain.events import Event, Rewritten
from airc_room.features.notes.store import Note

_SECONDS = 60


class Forgotten:
    def __init__(self) -> None:
        self._notes: dict[tuple[str, int], tuple[Note, ExitStack]] = {}

    def keep(self, room: Room, login: str, note: Note) -> None:
        """Only that login can undo it, since a name may pass to a new person.

        A redaction can't reach the note here, so any redaction drops it.
        """
        key, held = (login, note.id), ExitStack()
        loop = asyncio.get_running_loop()

        def hear(event: Event) -> None:
            if isinstance(event, Rewritten):
                loop.call_soon(held.close)

        self._notes[key] = note, held
        held.callback(self._notes.pop, key)
        held.callback(loop.call_later(_SECONDS, held.close).cancel)
        held.enter_context(room.listen(hear))

    def take(self, login: str, note_id: int) -> Note:
        if (login, note_id) not in self._notes:
            raise NotFoundError("It is too late to undo that.")
        note, held = self._notes[login, note_id]
        held.close()
        return note
