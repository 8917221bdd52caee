"""The room's HTTP API."""

import json
import os
from http.client import HTTPConnection
from typing import Any

from chat_service import NAME

CHAT = -1
"""In place of a thread's number: the chat service's channel."""


class Client:
    def __init__(self, port: int) -> None:
        self._port = port

    def call(self, method: str, path: str, body: object = None, key: str = "") -> Any:
        """What is gone already may be edited, deleted or approved again."""
        connection = HTTPConnection("127.0.0.1", self._port, timeout=120)
        headers = {
            "Authorization": f"Bearer {os.environ['AIRC_TOKEN']}",
            "Content-Type": "application/json",
            "Idempotency-Key": key,
        }
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        try:
            connection.request(method, path, data, headers)
            response = connection.getresponse()
            answer = response.read()
        finally:
            connection.close()
        is_gone = response.status == 404 and method in ("PATCH", "DELETE")
        is_withdrawn = path.endswith("/approve") and b"No request" in answer
        if response.status >= 300 and not (is_gone or is_withdrawn):
            raise RuntimeError(f"{path} answered {response.status}: {answer!r}")
        return json.loads(answer or "null")

    def threads(self) -> Any:
        """Those that were last active."""
        return self.call("GET", "/api/threads?limit=200")

    def thread(self, number: int) -> str:
        """Its path."""
        if number != CHAT:
            found = self.call("POST", "/api/threads", {"key": str(number)})
            return f"/api/threads/{found['id']}"
        for found in self.threads():
            if found["space"].startswith(NAME):
                return f"/api/threads/{found['id']}"
        raise ConnectionRefusedError("The room has yet to hear of the channel.")

    def post(self, thread: int, text: str, key: str) -> Any:
        body = {"text": text, "key": key}
        return self.call("POST", f"{self.thread(thread)}/messages", body)

    def approve_all(self) -> None:
        for request in self.call("GET", "/api/approvals"):
            self.call("POST", f"/api/approvals/{request['id']}/approve", {})
