"""The command that explains routing."""

from airc_room.commands.registry import command
from airc_room.domain.messages import Kind, Message
from airc_room.room import Caller
from airc_room.text import excerpt


@command("why [id]")
async def why(caller: Caller, argument: str) -> str:
    """Show who was picked to answer and why, and how a reply came about."""
    if argument:
        return await _explain(caller, await caller.find_message(argument))
    recent = await caller.view.recent(caller.thread.id, 4, notices=False)
    # By id, since a line that steered the last turn is an exchange of its own.
    latest = [m for m in recent if m.id >= recent[-1].exchange]
    lines = [await _explain(caller, message) for message in latest]
    return "\n".join(lines) or "Nothing has been said in this thread."


async def _explain(caller: Caller, message: Message) -> str:
    head = f"#{message.id} <{message.sender}> {excerpt(message.full_text, 50)}"
    if message.is_reply:
        lines = await caller.room.hooks.explain_reply(caller.person, message)
        head = "\n  ".join([head, *lines])
    if message.kind is Kind.NOTICE:
        return f"{head}\n  Notices are never routed."
    decision = await caller.room.store.routing.decision(message.id)
    if decision is None:
        return f"{head}\n  Not decided yet."
    who = ", ".join(decision.repliers) or "nobody"
    lines = [head, f"  -> {who} ({decision.stage}): {decision.reason}"]
    lines += [f"     {name} answers it with #{id}." for name, id in decision.merged]
    if decision.scores:
        lines.append("     " + ", ".join(f"{n} {s:.2f}" for n, s in decision.scores))
    return "\n".join(lines)
