#!/usr/bin/env python3
"""Replays captured ggcode traffic against a new node on loopback.

    uv run scripts/replay_lanchat.py CAPTURES.jsonl

A line holds case, direction (to_ggcode or from_ggcode), method, path, headers, body and
status. The node takes the place of whoever received the request. Every URL in a body is
rewritten to a listener of this script. Exits 1 if a status differs unexpectedly.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from lanchat import Node, wire
from lanchat.testing import Loopback, Stranger

type Capture = dict[str, Any]

REFUSED_ON_PURPOSE = {
    "lenient_empty_object": (
        400,
        "a message without an id can't be told from a repeat",
    ),
    "dm_addressed_to_other_node": (404, "its sender would take it for delivered"),
}
_SET_BY_THE_CLIENT = {"host", "content-length", "accept-encoding"}


def hub_of(captures: list[Capture]) -> str:
    """The node id of the ggcode that was captured."""
    for capture in captures:
        if capture["direction"] == "from_ggcode" and capture["path"] == wire.PRESENCE:
            return str(json.loads(capture["body"])["node_id"])
    return ""


def rewritten(capture: Capture, hub: str, node: Node, listener: Stranger) -> str:
    body = str(capture["body"])
    if capture["direction"] == "from_ggcode":
        body = re.sub(r'("to_node_id": ?")[^"]+', rf"\g<1>{node.me.id}", body)
    elif hub:
        body = body.replace(hub, node.me.id)
    return re.sub(r'https?://[^/"\s]+', listener.presence["endpoint"], body)


async def offer(node: Node, listener: Stranger, folder: Path) -> str:
    """The path of an attachment of the node's, for downloads that succeeded."""
    (folder / "notes.txt").write_text("release notes\n")
    to = listener.presence["node_id"]
    (sent,) = await node.send([to], "", file=folder / "notes.txt")
    return wire.ATTACH + sent.files[0].id


async def replay(captures: list[Capture], folder: Path) -> Counter[str]:
    tally: Counter[str] = Counter()
    async with Loopback(folder) as lan:
        node = await lan.start("node", rate=1e6)
        listener, hub = await lan.stranger("listener", node), hub_of(captures)
        attachment = await offer(node, listener, folder)
        del listener.client.headers[wire.KEY_HEADER]
        for capture in captures:
            path, expected = "/" + capture["path"].lstrip("/"), capture["status"]
            if expected >= 500:  # The captured peer was told to fail. A node is not.
                tally["skipped"] += 1
                continue
            if path.startswith(wire.ATTACH) and expected == 200:
                path = attachment
            headers = capture["headers"].items()
            reply = await listener.client.request(
                capture["method"],
                node.me.endpoint + path,
                headers={
                    k: v for k, v in headers if k.lower() not in _SET_BY_THE_CLIENT
                },
                content=rewritten(capture, hub, node, listener),
            )
            if reply.status_code == expected:
                tally["agree"] += 1
                continue
            status, why = REFUSED_ON_PURPOSE.get(capture["case"], (0, ""))
            verdict = "refused on purpose" if status == reply.status_code else "differ"
            tally[verdict] += 1
            print(
                f"{verdict}: {capture['case']}: {reply.status_code}, not {expected}:"
                f" {why or reply.text.strip()}"
            )
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("captures", type=argparse.FileType(encoding="utf-8-sig"))
    try:
        captures = [json.loads(x) for x in parser.parse_args().captures if x.strip()]
    except ValueError as error:
        parser.error(f"each line must be a JSON object: {error}")
    with tempfile.TemporaryDirectory() as folder:
        tally = asyncio.run(replay(captures, Path(folder)))
    print(
        f"{len(captures)} exchanges: " + ", ".join(f"{n} {k}" for k, n in tally.items())
    )
    return 1 if tally["differ"] else 0


if __name__ == "__main__":
    sys.exit(main())
