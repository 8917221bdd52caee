"""Inviting and revoking teammates."""

import time
from typing import Literal, TypedDict

from fastapi import APIRouter
from pydantic import BaseModel

from airc_room.domain.errors import NotFoundError
from airc_room.transports.web import tokens
from airc_room.transports.web.config import WEB
from airc_room.transports.web.routes.access import Operator
from airc_room.transports.web.sign_in import store as identities
from airc_room.transports.web.sign_in.admission import admitted
from airc_room.transports.web.store import SessionRows
from airc_room.transports.web.tokens import TokenOwner, TokenScope

router = APIRouter(prefix="/api/people", tags=["people"])


class Invitation(BaseModel, use_attribute_docstrings=True):
    name: str
    may_approve: bool = False
    restore: bool = False
    """Whether this is the person who has, or had, a token of that name."""


class Login(TypedDict):
    name: str
    token: str
    """It can't be shown again."""
    expires: float | None


class TeammateView(TypedDict):
    name: str
    """As the room shows it."""
    login: str
    """The name of their token."""
    role: str
    may_approve: bool
    """Whether their token gives that right."""
    email: str
    """The address with which they have signed in."""
    expires: float | None
    """Of their link, while that works."""
    state: Literal["in", "expired", "not admitted"]


@router.get("")
async def list_teammates(context: Operator) -> list[TeammateView]:
    room, found = context.room, []
    logged_in = await SessionRows(room.store).names()
    for owner in await context.web.tokens.all():
        if owner.scope is not TokenScope.TEAMMATE:
            continue
        is_admitted = await admitted(room, owner) is not None
        identity = await identities.of_account(room.store.reads, owner.account)
        person = room.people.of_account(owner.account)
        has_link = owner.expires is None or owner.expires > time.time()
        can_enter = has_link or identity or owner.name in logged_in
        view = TeammateView(
            name=person.name,
            login=owner.name,
            role=person.role.value,
            may_approve=owner.may_approve,
            email=identity.email if identity else "",
            expires=owner.expires if has_link else None,
            state="in" if can_enter else "expired",
        )
        if not is_admitted:
            view["state"] = "not admitted"
        found.append(view)
    return found


@router.post("")
async def invite(context: Operator, body: Invitation) -> Login:
    """As `airc token add`."""
    expires = tokens.expiry(WEB.of(context.web.config).invitation_days)
    name = body.name.strip()
    owner = TokenOwner(name, TokenScope.TEAMMATE, body.may_approve, expires=expires)
    roster = context.room.roster
    token = await context.web.tokens.add(owner, roster, restore=body.restore)
    context.web.tell_pages()
    return Login(name=owner.name, token=token, expires=expires)


@router.delete("/{name}", status_code=204)
async def revoke(context: Operator, name: str) -> None:
    """Their pages are logged out, and their standing approvals end."""
    web, people = context.web, context.room.people
    theirs = [
        owner.name
        for owner in await web.tokens.all()
        if owner.scope is TokenScope.TEAMMATE
        and people.of_account(owner.account).name.casefold() == name.casefold()
    ]
    if not theirs:
        raise NotFoundError(f"No teammate is called '{name[:40]}'.")
    for token_name in theirs:
        await web.tokens.revoke(token_name)
    web.tell_pages()
