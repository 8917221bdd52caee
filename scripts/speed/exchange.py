"""CPU per routed exchange, beside AutoGen's SelectorGroupChat."""

import asyncio
import subprocess
from pathlib import Path

from rig import exchange, home, model_server
from workload import around

TURNS = 500
AUTOGEN = ("autogen-agentchat==0.7.5", "autogen-ext[openai]==0.7.5")


async def measure(url: str) -> tuple[list[float], list[float]]:
    """The two take turns, so that both meet the same load on the machine."""
    command = ["uv", "run", "--quiet", "--no-project", "--isolated"]
    command += [f"--with={package}" for package in AUTOGEN]
    command += [str(Path(__file__).with_name("autogen_side.py")), url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ours, theirs = [], []
    with home(url) as room, subprocess.Popen(command, **pipes) as other:
        async with room.open() as live:
            for _ in range(TURNS):
                ours.append(await exchange(live))
                print(file=other.stdin, flush=True)
                theirs.append(float(other.stdout.readline()))
    return ours, theirs


if __name__ == "__main__":
    with model_server() as url:
        airc, autogen = asyncio.run(measure(url))
    for turn in (10, 100, TURNS):
        a, b = around(airc, turn), around(autogen, turn)
        print(
            f"turn {turn:3}: airc {a:5.1f} ms, AutoGen {b:5.1f} ms, ratio {a / b:.2f}"
        )
