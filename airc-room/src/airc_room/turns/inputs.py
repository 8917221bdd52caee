"""The first step of a turn: reading all that its prompt will be made of."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import tzinfo

from airc_core.agent import Conversation
from airc_core.sizes import tokens
from airc_room.domain.messages import (
    MAIN,
    MAX_FILES,
    OPERATOR,
    Kind,
    Message,
    heard_source,
)
from airc_room.domain.people import Person
from airc_room.personas import Persona
from airc_room.room import Room
from airc_room.room.hooks import Context, TurnStart
from airc_room.store import borrowed
from airc_room.turns.attachments import Attachments, Shown, named
from airc_room.turns.context import FollowUp, Procedure, TurnContext

_PAGE = 200
_MOST_EDITS = 20
_LOOKED_AT = 100
"""How many of the last messages tell who is in a thread."""


@dataclass(frozen=True)
class Said:
    """A message as a persona is to read it."""

    message: Message
    """With the name under which its sender is shown."""
    replied_to: Message | None
    files: Sequence[Shown]
    is_edit: bool
    """Whether the persona has read an earlier text of it."""
    seq: int = 0
    """For what comes in mid-turn, its place in the change log."""


@dataclass(frozen=True)
class Setting:
    """Who takes a turn, where, and on what kind of model."""

    context: TurnContext
    persona: Persona
    must_answer: bool
    """Whether a person has addressed it, so that it may not decline."""
    window: int
    is_small: bool
    sees_pictures: bool
    against: int | None = None
    """The message with a decision or note that the trigger seems to go against."""


@dataclass(frozen=True)
class Inputs:
    setting: Setting
    asker: Person
    now: float
    zone: tzinfo
    title: str
    """The thread's title or, for a channel's top level, the channel's name."""
    said: Sequence[Said]
    """What is new to the persona, oldest first. The trigger is the last."""
    is_whole: bool
    """False if there is more, which would not fit."""
    people: Sequence[str]
    """Who has written in the thread lately, the latest first."""
    outside_agents: Sequence[str]
    context: Sequence[Context]
    borrowed: Sequence[str]
    """The sources that say from which other threads `context` may quote."""
    follow_up: str | None


def share_of(window: int, *, is_last: bool) -> int:
    """The most tokens that one message may take, with its files."""
    return window // (3 if is_last else 4)


class Gatherer:
    def __init__(
        self, room: Room, follow_ups: Mapping[str, FollowUp], timeout: float
    ) -> None:
        self._room = room
        self._follow_ups = follow_ups
        self._timeout = timeout

    async def gather(self, setting: Setting, memory: Conversation) -> Inputs:
        room, context = self._room, setting.context
        thread, trigger = context.thread, context.trigger
        said, is_whole = await _CatchUp(room, setting).since(memory)
        for message in (each.message for each in said):
            # A line that came while the exchange ran may be taken for a part of it.
            if message.kind is Kind.HUMAN and message.id > trigger.exchange:
                await room.lend_hand(trigger, room.people.author(message))
        speakers = await room.store.log.speakers(thread.id, _LOOKED_AT)
        contexts = await room.hooks.turn_context(
            TurnStart(
                setting.persona,
                trigger,
                context.view,
                setting.is_small,
                setting.against,
            )
        )
        for quote in {quote for each in contexts for quote in each.quotes}:
            if quoted := await room.store.log.get(quote):
                context.view.visited.add(quoted.thread_id)
        is_top_level = thread.title == MAIN
        channel = await room.spaces.name_of(thread.space) if is_top_level else ""
        return Inputs(
            setting=setting,
            asker=room.people.author(trigger),
            now=time.time(),
            zone=room.zone,
            title=channel or thread.title,
            said=said,
            is_whole=is_whole,
            people=[room.people.find(*speaker).name for speaker in speakers],
            outside_agents=await room.hooks.outside_agents(thread),
            context=contexts,
            borrowed=borrowed.sources(context.view, context.turn),
            follow_up=await self._follow_up(trigger),
        )

    async def gather_news(
        self, setting: Setting, changes: Sequence[tuple[int, Message]]
    ) -> list[Said]:
        """Posts and edits that came during a turn, each with its place in the log."""
        reader = _CatchUp(self._room, setting)
        share = share_of(setting.window, is_last=False) // len(changes)
        return [
            replace(await reader.said(message, share, seq != message.id), seq=seq)
            for seq, message in changes
        ]

    async def _follow_up(self, trigger: Message) -> str | None:
        """What a plugin has under the message's `follow_up`; failing that, itself."""
        found = self._follow_ups.get(trigger.follow_up or "", trigger.follow_up)
        if found is None or isinstance(found, str):
            return found
        if isinstance(found, Procedure):
            return None
        return await asyncio.wait_for(found(trigger), self._timeout)


