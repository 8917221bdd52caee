"""Coding jobs. Each has three rounds: its task, a member's request, and a review."""

import itertools
import random
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from client import Client
from evidence import Evidence
from stories import Step, Stories

FORGE_FEED = {"topic": "git/shop", "preset": "github"}
_REPOSITORY = {"full_name": "ana/shop", "id": 1}


class JobStories:
    def __init__(
        self,
        stories: Stories,
        client: Client,
        chance: random.Random,
        evidence: Evidence,
    ) -> None:
        self.is_sending = False
        """Whether the room has yet to acknowledge the last story."""
        self.rounds_left = deque[Callable[[], list[Step]]]()
        """Of the current job."""
        self._stories = stories
        self._client = client
        self._chance = chance
        self._seen = evidence
        self._numbers = itertools.count(1)

    def next(self) -> Callable[[], list[Step]]:
        """The story of the current job's next round, or else of a new job."""
        self.is_sending = True
        return self.rounds_left.popleft() if self.rounds_left else self._job

    def _job(self) -> list[Step]:
        job = f"job-{next(self._numbers)}"

        def ask() -> None:
            self._stories.command(f"/job Write down {job}", job)
            if job not in self._seen.jobs and job not in self._seen.doubtful:
                for send in self._chance.sample([self._request, self._review], 2):
                    self.rounds_left.append(partial(self._round, job, send))
            self._seen.jobs.setdefault(job, [])
            self.is_sending = False

        return [ask, self._client.approve_all]

    def _round(self, job: str, send: Callable[[Any, str], None]) -> list[Step]:
        change = f"change-{next(self._numbers)}"

        def ask() -> None:
            send(self._ended(job), change)
            if change not in self._seen.jobs[job]:
                self._seen.jobs[job].append(change)
            self.is_sending = False

        return [ask]

    def _ended(self, job: str) -> Any:
        """A restore can put the job back in an earlier round, or before its first."""
        for thread in self._client.threads():
            if thread["title"].endswith(f"Write down {job}"):
                path = f"/api/threads/{thread['id']}"
                for found in self._client.call("GET", f"{path}/jobs"):
                    if not found["is_running"]:
                        return found | {"path": path}
        self._client.approve_all()
        raise ConnectionRefusedError(f"{job} has yet to end.")

    def _request(self, job: Any, change: str) -> None:
        body = {"text": f"job {job['id']}: Write down {change}", "key": change}
        self._client.call("POST", f"{job['path']}/messages", body)

    def _review(self, job: Any, change: str) -> None:
        """The round that it leads to needs an approval, which a later story gives."""
        head = {"ref": job["branch"], "repo": _REPOSITORY}
        event = {
            "action": "submitted",
            "repository": _REPOSITORY,
            "sender": {"login": "bo"},
            "pull_request": {
                "number": job["id"],
                "title": "Write it down",
                "head": head,
                "base": {"repo": _REPOSITORY},
            },
            "review": {"state": "changes_requested", "body": f"Write down {change}"},
        }
        self._client.call("POST", f"/hooks/{FORGE_FEED['topic']}", event, change)
