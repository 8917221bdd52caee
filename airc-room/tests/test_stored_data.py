"""Opens what each release stored. scripts/write_sample_data.py wrote those folders.

Never change them to make this pass: add a migration.
"""

import re
import shutil
import socket
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from airc_room import Audience, File
from airc_room.app import Setup
from airc_room.chat.store import ChatRecords
from airc_room.config import load_config
from airc_room.domain.errors import NotFoundError
from airc_room.domain.messages import Turn
from airc_room.features.jobs.protocol import unpack
from airc_room.features.jobs.store import JobRows
from airc_room.testing import Clock, eventually
from airc_room.transports.lan import Lan
from airc_room.transports.web.sign_in import store as identities
from airc_room.transports.web.tokens import Tokens
from bus import BlobStore, Channel, Topic

FOLDERS = sorted(Path(__file__).with_name("data").iterdir())
STORED = [
    ("ci/builds", "Build 1 is green."),
    ("ana", "db: why is the café's order list slow?"),
    ("db", "Index orders.customer_id."),
    ("ana", "perf: who is on the LAN?"),
    ("airc", "Request 1: perf asks to run lanchat"),
    ("airc", "ana approved request 1 (perf asks to run lanchat)."),
    ("perf", "bob is online."),
    ("bob_developer@lan", "Send me the plan."),
    ("ana", "Here it is."),
    ("airc", "#9 will be delivered when bob_developer is back."),
    ("ana", "db: and the invoices?"),
]


def first_lines(messages):
    """Of the first three threads, which each sample has, in one spelling."""
    return [
        (
            m.sender.removesuffix("_developer"),
            re.sub(r"^Timer \d", "Timer", m.text.splitlines()[0]),
        )
        for m in messages
        if m.thread_id <= 3
    ]


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def old(request, bare, monkeypatch):
    monkeypatch.delenv("LANCHAT_HOME", raising=False)
    shutil.copytree(request.param, bare.home, dirs_exist_ok=True)
    bare.configure(**tomllib.loads((bare.home / "airc.toml").read_text()))
    # The peer's old port may be anybody's by now, so it gets one that refuses.
    with socket.socket() as away:
        away.bind(("127.0.0.1", 0))
        with closing(sqlite3.connect(bare.home / "lanchat/lanchat.db")) as db, db:
            db.execute(
                "UPDATE peers SET record = json_set(record, '$.endpoint', ?)",
                [f"http://127.0.0.1:{away.getsockname()[1]}"],
            )
        yield bare


async def test_the_room_goes_on_where_it_stopped(old):
    async with old.open() as live:
        store, node = live.room.store, (await (await Lan.of(live.room)).bridge()).node

        async def has_all():
            return len(first_lines(await live.messages())) >= len(STORED) + 4

        await live.room.until(has_all)
        await live.said()
        messages = first_lines(await live.messages())
        assert messages[: len(STORED)] == STORED
        assert sorted(messages[len(STORED) :]) == [
            ("ci/builds", "Build 2 is red."),
            ("db", "ok"),
            ("db", "ok"),
            ("timer", "Timer: Check the index."),
        ]
        remembered = [m["text"] for m in old.requests("db")[0].messages]
        assert "café" in remembered[0] and remembered[1] == "Index orders.customer_id."

        assert "order list" in await live.type("/search cafe")
        assert "-> db (address)" in await live.type("/why 2")
        assert "every 7 days" in await live.type("/timers")
        assert await store.threads.muted(1) == {"perf"}
        assert [holder.name for holder in await Tokens(store).all()] == ["cy"]
        [call] = await store.history.tool_calls("1")
        assert (call.approved_by, call.args) == ("ana", {"action": "list"})
        assert "bob_developer" in call.result
        totals = {total.name: total for total in await store.ledger.totals("agent")}
        assert (totals["perf"].calls, totals["perf"].output_tokens) == (2, 5)

        asked, answered = node.history()
        assert (asked.content, asked.peer) == ("Send me the plan.", node.peer("bob").id)
        assert answered.status == "queued"
        assert Path(answered.files[0].path).read_text() == "Ship on Friday.\n"
        assert await store.state("lan-cursors").get(node.me.id), "it has a new identity"
        assert not [report for report in live.reports if "failed" in report]


