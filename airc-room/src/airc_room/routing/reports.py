"""Tells a summary's list of who said what from a list of requests."""

import re
from dataclasses import replace

from airc_room.domain.messages import Kind, Message
from airc_room.store import Store

_ITEM = re.compile(
    r"^([ \t]{0,12}(?:[-*+]|\d{1,3}[.)]) +[*_]{0,2})@?([a-z][\w-]{0,40}?)([*_]{0,2}):",
    re.IGNORECASE | re.MULTILINE,
)


async def without_reports(store: Store, message: Message) -> Message:
    """In an agent's `- db: ...`, db is no address if it had its say in the exchange."""
    if message.kind is not Kind.AGENT or not _ITEM.search(message.text):
        return message
    heard = await store.routing.heard_before(message) if message.is_reply else set()

    def unaddressed(item: re.Match[str]) -> str:
        return (
            f"{item[1]}{item[2]}{item[3]} said" if item[2].lower() in heard else item[0]
        )

    return replace(message, text=_ITEM.sub(unaddressed, message.text))
