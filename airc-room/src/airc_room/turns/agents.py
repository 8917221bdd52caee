"""Keeps one agent graph for each persona."""

from collections.abc import Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from airc_core.agent import Agent
from airc_core.models.pool import ModelPool
from airc_core.tools.toolset import Toolset
from airc_room.personas import Persona, Roster
from airc_room.prompts import Prompts


class Agents:
    def __init__(
        self,
        roster: Roster,
        pool: ModelPool,
        toolset: Toolset,
        prompts: Prompts,
        middleware: Sequence[AgentMiddleware[Any, Any]] = (),
    ) -> None:
        self._roster = roster
        self._pool = pool
        self._toolset = toolset
        self._prompts = prompts
        self._middleware = middleware
        self._built: dict[str, tuple[object, Agent]] = {}

    async def get(self, persona: Persona) -> Agent:
        """Its graph, built again if its prompt, tools or model server changed."""
        model = await self._pool.get(persona.model)
        tools = self._toolset.grant(persona.tool_groups, persona.tools)
        # A small model reads slowly, and hands over badly: it is spared the roster.
        prompt = self._system_prompt(persona, with_roster=not model.is_embedded)
        parts = (model, prompt, [id(tool) for tool in tools])
        built = self._built.get(persona.handle)
        if built is None or built[0] != parts:
            agent = Agent(self._pool, model, prompt, tools, middleware=self._middleware)
            built = self._built[persona.handle] = (parts, agent)
        return built[1]

    def _system_prompt(self, persona: Persona, *, with_roster: bool) -> str:
        others = [p for p in self._roster.values() if with_roster and p != persona]
        return self._prompts.render(
            "persona",
            handle=persona.handle,
            description=persona.description,
            system_prompt=persona.system_prompt,
            room_prompt=self._roster.room_prompt,
            roster="\n".join(f"- {p.handle}: {p.description}" for p in others),
        )