@pytest.mark.parametrize("old", FOLDERS[1:], ids=lambda f: f.name, indirect=True)
async def test_changes_files_notes_members_and_jobs_are_kept(old, tmp_path):
    old.configure(airc={"jobs": {"repo": str(tmp_path), "workers": 0}})
    async with old.open() as live, load_config().bus.connect() as bus:
        store = live.room.store
        view = store.view(Audience.operator())
        launch, question, _, plan = await store.log.after(10, limit=4)
        assert (launch.text, bool(launch.edited)) == ("We launch in June.", True)
        assert [reaction.emoji for reaction in launch.reactions] == ["👍"]
        assert question.id == launch.id + 2, "the deleted message is back"
        file = await view.file(plan.attachments[0].id)
        assert file == File("plan.txt", b"Ship on Friday.\n")

        await live.type(f"/t {launch.thread_id}")
        for command, shown in {
            "/search june": "We launch in June.",
            "/memory": "Releases need two reviews.",
            "/timers": "Stand-up.",
            "/cases": "Is the table ready?",
            "/mode": "addressed",
            "/jobs": "Job 1 waits for a worker",
        }.items():
            assert shown in await live.type(command)
        order = unpack((await bus.channel("airc.jobs").next()).env)
        assert order.spec.task == "Mend the totals."

        [private] = [m for m in await live.messages() if "between us" in m.text]
        with pytest.raises(NotFoundError):
            await store.view(Audience.of_space("local")).message(private.id)
        assert await view.message(private.id) == private


@pytest.mark.parametrize("old", FOLDERS[2:], ids=lambda f: f.name, indirect=True)
async def test_waits_decisions_items_rounds_traces_and_logins_are_kept(old, tmp_path):
    old.configure(airc={"jobs": {"repo": str(tmp_path), "workers": 0}})
    old.script("net", then="No loss.")
    old.script("lead", then="It is not the network.")
    with closing(sqlite3.connect(old.home / "airc.db")) as db:
        [[written]] = db.execute("SELECT max(ts) FROM messages")
    with Clock(start=written + 60) as clock:  # Before its waits and logins expire.
        clock.let_run()
        async with old.open() as live:
            await eventually(lambda: old.requests("lead"))
            said, store = await live.said(), live.room.store
            assert [text for who, text in said if who in ("lead", "net")] == [
                "Roll it back.",
                "net: Any packet loss?",
                "No loss.",
                "It is not the network.",
            ]
            told = old.requests("lead")[0].text
            assert "No loss." in told and "It is staging." in told

            [reply] = [m for m in await live.messages() if m.text == "Roll it back."]
            await live.type(f"/t {reply.thread_id}")
            for command, shown in {
                "/decisions": "Orders live in Postgres",
                "/todos": "Write the report",
                "/jobs": "Job 2 is complete",
                "/pending": "start round 2",
            }.items():
                assert shown in await live.type(command)
            rows = JobRows(store.reads)
            [first] = await rows.rounds(job := await rows.numbered(2))
            assert (first.summary, first.commit_id) == ("Taxed.", job.branch_commit)

            session = (old.home / "browser.txt").read_text()
            assert (await Tokens(store).owner(session)).name == "cy"
            known = await identities.of_account(store.reads, "web:cy")
            assert (known.email, known.groups) == ("cy@example.com", {"ops"})

    # The saved case runs, and so does one that is made from the stored trace now.
    assert old.run("eval", "save", str(reply.id), "--contains", "Roll").status == 0
    old.script("lead", then="Roll forward.")
    assert old.run("eval", str(old.home / "agents/lead/evals")).status == 0
    assert all("the deploy failed" in r.text for r in old.requests("lead")[1:3])
    assert len(old.requests("lead")) == 3


