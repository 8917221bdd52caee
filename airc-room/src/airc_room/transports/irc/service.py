"""IRC as a `ChatService`."""

import asyncio
import re
import secrets
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ircstates.server import Server
from ircstates.user import User
from irctokens.line import Line

from airc_core import AircError
from airc_core.supervision import Report, supervise
from airc_room import UndeliverableError
from airc_room.chat import ChannelClosedError, ChatService, Inbox, Incoming, Outgoing
from airc_room.room.spaces import Privacy
from airc_room.transports.irc import lines
from airc_room.transports.irc.config import NAME, IrcConfig
from airc_room.transports.irc.connection import Connection
from airc_room.transports.irc.replays import JOINED, Replays, time_of

REJOIN_SECONDS = 30.0
_CONFIRM_SECONDS = 120
_MOST_WAITING = 1000
_PRIVATE = "@"
"""Starts the channel that stands for one user's private messages."""
_NO_ACCOUNT = f"{_PRIVATE}~"
_CLOSED_MODES = frozenset("ikpsOAR")
"""By invitation, with a key, hidden, or only for operators or registered users."""
_CANNOT_JOIN = ("403", "405", "470", "471", "473", "474", "475", "477", "489")
_CANNOT_SEND = ("401", "404", "477", "486", "531", "716")


