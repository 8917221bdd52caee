"""What every route works with, and what a token's holder may reach."""

from collections.abc import Iterator
from contextlib import contextmanager

from airc_core import AircError
from airc_room.commands import Caller
from airc_room.config import Config
from airc_room.messages import OPERATOR, Kind, Message, Thread
from airc_room.room import Room
from airc_room.store.web import Files, ReadMarks
from airc_room.transports.lan import Lan
from airc_room.transports.web.live import Live
from airc_room.transports.web.metrics import Metrics
from airc_room.transports.web.outsiders import Outsiders
from airc_room.transports.web.tokens import Holder, Scope, Tokens

ORIGIN = "web"


class NotFoundError(AircError):
    """It does not exist, or is not the holder's to see. They can't tell which."""


class Site:
    def __init__(self, config: Config, room: Room) -> None:
        self.config = config
        self.room = room
        self.tokens = Tokens(room.store)
        self.files = Files(room.store.db)
        self.live = Live()
        self.metrics = Metrics(config, room)
        self.outsiders = Outsiders(room, config.airc.orchestrator.max_turns)
        room.customs.append(self.outsiders)

    async def prepare(self) -> None:
        await self.outsiders.load()
        await self.room.main_thread()

    @contextmanager
    def listening(self) -> Iterator[None]:
        self.live.is_closed = False
        with self.room.listen(self.live.hear), self.room.listen(self.metrics.hear):
            yield

    @property
    def lan(self) -> Lan | None:
        """LAN chat, while it runs."""
        lan = self.room.parts.get(Lan)
        return lan if lan and lan.running else None


class Visit:
    """One holder's use of the site."""

    def __init__(self, site: Site, holder: Holder) -> None:
        self.site = site
        self.holder = holder
        self.room = site.room
        self.marks = ReadMarks(site.room.store.db, holder.id)

    async def sees(self, thread_id: int | None) -> bool:
        """None stands for what belongs to no thread, which is the operator's alone."""
        if self.holder.is_operator or thread_id is None:
            return self.holder.is_operator
        thread = await self.room.store.threads.get(thread_id)
        return thread is not None and thread.space == self.holder.space

    async def thread(self, thread_id: int) -> Thread:
        thread = await self.room.store.threads.get(thread_id)
        if thread is None or self.holder.space not in (None, thread.space):
            raise NotFoundError(f"There is no thread {thread_id}.")
        return thread

    async def message(self, message_id: int) -> Message:
        message = await self.room.store.log.get(message_id)
        if message is None or not await self.sees(message.thread_id):
            raise NotFoundError(f"There is no message {message_id}.")
        return message

    async def caller(self, thread: Thread | None = None) -> Caller:
        return Caller(
            self.room,
            thread or await self.room.main_thread(),
            self.holder.name,
            is_operator=self.holder.is_operator,
            may_approve=self.holder.may_approve,
        )

    def own_key(self, thread: Thread, key: str) -> str:
        """So that nobody can take the key of another's post, or of a reply."""
        return f"{ORIGIN}:{self.holder.id}:{thread.id}:{key!a}"

    async def post(self, thread: Thread, text: str, key: str | None) -> Message:
        holder = self.holder
        return await self.room.post(
            thread.id,
            holder.name,
            Kind.AGENT if holder.scope is Scope.AGENT else Kind.HUMAN,
            text,
            key=self.own_key(thread, key) if key else None,
            origin=OPERATOR if holder.is_operator else ORIGIN,
        )
