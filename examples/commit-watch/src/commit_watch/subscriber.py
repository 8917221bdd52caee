"""Brings each commit into the room, in a thread of its own."""

from airc_room import Config, Room
from airc_room.subscribers.base import Announcement, TriageSubscriber
from bus import Envelope
from commit_watch.events import COMMITS, Commit
from commit_watch.settings import settings_of

REVIEW = "review"
"""The key of the follow-up prompt."""
_LONGEST_PATCH = 12_000


class Commits(TriageSubscriber):
    def __init__(self, cfg: Config, room: Room) -> None:
        settings = settings_of(cfg)
        super().__init__(
            cfg, room, "commits", COMMITS, focus=settings.focus, to=settings.to
        )

    async def announce(self, env: Envelope) -> Announcement:
        commit = Commit.of(env)
        patch = (await self.bus.get_blob(commit.patch)).decode()
        if len(patch) > _LONGEST_PATCH:
            patch = patch[:_LONGEST_PATCH] + "\n(The rest was cut.)"
        title = f"{commit.sha[:8]} {commit.subject}"
        return Announcement(
            f"New commit in {commit.repo} by {commit.author}: {title}\n\n{patch}",
            thread_key=commit.sha,
            title=title,
            follow_up=REVIEW,
        )
