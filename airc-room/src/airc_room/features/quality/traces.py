"""Puts a reply's trace together from agents' history and the ledger.

A trace is a range of the persona's history, and the ledger's rows with its turn's key.
It copies none of that, so deletes and redactions reach it. For the embedded model it
shows messages with their `<msg>` tags, which that model is not sent.
"""

import time
from dataclasses import dataclass, field
from typing import Any, Literal

from airc_core.history import IS_NEWS, text_of
from airc_core.ledger import Total
from airc_core.model_text import without_thinking
from airc_room import Message, Person, Role, Room
from airc_room.domain.errors import NotFoundError
from airc_room.domain.messages import Turn
from airc_room.features.quality import store
from airc_room.room.rights import CROSS_SPACES, may_look_into
from airc_room.store import borrowed

READING_SECONDS = 3600
"""How long `/why` on a chat service opens that thread's traces on the page."""
_MOST_CALLS = 1000


@dataclass(frozen=True)
class Piece:
    """Something that the model read or wrote."""

    kind: Literal["input", "context", "news", "answer", "result"]
    """Context is a note, a document or the like. News came in mid-turn."""
    text: str


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    result: str | None
    approved_by: str | None
    seconds: float | None


@dataclass
class Trace:
    message_id: int
    thread_id: int
    persona: str
    reply: str
    trigger: int
    seconds: float | None
    """From the question to the reply, with any waits."""
    models: list[Total]
    """What each model was asked for this turn, and its cost."""
    usd: float | None
    """None if the price of a call is unknown."""
    asked: dict[str, int | None]
    """Colleagues, each with the id of its answer."""
    version: int | None = None
    """None if its prompt is not on record. The fields below are then empty."""
    started: float | None = None
    must_answer: bool = False
    calls: list[Call] = field(default_factory=list)
    sent: list[Piece] = field(default_factory=list)
    """What this turn added to the persona's history."""
    earlier: list[Piece] = field(default_factory=list)
    """The history, which was sent before it."""
    summary: str | None = None
    """What stood for still older history. Empty if that is no longer on record."""
    tools: list[str] = field(default_factory=list)
    system_prompt: str | None = None
    """Only for admins and the operator."""

    @property
    def context(self) -> list[str]:
        return [p.text for p in (*self.earlier, *self.sent) if p.kind == "context"]


def is_admin(person: Person) -> bool:
    return person.role in (Role.ADMIN, Role.OPERATOR)


async def find_reply(room: Room, reader: Person, message_id: int) -> Message:
    """One of their own threads, or of one where an account of theirs gave `/why`."""
    message = await room.store.log.get(message_id)
    thread = await room.store.threads.get(message.thread_id) if message else None
    if message and thread:
        if reader.audience.may_read(thread):
            return message
        if await store.is_reader(room.store.reads, reader.accounts, thread.id):
            return message
    raise NotFoundError(
        f"There is no message {message_id} that you may read. If it is on a chat"
        f" service, write !why {message_id} there, from an account that [people] lists"
        " along with this login."
    )


async def let_in(room: Room, reader: Person, reply: Message) -> None:
    """To have given a command in a thread is proof that they read it, for a while."""
    until = time.time() + READING_SECONDS
    await store.add_reader(room.store.db, reader.account, reply.thread_id, until)


async def trace_of(room: Room, reader: Person, reply: Message) -> Trace:
    """The caller has checked that `reader` may read `reply`."""
    turn, thread = reply.turn, await room.store.threads.get(reply.thread_id)
    if turn is None or thread is None:
        raise NotFoundError(f"Message {reply.id} is no reply of an agent of this room.")
    await borrowed.take_back(room.store, turn, await room.audience_of(thread))
    question = await room.store.log.get(turn.trigger)
    since = question.ts if question else 0
    models = await room.store.ledger.of_turn(turn.key, since, reply.ts)
    trace = Trace(
        message_id=reply.id,
        thread_id=thread.id,
        persona=turn.persona,
        reply=reply.text if thread.is_local else reply.public_text,
        trigger=turn.trigger,
        seconds=reply.ts - question.ts if question else None,
        models=models,
        usd=None if any(m.unpriced for m in models) else sum(m.usd for m in models),
        asked=await store.asked_by(room.store.reads, turn, reply.id),
    )
    stored = await store.trace_of(room.store.reads, turn)
    if stored and not may_look_into(reader, room.roster.get(turn.persona)):
        trace.version = stored.version
    elif stored:
        await _add_prompt(room, reader, trace, stored)
        trace.calls = await _calls(room, turn)
    return trace


async def _add_prompt(
    room: Room, reader: Person, trace: Trace, stored: store.StoredTrace
) -> None:
    bodies = await room.store.history.span(
        stored.conversation, stored.after, stored.last
    )
    first = _first_of_turn(bodies)
    for entry, body in bodies.items():
        piece = _piece(body, is_context=entry in stored.context)
        if entry >= first:
            trace.sent += [piece] if body["type"] == "human" else []
        elif entry > stored.folded:
            if body.get("name") in CROSS_SPACES and reader.role is not Role.OPERATOR:
                piece = Piece("result", f"(A result of {body['name']}.)")
            trace.earlier.append(piece)
    trace.version, trace.started = stored.version, stored.started
    trace.must_answer, trace.tools = stored.must_answer, stored.tools
    trace.summary = stored.summary if stored.folded else None
    trace.system_prompt = stored.system_prompt if is_admin(reader) else None


def _first_of_turn(bodies: dict[int, dict[str, Any]]) -> int:
    """Back over the last turn's steps, and then over the inputs before them."""
    first, has_input = 0, False
    for entry, body in reversed(bodies.items()):
        is_input = body["type"] == "human" and not _is_news(body)
        if has_input and not is_input:
            break
        first, has_input = entry, is_input
    return first


def _is_news(body: dict[str, Any]) -> bool:
    return IS_NEWS in body.get("additional_kwargs", ())


def _piece(body: dict[str, Any], *, is_context: bool) -> Piece:
    text = text_of(body)
    if body["type"] == "tool":
        return Piece("result", text)
    if body["type"] == "ai":
        calls = [f"(A call of {call['name']}.)" for call in body.get("tool_calls", ())]
        return Piece("answer", "\n".join([without_thinking(text), *calls]).strip())
    if _is_news(body):
        return Piece("news", text)
    return Piece("context" if is_context else "input", text)


async def _calls(room: Room, turn: Turn) -> list[Call]:
    return [
        Call(
            call.tool,
            call.args,
            call.result,
            call.approved_by,
            call.finished and call.finished - call.started,
        )
        for call in await room.store.history.calls_of(turn.key, _MOST_CALLS)
    ]
