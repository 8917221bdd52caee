"""Wires the half of the room that needs LangChain: models, tools, routing, turns.

It is imported in the background, after the prompt already takes input.
"""

import asyncio
from contextlib import aclosing

from airc_core.models.choice import choose
from airc_core.models.pool import ModelPool
from airc_core.tools.toolset import EVERYONE, Toolset
from airc_room.config import Config
from airc_room.orchestrator import Orchestrator
from airc_room.personas import Persona
from airc_room.prompts import Prompts
from airc_room.room import Room
from airc_room.routing.router import Router
from airc_room.turns.agents import Agents
from airc_room.turns.runner import Runner
from airc_room.turns.scheduler import Scheduler
from airc_room.turns.search import search_tool
from airc_room.turns.warming import Warmer


def build_toolset(config: Config, room: Room) -> Toolset:
    toolset = Toolset(config, room.report)
    toolset.add(EVERYONE, [search_tool(room.store)])

    def has_known_groups(persona: Persona) -> None:
        toolset.grant(persona.tool_groups)

    room.roster.require(has_known_groups)
    return toolset


async def run_engine(config: Config, room: Room, *, warm: bool) -> None:
    """Route and answer until cancelled. `warm` gets the models ready at once."""
    limits = config.airc.orchestrator
    choice = await asyncio.to_thread(choose, config)
    room.report(choice.summary)
    pool = ModelPool(config, choice, room.store.ledger, room.report)
    prompts = Prompts({"room_topic": config.airc.room_topic})
    toolset = await asyncio.to_thread(build_toolset, config, room)
    agents = Agents(room.roster, pool, toolset, prompts)
    runner = Runner(room, agents, prompts, limits.turn_timeout)
    router = Router(pool, prompts, limits, room.report)
    async with aclosing(pool), toolset.running(), asyncio.TaskGroup() as tasks:
        tasks.create_task(Orchestrator(room, router, limits).run())
        tasks.create_task(Scheduler(room, runner, limits.max_concurrent_turns).run())
        if warm:
            tasks.create_task(Warmer(room, pool, agents).run())
        room.ready.set()
