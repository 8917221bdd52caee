"""`commit-watch-worker`: takes queued fixes, and makes each in a clone of its own."""

import argparse
import asyncio
import hashlib
import logging
import shutil
import sys
from pathlib import Path

from airc_core import AircError, paths
from airc_core.errors import describe
from airc_core.supervision import supervise
from airc_room.config import Config, load_config
from bus import AsyncClaim, Bus, BusError
from commit_watch.events import FIXED, FIXES, Fix, Fixed
from commit_watch.git import git
from commit_watch.settings import settings_of
from deepagent import Job, JobBusyError
from deepagent.coding import coding_tools
from deepagent.loop import run_job

_ATTEMPTS = 5
_PATCH = ".git/fix.patch"
_MOST_PATCH_BYTES = 10 * 1024 * 1024


class Worker:
    def __init__(self, cfg: Config, bus: Bus) -> None:
        self._cfg = cfg
        self._settings = settings_of(cfg)
        self._bus = bus
        # One attempt is kept back, to tell the thread that the others were cut off.
        lease, attempts = self._settings.lease, _ATTEMPTS + 1
        self._channel = bus.channel(FIXES, lease=lease, max_attempts=attempts)

    async def serve(self) -> None:
        while True:
            await self.take_one()

    async def take_one(self) -> None:
        claim = await self._channel.next()
        print(f"Took {claim.env.message_id}, attempt {claim.attempts}", flush=True)
        try:
            # If the claim is lost, the group cancels the work.
            async with asyncio.TaskGroup() as tasks:
                renewing = tasks.create_task(claim.keep_alive())
                fixed = await self._attempt(claim)
                renewing.cancel()
        except asyncio.CancelledError:
            await claim.release()
            raise
        # In this order, a crash between the two repeats the outcome and can't lose it.
        await self._bus.publish(FIXED, fixed.envelope())
        await claim.complete()
        print(f"Finished {fixed.job}: {fixed.status}", flush=True)

    async def _attempt(self, claim: AsyncClaim) -> Fixed:
        job_id = claim.env.message_id
        try:
            if claim.attempts > _ATTEMPTS:
                raise AircError(f"Its worker was cut off {_ATTEMPTS} times.")
            return await self._fix(job_id, Fix.model_validate(claim.env.payload))
        except JobBusyError:
            raise
        except (AircError, ValueError) as error:
            return Fixed(job=job_id, status="failed", summary=str(error))

    async def _fix(self, job_id: str, fix: Fix) -> Fixed:
        settings = self._settings
        name = f"fix-{hashlib.sha256(job_id.encode()).hexdigest()[:10]}"
        job = Job(paths.data_dir() / "jobs" / name)
        job.start(fix.task, settings.limits)
        print(f"To watch it: deepagent log --follow {name}", flush=True)
        clone = job.folder / "clone"
        if not clone.exists():
            await self._clone(clone)
        async with coding_tools(clone, settings.tool_flags) as coding:
            check = coding.check(settings.check) if settings.check else None
            outcome = await run_job(
                job, self._cfg, coding.system_prompt, coding.tools, check=check
            )
            # In the sandbox too: git can be made to run what the agent left there.
            diff = f"git diff --cached --binary fix-base > {_PATCH}"
            problem = await coding.check(f"git add --all --ignore-errors; {diff}")()
        file = clone / _PATCH
        if problem or file.is_symlink() or not file.is_file():
            raise AircError(f"No patch could be made of {clone}. {problem or ''}")
        if file.stat().st_size > _MOST_PATCH_BYTES:
            raise AircError(f"The patch is over 10 MB. It is in {file}.")
        patch = file.read_bytes()
        return Fixed(
            job=job_id,
            status=outcome.status,
            summary=outcome.summary,
            patch=await self._bus.put_blob(patch) if patch else "",
            preview=patch.decode(errors="replace"),
        )

    async def _clone(self, clone: Path) -> None:
        repo, draft = self._settings.repo, clone.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        base = await git(repo, "rev-parse", "--verify", self._settings.branch)
        # With hard links, the agent could write to the original's objects.
        await git(repo, "clone", "--no-hardlinks", "--no-checkout", ".", str(draft))
        await git(draft, "checkout", "--detach", base)
        await git(draft, "tag", "--no-sign", "fix-base")
        draft.rename(clone)


async def _run(config: Path | None, *, once: bool) -> None:
    cfg = load_config(config)
    logging.basicConfig(filename=paths.log_file("commit-watch-worker"))
    async with cfg.bus.connect() as bus:
        worker = Worker(cfg, bus)
        print("Waiting for a job", flush=True)
        await (worker.take_one() if once else supervise("Work", worker.serve, print))


def main() -> None:
    parser = argparse.ArgumentParser("commit-watch-worker", description=__doc__)
    parser.add_argument("--config", type=Path, help="default: airc's own")
    parser.add_argument("--once", action="store_true", help="do one job, then exit")
    args = parser.parse_args()
    try:
        asyncio.run(_run(args.config, once=args.once))
    except KeyboardInterrupt:
        sys.exit(130)
    except (AircError, BusError, OSError, ExceptionGroup) as error:
        print(f"commit-watch-worker: {describe(error)}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
