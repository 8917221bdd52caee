"""Messages: reading, posting, searching, following, and why each was answered."""

from typing import Annotated, Literal, TypedDict

from fastapi import APIRouter, Header, Query, Request
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field
from starlette.responses import StreamingResponse

from airc_room.commands import run_command
from airc_room.domain.messages import Kind, Message, Turn
from airc_room.domain.search import Filters
from airc_room.plugins.routes import Id
from airc_room.store.log import NEWEST
from airc_room.text import storable
from airc_room.transports.web import views
from airc_room.transports.web.routes.access import Member, Person
from airc_room.transports.web.routes.parameters import Cursor, Rich
from airc_room.transports.web.state import RequestContext
from airc_room.transports.web.store import last_written
from airc_room.transports.web.stream import Stream
from airc_room.transports.web.tokens import TokenScope

router = APIRouter(prefix="/api", tags=["messages"])


class Post(BaseModel, use_attribute_docstrings=True):
    text: str
    key: str | None = Field(None, max_length=200)
    """Repeating it in this thread returns the first result, and does nothing."""
    reply_to: int | None = Field(None, ge=0, le=NEWEST)
    """A message of this thread. A reply to an agent addresses it."""
    literal: bool = False
    """Post the text even if it looks like a slash command."""
    merge: bool = False
    """Let one reply answer this and your next lines, if they follow quickly."""
    timezone: str = ""
    """Yours from now on, such as Asia/Tokyo, unless [people] gives you one."""


class Answer(TypedDict):
    """What a slash command gives, in place of a message."""

    answer: str
    thread_id: int


class Outcome(TypedDict):
    persona: str
    state: Literal["answered", "working", "failed", "declined", "merged"]
    calls: list[views.CallView]


class Why(TypedDict):
    message_id: int
    stage: str | None
    reason: str
    scores: dict[str, float]
    repliers: list[Outcome]


@router.get("/threads/{thread_id}/messages")
async def list_messages(
    context: Member,
    thread_id: Id,
    after: Cursor = None,
    before: Cursor = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 500,
    rich: Rich = False,
) -> list[views.MessageView]:
    """Oldest first: those next after `after`, or else the last before `before`."""
    view, through = context.view, NEWEST if before is None else before - 1
    if after is None:
        found = await view.recent(thread_id, limit, through=through)
    else:
        found = [
            m for m in await view.after(thread_id, after, limit) if m.id <= through
        ]
    return [await views.message(context, message, rich=rich) for message in found]


@router.post("/threads/{thread_id}/messages")
async def post_message(
    context: Member, thread_id: Id, body: Post, rich: Rich = False
) -> views.MessageView | Answer:
    """Answers once the message is on disk. A person's slash command is run instead."""
    thread = await context.view.thread(thread_id)
    if body.timezone:
        await context.set_zone(body.timezone)
    if context.owner.scope is not TokenScope.AGENT and not body.literal:
        caller = context.caller(thread)
        key = context.own_key(thread, body.key) if body.key else None
        answer = await run_command(caller, storable(body.text), key=key)
        if answer is not None:
            context.web.live.note("thread", caller.thread.id, {})
            answer = "/quit ends only the console." if caller.has_quit else answer
            return Answer(answer=answer, thread_id=caller.thread.id)
    posted = await context.post(
        thread, body.text, body.key, body.reply_to, may_merge=body.merge
    )
    return await views.message(context, posted, rich=rich)


@router.get("/threads/{thread_id}/messages/mine")
async def last_own_message(
    context: Person, thread_id: Id, rich: Rich = False
) -> views.MessageView | None:
    """The last that you wrote in this thread."""
    thread = await context.view.thread(thread_id)
    found = await last_written(context.room.store, thread.id, context.person.accounts)
    return await get_message(context, found, rich) if found else None


@router.get("/messages/{message_id}/why")
async def explain(context: Person, message_id: Id) -> Why:
    """Who was picked to answer a message, by which stage, and what came of it."""
    message = await context.view.message(message_id)
    decision = await context.room.store.routing.decision(message.id)
    if decision is None:
        is_notice = message.kind is Kind.NOTICE
        reason = "Agents don't read this." if is_notice else "Not decided yet."
        return Why(
            message_id=message.id, stage=None, reason=reason, scores={}, repliers=[]
        )
    return Why(
        message_id=message.id,
        stage=decision.stage,
        reason=decision.reason,
        scores=dict(decision.scores),
        repliers=[
            Outcome(persona=name, state="merged", calls=[])
            if name in dict(decision.merged)
            else await _outcome(context, message, name)
            for name in decision.repliers
        ],
    )


@router.get("/messages/{message_id}")
async def get_message(
    context: Member, message_id: Id, rich: Rich = False
) -> views.MessageView:
    return await views.message(
        context, await context.view.message(message_id), rich=rich
    )


@router.get("/search")
async def search(
    context: Member,
    q: str,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    offset: Annotated[int, Query(ge=0, le=10_000)] = 0,
    sender: Annotated[str, Query(alias="from")] = "",
    thread: Cursor = None,
    after: Annotated[str, Query(description="An ISO 8601 date or time.")] = "",
    before: Annotated[str, Query(description="An ISO 8601 date or time.")] = "",
) -> list[views.MessageView]:
    """By words and meaning, best first. A long message is cut to its best part."""
    filters = Filters(sender, thread, after, before)
    hits = await context.view.search(q, limit, filters=filters, offset=offset)
    return [await views.message(context, hit) for hit in hits]


@router.get("/events", response_class=StreamingResponse)
async def follow_events(
    context: Member,
    request: Request,
    after: Cursor = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=NEWEST)] = None,
    rich: Rich = False,
) -> EventSourceResponse:
    """Server-sent events from now on, or from after the event with that id."""
    last = await context.room.store.changes.last_seq()
    start = next(n for n in (last_event_id, after, last) if n is not None)
    stream = Stream(context, request.state.token, min(start, last), rich=rich)
    return EventSourceResponse(stream.events(), headers={"x-accel-buffering": "no"})


async def _outcome(context: RequestContext, message: Message, persona: str) -> Outcome:
    turn, store = Turn(message.id, persona, message.thread_id), context.room.store
    outcome = Outcome(persona=persona, state="declined", calls=[])
    # In this order: a reply is posted before its turn closes.
    if turn in await store.work.open_turns(turn.thread_id):
        outcome["state"] = "working"
    if reply := await store.log.outcome(turn):
        outcome["state"] = "answered" if reply.kind is Kind.AGENT else "failed"
    else:
        outcome["calls"] = await views.calls(context, turn, message.origin)
    return outcome
