"""The hooks of search."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airc_room import Config, Room
from airc_room.commands import Caller, Command
from airc_room.features.search.report import search_report
from airc_room.plugins import Subcommand

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

PLUGIN_API_VERSION = 1


def build_commands(cfg: Config, room: Room) -> list[Command]:
    async def search(caller: Caller, argument: str) -> str:
        """Search the chat. It takes "a phrase", from:, thread:, after: and before:."""
        view, origins = await caller.wide_view(), {}
        hits = await view.search(argument)
        for hit in hits:
            space = (await view.thread(hit.thread_id)).space
            if space in view.audience.shared:
                origins[hit.id] = await room.spaces.origin(space, hit)
        return await search_report(room.store, hits, origins)

    return [Command.of("search <text>", search)]


def build_local_tools(cfg: Config, *, room: Room) -> dict[str, list[BaseTool]]:
    from airc_core.tools.toolset import EVERYONE
    from airc_room.features.search.tool import search_tool

    return {EVERYONE: [search_tool(room)]}


def build_subcommands() -> list[Subcommand]:
    module = f"{__package__}.subcommand"
    return [
        Subcommand(
            "search",
            "search the chat",
            module,
            prints_json=True,
            json_help="print JSON, one line a hit",
            uses="--config --db",
        )
    ]
