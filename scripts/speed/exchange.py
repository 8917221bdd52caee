"""CPU per routed exchange, beside AutoGen's SelectorGroupChat."""

import asyncio
import json
import subprocess
from pathlib import Path

from rig import exchange, home, model_server
from workload import around

TURNS = 500
AUTOGEN = ("autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5")


async def ours(url: str, window: int) -> list[float]:
    with home(url, window) as room:
        async with room.open() as live:
            return [await exchange(live) for _ in range(TURNS)]


def theirs(url: str) -> list[float]:
    command = ["uv", "run", "--quiet", "--no-project", "--isolated"]
    command += [f"--with={package}" for package in AUTOGEN]
    command += [str(Path(__file__).with_name("autogen_side.py")), url, str(TURNS)]
    return json.loads(subprocess.check_output(command))


if __name__ == "__main__":
    with model_server() as url:
        airc, autogen = asyncio.run(ours(url, 1_000_000)), theirs(url)
    for turn in (10, 100, TURNS):
        a, b = around(airc, turn), around(autogen, turn)
        print(
            f"turn {turn:3}: airc {a:5.1f} ms, AutoGen {b:5.1f} ms, ratio {a / b:.2f}"
        )
