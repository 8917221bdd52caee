"""A peer's message for the agents: approved, routed, and reported as done."""

import lanchat
from airc_room.approvals import Approvals, Ask, Request, Scope, State
from airc_room.domain.messages import (
    MAX_FILES,
    Kind,
    Message,
    RoutingMode,
    Thread,
    Turn,
)
from airc_room.transports.lan import keys
from airc_room.transports.lan.files import with_files
from airc_room.transports.lan.link import Link
from airc_room.transports.lan.texts import fitted
from lanchat import Status

_WAIT_SECONDS = 7 * 24 * 3600


class Asks:
    def __init__(self, link: Link) -> None:
        self._copies = link.copies
        self._room = link.room
        self._node = link.node
        self._approvals = Approvals(link.room)

    async def take(self, message: lanchat.Message, thread: Thread, sender: str) -> bool:
        """Returns whether the node has refused it without asking anybody."""
        key = keys.key_of("ask", message)
        if message.status is Status.PENDING:
            await self._approvals.ask(self._ask(message, thread, key))
            return False
        request = await self._approvals.find(keys.NAME, key)
        if request and request.state is State.PENDING:  # Answered by tool or command.
            await self._approvals.withdraw(request)
        if message.status is Status.APPROVED:
            is_by_grant = bool(request and request.notice is None)
            await self._route(message, thread, sender, is_by_grant=is_by_grant)
        return message.status is Status.REJECTED and request is None

    async def follow_answers(self) -> None:
        async def handle(request: Request) -> None:
            for message in self._node.pending():
                if keys.key_of("ask", message) != request.ask.key:
                    continue
                if request.state is State.APPROVED:
                    self._node.approve(message.seq)
                else:
                    expired = (
                        "nobody answered" if request.state is State.EXPIRED else ""
                    )
                    self._node.reject(message.seq, request.reason or expired)

        await self._approvals.follow(keys.NAME, handle)

    async def follow_turns(self) -> None:
        """A message gets its last status once the talk that it started has ended."""

        async def ended() -> list[lanchat.Message]:
            return [m for m in self._node.in_progress() if await self._has_ended(m)]

        while True:
            for message in await self._room.until(ended):
                fault = await self._why_unanswered(message)
                status = Status.REJECTED if fault else Status.COMPLETED
                self._node.advance(message, status, fault)

    async def root_of(self, message: Message) -> lanchat.Message | None:
        """The peer's message that a reply, or a chain of them, answers."""
        found: Message | None = message
        # A persona's question to its colleagues also names what it works on.
        while found and found.reply_to and not found.account:
            found = await self._room.store.log.get(found.reply_to)
        if found is None or found.routing is not RoutingMode.ALWAYS:
            return None
        return await keys.node_message(self._room, self._node, found)

    def _ask(self, message: lanchat.Message, thread: Thread, key: str) -> Ask:
        peer, scope = self._node.known(message.peer), None
        if peer and peer.signed:
            scope = Scope(peer.node_id, f"messages from {peer.label} ({peer.node_id})")
        files = (
            {"files": [file.name for file in message.files]} if message.files else {}
        )
        return Ask(
            source=keys.NAME,
            key=key,
            thread_id=thread.id,
            who=message.from_nick,
            action="talk to your agents",
            arguments={"text": message.content, **files},
            scope=scope,
            operator_only=True,
            seconds=_WAIT_SECONDS,
        )

    async def _route(
        self,
        message: lanchat.Message,
        thread: Thread,
        sender: str,
        *,
        is_by_grant: bool,
    ) -> None:
        kind = Kind.AGENT if message.from_role == "agent" else Kind.HUMAN
        text, files = await with_files(message.content, message.files)
        # A person's approval starts a new exchange. Under a grant, an agent's message
        # counts toward the `max_turns` of the last one.
        start = Message(0, thread.id, sender, kind, "", origin=keys.NAME)
        posted = await self._room.post(
            thread.id,
            sender,
            kind,
            fitted(text),
            key=keys.key_of("ask", message),
            cause=None if is_by_grant else start,
            origin=keys.NAME,
            files=files[:MAX_FILES],
            account=keys.account_of(message, self._node.known(message.peer)),
            via=keys.NAME,
            routing=RoutingMode.ALWAYS,
            external_id=keys.seq_id(message),
        )
        await self._copies.add(posted, message)
        self._node.advance(message, Status.PROCESSING)
        self._room.touch()

    async def _why_unanswered(self, message: lanchat.Message) -> str:
        """Empty if it was answered, or if the agents chose to say nothing."""
        store = self._room.store
        asked = await store.log.by_key(keys.key_of("ask", message))
        if not asked or asked.is_deleted or await store.work.is_stopped(asked):
            return "the answer was stopped"
        decision = await store.routing.decision(asked.id)
        if not (decision and decision.repliers):
            return "no agent could take it" if asked.kind is Kind.HUMAN else ""
        turns = [Turn(asked.id, name, asked.thread_id) for name in decision.repliers]
        kinds = {
            found.kind for turn in turns if (found := await store.log.outcome(turn))
        }
        return "the agent failed to answer" if kinds == {Kind.NOTICE} else ""

    async def _has_ended(self, message: lanchat.Message) -> bool:
        store = self._room.store
        asked = await store.log.by_key(keys.key_of("ask", message))
        if asked is None:
            return True
        # In this order: a reply is posted before its turn closes.
        last = await store.log.recent(asked.thread_id, 1)
        return not (
            await store.routing.next_unrouted(asked.thread_id)
            or await store.work.open_turns(asked.thread_id)
            or last != await store.log.recent(asked.thread_id, 1)
        )
