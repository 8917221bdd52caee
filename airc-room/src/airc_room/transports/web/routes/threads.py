"""Threads: listing, opening, changing, reading and stopping them."""

from typing import Annotated, TypedDict

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from airc_room.commands.agents import stop
from airc_room.domain.events import ThreadChanged, Viewed
from airc_room.domain.messages import LOCAL
from airc_room.plugins.routes import Id
from airc_room.room import keepsakes, threads
from airc_room.room.writer import tidy_title
from airc_room.store.log import NEWEST
from airc_room.transports.web import views
from airc_room.transports.web.routes.access import Member, Person

router = APIRouter(prefix="/api/threads", tags=["threads"])


class NewThread(BaseModel, use_attribute_docstrings=True):
    title: str = ""
    key: str | None = Field(None, max_length=200)
    """Repeating it gives the same thread."""
    private: bool = False
    members: list[str] = Field([], max_length=200)
    """The names of the others who may read it. With any, it is private."""
    dm: str = ""
    """An agent's or a teammate's name. It gives your one DM with them."""


class ThreadEdit(BaseModel):
    title: str | None = None
    archived: bool | None = None


class Mark(BaseModel):
    message_id: int = Field(ge=0, le=NEWEST)


class Unread(TypedDict):
    first: int | None
    mentions: list[int]


@router.get("")
async def list_threads(
    context: Member,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    offset: Annotated[int, Query(ge=0, le=NEWEST)] = 0,
    archived: bool | None = None,
    unread: Annotated[bool, Query(description="Only those with news.")] = False,
) -> list[views.ThreadView]:
    """The most recently active first. `unread` stops counting at 100."""
    view = context.view
    if unread:
        found = await context.marks.threads_with_news(view.audience, limit, offset)
    else:
        found = await view.threads(limit, offset=offset, archived=archived)
    return [t for t in await views.threads(context, found) if t["unread"] or not unread]


@router.post("")
async def open_thread(context: Person, body: NewThread) -> views.ThreadView:
    caller = context.caller()
    if body.dm:
        thread = await threads.open_dm(caller, body.dm)
    elif body.private or body.members:
        thread = await threads.open_private(
            caller, body.title, body.members, key=body.key
        )
    else:
        key = f"web:{context.owner.id}:{body.key!a}" if body.key else None
        thread = await context.room.store.threads.open(
            tidy_title(body.title), LOCAL, key, opener=caller.account
        )
        context.room.emit(ThreadChanged(thread))
    return await views.thread(context, thread.id)


@router.get("/{thread_id}")
async def get_thread(context: Member, thread_id: Id) -> views.ThreadView:
    return await views.thread(context, thread_id)


@router.patch("/{thread_id}")
async def edit_thread(
    context: Person, thread_id: Id, body: ThreadEdit
) -> views.ThreadView:
    """An archived thread comes back with its next message."""
    caller = context.caller(await context.view.thread(thread_id))
    if body.title is not None:
        await threads.rename(caller, body.title)
    if body.archived is not None:
        await threads.archive(caller, is_archived=body.archived)
    return await views.thread(context, thread_id)


@router.get("/{thread_id}/deletion")
async def preview_deletion(context: Person, thread_id: Id) -> dict[str, str]:
    """What would go with the thread, as the `warning` to show before it is deleted."""
    caller = context.caller(await context.view.thread(thread_id))
    return {"warning": await keepsakes.warning(caller)}


@router.delete("/{thread_id}", status_code=204)
async def delete_thread(context: Person, thread_id: Id) -> None:
    """With all its messages, for good."""
    await threads.delete(context.caller(await context.view.thread(thread_id)))


@router.put("/{thread_id}/members/{name}", status_code=204)
async def add_member(context: Person, thread_id: Id, name: str) -> None:
    await threads.add_member(context.caller(await context.view.thread(thread_id)), name)


@router.delete("/{thread_id}/members/{name}", status_code=204)
async def remove_member(context: Person, thread_id: Id, name: str) -> None:
    """When the last one leaves, the thread is deleted."""
    caller = context.caller(await context.view.thread(thread_id))
    await threads.remove_member(caller, name)


@router.get("/{thread_id}/unread")
async def show_unread(context: Person, thread_id: Id) -> Unread:
    """The ids of your first unread message, and of the unread that mention you."""
    thread, name = await context.view.thread(thread_id), context.person.name
    mentions = await context.marks.mentions(name, [thread])
    first = await context.marks.first_unread(name, thread)
    return Unread(first=first, mentions=sorted(mentions[thread.id]))


@router.post("/{thread_id}/read", status_code=204)
async def mark_read(context: Person, thread_id: Id, body: Mark) -> None:
    """Clears the badge up to a message. On the LAN, it sends read receipts."""
    thread = await context.view.thread(thread_id)
    await context.marks.advance(thread.id, body.message_id)
    if context.owner.is_operator:
        context.room.emit(Viewed(thread.id))
    context.web.live.note("thread", thread.id, {}, only_for=context.owner.id)


@router.post("/{thread_id}/stop", status_code=204)
async def stop_agents(context: Person, thread_id: Id) -> None:
    await stop(context.caller(await context.view.thread(thread_id)), "")
