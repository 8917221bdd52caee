"""One connection to a server: logging in, reading lines, and pacing what is sent.

ircstates parses the lines and tracks channels and users. It does no I/O.
"""

import asyncio
import base64
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Self

from ircstates.server import Server
from irctokens.line import Line, build, tokenise

from airc_core.errors import AircError, describe
from airc_room.transports.irc.config import IrcConfig

_WANTED = ("account-tag", "batch", "message-tags", "sasl", "server-time")
_LOGIN_SECONDS = 45
_QUIET_SECONDS = 90
"""Of silence before a PING, and again before the connection counts as lost."""
_BURST = 5
_SASL_CHUNK = 400
_NICK_TAKEN = ("433", "436", "437")
_SASL_FAILED = ("902", "904", "905", "906")
_REFUSED = ("432", "464", "465")
_END_OF_MOTD = ("376", "422")


class Connection:
    def __init__(
        self,
        config: IrcConfig,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.state = Server(config.host)
        self._config = config
        self._reader = reader
        self._writer = writer
        self._free_at = 0.0
        """When all that was sent so far would have gone out at the steady pace."""

    @classmethod
    @asynccontextmanager
    async def open(cls, config: IrcConfig) -> AsyncIterator[Self]:
        """Connected and logged in, but in no channel."""
        host, port = config.address
        try:
            trusted = Path(config.ca_file).expanduser() if config.ca_file else None
            tls = ssl.create_default_context(cafile=trusted) if config.tls else None
            async with asyncio.timeout(_LOGIN_SECONDS):
                reader, writer = await asyncio.open_connection(host, port, ssl=tls)
        except OSError as error:
            raise AircError(
                f"{host}:{port} can't be reached: {describe(error).rstrip('.')}. Check"
                " host, port, tls and ca_file under [irc]."
            ) from None
        with closing(writer):
            connection = cls(config, reader, writer)
            try:
                await asyncio.wait_for(connection._log_in(), _LOGIN_SECONDS)
            except TimeoutError:
                raise AircError(f"{host}:{port} did not let the bot in.") from None
            try:
                yield connection
            finally:
                connection.send_now("QUIT")

    def summary(self, doing: str = "") -> str:
        line = f"{self.state.nickname} on {self._config.host} {doing}".rstrip()
        if "account-tag" in self.state.agreed_caps:
            return line
        return f"{line}. The server has no account tags, so nobody can approve there"

    async def read(self) -> Line:
        """The next line, which `state` has taken in. PINGs are answered here."""
        has_pinged = False
        while True:
            try:
                data = await asyncio.wait_for(self._reader.readline(), _QUIET_SECONDS)
            except TimeoutError:
                if has_pinged:
                    raise AircError("The server has gone silent.") from None
                self.send_now("PING", "airc")
                has_pinged = True
                continue
            if not data.endswith(b"\n"):
                raise AircError("The server closed the connection.")
            if not data.strip():
                continue
            line = tokenise(data.rstrip(b"\r\n"))
            if line.command == "ERROR":
                raise AircError(f"The server closed the connection: {line.params[-1]}")
            if line.command == "PING":
                self.send_now("PONG", *line.params)
            self.state.parse_tokens(line)
            return line

    def send_now(self, command: str, *params: str) -> None:
        """It raises for a parameter that could end the line and start another."""
        if any(end in param for param in params for end in "\r\n\0"):
            raise ValueError("A parameter holds a line end.")
        self._writer.write(f"{build(command, list(params)).format()}\r\n".encode())

    async def send(self, command: str, *params: str) -> None:
        """At the pace of `lines_per_second`, after a first burst."""
        now, step = time.monotonic(), 1 / self._config.lines_per_second
        self._free_at = max(self._free_at, now) + step
        await asyncio.sleep(self._free_at - now - _BURST * step)
        self.send_now(command, *params)
        await self._writer.drain()

    async def _log_in(self) -> None:
        config, state, nick = self._config, self.state, self._config.nick
        self.send_now("CAP", "LS", "302")
        self.send_now("NICK", nick)
        self.send_now("USER", "airc", "0", "*", "airc")
        tries = 1
        while (line := await self.read()).command not in _END_OF_MOTD:
            if line.command == "CAP":
                self._negotiate(line)
            elif line.command == "AUTHENTICATE":
                self._send_password()
            elif line.command == "903":
                self.send_now("CAP", "END")
            elif line.command in _NICK_TAKEN:
                tries += 1
                self.send_now("NICK", f"{nick[:7]}{tries}")  # RFC 1459 allows nine.
            elif line.command in _SASL_FAILED:
                raise AircError("The login was refused. Check [irc] sasl_password.")
            elif line.command in _REFUSED:
                raise AircError(f"The server refused the bot: {line.params[-1]}")
        if config.sasl_user and not state.account:
            raise AircError(
                "The server offers no SASL login, or its services are down."
            )

    def _negotiate(self, line: Line) -> None:
        state, step = self.state, line.params[1].upper()
        if step == "LS" and line.params[2] != "*":  # A star says that more follows.
            if offered := [cap for cap in _WANTED if cap in state.available_caps]:
                self.send_now("CAP", "REQ", " ".join(offered))
            else:
                self.send_now("CAP", "END")
        elif step == "ACK" and self._config.sasl_user and "sasl" in state.agreed_caps:
            self.send_now("AUTHENTICATE", "PLAIN")
        elif step in ("ACK", "NAK"):
            self.send_now("CAP", "END")

    def _send_password(self) -> None:
        secret = f"\0{self._config.sasl_user}\0{self._config.password}"
        encoded = base64.b64encode(secret.encode()).decode()
        # A last chunk that is short ends it. If there is none, "+" stands for it.
        for start in range(0, len(encoded) + 1, _SASL_CHUNK):
            self.send_now("AUTHENTICATE", encoded[start : start + _SASL_CHUNK] or "+")
