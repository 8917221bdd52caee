"""The room: the one way to change the log, and the source of live events."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from airc_core import SetupError
from airc_core.database import Transaction
from airc_core.supervision import PartState
from airc_room.config.people import listed_people
from airc_room.domain.audience import Audience
from airc_room.domain.events import Event, Reloaded, Reported, Stopped, ThreadChanged
from airc_room.domain.messages import (
    LOCAL,
    MAIN,
    ROOM_SENDER,
    Decision,
    ExternalId,
    File,
    Kind,
    Message,
    Reaction,
    RoutingMode,
    Thread,
    Turn,
)
from airc_room.domain.people import Person
from airc_room.personas import Persona, Roster
from airc_room.prompts import Prompts
from airc_room.room.askers import Askers
from airc_room.room.command import Command
from airc_room.room.hooks import Hooks
from airc_room.room.limits import ConfigSource, RoomLimits
from airc_room.room.people import People
from airc_room.room.sharing import Sharing
from airc_room.room.spaces import Spaces
from airc_room.room.workers import KeyedLocks
from airc_room.room.writer import Writer, tidy_title
from airc_room.search import Search
from airc_room.store import Store, hands

if TYPE_CHECKING:
    from fastapi import APIRouter

    from airc_core.models.pool import ModelPool
    from airc_core.tools.toolset import Toolset

log = logging.getLogger(__name__)


class Room:
    models: ModelPool
    """Set before subscribers and services are built. Others wait for `ready`."""
    toolset: Toolset
    """Set along with `models`."""
    try_routing: Callable[[Message, Mapping[str, Persona]], Awaitable[Decision]]
    """Who of these would answer it in an empty thread. Set along with `models`."""

    def __init__(
        self,
        store: Store,
        roster: Roster,
        people: People,
        prompts: Prompts,
        source: ConfigSource,
    ) -> None:
        self.store = store
        self.search = Search.of(store)
        self.roster = roster
        self.people = people
        self.prompts = prompts
        self.zone = source.config.airc.zone
        self.ready = asyncio.Event()
        """Set once agents can take turns. Posts before that simply wait in the log."""
        self.hooks = Hooks(people)
        self.spaces = Spaces()
        self._sharing = Sharing(
            store, self.spaces, source.config.airc.shared_spaces, self.report
        )
        self.limits = RoomLimits(
            source,
            roster,
            people,
            self.report,
            lambda thread_id, text, key: self.notice(thread_id, text, key=key),
        )
        self.commands: dict[str, Command] = {}
        """Those of the plugins, by name."""
        self.topics: set[str] = set()
        """The topics of the bus that its subscribers read."""
        self.command_locks = KeyedLocks[str]()
        self.routes: list[Callable[[], Sequence[APIRouter]]] = []
        """Each builds a plugin's HTTP routes, for a transport that serves HTTP."""
        self.panels: dict[str, Path] = {}
        """The folders of the plugins' page code, by name."""
        self.health: dict[str, PartState] = {}
        """Of each supervised part, by name."""
        self._listeners: list[Callable[[Event], None]] = []
        self._changed = asyncio.Event()
        self._busy = 0

    def reload(self) -> None:
        """Take up personas, people and budgets anew. A fault changes none of them."""
        config = self.limits.reread()

        def check(persona: Persona) -> None:
            if persona.handle in map(str.casefold, config.people):
                raise SetupError("[people] has somebody of this name. Rename one.")

        self.roster.checks.append(check)
        try:
            self.roster.reload()
        finally:
            self.roster.checks.remove(check)
        self.limits.config = config
        self.people.relist(listed_people(config.people))
        self.search.people = list(self.people)
        self.emit(Reloaded())

    # Writing. Each call commits before any listener hears of it.

    async def open_thread(
        self, title: str, *, space: str = LOCAL, key: str | None = None
    ) -> Thread:
        """A new thread, or the one that `space` already has under `key`."""
        thread = await self.store.threads.open(tidy_title(title), space, key)
        if key is None:
            self.emit(ThreadChanged(thread))
        return thread

    async def main_thread(self, space: str = LOCAL) -> Thread:
        return await self.open_thread(MAIN, space=space, key=MAIN)

    async def post(
        self,
        thread_id: int,
        sender: str,
        kind: Kind | str,
        text: str,
        *,
        key: str | None = None,
        cause: Message | None = None,
        origin: str = "",
        to: str | None = None,
        follow_up: str | None = None,
        reply_to: int | None = None,
        files: Sequence[File] = (),
        account: str = "",
        via: str = "",
        routing: RoutingMode | None = None,
        external_id: ExternalId | None = None,
        turn: Turn | None = None,
        may_merge: bool = False,
    ) -> Message:
        """Add a message to the log. A known `key` returns the first post.

        A message with a `cause` continues that message's exchange. One with a `turn` is
        that turn's outcome, of which there is only ever one. `Message` has the rest.
        """
        exchange = cause.exchange if cause else 0
        if Kind(kind) is Kind.AGENT and cause is None:
            # An agent from outside starts no exchange: it could escape `max_turns`.
            for last in await self.store.log.recent(thread_id, 1, notices=False):
                exchange = last.exchange
        draft = Message(
            id=0,
            thread_id=thread_id,
            sender=sender,
            kind=Kind(kind),
            text=text,
            key=turn.key if turn else key,
            exchange=exchange,
            origin=cause.origin if cause else origin,
            to=to,
            follow_up=follow_up,
            reply_to=turn.trigger if turn else reply_to,
            persona=turn.persona if turn else None,
            account=account,
            via=via,
            routing=routing,
            may_merge=may_merge,
        )
        return await self.write(lambda w: w.post(draft, files, external_id))

    async def notice(
        self, thread_id: int, text: str, *, key: str | None = None
    ) -> Message:
        return await self.post(thread_id, ROOM_SENDER, Kind.NOTICE, text, key=key)

    async def edit(self, message: Message, text: str, *, via: str = "") -> Message:
        """Replace its text. It wakes nobody; agents learn of it at their next turn."""
        return await self.write(lambda w: w.edit(message.id, text, via=via))

    async def react(
        self, message: Message, reaction: Reaction, *, on: bool = True
    ) -> Message:
        """Add a reaction or, without `on`, take it back."""
        return await self.write(lambda w: w.react(message.id, reaction, on=on))

    async def delete(
        self, message: Message, *, via: str = "", patience: float = 1.0
    ) -> None:
        """Purge it from every table. The files are then scrubbed in the background.

        It waits `patience` seconds for that, which is enough in all but a large room.
        """

        async def delete_and_scrub() -> None:
            # Not `write`, since a plugin's purge may await more than its statements.
            async with self.transaction() as writer:
                await writer.delete(message, via=via)
            self.store.scrubber.start()

        await asyncio.shield(delete_and_scrub())
        await self.store.scrubber.wait(patience)

    async def write[T](self, change: Callable[[Writer], Awaitable[T]]) -> T:
        """For changes that must commit together. `change` may await only its writer.

        A caller that is cancelled does not take back what it has handed in.
        """
        result, _ = await self.store.db.write(partial(self._run, change), self._tell)
        return result

    def write_soon(self, change: Callable[[Writer], Awaitable[object]]) -> None:
        """As `write`, for a caller that can't wait."""
        self.store.db.write_soon(partial(self._run, change), self._tell)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Writer]:
        """As `write`, but it may await anything. Nothing else can write meanwhile."""
        events: list[Event] = []
        try:
            async with self.store.db.transaction() as tx:
                writer = Writer(self.store, self.people, tx)
                yield writer
                events = writer.events
        except Exception:
            events = []
            raise
        finally:
            # Also if cancelled during the commit, which goes through regardless.
            for event in events:
                self.emit(event)

    async def stop(self, thread_id: int, *, by: str = "") -> None:
        """End the thread's turns, running or queued, and the talk that led to them."""
        await self.store.work.stop(thread_id)
        self.emit(Stopped(thread_id, by))

    async def audience_of(self, thread: Thread) -> Audience:
        """Who reads what is said in a thread, whoever says it."""
        if not thread.is_private and await self.hooks.has_guests(thread):
            return Audience.of_thread(thread)
        space = LOCAL if thread.is_private else thread.space
        own = Audience.of_members(thread) if thread.is_private else None
        shared = await self._sharing.with_readers_of(space)
        return replace(own or Audience.of_space(space), shared=shared)

    async def personas_for(
        self, thread: Thread, message: Message
    ) -> dict[str, Persona]:
        """Those who may answer it: by the thread, and by who drives its exchange."""
        found = {h: p for h, p in self.roster.items() if thread.persona in (None, h)}
        if not any(persona.roles or persona.people for persona in found.values()):
            return found
        askers = await self.askers_of(message)
        return {h: p for h, p in found.items() if askers.may_ask(p)}

    async def start_of(self, message: Message) -> Message | None:
        """The message that began its exchange, unless that was pruned."""
        return await self.store.log.start_of(message)

    async def askers_of(self, message: Message) -> Askers:
        """Who drives its exchange, and who pays for it."""
        return await Askers.read(self.store, self.people, self.roster, message)

    async def lend_hand(
        self, message: Message, person: Person, *, pays: bool = False
    ) -> None:
        """From now on, the turns of its exchange have no more rights than they do."""
        askers = [] if pays else (await self.askers_of(message)).people
        if all(each.id != person.id for each in askers):
            await hands.add(self.store.db, message.exchange, person, pays=pays)

    # Live events.

    def report(self, text: str) -> None:
        """Tell the operator, outside any thread."""
        log.info("%s", text)
        self.emit(Reported(text))

    @contextmanager
    def listen(self, listener: Callable[[Event], None]) -> Iterator[None]:
        """Call `listener` with each event. It must return at once."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def emit(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed on %s", type(event).__name__)
        if event.changes_store:
            self.touch()

    # Waiting.

    def touch(self) -> None:
        """Wake those who wait for the store to change."""
        self._changed.set()
        self._changed = asyncio.Event()

    def next_change(self) -> asyncio.Event:
        """Set at the next change. Take it before you read the store."""
        return self._changed

    async def until[T](self, probe: Callable[[], Awaitable[T]]) -> T:
        """Wait until `probe`, which is tried after each change, finds something."""
        while True:
            changed = self._changed
            if found := await probe():
                return found
            await changed.wait()

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Hold up `settled` while work that is already due is being posted."""
        self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
            self.touch()

    async def settled(self) -> None:
        """Wait until no routing, no turn and no purge is outstanding."""

        async def is_quiet() -> bool:
            return not (self._busy or await self.store.work.is_outstanding())

        await self.ready.wait()
        await self.until(is_quiet)
        await self.store.scrubber.wait()

    async def _run[T](
        self, change: Callable[[Writer], Awaitable[T]], tx: Transaction
    ) -> tuple[T, list[Event]]:
        writer = Writer(self.store, self.people, tx)
        return await change(writer), writer.events

    def _tell(self, done: tuple[object, list[Event]]) -> None:
        for event in done[1]:
            self.emit(event)
