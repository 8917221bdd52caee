"""Sets up the room, and what surrounds it: a tool server, a repository, a chat."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import chat_service
from evidence import SCHEDULED
from job_stories import FORGE_FEED
from stories import FEED

from airc_core.testing.needs import free_port
from airc_room.testing import ScriptedRoom

PATIENCE = 180


def wait(probe: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return bool(found)


@contextmanager
def staged(folder: Path, port: int) -> Iterator[ScriptedRoom]:
    os.environ["AIRC_TOKEN"] = secrets.token_urlsafe()
    with ScriptedRoom(folder / "home") as room, _counting_server(folder) as url:
        chat_service.create(folder / "chat.db")
        chat_service.act("post", "hello", "Hello.")  # It opens the channel's thread.
        schedule = {"cron": "@hourly", "text": f"See to {SCHEDULED}", "persona": "perf"}
        room.configure(
            models={"context_window": 24_000},
            transport={"kind": ["web", chat_service.NAME]},
            web={"port": port},
            mcp={"servers": {"lab": {"url": url}}},
            tool_groups={"lab": ["lab__*"]},
            approvals={"allow": ["lab"]},
            airc={
                "plugin_modules": ["chat_service"],
                "feeds": [FEED, FORGE_FEED],
                "timers": {"max_per_thread": 100},
                "schedules": [schedule],
                "jobs": {"repo": _repository(folder), "workers": 0, "lease": 3},
            },
        )
        for handle in ("perf", "db"):
            room.add_persona(handle, tool_groups=["lab"])
        yield room


def _repository(folder: Path) -> str:
    repo = str(folder / "repo")
    settings = ["user.name=Ana", "user.email=ana@example.com", "commit.gpgsign=false"]
    git = ["git", "-C", repo, *(word for pair in settings for word in ("-c", pair))]
    subprocess.run(["git", "init", "-q", repo], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    return repo


@contextmanager
def _counting_server(folder: Path) -> Iterator[str]:
    """It outlives the kills, so a call can finish with nobody left to hear of it."""
    (folder / "runs").touch()
    port = free_port()
    command = [sys.executable, "-m", "airc_core.testing.mcp_server", str(folder)]
    with (folder / "lab.txt").open("w") as log:
        server = subprocess.Popen([*command, str(port)], stdout=log, stderr=log)
    try:
        wait(lambda: _listens(port))
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        server.kill()
        server.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
