"""The commands that give, list and remove cases."""

from dataclasses import replace

from airc_core.errors import AircError
from airc_room.commands.agents import steered
from airc_room.domain.events import Decided
from airc_room.domain.messages import Decision, Kind, Message, Turn
from airc_room.features.feedback.store import Cases, StoredCase
from airc_room.room.caller import Caller, number
from airc_room.room.rights import Right
from airc_room.routing.router import addressees
from airc_room.text import excerpt

_LOOKED_BACK = 50
_LISTED = 30


async def missed(caller: Caller, argument: str) -> str:
    """Have an agent answer the last message, and ones like it from now on."""
    name, *which = argument.split(None, 1)
    handle, room = steered(caller, name), caller.room
    message = await _find(caller, which, (Kind.HUMAN, Kind.EVENT, Kind.SYSTEM))
    if message is None or message.kind is Kind.NOTICE or message.persona == handle:
        raise AircError(f"There is no message for {handle} to answer.")
    if handle in await room.store.threads.muted(message.thread_id):
        raise AircError(f"{handle} is muted. Use {caller.prefix}unmute {handle} first.")
    thread = await caller.view.thread(message.thread_id)
    if thread.persona not in (None, handle):
        raise AircError(f"{handle} does not read this DM with {thread.persona}.")
    author = caller.person.name
    case = await Cases(room.store).add(message.id, handle, author, is_wanted=True)
    await _have_answered(caller, message, handle, f"{author} said that it was missed")
    return f"{handle} answers #{message.id}, and will take ones like it (case {case})."


async def unwanted(caller: Caller, argument: str) -> str:
    """Mark an agent's last reply as an interruption, to get fewer like it."""
    caller.require(Right.STEER)
    reply = await _find(caller, argument.split(), (Kind.AGENT,))
    if reply is None or reply.kind is not Kind.AGENT or reply.turn is None:
        raise AircError("There is no reply of an agent of this room to mark.")
    trigger, handle = await caller.view.message(reply.turn.trigger), reply.turn.persona
    if handle in caller.room.roster:
        steered(caller, handle)
    cases = Cases(caller.room.store)
    case = await cases.add(trigger.id, handle, caller.person.name, is_wanted=False)
    unless = ", unless it is addressed" * bool(addressees(trigger, [handle]))
    return f"{handle} will stay out of ones like #{trigger.id}{unless} (case {case})."


async def list_cases(caller: Caller, argument: str) -> str:
    """List what routing has been told, or remove a case."""
    cases, audience = Cases(caller.room.store), caller.person.audience
    match argument.lower().split():
        case []:
            lines = map(describe_case, await cases.newest(audience, _LISTED))
            hint = f"{caller.prefix}missed and {caller.prefix}unwanted add them"
            return "\n".join(lines) or f"There are no cases: {hint}."
        case ["remove", case]:
            caller.require(Right.STEER)
            if not await cases.remove(number(case), audience):
                raise AircError(f"There is no case {case}.")
            return f"Case {number(case)} is removed."
    return f"Usage: {caller.prefix}cases [remove <id>]"


def describe_case(case: StoredCase) -> str:
    told = case.correction
    verdict = "missed" if told.is_wanted else "unwanted"
    return (
        f"{told.id:>3}  {verdict:8}  {told.persona} on #{case.message_id},"
        f" says {case.author}: {excerpt(told.text, 60)}"
    )


async def _find(
    caller: Caller, which: list[str], kinds: tuple[Kind, ...]
) -> Message | None:
    """The message of that id, or else the thread's last of those kinds."""
    if which:
        return await caller.find_message(" ".join(which))
    recent = await caller.view.recent(caller.thread.id, _LOOKED_BACK, notices=False)
    return next((m for m in reversed(recent) if m.kind in kinds), None)


async def _have_answered(
    caller: Caller, message: Message, handle: str, reason: str
) -> None:
    room, store = caller.room, caller.room.store
    if await _is_in_hand(caller, message, handle):
        return
    thread = await caller.view.thread(message.thread_id)
    is_open = handle in await room.personas_for(thread, message)
    await room.lend_hand(message, caller.person, pays=True)
    if (
        is_open
        and not await store.work.is_stopped(message)
        and await store.routing.add_replier(message, handle, reason)
    ):
        room.emit(Decided(message, Decision((handle,), "address", reason)))
    else:
        # A persona has one turn for a message, so it takes a new message to ask again.
        there = replace(caller, thread=thread)
        await there.post(f"{handle}: please answer #{message.id}.", reply_to=message.id)


async def _is_in_hand(caller: Caller, message: Message, handle: str) -> bool:
    """Whether the persona is answering it, or has."""
    store, turn = caller.room.store, Turn(message.id, handle, message.thread_id)
    if turn in await store.work.open_turns(turn.thread_id):
        return True
    outcome = await store.log.outcome(turn)
    return outcome is not None and outcome.kind is Kind.AGENT
