"""The HTTP routes of LAN chat, which is the operator's alone."""

from typing import TypedDict

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from airc_room import Right
from airc_room.plugins.routes import Id, RequestCaller
from airc_room.transports.lan.lan import Lan
from airc_room.transports.lan.records import Conversation, Receipt


class PeerView(TypedDict):
    conversation: str
    nick: str
    human: str
    agent: str
    role: str
    team: str
    online: bool
    agent_busy: bool
    frameworks: list[str]
    encrypted: bool
    fingerprint: str


class LanView(TypedDict):
    nick: str
    peers: list[PeerView]
    conversations: list[Conversation]


class LanThreadView(TypedDict):
    id: int
    title: str
    space: str
    unread: int


class Recipient(BaseModel, use_attribute_docstrings=True):
    to: str = Field(max_length=200)
    """A nick, `team:<name>`, or `*` for everybody."""


async def _operator(caller: RequestCaller) -> None:
    caller.require(Right.OPERATE)


def build_router(lan: Lan) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["lan"], dependencies=[Depends(_operator)])

    @router.get("/lan")
    async def show_lan() -> LanView | None:
        """Null while LAN chat is off."""
        if not lan.running:
            return None
        peers = [
            PeerView(
                conversation=peer.conversation,
                nick=peer.human_nick,
                human=peer.label,
                agent=peer.label_as("agent"),
                role=peer.role,
                team=peer.team,
                online=peer.online,
                agent_busy=peer.agent_busy,
                frameworks=peer.frameworks,
                encrypted=peer.encrypted,
                fingerprint=peer.fingerprint,
            )
            for peer in await lan.peers()
        ]
        nick = (await lan.me()).human_nick
        return LanView(nick=nick, peers=peers, conversations=await lan.conversations())

    @router.post("/lan/threads")
    async def open_lan_thread(body: Recipient) -> LanThreadView:
        """The thread whose posts go to those people."""
        found = await lan.thread(body.to)
        return LanThreadView(
            id=found.id, title=found.title, space=found.space, unread=0
        )

    @router.get("/threads/{thread_id}/receipts")
    async def list_receipts(caller: RequestCaller, thread_id: Id) -> list[Receipt]:
        """For what was sent lately: one for each message and recipient."""
        thread = await caller.view.thread(thread_id)
        return await lan.receipts(thread) if lan.running else []

    return router
