"""CPU, memory and disk of one thread that grows far past its window."""

import asyncio
import os
from pathlib import Path

from rig import exchange, home, model_server
from workload import around

EARLY, LATE = 500, 5000


def resident_mb() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


async def main(url: str) -> None:
    with home(url, window=16_000) as room:
        async with room.open() as live:
            seconds = [await exchange(live) for _ in range(EARLY)]
            memory = [resident_mb()]
            seconds += [await exchange(live) for _ in range(LATE - EARLY)]
            memory.append(resident_mb())
        disk = sum(file.stat().st_size for file in room.home.glob("airc.db*"))
    cpu = [around(seconds, EARLY), around(seconds, LATE)]
    for name, (early, late) in {"CPU ms": cpu, "memory MB": memory}.items():
        print(
            f"{name}: {early:.0f} at {EARLY}, {late:.0f} at {LATE}: {late / early:.2f}"
        )
    print(f"disk: {disk / 1e6:.1f} MB, {disk / (LATE * 600):.1f} times the text")


if __name__ == "__main__":
    with model_server() as url:
        asyncio.run(main(url))