class Irc(ChatService):
    """A user is their account. Without one they are `~nick!user@host`.

    Anybody may have that mask later, so its private space lasts for one stay.
    """

    name = NAME

    def __init__(self, config: IrcConfig, report: Report) -> None:
        config.check()
        self.approvers = config.approvers
        self.mode = config.mode
        self._config = config
        self._report = report
        self._joins = {entry.split()[0].lower(): entry for entry in config.channels}
        self._connection: Connection | None = None
        self._replays = Replays()
        self._is_ready = asyncio.Event()
        self._should_join = asyncio.Event()
        self._private: dict[str, User] = {}
        """By channel: who wrote there last. It follows their changes of nick."""
        self._pongs: dict[str, asyncio.Future[None]] = {}
        self._refusals: dict[str, str] = {}
        self._reported: dict[str, str] = {}
        # It outlasts a connection: IRC can't give a line again.
        self._heard: asyncio.Queue[Incoming] = asyncio.Queue(_MOST_WAITING)

    async def run(self, inbox: Inbox) -> None:
        async with asyncio.TaskGroup() as tasks:
            # Apart from the reader, which must go on while a command's answer is sent.
            tasks.create_task(self._hand_over(inbox))
            await supervise("IRC's connection", self._stay_connected, self._report)

    def split(self, post: Outgoing) -> list[str]:
        return lines.parts(post)

    async def send(self, post: Outgoing) -> str:
        await self._is_ready.wait()
        connection = self._connection
        assert connection
        target = self._target(connection.state, post.channel)
        self._refusals.pop(folded := connection.state.casefold(target), None)
        for line in post.text.split("\n"):
            await connection.send("PRIVMSG", target, lines.label(post) + line)
        # IRC confirms nothing. But a server answers in order, so a PONG covers them.
        token = secrets.token_hex(8)
        pong = self._pongs[token] = asyncio.get_running_loop().create_future()
        try:
            await connection.send("PING", token)
            if connection is not self._connection:
                raise AircError("The connection was lost.")
            await asyncio.wait_for(pong, _CONFIRM_SECONDS)
        finally:
            del self._pongs[token]
        if refusal := self._refusals.pop(folded, None):
            raise ChannelClosedError(refusal)
        return post.txn

    async def privacy_of(self, channel: str) -> Privacy:
        if channel.startswith(_PRIVATE):
            return "direct"
        state = self._connection.state if self._connection else None
        known = state.channels.get(state.casefold(channel)) if state else None
        # Its time of creation comes with its modes, once they have been asked for.
        is_open = known and known.created and _CLOSED_MODES.isdisjoint(known.modes)
        return "open" if is_open else "closed"

    async def resolve(self, name: str) -> str:
        for channel in self._joins:
            if name.lower() == channel or (not name and len(self._joins) == 1):
                return channel
        raise AircError(f"'{name}' is none of the [irc] channels. Add it.")

    async def _hand_over(self, inbox: Inbox) -> None:
        while True:
            incoming = await self._heard.get()
            take = inbox.replayed if incoming.at else inbox.message
            await supervise("Reading from IRC", partial(take, incoming), self._report)

    async def _stay_connected(self) -> None:
        async with Connection.open(self._config) as connection:
            self._connection, self._replays = connection, Replays()
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._keep_joining(connection))
                    while True:
                        self._take(connection, await connection.read())
            finally:
                self._connection = None
                self._is_ready.clear()
                self._reported.clear()
                for pong in self._pongs.values():
                    if not pong.done():
                        pong.set_exception(AircError("The connection was lost."))

    async def _keep_joining(self, connection: Connection) -> None:
        """Also takes its own nick back once that is free."""
        state = connection.state
        if letter := state.isupport.raw.get("BOT"):
            await connection.send("MODE", state.nickname, f"+{letter}")
        while True:
            self._should_join.clear()
            for channel, entry in self._joins.items():
                if not state.has_channel(channel):
                    await connection.send("JOIN", *entry.split())
                    connection.send_now("PING", JOINED)
            if not state.is_me(self._config.nick):
                await connection.send("NICK", self._config.nick)
            await connection.send("PING", "joined")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._should_join.wait(), REJOIN_SECONDS)

    def _take(self, connection: Connection, line: Line) -> None:
        state, command, params = connection.state, line.command, line.params
        is_replay = self._replays.holds(state, line)
        if command in ("PRIVMSG", "NOTICE") and "!" in (line.source or ""):
            incoming = (self._replayed if is_replay else self._incoming)(state, line)
            if incoming and not self._heard.full():
                self._heard.put_nowait(incoming)
            elif incoming:
                self._say("", "IRC: lines come too fast, and some are not heard.")
        elif command == "PONG" and params[-1] == "joined":
            self._is_ready.set()
        elif command == "PONG" and (pong := self._pongs.get(params[-1])):
            if not pong.done():
                pong.set_result(None)
        elif command == "JOIN" and state.is_me(line.hostmask.nickname):
            connection.send_now("MODE", params[0])
            summary = connection.summary(f"is in {params[0]}")
            self._say(params[0], f"IRC: {summary}.")
        elif command == "KICK" and state.is_me(params[1]):
            self._say(params[0], f"IRC: the bot was kicked from {params[0]}.")
        elif command == "INVITE" and self._configured(state, params[1]):
            self._should_join.set()
        elif command in _CANNOT_JOIN and not state.has_channel(params[1]):
            self._say(params[1], f"IRC: {params[1]} can't be joined: {params[-1]}")
        if command in _CANNOT_SEND:
            self._refusals[state.casefold(params[1])] = params[-1]

    def _incoming(self, state: Server, line: Line) -> Incoming | None:
        nick, tags, raw = line.hostmask.nickname, line.tags or {}, line.params[-1]
        user = tags.get("account") or f"~{line.source}"
        channel = self._configured(state, line.params[0])
        if is_private := state.is_me(line.params[0]):
            # Anybody on the network can write. Only those in our channels count.
            if (known := state.users.get(state.casefold(nick))) is None:
                return None
            channel = _PRIVATE + (tags.get("account") or self._stay_of(known, user))
            self._private[channel] = known
        if channel is None or state.is_me(nick):
            return None
        text = lines.read_text(raw)
        names = "|".join(map(re.escape, {state.nickname, self._config.nick}))
        mention = re.match(rf"@?(?:{names})[:,]\s+", text, re.IGNORECASE)
        return Incoming(
            channel,
            tags.get("msgid") or secrets.token_hex(12),
            user,
            text[mention.end() :] if mention else text,
            name=nick,
            is_mention=is_private or bool(mention),
            is_bot=line.command == "NOTICE" or "bot" in tags or lines.is_from_airc(raw),
        )

    def _replayed(self, state: Server, line: Line) -> Incoming | None:
        """Only one with an id, by which it is known if it was heard before."""
        is_usable = "msgid" in (line.tags or {}) and self._configured(
            state, line.params[0]
        )
        if not is_usable or lines.is_from_airc(line.params[-1]):
            return None
        incoming = self._incoming(state, line)
        return replace(incoming, at=time_of(line)) if incoming else None

    def _stay_of(self, known: User, mask: str) -> str:
        """The library keeps one object for a user while they share a channel."""
        for channel, user in self._private.items():
            if user is known and channel.startswith(_NO_ACCOUNT):
                return channel.removeprefix(_PRIVATE)
        return f"{mask}/{secrets.token_hex(4)}"

    def _target(self, state: Server, channel: str) -> str:
        if not channel.startswith(_PRIVATE):
            if channel not in self._joins or not state.has_channel(channel):
                raise ChannelClosedError("The bot is not in the channel.")
            return channel
        user = self._private.get(channel)
        if user is None or state.users.get(user.nickname_lower) is not user:
            if channel.startswith(_NO_ACCOUNT):
                self._private.pop(channel, None)
                raise UndeliverableError("They have left, and have no account.")
            raise ChannelClosedError(
                "They have left. It is sent once they write again."
            )
        return user.nickname

    def _configured(self, state: Server, name: str) -> str | None:
        return next((c for c in self._joins if state.casefold_equals(c, name)), None)

    def _say(self, channel: str, line: str) -> None:
        if self._reported.get(channel.lower()) != line:
            self._reported[channel.lower()] = line
            self._report(line)
