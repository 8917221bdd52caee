"""The hooks of jobs."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from airc_core import paths
from airc_room import Config, Room, Store
from airc_room.features.jobs.config import JOBS
from airc_room.plugins import DataFolder, Subcommand, Tables
from airc_room.plugins.contract import Check, Findings, Redacted, Redactor
from airc_room.store.columns import HISTORY

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from airc_room.features.jobs.hooks import JobHooks

PLUGIN_API_VERSION = 1


def build_tables() -> list[Tables]:
    from airc_room.features.jobs.tables import TABLES

    return [TABLES]


def build_folders() -> list[DataFolder]:
    def prune(before: float) -> int:
        from airc_room.features.jobs.folders import prune_folders
        from deepagent.retention import prune_jobs

        return prune_folders(before) + prune_jobs(paths.data_dir() / "jobs", before)

    # What lies deeper than a job's own files is its copy of somebody's repository.
    foreign = "[^/]+/[^/]+/"
    # A backup could catch a worker's copy before a step and its history after it. A
    # restored job goes on from the changes on the bus instead.
    transient = ["airc-job-*", "setups"]
    return [
        DataFolder("jobs", prune, "finished jobs", foreign, transient, columns=HISTORY)
    ]


def build_redactors(cfg: Config) -> list[Redactor]:
    async def search_commits(store: Store, secret: Redacted) -> Findings:
        from airc_room.features.jobs.redaction import commits_with

        found = [await commits_with(Path(repo), secret) for repo in sorted(repos)]
        return Findings(left=[line for lines in found for line in lines])

    repos = {config.repo for config in JOBS.of(cfg).repositories().values()}
    return [search_commits] if repos else []


def build_subcommands() -> list[Subcommand]:
    text = "take coding jobs from the bus, and run them"
    return [
        Subcommand("worker", text, f"{__package__}.subcommand", uses="--config --model")
    ]


def build_checks(cfg: Config, *, is_running: bool) -> dict[str, Check]:
    async def check(name: str) -> str:
        from airc_room.features.jobs.doctor import check_repository

        return await check_repository(JOBS.of(cfg), name)

    names = JOBS.of(cfg).repositories()
    return {f"jobs {name}".strip(): partial(check, name) for name in names}


def build_slow_checks(cfg: Config) -> dict[str, Check]:
    async def check(name: str) -> str:
        from airc_room.features.jobs.doctor import try_base

        return await try_base(JOBS.of(cfg), name)

    names = JOBS.of(cfg).repositories()
    return {f"base of jobs {name}".strip(): partial(check, name) for name in names}


def build_local_tools(cfg: Config, *, room: Room) -> dict[str, list[BaseTool]]:
    """Without a repository the group is empty, so that a persona may still name it."""
    return {"jobs": []}


def build_hooks(cfg: Config, room: Room) -> JobHooks | None:
    if not JOBS.of(cfg).repositories():
        return None
    from airc_room.features.jobs.hooks import JobHooks

    return JobHooks(room)
