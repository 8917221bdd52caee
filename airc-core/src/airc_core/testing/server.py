"""A model server on loopback that answers from a script and refuses like a real one."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from airc_core.testing import anthropic_wire, openai_wire
from airc_core.testing.script import Json, Reply, Request

type Script = Callable[[Request], Reply | str]


class ScriptedModel(ThreadingHTTPServer):
    """Speaks OpenAI's wire at `url + "/v1"`, and Anthropic's at `url`."""

    request_queue_size = 512

    def __init__(self, script: Script = lambda request: "ok") -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.window = 1_000_000
        self.key: str | None = None
        """When set, any other key gets a 401."""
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
        key = request.headers.get("x-api-key") or request.headers.get("authorization")
        if self.key and key not in (self.key, f"Bearer {self.key}"):
            return Reply(f"Incorrect API key provided: {key}", status=401)
        fault = request.fault()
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
        path = self.path.partition("?")[0]
        if path not in ("/v1/messages", "/v1/chat/completions"):
            self.send_error(404)
            return
        wire = anthropic_wire if path == "/v1/messages" else openai_wire
        length = int(self.headers.get("Content-Length", 1))
        if len(sent := self.rfile.read(length)) < length:
            return  # The client was killed.
        body = json.loads(sent)
        request = wire.read(body, {k.lower(): v for k, v in self.headers.items()})
        reply = self.server.answer(request, wire.OVERFULL)
        if reply.status != 200:
            self._send_json(reply, wire.error(reply.text))
        elif not body.get("stream"):
            self._send_json(reply, wire.whole(request, reply))
        else:
            self._start(reply, "text/event-stream")
            self.wfile.write("".join(wire.stream_start(request, reply)).encode())
            if reply.hold:
                reply.hold.wait()
            if not reply.is_cut:
                self.wfile.write("".join(wire.stream_end(request, reply)).encode())

    def _send_json(self, reply: Reply, content: Json) -> None:
        if reply.hold:
            reply.hold.wait()
        self._start(reply, "application/json")
        self.wfile.write(json.dumps(content).encode())

    def _start(self, reply: Reply, content_type: str) -> None:
        self.send_response(reply.status)
        for name, value in {"Content-Type": content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args: Any) -> None:
        """Requests are kept in `requests`, and not printed."""
