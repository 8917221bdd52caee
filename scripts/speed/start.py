"""The time to a prompt, and the time of a search, on small and large stores."""

import asyncio
import os
import pty
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from rig import home
from workload import prose

from airc_room import Store

RARE = "zyzzyva"


def seconds(measure: Callable[[], float | None]) -> float:
    start = time.monotonic()
    return (measure() or time.monotonic()) - start


def import_langchain() -> None:
    subprocess.run([sys.executable, "-c", "import langchain.agents"], check=True)


def reach_prompt() -> float:
    """When the prompt first showed."""
    screen, terminal = pty.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    airc = Path(sys.executable).with_name("airc")
    with subprocess.Popen([airc], env=os.environ | {"TERM": "xterm"}, **ends) as room:
        shown = b""
        while b"[main]" not in shown:
            shown += os.read(screen, 65536)
        reached = time.monotonic()
        room.kill()
    os.close(screen)
    os.close(terminal)
    return reached


async def fill(db: Path, count: int) -> float:
    """Fills the store, with 10 messages that hold a rare word. Times a search."""
    async with Store.open(db) as store:
        thread = await store.threads.open("main", "local", "main")
        texts = (
            f"{prose(100)} {'' if n % (count // 10) else RARE}" for n in range(count)
        )
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.executemany(
                "INSERT INTO messages (thread_id, sender, kind, text, ts, origin)"
                " VALUES (?, 'ana', 'human', ?, 0, '')",
                ((thread.id, text) for text in texts),
            )
            connection.execute("UPDATE threads SET routed = last_id")
        times = []
        for _ in range(50):
            start = time.monotonic()
            hits = await store.log.search(RARE)
            times.append(time.monotonic() - start)
            assert len(hits) == min(count, 10)
    return median(times)


if __name__ == "__main__":
    searches = {}
    for count in (0, 10_000, 1_000_000):
        with home() as room:
            searches[count] = asyncio.run(fill(room.home / "airc.db", count))
            # In turns, so that both meet the same load on the machine.
            runs = [
                (seconds(reach_prompt), seconds(import_langchain)) for _ in range(9)
            ]
        took, baseline = map(median, zip(*runs, strict=True))
        print(
            f"{count:9,} messages: prompt in {took:.2f} s,"
            f" import langchain.agents in {baseline:.2f} s ({took / baseline:.2f}),"
            f" search in {searches[count] * 1000:.2f} ms"
        )
    print(f"search, a million to ten thousand: {searches[10**6] / searches[10**4]:.1f}")
