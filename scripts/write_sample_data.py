"""Writes a small data folder with this version, for later versions to open.

Run it once for a release that changes a format, and never over an older folder.
"""

import argparse
import asyncio
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import tomlkit

from airc_room import File, Message
from airc_room.app import Setup, open_room
from airc_room.config import load_config
from airc_room.domain.messages import Kind
from airc_room.features.jobs.link import RoomLink
from airc_room.features.jobs.protocol import Addresses, Result, unpack
from airc_room.features.schedules.store import Timer, TimerRows
from airc_room.features.schedules.timing import Timing
from airc_room.room import Caller
from airc_room.testing import LiveRoom, Reply, ScriptedRoom, eventually
from airc_room.transports.lan import Lan
from airc_room.transports.web.sign_in import store as identities
from airc_room.transports.web.sign_in.store import Identity
from airc_room.transports.web.tokens import TokenOwner, Tokens, TokenScope
from bus import BlobStore, Channel, Envelope, Topic
from lanchat.testing import Loopback, introduce

CONFIG = {
    "transport": {"kind": ["console", "lan"]},
    "lanchat": {"nick": "ana", "host": "127.0.0.1", "discovery": False},
    "approvals": {"require": ["lanchat"]},
    "airc": {"feeds": [{"topic": "ci/builds", "kind": "event", "thread_key": "ci"}]},
}
_NOT_DATA = shutil.ignore_patterns("*.log", "*lock", "*.owner")
_WEEK = 7 * 86400
_PATCH = b"""diff --git a/tax b/tax
new file mode 100644
--- /dev/null
+++ b/tax
@@ -0,0 +1 @@
+19%
"""


async def talk(room: ScriptedRoom, scratch: Path) -> None:
    room.script("db", "Index orders.customer_id.")
    room.script("perf", Reply.call("lanchat", action="list"), "bob is online.")
    (note := scratch / "plan.txt").write_text("Ship on Friday.\n")
    async with room.open() as live, Loopback(scratch) as lan:
        await live.said()
        node = (await (await Lan.of(live.room)).bridge()).node
        bob = await lan.start("bob", workspace=Path("/shop"))
        await introduce(bob, node)
        await live.say("db: why is the café's order list slow?")
        await live.say("perf: who is on the LAN?")
        await live.say("/approve")
        await live.say("/mute perf")
        await bob.send("ana", "Send me the plan.")
        await eventually(node.history)
        await lan.stop("bob")
        await node.send("bob", "Here it is.", file=note)
        await eventually(lambda: not node.peer("bob").online)
        await live.said()


async def work_together(room: ScriptedRoom, scratch: Path) -> None:
    """In threads of their own: what changes a message, and what features keep."""
    git = ["git", "-c", "user.name=ana", "-c", "user.email=ana@example.com", "-C"]
    subprocess.run([*git, scratch, "init", "-q", "shop"], check=True)
    commit = ["commit", "-q", "--allow-empty", "-m", "Start"]
    subprocess.run([*git, scratch / "shop", *commit], check=True)
    room.configure(airc={"jobs": {"repo": str(scratch / "shop"), "workers": 0}})
    room.script("db", "Vacuum it first.")
    async with room.open() as live:
        await live.type("/new Launch")
        await live.type("/mode addressed")
        plan = [File("plan.txt", b"Ship on Friday.\n")]
        for text in ("We launch in May.", "A slip of the hand.", "Is the table ready?"):
            await live.say(text)
        *_, launch, slip, question = await live.messages()
        await live.type(f"/edit {launch.id} We launch in June.")
        await live.type(f"/react {launch.id} 👍")
        await live.type(f"/delete {slip.id}")
        await live.say(f"/missed db {question.id}")
        await live.room.post(launch.thread_id, "bo", Kind.HUMAN, "A plan.", files=plan)
        await live.type("/remember Releases need two reviews.")
        await live.type("/remind weekdays 9:30 Stand-up.")
        await live.say("/job Mend the totals.")
        await live.say("/approve")
        await eventually(lambda: (room.home / "bus/channels/airc.jobs").exists())
        await live.type("/private Salaries")
        await live.say("This stays between us.")


