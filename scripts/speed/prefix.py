"""How much of each prompt repeats the one before, which a provider can cache."""

import asyncio
import json
from itertools import pairwise
from os.path import commonprefix

from rig import answer, exchange, home

TURNS = 50


async def main() -> None:
    with home() as room:
        room.model.script = answer
        async with room.open() as live:
            for _ in range(TURNS):
                await exchange(live)
    for name, who in {"the persona": "perf", "the coordinator": "Verdict"}.items():
        bodies = [request.body for request in room.requests(who)]
        prompts = [json.dumps([b.get("tools"), b["messages"]]) for b in bodies]
        repeated = sum(len(commonprefix(pair)) for pair in pairwise(prompts))  # noqa: RUF071
        sent = sum(map(len, prompts))
        print(f"{name}: {repeated / sent:.1%} of {sent:,} bytes")


if __name__ == "__main__":
    asyncio.run(main())
