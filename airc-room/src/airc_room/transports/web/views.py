"""The room's records as the API sends them."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from airc_core.history import ToolRecord
from airc_core.model_text import without_thinking
from airc_room.approvals import Ask, formatting
from airc_room.domain.events import Working
from airc_room.domain.messages import OPERATOR, Kind, Message, Thread, Turn
from airc_room.room.rights import CROSS_SPACES, may_look_into
from airc_room.room.threads import is_dm, members_of
from airc_room.store import borrowed
from airc_room.text import excerpt
from airc_room.transports.web.mentions import mentions
from airc_room.transports.web.state import RequestContext
from airc_room.transports.web.tokens import TokenScope

_SHOWN_CHARS = 8000
_QUOTED_CHARS = 140


class ThreadView(TypedDict):
    id: int
    title: str
    space: str
    channel: str
    """What people call its space, if that is a chat service's."""
    unread: int
    mentions: int
    """How many of the unread messages mention you."""
    last_id: int
    label: str
    is_main: bool
    is_archived: bool
    is_private: bool
    is_dm: bool
    persona: str | None
    """The other side of a DM with an agent."""
    members: list[str]


class CallView(TypedDict):
    tool: str
    said: str
    """What the persona said along with the call."""
    arguments: str
    diff: str
    result: str | None
    approved_by: str | None
    seconds: float | None


class ReactionView(TypedDict):
    emoji: str
    sender: str
    is_own: bool


class FileView(TypedDict):
    name: str
    size: int


class AttachmentView(FileView):
    id: int


class QuoteView(TypedDict):
    sender: str
    text: str


class MessageView(TypedDict):
    id: int
    thread_id: int
    sender: str
    kind: str
    text: str
    ts: float
    reply_to: int | None
    persona: str | None
    """Whose turn it is the outcome of."""
    edited: float | None
    is_own: bool
    mentions_you: bool
    key: NotRequired[str]
    """Of your own message. It contains the key that you posted it with."""
    quote: NotRequired[QuoteView]
    """The start of what a person replied to, unless that is deleted."""
    reactions: list[ReactionView]
    attachments: list[AttachmentView]
    file: NotRequired[FileView]
    """The first of its attachments."""
    html: NotRequired[str]
    calls: NotRequired[list[CallView]]


async def threads(
    context: RequestContext, records: Sequence[Thread]
) -> list[ThreadView]:
    room = context.room
    unread = await context.unread(records)
    mentioned = await context.marks.mentions(context.person.name, records)
    labels = await room.hooks.thread_labels(records)
    return [
        ThreadView(
            id=record.id,
            title=record.title,
            space=record.space,
            channel=await room.spaces.name_of(record.space),
            unread=unread.get(record.id, 0),
            mentions=len(mentioned[record.id]),
            last_id=record.last_id,
            label=labels.get(record.id, ""),
            is_main=record.id == context.web.main_thread.id,
            is_archived=record.is_archived,
            is_private=record.is_private,
            is_dm=is_dm(record),
            persona=record.persona,
            members=[person.name for person in members_of(room, record)],
        )
        for record in records
    ]


async def thread(context: RequestContext, thread_id: int) -> ThreadView:
    return (await threads(context, [await context.view.thread(thread_id)]))[0]


async def message(
    context: RequestContext, record: Message, *, rich: bool = False
) -> MessageView:
    """With `rich`, also its Markdown as HTML, and the tool calls of its turn."""
    accounts, people = context.person.accounts, context.room.people
    files = [
        AttachmentView(id=a.id, name=a.name, size=a.size) for a in record.attachments
    ]
    view = MessageView(
        id=record.id,
        thread_id=record.thread_id,
        sender=people.sender_of(record),
        kind=record.kind.value,
        text=record.text or record.full_text,
        ts=record.ts,
        reply_to=record.reply_to,
        persona=record.persona,
        edited=record.edited,
        is_own=record.account in accounts,
        mentions_you=mentions(record.text, context.person.name),
        reactions=[
            ReactionView(emoji=r.emoji, sender=r.sender, is_own=r.account in accounts)
            for r in record.reactions
        ],
        attachments=files,
    )
    if files:
        view["file"] = FileView(name=files[0]["name"], size=files[0]["size"])
    if view["is_own"] and record.key:
        view["key"] = record.key
    if rich:
        is_typed = record.kind in (Kind.HUMAN, Kind.NOTICE)
        view["html"] = await context.web.renderer.render(record.text, is_typed=is_typed)
    quoted = record.reply_to if rich and not record.is_reply else None
    if quoted and (to := await context.room.store.log.get(quoted)):
        start = excerpt(to.full_text, _QUOTED_CHARS)
        view["quote"] = QuoteView(sender=people.sender_of(to), text=start)
    if rich and record.turn and context.owner.scope is not TokenScope.AGENT:
        view["calls"] = await calls(context, record.turn, record.origin)
    return view


async def draft(
    context: RequestContext, work: Working, *, rich: bool
) -> dict[str, object]:
    turn = work.turn
    return {
        "thread_id": turn.thread_id,
        "persona": turn.persona,
        "reply_to": turn.trigger,
        "text": work.draft,
        "tools": work.tools,
        "awaits": work.awaits,
        "doing": work.doing,
    } | ({"html": await context.web.renderer.render(work.draft)} if rich else {})


async def calls(context: RequestContext, turn: Turn, origin: str) -> list[CallView]:
    if not may_look_into(context.person, context.room.roster.get(turn.persona)):
        return []
    audience = await context.room.audience_of(await context.view.thread(turn.thread_id))
    await borrowed.take_back(context.room.store, turn, audience)
    is_wide = origin == OPERATOR and not context.owner.is_operator
    return [
        _call(record, is_hidden=is_wide and record.tool in CROSS_SPACES)
        for record in await context.room.store.history.calls_of(turn.key)
    ]


def _call(record: ToolRecord, *, is_hidden: bool) -> CallView:
    arguments, diff = formatting.split_diff(record.args)
    result = "(shown to the operator alone)" if is_hidden else record.result
    return CallView(
        tool=record.tool,
        said=_cut(without_thinking(record.said).strip()),
        arguments=_cut(formatting.details(Ask("", "", 0, "", "", arguments))),
        diff=_cut(diff),
        result=result and _cut(result),
        approved_by=record.approved_by,
        seconds=record.finished and record.finished - record.started,
    )


def _cut(text: str) -> str:
    more = len(text) - _SHOWN_CHARS
    return f"{text[:_SHOWN_CHARS]}\n[{more:,} more characters]" if more > 0 else text