async def take_a_job_to_its_review(live: LiveRoom) -> None:
    """Job 2 has had a round, and the next waits for an approval. Job 1 stays queued."""
    await live.type("/job Add a tax.")
    await live.say("/approve")
    async with load_config().bus.connect() as bus:
        first, second = [await bus.channel("airc.jobs").next() for _ in range(2)]
        link = RoomLink(bus, Addresses.of("airc"), unpack(second.env))
        patch = {"patch": await bus.put_blob(_PATCH)}
        progress = link.progress.model_copy(update=patch)
        await link.send(Result(status="complete", summary="Taxed.", progress=progress))
        await second.complete()
        await first.release()
    result = await _shown(live, "Taxed.")
    thread = await live.seat.caller.view.thread(result.thread_id)
    await Caller(live.room, thread, "bo", account="web:bo").post("job 2: Use euros.")
    await _shown(live, "asks to start round 2")


async def handle_an_incident(room: ScriptedRoom) -> None:
    """It ends while lead waits for net, with a correction from a second person."""
    for handle in ("lead", "net"):
        room.add_persona(handle)
    question = Reply.call("ask", agents=["net"], question="Any packet loss?")
    room.script("lead", "Roll it back.", question)
    room.script("net", Reply("Cut off.", hold=(hold := threading.Event())))
    async with room.open() as live:
        await live.type("/new Incident")
        await live.type("/decide Orders live in MySQL.")
        await live.type("/decide replace 2: Orders live in Postgres, because of locks.")
        await live.type("/todo @lead Write the report by in 6 days")
        await live.say("lead: the deploy failed.")
        reply = str((await live.messages())[-1].id)
        save = ("eval", "save", reply, "--contains", "Roll")
        saved = await asyncio.to_thread(room.run, *save)
        assert not saved.status, saved.err
        await take_a_job_to_its_review(live)
        await live.type("lead: why is checkout slow?")
        await eventually(lambda: room.requests("net"))
        bo = Caller(live.room, live.seat.thread, "bo", account="web:bo")
        await bo.post("It is staging.")
    hold.set()


async def _shown(live: LiveRoom, words: str) -> Message:
    async def found() -> list[Message]:
        return [m for m in await live.messages() if words in m.text]

    return (await live.room.until(found))[0]


async def leave_work(home: Path) -> None:
    """What the next start must take up."""
    async with open_room(Setup.load()) as room:
        await room.post(1, "ana", Kind.HUMAN, "db: and the invoices?")
        timer = Timer(1, "db", "Check the index.", Timing(time.time(), 0, _WEEK))
        await TimerRows(room.store.db).add(timer, cap=2)
        tokens, now = Tokens(room.store), time.time()
        cy = TokenOwner("cy", TokenScope.TEAMMATE, expires=now + _WEEK)
        await tokens.add(cy, room.roster)
        session = await tokens.begin_session("cy", _WEEK, renews=True)
        (home / "browser.txt").write_text(session)  # As cy's browser would keep it.
        address, groups = "cy@example.com", frozenset(["ops"])
        known = Identity(
            cy.account, "https://id.example.com", "7", address, groups, now
        )
        await room.store.db.write(lambda tx: identities.save(tx, known))


async def write(target: Path, scratch: Path) -> None:
    os.environ["LOGNAME"] = "ana"
    os.environ.pop("LANCHAT_HOME", None)
    with ScriptedRoom(home := scratch / "home") as room:
        room.configure(**CONFIG)
        room.add_persona("db", "Databases and queries.")
        room.add_persona("perf", "Profiling and speed.", tool_groups=["lanchat"])
        builds = Topic(home / "bus", "ci", "builds")
        builds.publish(Envelope("build", {"text": "Build 1 is green."}))
        await talk(room, scratch)
        await work_together(room, scratch)
        await handle_an_incident(room)
        await leave_work(home)
    builds.publish(Envelope("build", {"text": "Build 2 is red."}))
    log = BlobStore(home / "bus/blobs").put(b"The log of build 2.")
    Channel(home / "bus/channels/fixes").publish(Envelope("fix", {"log": log}))
    (home / "airc.toml").write_text(tomlkit.dumps(CONFIG))
    shutil.copytree(home, target, ignore=_NOT_DATA)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as airc-room/tests/data/0.2")
    if (folder := parser.parse_args().folder).exists():
        parser.error(f"{folder} exists. Name a new folder.")
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(write(folder, Path(temporary)))
