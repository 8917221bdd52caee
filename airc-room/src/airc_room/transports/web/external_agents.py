"""Outside agents: who has joined, and which messages are for each."""

import asyncio
import time
from collections import Counter
from contextlib import suppress

from airc_room.domain.messages import ASKED, LOCAL, Kind, Message, RoutingMode, Thread
from airc_room.room import Room
from airc_room.routing.addresses import addressed
from airc_room.routing.reports import without_reports
from airc_room.transports.web.tokens import AGENTS

_PRESENT_SECONDS = 300
_BATCH = 50
_MOST_AT_ONCE = 10


class ExternalAgents:
    def __init__(self, room: Room, max_turns: int) -> None:
        self._room = room
        self._max_turns = max_turns
        self._cursors = room.store.state(AGENTS)
        self._last_seen: dict[str, float] = {}
        self._waiting = Counter[str]()

    async def load(self) -> None:
        for name in await self._cursors.names():
            self._last_seen.setdefault(name, 0)

    async def join(self, name: str) -> None:
        self._last_seen[name] = time.time()
        if await self._cursors.get(name) is None:
            await self._cursors.set(name, await self._room.store.log.last_id())

    def present(self) -> dict[str, bool]:
        """Those seen lately, each with whether it waits for a message right now."""
        since = time.time() - _PRESENT_SECONDS
        return {
            name: self._waiting[name] > 0
            for name, seen in sorted(self._last_seen.items())
            if seen > since or self._waiting[name]
        }

    def known_in(self, thread: Thread) -> list[str]:
        return sorted(self._last_seen) if thread.space == LOCAL else []

    async def wait(self, name: str, seconds: float, after: int | None) -> list[Message]:
        """The next messages for it, or none once the time is up."""
        cursor = stored = await self._cursors.get(name, 0)
        cursor = cursor if after is None else after
        found: list[Message] = []

        async def look() -> bool:
            nonlocal cursor
            while batch := await self._room.store.log.after(cursor, limit=_BATCH):
                for message in batch:
                    if (verdict := await self._is_for(name, message)) is None:
                        return bool(found)
                    cursor = message.id
                    found.extend([message] * verdict)
                    if len(found) == _MOST_AT_ONCE:
                        return True
                if found:
                    break
            return bool(found)

        self._waiting[name] += 1
        try:
            if not await look():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._room.until(look), seconds)
        finally:
            self._waiting[name] -= 1
        if cursor > stored:
            await self._cursors.set(name, cursor)
        return found

    async def _is_for(self, name: str, message: Message) -> bool | None:
        """None while routing has yet to count the message."""
        store = self._room.store
        thread = await store.threads.get(message.thread_id)
        if not thread or thread.space != LOCAL or message.kind is Kind.NOTICE:
            return False
        asked = await store.log.get(message.reply_to) if message.reply_to else None
        is_answer = asked and (asked.kind, asked.sender) == (Kind.AGENT, name)
        text = (await without_reports(store, message)).text
        if message.sender == name or not (is_answer or addressed(text, [name])):
            return False
        if message.kind is not Kind.AGENT:
            return True
        if (decision := await store.routing.decision(message.id)) is None:
            return None
        if decision.stage == ASKED:  # It was posted only if a turn was left for this.
            return not await store.work.is_stopped(message)
        # It is woken only where a persona would be, so talk among agents always ends.
        is_spent = await store.routing.turns_taken(message.exchange) >= self._max_turns
        return not (is_spent or await store.work.is_stopped(message))

    def routing_mode(self, thread: Thread, message: Message) -> RoutingMode | None:
        """What a person asks of an outside agent, no persona answers unbidden."""
        is_ours = thread.space == LOCAL and message.kind is Kind.HUMAN
        known = self._last_seen
        if (
            is_ours
            and known
            and (message.to in known or addressed(message.text, known))
        ):
            return RoutingMode.IF_ADDRESSED
        return None
