"""Who may come in. The command line uses this too, so it imports nothing heavy."""

import hashlib
import hmac
import os
import re
import secrets
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from airc_core.database import Transaction
from airc_core.errors import AircError, SetupError, suggest
from airc_room.approvals.store import ApprovalRows
from airc_room.domain.messages import OPERATOR, ROOM_SENDER
from airc_room.domain.people import user_name
from airc_room.personas import HANDLE
from airc_room.store import Store
from airc_room.transports.web import former
from airc_room.transports.web.config import NAME
from airc_room.transports.web.store import (
    Session,
    SessionRows,
    TokenRow,
    TokenRows,
    add_token,
)

STATE = "web"
AGENTS = "web-agents"
"""The state that holds each outside agent's name, and how far it has waited."""
FROM_ENVIRONMENT = "from-environment"
"""In STATE: whether the room last started with AIRC_TOKEN, which a shell may lack."""
_REVOKED = "revoked from-environment"
"""In STATE: the digest of an AIRC_TOKEN that was redacted."""
DAY = 86_400
NO_LINK = 0.0
"""The expiry of the token of a person who came in through the provider."""
_LONGEST_NAME = 32
_PREFIX, _RANDOM = "airc_", "[A-Za-z0-9_-]{32}"


class TokenScope(StrEnum):
    OPERATOR = "operator"
    TEAMMATE = "teammate"
    AGENT = "agent"
    HOOK = "hook"
    METRICS = "metrics"
    RELAY = "relay"
    """`airc mcp` on this machine: /mcp alone, under the agent's name that it gives."""


_REPLACED = {
    TokenScope.OPERATOR: "That was the operator's token, which is now replaced. For the"
    " new one: airc token link",
    TokenScope.RELAY: "That was the token of `airc mcp`, which is now replaced.",
}


