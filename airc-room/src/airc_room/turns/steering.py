"""What people write in a thread while a persona works there, as its turn reads it."""

from airc_core.agent import Conversation, Input
from airc_room.domain.messages import Kind, Message, heard_source
from airc_room.room import Room
from airc_room.room.rights import may_ask
from airc_room.turns.inputs import Gatherer, Setting
from airc_room.turns.prompt import build_news

_MOST_AT_ONCE = 20


class Steering:
    def __init__(
        self, room: Room, gatherer: Gatherer, setting: Setting, memory: Conversation
    ) -> None:
        self._room = room
        self._gatherer = gatherer
        self._setting = setting
        self._memory = memory

    async def news(self) -> list[Input]:
        """The posts and edits since the turn's trigger that it has not yet read."""
        turn = self._setting.context.turn
        # A person's line can overtake an event, and is answered before the event is.
        read = max(turn.trigger, self._memory.head.seen)
        changes = await self._room.store.work.news_for(turn, read, _MOST_AT_ONCE)
        heard = await self._memory.has_sources(
            [heard_source(seq) for seq, _ in changes]
        )
        new = [
            (seq, message)
            for seq, message in changes
            if heard_source(seq) not in heard and await self._may_steer(message)
        ]
        if not any(message.kind is Kind.HUMAN for _, message in new):
            return []
        room, trigger = self._room, self._setting.context.trigger
        for _, message in new:
            if message.kind is Kind.HUMAN:
                await room.lend_hand(trigger, room.people.author(message))
        said = await self._gatherer.gather_news(self._setting, new)
        return build_news(self._setting, said, self._room.prompts)

    async def _may_steer(self, message: Message) -> bool:
        """Others' lines wait for its next turn, where they are only context."""
        if message.kind is Kind.AGENT:
            return await self._room.store.work.is_aside(message.turn)
        return may_ask(self._room.people.author(message), self._setting.persona)
