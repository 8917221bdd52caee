"""Lines that one person types in quick succession, which one reply should answer."""

from collections.abc import Sequence
from dataclasses import replace

from airc_room.domain.messages import Decision, Message
from airc_room.routing.router import addressees
from airc_room.store import Store

_CONTINUES_SECONDS = 5
"""An unaddressed line this soon after another goes to the same persona."""
_MERGES_SECONDS = 30
_MOST_LINES = 10


def in_one_burst(first: Message, later: Message) -> bool:
    return (
        first.may_merge
        and later.may_merge
        and (first.account, first.sender) == (later.account, later.sender)
        and first.id < later.id
        and later.ts - first.ts <= _MERGES_SECONDS
    )


def wants_own_reply(message: Message, handle: str) -> bool:
    """A program that addresses a persona counts on one reply to each of its posts."""
    return not message.may_merge and bool(addressees(message, [handle]))


async def continuation(
    store: Store, earlier: Sequence[Message], message: Message
) -> Decision | None:
    """For a line that follows one whose answer is still to come."""
    if not (earlier and in_one_burst(previous := earlier[-1], message)):
        return None
    if message.ts - previous.ts > _CONTINUES_SECONDS:
        return None
    turns = await store.work.open_turns(message.thread_id)
    busy = tuple(turn.persona for turn in turns if turn.trigger == previous.id)
    return Decision(busy, "rule", f"it continues #{previous.id}") if busy else None


async def without_repeats(
    store: Store, message: Message, decision: Decision
) -> Decision:
    """An addressed line can overtake this one. Its answer then covers both."""
    if not (message.may_merge and decision.repliers):
        return decision
    merged: dict[str, int] = {}
    for later in await store.log.after(message.id, message.thread_id, _MOST_LINES):
        if in_one_burst(message, later) and (
            its := await store.routing.decision(later.id)
        ):
            merged |= {h: later.id for h in its.repliers if h in decision.repliers}
    return replace(decision, merged=tuple(merged.items()))
