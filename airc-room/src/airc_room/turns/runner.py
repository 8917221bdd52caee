"""Runs one turn: gathers its inputs, builds its prompt, and gets its reply."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from airc_core import AircError
from airc_core.agent import Agent, Conversation, Conversations, Run
from airc_room.domain.events import Working
from airc_room.domain.messages import ASKED, Kind, Message, Turn
from airc_room.personas import Persona
from airc_room.room import Room
from airc_room.room.hooks import TurnRun
from airc_room.store import borrowed
from airc_room.turns import replies
from airc_room.turns.agents import Agents
from airc_room.turns.asker import ThreadAsker
from airc_room.turns.asking import Asking
from airc_room.turns.attachments import load_picture
from airc_room.turns.context import CURRENT, FollowUp, Procedure, TurnContext
from airc_room.turns.inputs import Gatherer, Setting
from airc_room.turns.prompt import build_prompt
from airc_room.turns.steering import Steering


class Runner:
    def __init__(
        self,
        room: Room,
        agents: Agents,
        asking: Asking,
        timeout: float,
        follow_ups: Mapping[str, FollowUp],
    ) -> None:
        self._room = room
        self._agents = agents
        self._asking = asking
        self._timeout = timeout
        self._follow_ups = follow_ups
        self._gatherer = Gatherer(room, follow_ups, timeout)
        self._conversations = Conversations(room.store.history)

    async def reply(self, turn: Turn, trigger: Message) -> str | None:
        """The persona's words, or None if it declines. Resumes a turn that was cut."""
        room, store, started = self._room, self._room.store, time.time()
        thread = await store.threads.get(turn.thread_id)
        decision = await store.routing.decision(turn.trigger)
        if not (thread and decision):
            raise AircError("Its thread is gone.")
        # Read again, since it may have been edited during the wait for a slot.
        trigger = await store.log.get(trigger.id) or trigger
        view = store.view(await room.audience_of(thread))
        CURRENT.set(context := TurnContext(turn, thread, trigger, view))
        if isinstance(procedure := self._follow_ups.get(turn.persona), Procedure):
            await procedure.run(context, partial(self._asking.ask, context))
            return None
        if (persona := room.roster.get(turn.persona)) is None:
            raise AircError("It is no longer in the room.")
        progress = _Progress(room, context, persona, is_asked=decision.stage == ASKED)
        outsiders = bool(await room.hooks.outside_agents(thread))
        # Before the clock starts: the first use of a model may be a long download.
        agent = await self._agents.get(persona, trigger.text, has_outsiders=outsiders)
        setting = Setting(
            context,
            persona,
            must_answer=decision.stage == "address" and trigger.kind is Kind.HUMAN,
            window=agent.model.window,
            is_small=agent.model.is_embedded,
            sees_pictures=agent.model.reads_images,
            against=decision.against,
        )
        await store.notice_rewrites()
        await borrowed.take_back(store, turn, view.audience, is_between_steps=True)
        async with self._conversations.open(str(thread.id), turn.persona) as memory:
            prompt, given = [], set()
            if memory.head.turn != turn.key:  # A resumed turn has its prompt.
                inputs = await self._gatherer.gather(setting, memory)
                prompt = build_prompt(inputs, room.prompts, memory.has_heard)
                given = {each.text for each in inputs.context}
            await memory.begin(turn.key, prompt, trigger.id, agent.repeatable)
            after, quoting = memory.head.folded, memory.entries_saying(given)
            try:
                return await self._run(agent, memory, setting, progress)
            finally:
                run = TurnRun(
                    turn,
                    persona,
                    setting.must_answer,
                    agent.system_prompt,
                    agent.tool_names,
                    started,
                    memory.head.id,
                    after,
                    memory.head.folded,
                    memory.entries[-1].id if memory.entries else memory.head.folded,
                    quoting,
                )
                await room.hooks.turn_ran(run)

    async def _run(
        self,
        agent: Agent,
        memory: Conversation,
        setting: Setting,
        progress: "_Progress",
    ) -> str | None:
        """The third step: take the turn that is open in `memory` to its end."""
        context, must_answer = setting.context, setting.must_answer

        def tidy(text: str) -> str:
            words = replies.own_words(text, progress.names, progress.others)
            return "" if must_answer and replies.is_decline(words) else words

        async def review_audience() -> None:
            """Channels turn private and guests join, also in mid-turn."""
            view, store = context.view, self._room.store
            view.audience = await self._room.audience_of(context.thread)
            view.visited -= await borrowed.take_back(
                store, context.turn, view.audience, is_between_steps=True
            )

        run = Run(memory, progress.show_text, progress.show_tool, tidy)
        run.before_step = review_audience
        run.more_sources = partial(borrowed.sources, context.view, context.turn)
        run.load_picture = partial(load_picture, context.view)
        run.asker = ThreadAsker(
            self._room, context, progress.show_progress, run.approvers
        )
        run.files = context.tool_files
        run.read_news = Steering(self._room, self._gatherer, setting, memory).news
        try:
            async with asyncio.timeout(self._timeout):
                words = await agent.run(run)
        except TimeoutError:
            problem = f"It took over {self._timeout:g} s (turn_timeout)."
            raise AircError(problem) from None
        return None if replies.is_decline(words) else words


class _Progress:
    """Tells the room what a turn has written and which tools it is running."""

    def __init__(
        self, room: Room, context: TurnContext, persona: Persona, *, is_asked: bool
    ) -> None:
        self.names = (persona.handle, persona.display_name)
        self.others = (*room.roster, context.trigger.sender)
        self._room = room
        self._state = Working(context.turn, asker=context.trigger.sender * is_asked)
        self._show()

    def show_text(self, text: str) -> None:
        self._show(draft=replies.draft(text, self.names, self.others))

    def show_tool(self, name: str, is_running: bool) -> None:
        tools = list(self._state.tools)
        (tools.append if is_running else tools.remove)(name)
        self._show(tools=tuple(tools), progress="")

    def show_progress(self, name: str, text: str) -> None:
        is_one = len(set(self._state.tools)) == 1
        self._show(progress=text if is_one or not text else f"{name}: {text}")

    def _show(self, **changes: Any) -> None:
        self._state = replace(self._state, **changes)
        self._room.emit(self._state)
