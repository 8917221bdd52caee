"""Threads: listing, opening, reading and stopping them."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from airc_room.store.log import NEWEST
from airc_room.transports.web import views
from airc_room.transports.web.routes.access import Id, Member, Person

router = APIRouter(prefix="/api/threads", tags=["threads"])


class NewThread(BaseModel):
    title: str = ""
    key: str | None = Field(None, max_length=200)
    """Repeating it gives the same thread."""


class Mark(BaseModel):
    message_id: int = Field(ge=0, le=NEWEST)


@router.get("")
async def list_threads(
    visit: Member, limit: Annotated[int, Query(ge=1, le=1000)] = 200
) -> list[views.ThreadView]:
    """The most recently active first. `unread` stops counting at 100."""
    threads = await visit.room.store.threads.latest(visit.holder.space, limit)
    unread = await visit.marks.unread(visit.holder.name)
    return [views.thread(thread, unread.get(thread.id, 0)) for thread in threads]


@router.post("")
async def open_thread(visit: Person, body: NewThread) -> views.ThreadView:
    key = f"web:{visit.holder.id}:{body.key!a}" if body.key else None
    thread = await visit.room.open_thread(body.title, key=key)
    visit.site.live.note("thread", thread.id, {})
    return views.thread(thread)


@router.get("/{thread_id}")
async def get_thread(visit: Member, thread_id: Id) -> views.ThreadView:
    unread = await visit.marks.unread(visit.holder.name)
    return views.thread(await visit.thread(thread_id), unread.get(thread_id, 0))


@router.post("/{thread_id}/read", status_code=204)
async def mark_read(visit: Person, thread_id: Id, body: Mark) -> None:
    """Clears the badge up to a message. On the LAN, it sends read receipts."""
    thread = await visit.thread(thread_id)
    await visit.marks.advance(thread.id, body.message_id)
    if lan := visit.site.lan:
        await lan.mark_read(thread)
    visit.site.live.note("thread", thread.id, {}, only_for=visit.holder.id)


@router.post("/{thread_id}/stop", status_code=204)
async def stop_agents(visit: Person, thread_id: Id) -> None:
    await visit.room.stop((await visit.thread(thread_id)).id)