def test_the_bus_keeps_its_events_cursors_jobs_and_blobs(old):
    builds = Topic(old.home / "bus", "ci", "builds")
    texts = [env.payload["text"] for _, env in builds.read()]
    assert texts == ["Build 1 is green.", "Build 2 is red."]
    assert builds.info().cursors == {"airc.feed": 1}
    ref = Channel(old.home / "bus/channels/fixes").claim().env.payload["log"]
    assert BlobStore(old.home / "bus/blobs").get(ref) == b"The log of build 2."


# Rows as release 0.1 wrote them for what its sample lacks: an upload, and Matrix.
MORE_OF_0_1 = """
INSERT INTO threads VALUES (50, 'main', 'matrix:!a:x', 'main', 0, 999, 0);
INSERT INTO messages VALUES
    (100, 1, 'cy', 'notice', 'File a.txt (2 bytes)', 1, 'web:teammate:cy:1:k:file',
        NULL, '', NULL, NULL, 0),
    (101, 50, '@bo:x', 'human', '@airc:x hi', 1, 'matrix:!a:x:$asked',
        NULL, 'matrix:mention', NULL, NULL, 0),
    (102, 50, 'db', 'agent', 'sent', 1, 'reply:101:db', 101, '', NULL, NULL, 0),
    (103, 50, 'perf', 'agent', 'held', 1, 'reply:101:perf', 101, '', NULL, NULL, 0),
    (104, 1, 'app', 'notice', 'odd', 1, 'reply:x', NULL, '', NULL, NULL, 0);
INSERT INTO files VALUES ('web:teammate:cy:1:k:file', 'a.txt', CAST('hi' AS BLOB));
INSERT INTO matrix_events VALUES (102, 0, '$sent');
INSERT INTO matrix_threads VALUES (50, '$root', '$latest');
INSERT INTO matrix_drafts VALUES ('reply:101:perf', 50, 'perf', 'txn', '$draft', 3);
INSERT INTO state VALUES ('cursors', 'matrix', '104'), ('matrix', 'held:!a:x', '[103]'),
    ('matrix', 'answers', '{"$command": "as before"}');
"""


async def test_what_keys_and_transports_tables_held_becomes_columns_and_rows(bare):
    shutil.copyfile(FOLDERS[0] / "airc.db", bare.home / "airc.db")
    with closing(sqlite3.connect(bare.home / "airc.db")) as db:
        db.executescript(MORE_OF_0_1)
    async with Setup.load().open_store() as store:
        view, space = store.view(Audience.operator()), "matrix:!a:x"
        upload, asked, sent, held, odd = await store.log.after(99)
        assert await view.file(upload.attachments[0].id) == File("a.txt", b"hi")
        assert (upload.account, upload.full_text) == ("web:cy", "File a.txt (2 bytes)")
        assert (asked.account, asked.via) == ("matrix:@bo:x", "matrix")
        assert (asked.routing, sent.turn, odd.turn) == (
            "always",
            Turn(101, "db", 50),
            None,
        )
        for message, event_id in ((asked, "$asked"), (sent, "$sent")):
            assert await store.external_ids.of(message.id, space) == {0: event_id}
        waiting = await store.view(Audience.of_space(space)).changes(
            await store.cursors.get(space)
        )
        assert [change.message for change in waiting] == [held]
        records = ChatRecords(store.db)
        assert (await records.drafts())[held.turn].external_id == "$draft"
        assert await records.ends_of(50) == ("$root", "$latest")
        assert (
            await store.command_runs.begin(f"{space}:$command")
        ).answer == "as before"
        assert (await view.message(2)).account == "operator"
        assert [(await view.message(n)).via for n in (8, 9)] == ["lan", "lan"]
