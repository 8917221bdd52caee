"""Runs one room through a simulated year, and fails if anything grew without a rule.

The room is pruned every week. Each size's peak in the last third of the weeks is
compared with its peak in the middle third. Single weeks won't do, since the bus drops
whole segments. Vectors are random: the encoder would need most of an hour, and a
vector's size is the same whatever it holds.
"""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sizes import Sizes, measure, peaks, report
from traffic import Traffic, configure

from airc_room.cli import prune
from airc_room.testing import Clock, ScriptedRoom
from bus import connect

KEEP_DAYS = 30
_QUARTERS = 7 * 4
_random = np.random.default_rng(0)
_real_time = time.time


def date_new_files(folder: Path) -> None:
    """The system has dated them by its own time, which is long past in the room."""
    for path in folder.rglob("*"):
        if path.stat().st_mtime <= _real_time():
            os.utime(path, (time.time(), time.time()))


async def soak(team: ScriptedRoom, clock: Clock, weeks: int, total: int) -> bool:
    history: list[Sizes] = []
    pruning = argparse.Namespace(days=KEEP_DAYS, dry_run=False, config=None, db=None)
    async with team.open() as live, connect(str(team.home / "bus")) as bus:
        room, traffic = live.room, Traffic(live, bus)
        room.search.load_encoder = lambda: lambda _: (_random.normal(size=384), 1)
        for week in range(weeks):
            for quarter in range(week * _QUARTERS, (week + 1) * _QUARTERS):
                await traffic.send(quarter, -(-total // (weeks * _QUARTERS)))
                await room.settled()
                clock.advance(6 * 3600)
                date_new_files(team.home / "bus")
                await asyncio.sleep(0.01)  # What has come due starts.
                await room.settled()
                for report_line in live.reports:
                    print(report_line, file=sys.stderr)
                live.events.clear()
                team.model.requests.clear()
            print(f"Week {week + 1}: ", end="")
            await prune.run(pruning)
            while any(await room.search.indexer.waiting()):
                await room.search.indexer.index_step()
                await room.search.encode_step()
            history.append(measure(team.home))
        sql = "SELECT count(*) FROM messages WHERE sender = 'timer' AND NOT deleted"
        if (fired := await room.store.db.value(sql)) < _QUARTERS // 3:
            sys.exit(f"Only {fired} timers have fired lately.")
        print(f"The log reached {await room.store.log.last_id():,}.")
    third = weeks // 3
    print(f"{'':28} {'middle third':>14} {'last third':>14}")
    return report(peaks(history[-2 * third : -third]), peaks(history[-third:]))


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks", type=int, default=52)
    parser.add_argument("--messages", type=int, default=500_000)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        ScriptedRoom(Path(home)) as team,
        Clock() as clock,
    ):
        configure(team, KEEP_DAYS)
        clock.let_run()
        return 0 if await soak(team, clock, args.weeks, args.messages) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
