"""Kills a busy room with SIGKILL again and again, then checks what it stored.

The seed fixes the traffic and the moments drawn. The scheduler still varies each run.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from multiprocessing.process import BaseProcess
from pathlib import Path

import chat_service
import processes
from actor import Actor
from check import faults
from client import Client
from evidence import Evidence, tool_runs
from job_stories import JobStories
from stage import PATIENCE, staged, wait
from stories import Stories
from traffic import Traffic
from unfinished import FIRING, JOB, cut_off, unfinished

from airc_core.testing.needs import free_port
from airc_room.app.upkeep.backups import REPLACED
from airc_room.testing import ScriptedRoom

_EARLY_SHARE = 0.1
_MOST_STEPS = 8
_JOB_EVERY, _RESTORE_EVERY = 15, 25
"""In kills."""
_WORKER_KILLS = 2
"""For a job's round, which fails at its fifth loss of a worker. A restore is one."""


class Run:
    def __init__(self, room: ScriptedRoom, port: int, seed: int) -> None:
        self._room, self._home, self._folder = room, room.home, room.home.parent
        self._log = self._folder / "output.txt"
        self._chance, draws = random.Random(seed), random.Random(-seed)
        self._seen = Evidence()
        self._actor = Actor(room, self._seen)
        self._client = Client(port)
        self._stories = Stories(self._home, self._client, draws, self._seen)
        self._jobs = JobStories(self._stories, self._client, draws, self._seen)
        self._traffic = Traffic(self._stories, draws, self._actor.answered)
        self._counts, self._hits = Counter[str](), Counter[str]()
        self._worker: BaseProcess | None = None
        self._worker_kills_left = 0
        self._has_job = False

    def play(self, rounds: int) -> dict[str, object]:
        try:
            self._traffic.start()
            for number in range(1, rounds + 1):
                self._round(number)
            self._finish()
        finally:
            self._kill_worker()
            evidence = json.dumps(asdict(self._seen))
            (self._folder / "evidence.json").write_text(evidence)
        return self._report()

    def _round(self, number: int) -> None:
        is_job_due = self._jobs.rounds_left or number % _JOB_EVERY == 1
        if is_job_due and not (self._has_job or self._jobs.is_sending):
            self._traffic.add(self._jobs.next())
            self._worker_kills_left = _WORKER_KILLS
        if number % _RESTORE_EVERY == 3:
            moment = self._back_up_and_restore()
        elif number > 1 and self._chance.random() < _EARLY_SHARE:
            with self._running():
                time.sleep(self._chance.uniform(0, 0.5))
            moment = "the start"
        else:
            with self._running():
                self._let_work()
            moment = ""
        left = cut_off(self._home, self._seen.hours)
        self._has_job = JOB in left
        if JOB in left and self._worker_kills_left and self._chance.random() < 0.3:
            self._worker_kills_left -= 1
            self._counts["kills of a job's worker"] += 1
            self._kill_worker()
        # Only now, since a firing that is still unanswered would stand for the next.
        if FIRING not in left and (number == 1 or self._chance.random() < 0.3):
            self._seen.hours += 1
        self._counts["kills"] += 1
        self._hits.update(hit := [moment] if moment else left)
        print(f"kill {number}: {', '.join(hit) or 'idle'}", file=sys.stderr)

    @contextmanager
    def _running(self) -> Iterator[None]:
        room = processes.start(self._log, "--headless", hours=self._seen.hours)
        self._worker = self._worker or processes.start(self._log, "worker")
        try:
            yield
            if not (room.is_alive() and self._worker.is_alive()):
                sys.exit(f"A process ended by itself:\n{self._log.read_text()[-5000:]}")
        finally:
            processes.kill(room)

    def _kill_worker(self) -> None:
        if self._worker:
            processes.kill(self._worker)
        self._worker = None

    def _let_work(self) -> None:
        """Counted in steps, not seconds, so that a slow machine is hit at work too."""
        steps = self._actor.steps
        while steps.acquire(blocking=False):
            pass
        for _ in range(self._chance.randint(1, _MOST_STEPS)):
            if not steps.acquire(timeout=PATIENCE):
                sys.exit(f"The room stopped working:\n{self._log.read_text()[-5000:]}")
        time.sleep(self._chance.uniform(0, 0.15))

    def _back_up_and_restore(self) -> str:
        """Senders then repeat what they sent since the backup began, and no more."""
        actor, seen, archive = self._actor, self._seen, self._folder / "backup.tar.gz"
        with self._running():
            self._let_work()
            steps, posts = len(self._traffic.done), chat_service.last_post()
            known, made = {*seen.told, *tool_runs(self._folder)}, set(actor.made)
            self._command("backup", str(archive), "--force")
            self._let_work()
        self._kill_worker()
        with self._traffic.pause:
            self._command("restore", str(archive))
            # Moved, not removed, since the worker's sandbox may take a moment to end.
            shutil.rmtree(old := self._folder / "replaced", ignore_errors=True)
            next(self._home.glob(f"{REPLACED}*")).rename(old)
            self._traffic.rewind(steps)
        seen.undone_calls = list({*seen.undone_calls, *set(actor.calls) - known})
        seen.undone_posts += range(posts + 1, chat_service.last_post() + 1)
        seen.doubtful += actor.made - made
        self._counts["restores"] += 1
        return "a restore"

    def _command(self, *args: str) -> None:
        process = processes.start(self._log, *args)
        process.join()
        if process.exitcode:
            sys.exit(f"airc {args[0]} failed:\n{self._log.read_text()[-5000:]}")

    def _finish(self) -> None:
        """A last room does all that is left."""

        def is_idle() -> bool:
            left = unfinished(self._home, self._seen.hours)
            if JOB in left:
                self._client.approve_all()  # A cut-off /job asks at the next start.
            owed = self._stories.tasks.union(*self._seen.jobs.values())
            return not left and owed <= self._actor.answered

        def is_between_rounds() -> bool:
            self._client.approve_all()
            return not self._jobs.is_sending and JOB not in unfinished(self._home, 0)

        with self._running():
            self._let_work()
            while wait(is_between_rounds) and self._jobs.rounds_left:
                self._traffic.add(self._jobs.next())
            self._traffic.is_ending = True
            self._traffic.join(PATIENCE)
            # Twice, since the bus or the chat service may still hold something.
            for _ in range(2):
                wait(is_idle)
                time.sleep(1)

    def _report(self) -> dict[str, object]:
        seen, runs = self._seen, tool_runs(self._folder)
        labels = [*seen.accepted, *seen.lines, *seen.notes, *seen.jobs]
        labels += set(seen.items).union(*seen.jobs.values())
        return {
            **self._counts,
            "kills that left unfinished": self._hits,
            "accepted": Counter(label.partition("-")[0] for label in labels),
            "lines deleted": sum(text is None for text in seen.lines.values()),
            "notes forgotten": sum(not kept for kept in seen.notes.values()),
            "firings of the schedule": seen.hours,
            "sent to the chat service": chat_service.last_post(),
            "replies owed": sum(map(len, seen.accepted.values())) + seen.hours,
            "questions to a colleague": len(seen.answers),
            "tasks taken in by a running turn": len(self._actor.steered),
            "requests cut off and repeated": self._traffic.repeats,
            "tool runs": len(runs),
            "calls told as unknown": sum("is unknown" in r for r in seen.told.values()),
            "calls that ran between a backup and its restore": len(
                {*runs} & {*seen.undone_calls}
            ),
            "calls that ran again": len(runs) - len({*runs}),
            "faults": faults(self._folder) + self._room.model.rejected,
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder to use")
    args = parser.parse_args()
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists. Name a new folder.")
    with ExitStack() as stack:
        folder = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        room = stack.enter_context(staged(folder.absolute(), port := free_port()))
        report = Run(room, port, args.seed).play(args.rounds)
    print(json.dumps(report, indent=2))
    return 1 if report["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