class _CatchUp:
    """Reads a thread backwards from a turn's trigger."""

    def __init__(self, room: Room, setting: Setting) -> None:
        self._room = room
        self._context = setting.context
        self._window = setting.window
        self._attachments = Attachments(
            room, setting.context.view, sees_pictures=setting.sees_pictures
        )
        self._files_left = MAX_FILES
        """Older ones are only named, since opening each may take seconds."""

    async def since(self, memory: Conversation) -> tuple[list[Said], bool]:
        """Edits to what it has read, then new messages, and whether that is all."""
        seen = min(memory.head.seen, self._context.trigger.id - 1)
        found: list[Said] = []
        budget = self._window // 2  # More than the prompt will take of it.
        async with aclosing(self._newest_first(seen, memory)) as messages:
            async for message in messages:
                if budget < 0:
                    return found[::-1], False
                share = share_of(self._window, is_last=not found)
                found.append(await self.said(message, share, message.id <= seen))
                texts = (message.text, *(file.text for file in found[-1].files))
                budget -= min(sum(map(tokens, texts)), share // 2) + 1
        return found[::-1], True

    async def _newest_first(
        self, seen: int, memory: Conversation
    ) -> AsyncGenerator[Message]:
        store, trigger = self._room.store, self._context.trigger
        yield trigger
        through, own = trigger.id - 1, self._context.turn.persona
        while through > seen:
            page = await store.log.recent(
                trigger.thread_id, _PAGE, after=seen, through=through, notices=False
            )
            heard = await memory.has_sources([heard_source(m.id) for m in page])
            for message in reversed(page):
                if heard_source(message.id) in heard:
                    continue
                # Its own words are in its history already, except for its asides.
                if message.persona != own or await store.work.is_aside(message.turn):
                    yield message
            through = page[0].id - 1 if len(page) == _PAGE else seen
        edited = await store.changes.edited(
            trigger.thread_id, seen, trigger.id, _MOST_EDITS
        )
        for message in reversed(edited):
            yield message

    async def said(self, message: Message, share: int, is_edit: bool) -> Said:
        target, attached = await self._replied_to(message), message.attachments
        if target and target.kind is Kind.NOTICE:
            attached += target.attachments
        if attached and self._files_left > 0:
            self._files_left -= len(attached)
            each = (share - min(tokens(message.text), share // 2)) // len(attached)
            files = await asyncio.gather(
                *(self._attachments.show(message, file, each) for file in attached)
            )
        else:
            files = [Shown(named(file)) for file in attached]
        return Said(
            self._named(message), target and self._named(target), files, is_edit
        )

    def _named(self, message: Message) -> Message:
        name = self._room.people.sender_of(message)
        return message if name == message.sender else replace(message, sender=name)

    async def _replied_to(self, message: Message) -> Message | None:
        """A notice counts only for its files, and only if the operator replies."""
        if message.reply_to is None or message.is_reply:
            return None
        target = await self._room.store.log.get(message.reply_to)
        if target and target.kind is Kind.NOTICE:
            return target if target.attachments and message.origin == OPERATOR else None
        return target