@dataclass(frozen=True)
class TokenOwner:
    """Whose a token is."""

    name: str
    scope: TokenScope
    may_approve: bool = False
    created: float = 0.0
    expires: float | None = None
    """When their own token stops working. Sessions that it began go on."""
    needs_provider: bool = False
    """Whether this login rests on the provider's word, and so on [web.oidc]."""

    @property
    def is_operator(self) -> bool:
        return self.scope is TokenScope.OPERATOR

    @property
    def id(self) -> str:
        return OPERATOR if self.is_operator else f"{self.scope}:{self.name}"

    @property
    def account(self) -> str:
        """An outside agent can choose its name, so it never passes for a person."""
        if self.is_operator:
            return OPERATOR
        return f"{'agent' if self.scope is TokenScope.AGENT else NAME}:{self.name}"


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows = TokenRows(store)
        self._sessions = SessionRows(store)
        self._state = store.state(STATE)

    async def owner(self, token: str) -> TokenOwner | None:
        """Looked up each time, so that revoking works beside a running room."""
        digest = _digest(token)
        if hmac.compare_digest(digest, _digest(await self.operator())):
            return TokenOwner(user_name(), TokenScope.OPERATOR, may_approve=True)
        if owner := await self._of_session(digest):
            return owner
        for owner in await self._owners(digest):
            return (
                owner if owner.expires is None or time.time() < owner.expires else None
            )
        if hmac.compare_digest(digest, _digest(await self.own(TokenScope.RELAY))):
            return TokenOwner("", TokenScope.RELAY)
        return None

    async def begin_session(self, name: str, seconds: float, *, renews: bool) -> str:
        """A browser's own token. If it `renews`, the time counts from its last use."""
        token = _new_token()
        session = Session(name, time.time() + seconds, seconds if renews else None)
        await self._sessions.add(_digest(token), session)
        return token

    async def end_session(self, token: str) -> None:
        await self._sessions.remove(_digest(token))

    async def is_session(self, token: str) -> bool:
        return await self._sessions.get(_digest(token)) is not None

    async def _of_session(self, digest: str) -> TokenOwner | None:
        if (session := await self._sessions.get(digest)) is None:
            return None
        # Not at each request, and a full disk must not keep people from reading.
        if session.renewal and session.expires - time.time() < 0.99 * session.renewal:
            with suppress(sqlite3.Error):
                await self._sessions.renew(digest)
        for owner in await self._owners(name=session.name):
            return replace(owner, needs_provider=session.renewal is None)
        return None

    async def operator(self) -> str:
        return await self.given() or await self.own(TokenScope.OPERATOR)

    async def given(self) -> str:
        """AIRC_TOKEN, unless it has been revoked."""
        token = from_environment()
        return (
            token if token and _digest(token) != await self._state.get(_REVOKED) else ""
        )

    async def own(self, scope: TokenScope) -> str:
        """A token that airc must be able to show or use again, so it is kept whole."""
        token = str(await self._state.setdefault(scope, _new_token()))
        if re.fullmatch(_PREFIX + _RANDOM, token):
            return token
        await self._state.delete(
            scope
        )  # A redaction by release 0.2 has overwritten it.
        return await self.own(scope)

    async def all(self) -> list[TokenOwner]:
        return await self._owners()

    async def add(
        self, owner: TokenOwner, personas: Iterable[str], *, restore: bool = False
    ) -> str:
        """The new token. Only its hash is kept.

        A name that was revoked goes to a new person, unless `restore` is set. That
        also replaces a token that the name still has.
        """
        check_name(owner, personas)
        token = _new_token()
        row = TokenRow(
            owner.name, owner.scope, owner.may_approve, time.time(), owner.expires
        )

        async def work(tx: Transaction) -> None:
            if not await add_token(tx, row, _digest(token), replaces=restore):
                raise AircError(
                    f"'{owner.name}' has a token. For a new one in its place, add"
                    " --restore. If somebody else may have the old one, first run:"
                    f" airc token revoke {owner.name}"
                )
            if restore:
                await former.restore(self._store, tx, owner.account)
            else:
                await former.retire(self._store, tx, owner.account, owner.id)

        await self._store.db.write(work)
        if owner.scope is TokenScope.AGENT:
            last = await self._store.log.last_id()
            await self._store.state(AGENTS).set(owner.name, last)
        return token

    async def revoke(self, name: str) -> None:
        if name == OPERATOR:
            await self._state.delete(TokenScope.OPERATOR)
            await self._state.delete(TokenScope.RELAY)
            return
        if (stored := await self._rows.remove(name)) is None:
            names = [OPERATOR, *(owner.name for owner in await self.all())]
            raise AircError(f"No token is named '{name}'. {suggest(name, names)}")
        await self._store.state(AGENTS).delete(stored)
        await ApprovalRows(self._store.db).remove_grants_of(f"{NAME}:{stored}")

    async def revoke_those_in(self, text: str) -> list[str]:
        """Revoke each live token that the text holds. Says what to do next."""
        done = []
        if (given := await self.given()) and given in text:
            await self._state.set(_REVOKED, _digest(given))
            await self._state.set(FROM_ENVIRONMENT, False)
            done.append("That was AIRC_TOKEN, which is now refused. Change it.")
        # Whoever knows the random part knows the token.
        for part in set(re.findall(f"(?=({_RANDOM}))", text)):
            for scope in (TokenScope.OPERATOR, TokenScope.RELAY):
                if _PREFIX + part == await self._state.get(scope):
                    await self._state.delete(scope)
                    done.append(_REPLACED[scope])
            if name := await self._sessions.remove(_digest(_PREFIX + part)):
                done.append(f"That was a session of {name}, which is now logged out.")
            for owner in await self._owners(_digest(_PREFIX + part)):
                await self.revoke(owner.name)
                done.append(
                    f"That was the token of {owner.name}, which is now revoked. For a"
                    f" new one: {_add_again(owner)}"
                )
        return done

    async def _owners(
        self, digest: str | None = None, name: str | None = None
    ) -> list[TokenOwner]:
        return [
            TokenOwner(
                row.name,
                TokenScope(row.scope),
                row.may_approve,
                row.created,
                row.expires,
                needs_provider=row.expires == NO_LINK,
            )
            for row in await self._rows.all(digest, name)
        ]


def expiry(days: float) -> float | None:
    """Of a token that is made now. None if it has none."""
    seconds = days * DAY
    return time.time() + seconds if seconds < 1000 * 365 * DAY else None


def from_environment() -> str:
    token = os.environ.get("AIRC_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise SetupError("AIRC_TOKEN can hold only ASCII, and no spaces. Change it.")
    return token


def check_name(owner: TokenOwner, personas: Iterable[str]) -> None:
    """Nobody may pass for a persona, the operator or the room."""
    name, is_agent = owner.name, owner.scope is TokenScope.AGENT
    pattern = HANDLE if is_agent else r"\w[\w.-]*"
    if len(name) > _LONGEST_NAME or not re.fullmatch(pattern, name):
        letters = "lower-case letters (one first)" if is_agent else "letters"
        raise AircError(
            f"{name[:40]!r} can't be a name. Use up to {_LONGEST_NAME} {letters},"
            " digits, '_' and '-'."
        )
    if name.casefold() in {OPERATOR, ROOM_SENDER, user_name().casefold(), *personas}:
        raise AircError(f"The name '{name}' is taken in this room. Choose another.")


def login_link(url: str, token: str) -> str:
    """A browser sends no fragment, so the token reaches no proxy's log."""
    return f"{url}/#token={token}"


def _add_again(owner: TokenOwner) -> str:
    scope = f" --scope {owner.scope}" * (owner.scope is not TokenScope.TEAMMATE)
    approve = " --approve" * owner.may_approve
    return f"airc token add {owner.name} --restore{scope}{approve}"


def _new_token() -> str:
    return _PREFIX + secrets.token_urlsafe(24)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
