"""Sends jobs through the API, a webhook and the bus, as careful clients would."""

import json
import os
import random
import threading
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from check import Evidence

from bus import Envelope, Topic

FEED = {"topic": "ci/jobs", "thread_key": "{thread}", "digest_after": 100}
_THREADS = 4
_IN_HAND = 6
"""The most jobs that may be unanswered, so that no backlog builds up."""


class Traffic:
    def __init__(
        self, home: Path, port: int, seed: int, evidence: Evidence, answered: set[str]
    ) -> None:
        self.repeats = 0
        """Requests that a kill cut off, and that were sent again under their key."""
        self._port = port
        self._random = random.Random(seed)
        self._evidence = evidence
        self._answered = answered
        self._topic = Topic(home / "bus", *str(FEED["topic"]).split("/"))
        self._jobs: set[str] = set()
        self._unsent: tuple[str, int, list[str]] | None = None

    def run(self, stop: threading.Event) -> None:
        """Send until `stop`, whether or not the room is up."""
        while self._unsent or not stop.is_set():
            if not self._unsent and len(self._jobs - self._answered) < _IN_HAND:
                self._unsent = self._draw()
            if self._unsent and self._try(*self._unsent):
                job, _, named = self._unsent
                self._evidence.accepted[job] = named or ["perf"]
                self._unsent = None
            else:
                threading.Event().wait(0.02)

    def _draw(self) -> tuple[str, int, list[str]]:
        source = self._random.choice(["api", "api", "api", "hook", "bus", "bus"])
        named = self._random.choice([["perf"], ["db"], ["perf", "db"], []])
        self._jobs.add(job := f"{source}-{len(self._jobs) + 1}")
        return job, self._random.randrange(_THREADS), named if source == "api" else []

    def _try(self, job: str, thread: int, named: list[str]) -> bool:
        event = {"text": f"See to {job}", "thread": thread}
        try:
            if job.startswith("bus"):
                self._topic.publish(Envelope("job", event))
            elif job.startswith("hook"):
                self._post(f"/hooks/{FEED['topic']}", event, job)
            else:
                opened = self._post("/api/threads", {"key": str(thread)}, job)
                text = f"{', '.join(named)}: see to {job}".removeprefix(": ")
                path = f"/api/threads/{opened['id']}/messages"
                self._post(path, {"text": text, "key": job}, job)
        except ConnectionRefusedError:
            return False
        except (ConnectionError, HTTPException):
            self.repeats += 1
            return False
        return True

    def _post(self, path: str, body: dict[str, Any], key: str) -> Any:
        connection = HTTPConnection("127.0.0.1", self._port, timeout=120)
        headers = {
            "Authorization": f"Bearer {os.environ['AIRC_TOKEN']}",
            "Content-Type": "application/json",
            "Idempotency-Key": key,
        }
        try:
            connection.request("POST", path, json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read()
        finally:
            connection.close()
        if response.status >= 300:
            raise RuntimeError(f"{path} answered {response.status}: {answer!r}")
        return json.loads(answer)
