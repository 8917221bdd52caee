"""The hooks of notes and decisions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from airc_room import Audience, Config, Message, Room
from airc_room.commands import Command
from airc_room.features.notes.commands import line, note_commands
from airc_room.features.notes.decisions import as_proposal
from airc_room.features.notes.recall import precedents, recall
from airc_room.features.notes.service import LONGEST, Notes
from airc_room.features.notes.store import TABLES
from airc_room.plugins import Context, Precedent, Subcommand, Tables, TurnStart
from airc_room.store import View

if TYPE_CHECKING:
    from fastapi import APIRouter
    from langchain_core.tools import BaseTool

PLUGIN_API_VERSION = 1


def build_tables() -> list[Tables]:
    return [TABLES]


def panel_dir() -> Path:
    return Path(__file__).with_name("page")


def build_subcommands() -> list[Subcommand]:
    module = f"{__package__}.subcommand"
    text = "export the decisions as Markdown"
    return [Subcommand("decisions", text, module, uses="--config --db")]


def build_hooks(cfg: Config, room: Room) -> _Hooks:
    return _Hooks(Notes(room))


class _Hooks:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    async def turn_context(self, room: Room, turn: TurnStart) -> list[Context]:
        return await recall(room, self._notes, turn)

    async def routing_precedents(
        self, room: Room, audience: Audience, messages: Sequence[Message]
    ) -> list[Precedent]:
        return await precedents(room, self._notes, audience, messages)

    async def discussion_concluded(self, room: Room, conclusion: Message) -> None:
        if thread := await room.store.threads.get(conclusion.thread_id):
            draft = await self._notes.draft(thread, conclusion.text, conclusion.sender)
            proposal = as_proposal(replace(draft, source=conclusion.id), LONGEST - 100)
            if proposal.text:
                await self._notes.add(proposal)

    async def catch_up_lines(self, room: Room, view: View, since: float) -> list[str]:
        return [
            await line(room, view.audience, note)
            for note in reversed(await self._notes.readable_by(view.audience))
            if note.kind != "note" and note.ts > since
        ]

    def build_commands(self, cfg: Config, room: Room) -> list[Command]:
        return note_commands(self._notes)

    def build_local_tools(
        self, cfg: Config, *, room: Room
    ) -> dict[str, list[BaseTool]]:
        from airc_core.tools.toolset import EVERYONE
        from airc_room.features.notes.tools import note_tools

        return {EVERYONE: note_tools(room, self._notes)}

    def build_routes(self, cfg: Config, room: Room) -> list[APIRouter]:
        from airc_room.features.notes.routes import note_routes

        return [note_routes(self._notes)]
