"""Getting a session, from an invitation or from the provider, and ending it."""

import asyncio
import importlib
import logging
from typing import TYPE_CHECKING, TypedDict

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from airc_room.domain.errors import ForbiddenError, NotFoundError
from airc_room.transports.web.config import WEB, OidcConfig, host_name
from airc_room.transports.web.routes.access import Person
from airc_room.transports.web.sign_in.admission import HOUR, settings
from airc_room.transports.web.sign_in.enrolment import enrol
from airc_room.transports.web.state import WebState
from airc_room.transports.web.tokens import DAY

if TYPE_CHECKING:
    from airc_room.transports.web.sign_in.provider import Provider

log = logging.getLogger(__name__)
router = APIRouter(prefix="/api", tags=["logins"])


class Attempt(BaseModel, use_attribute_docstrings=True):
    page: str = Field(max_length=1000)
    """The redirect URI."""
    state: str = Field(pattern=r"^[\w-]{20,128}$")
    secret: str = Field(pattern=r"^[A-Za-z0-9_-]{43,128}$")
    """Random, and the same in both steps."""


class Return(Attempt):
    code: str = Field(max_length=10_000)


class SessionView(TypedDict):
    token: str


@router.post("/session")
async def begin_session(context: Person, request: Request) -> SessionView:
    """For an invitation, a token that outlasts it. Any other token is given back."""
    tokens, token = context.web.tokens, request.state.token
    if context.owner.expires is not None and not await tokens.is_session(token):
        seconds = WEB.of(context.web.config).session_days * DAY
        token = await tokens.begin_session(context.owner.name, seconds, renews=True)
    return SessionView(token=token)


@router.delete("/session", status_code=204)
async def end_session(context: Person, request: Request) -> None:
    """Logs out. A token that is no session's stays good."""
    await context.web.tokens.end_session(request.state.token)


@router.get("/sign-in")
async def show_sign_in(request: Request) -> dict[str, str]:
    """Needs no token. `provider` is its host, or empty if there is none."""
    config = settings(request.state.web.room)
    return {"provider": host_name(config.issuer) if config else ""}


@router.post("/sign-in/start")
async def start_sign_in(request: Request, body: Attempt) -> dict[str, str]:
    """Needs no token. Gives the `url` at which the person signs in."""
    provider = await _provider(_settings(request, body))
    return {"url": await provider.address(body.page, body.state, body.secret)}


@router.post("/sign-in/finish")
async def finish_sign_in(request: Request, body: Return) -> SessionView:
    """Needs no token. Takes the code with which the provider sent the person back."""
    web: WebState = request.state.web
    config = _settings(request, body)
    provider = await _provider(config)
    identity, wish = await provider.identify(body.page, body.code, body.secret)
    try:
        name = await enrol(web.room, config, identity, wish)
    except ForbiddenError as error:
        who = identity.email or identity.subject
        log.warning("%r was refused at sign-in: %r", who, str(error))
        raise
    finally:
        web.tell_pages()
    seconds = config.session_hours * HOUR
    return SessionView(
        token=await web.tokens.begin_session(name, seconds, renews=False)
    )


def _settings(request: Request, attempt: Attempt) -> OidcConfig:
    if (config := settings(request.state.web.room)) is None:
        raise NotFoundError("This room has no [web.oidc].")
    # The guard has vetted both headers.
    here = request.headers.get("origin") or request.headers["host"]
    if host_name(attempt.page) != host_name(here):
        raise ForbiddenError("The provider may send people back only to this page.")
    return config


async def _provider(config: OidcConfig) -> "Provider":
    """Authlib is loaded at the first sign-in, in a thread."""
    name = "airc_room.transports.web.sign_in.provider"
    module = await asyncio.to_thread(importlib.import_module, name)
    provider: Provider = module.Provider(config)
    return provider
