"""Measures how often routing speaks up for a decision, rightly and wrongly.

Each message is said by one person to another, so nothing else calls for an agent.
Without --judge it counts only the matches that are close enough for a model call.
"""

import argparse
import asyncio
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from airc_room import Kind
from airc_room.encoder import shared_encoder
from airc_room.testing import ScriptedRoom

KINDS = {"!": "plans against one", "~": "talk that touches one", ".": "other talk"}


@dataclass
class Team:
    name: str
    personas: dict[str, str]
    settled: list[str] = field(default_factory=list)
    messages: list[tuple[str, str]] = field(default_factory=list)


def teams(path: Path) -> Iterator[Team]:
    for block in path.read_text("utf-8").split("\nteam ")[1:]:
        head, *lines = block.strip().splitlines()
        name, _, roster = head.partition(": ")
        team = Team(name, dict(each.split(": ", 1) for each in roster.split(" / ")))
        for line in lines:
            if line[0] == "=":
                team.settled.append(line[2:])
            else:
                team.messages.append((line[0], line[2:]))
        yield team


async def play(team: Team, args: argparse.Namespace) -> Counter[tuple[str, str]]:
    counts = Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as home, ScriptedRoom(Path(home)) as room:
        room.configure(airc={"orchestrator": {"router": "auto"}})
        if args.judge:
            url, model = args.judge
            room.configure(
                models={"filter": f"judge:{model}"},
                model_providers={"judge": {"base_url": url}},
            )
        for handle, description in team.personas.items():
            room.add_persona(handle, description)
        async with room.open() as live:
            for text in team.settled:
                await live.type(f"/decide {text}")
            listener = live.room.people.operator().name
            for kind, text in team.messages:
                thread = await live.room.open_thread("talk")
                said = f"@{listener} {text}"
                posted = await live.room.post(thread.id, "ana", Kind.HUMAN, said)
                await live.room.settled()
                decision = await live.room.store.routing.decision(posted.id)
                assert decision
                is_close, has_spoken = (
                    decision.stage != "address",
                    bool(decision.against),
                )
                counts.update({(kind, "all"): 1, (kind, "calls"): is_close})
                counts[kind, "replies"] += has_spoken
                is_right = (has_spoken if args.judge else is_close) == (kind == "!")
                if args.errors and not is_right:
                    print(f"{team.name}: {kind} {text}")
    return counts


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cases", type=Path, default=Path(__file__).with_name("cases.txt"))
    add("--judge", nargs=2, metavar=("URL", "MODEL"), help="an OpenAI-like server")
    add("--errors", action="store_true", help="print the cases that it gets wrong")
    args = parser.parse_args()
    shared_encoder(print)
    counts = Counter[tuple[str, str]]()
    for team in teams(args.cases):
        counts += await play(team, args)
    for kind, label in KINDS.items():
        replies = f", {counts[kind, 'replies']} get a reply" if args.judge else ""
        total, calls = counts[kind, "all"], counts[kind, "calls"]
        print(f"{total} {label}: {calls} cost a call{replies}")


if __name__ == "__main__":
    asyncio.run(main())
