"""Runs git."""

import asyncio
from pathlib import Path

from airc_core import AircError


async def git(repo: Path, *args: str) -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        "git", "-C", repo, *args, stdout=pipe, stderr=pipe
    )
    out, err = await process.communicate()
    if process.returncode:
        problem = " ".join(err.decode(errors="replace").split())
        raise AircError(f"git can't read {repo}: {problem}")
    return out.decode(errors="replace").strip()
