"""A model server on loopback that answers from a script and refuses like a real one."""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from typing import Any, Self

from airc_core.testing.script import THINKING, Reply, Request
from airc_core.testing.wires import WIRES, wire_at

type Script = Callable[[Request], Reply | str]

_KEY_HEADERS = ("x-api-key", "x-goog-api-key", "authorization")


class ScriptedModel(ThreadingHTTPServer):
    """Speaks five wires: OpenAI's two at `url + "/v1"`, and the others at `url`."""

    request_queue_size = 512

    def __init__(self, script: Script = lambda request: "ok") -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.window = 1_000_000
        self.key: str | None = None
        """When set, any other key gets a 401."""
        self.thinks = False
        """When set, answers carry reasoning, which must come back as each wire says."""
        self.requests: list[Request] = []
        self.rejected: list[str] = []
        """Why requests were refused as malformed or too long."""
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: Request, overfull: str) -> Reply:
        self.requests.append(request)
        key = next(filter(None, map(request.headers.get, _KEY_HEADERS)), None)
        if self.key and key not in (self.key, f"Bearer {self.key}"):
            return Reply(f"Incorrect API key provided: {key}", status=401)
        fault = next(WIRES[request.wire].faults(request), None) or request.fault()
        if not fault and request.tokens > self.window:
            fault = overfull.format(tokens=request.tokens, window=self.window)
        if fault:
            self.rejected.append(fault)
            return Reply(fault, status=400)
        reply = self.script(request)
        return Reply(reply) if isinstance(reply, str) else reply


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # tests cancel calls and kill clients
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 1))
        if len(sent := self.rfile.read(length)) < length:
            return  # The client was killed.
        if not (name := wire_at(self.path.partition("?")[0])):
            self.send_error(404)
            return
        wire, headers = WIRES[name], {k.lower(): v for k, v in self.headers.items()}
        request = wire.read(json.loads(sent), headers)
        request = replace(request, wire=name, thinks=self.server.thinks)
        reply = self.server.answer(request, wire.OVERFULL)
        if reply.raw is not None:
            self._start(reply, wire.STREAM_TYPE)
            for piece in [reply.raw] if isinstance(reply.raw, str) else reply.raw:
                self._write([piece])
        elif reply.status != 200:
            self._send_json(reply, wire.error(reply.text, reply.status))
        elif request.body.get("stream") or "streamGenerateContent" in self.path:
            self._start(reply, wire.STREAM_TYPE)
            start = wire.stream_start(request, reply)
            if reply.thinks_until:
                self._write(takewhile(lambda piece: piece != THINKING, start))
                reply.thinks_until.wait()
            self._write(start)
            if reply.hold:
                reply.hold.wait()
            if reply.is_overloaded:
                self._write([wire.OVERLOADED])
            elif not reply.is_cut:
                self._write(wire.stream_end(request, reply))
        else:
            self._send_json(reply, wire.whole(request, reply))

    def _write(self, pieces: Iterable[str]) -> None:
        self.wfile.write("".join(pieces).encode())

    def _send_json(self, reply: Reply, content: object) -> None:
        if reply.hold:
            reply.hold.wait()
        self._start(reply, "application/json")
        self._write([json.dumps(content)])

    def _start(self, reply: Reply, content_type: str) -> None:
        self.send_response(reply.status)
        for name, value in {"Content-Type": content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args: Any) -> None:
        """Requests are kept in `requests`, and not printed."""
