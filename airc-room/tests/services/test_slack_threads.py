"""airc among a Slack team, with the defaults: threads, invitations, bots, commands."""

import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from airc_core.testing import Reply, eventually
from airc_core.testing.waiting import PATIENCE
from airc_room import Kind
from airc_room.chat import answer_threads, backfill, bots, streaming
from airc_room.transports.slack.manifest import ASK

from .slack_messages import ALERT, GRAFANA, TABLE
from .slack_peer import text_of
from .slack_workspace import BOT


@pytest.fixture
def peer(team, slack):
    team.configure(transport={"kind": "slack"})
    return slack


async def logged(live, text):
    async with asyncio.timeout(PATIENCE):
        while not (found := [m for m in await live.messages() if text in m.text]):
            await asyncio.sleep(0.02)
    return found[-1]


def read_by(team, persona):
    return "\n".join(m["text"] for m in team.requests(persona)[-1].messages)


async def test_invited_to_a_channel_with_a_past_it_needs_no_setting_up(team, peer):
    server, start = peer.server, int(time.time()) - 30 * 86400
    server.page_size, server.users["UANA"] = 200, {"tz": "Asia/Tokyo"}
    server.add_channel("C05", "alerts", ["UANA", "UBEN"])
    ana, times = peer.at("C05"), iter(range(start, start + 30 * 86400, 5000))

    def past(**fields):
        return server.keep("C05", ts=f"{next(times)}.000100", **fields)["ts"]

    old = past(user="UBEN", text="shall we move to Postgres?")
    for n in range(30):
        past(user="UANA", text=f"point {n} of the debate", thread_ts=old)
    past(user="UBEN", text="!redact hunter2", thread_ts=old)
    for n in range(300):
        past(user="UBEN", text=f"perf: old question {n}")
    past(user="UBEN", text="so we move", thread_ts=old, subtype="thread_broadcast")
    card = past(**GRAFANA, **ALERT)
    team.script("db", "the card", "the thread", "the table")
    async with team.open() as live:
        await peer.wait_for_bot(live)
        await server.join("C05", BOT, inviter="UANA")
        await ana.say("db: what does this mean?", thread_ts=card)
        assert (await ana.hears("the card"))["thread_ts"] == card
        assert "VolumeFull" in read_by(team, "db") and "97%" in read_by(team, "db")
        await ana.say("db: summarize this thread", thread_ts=old)
        await ana.hears("the thread")
        assert read_by(team, "db").count("of the debate") == 30
        assert "move to Postgres" in read_by(team, "db")
        assert "so we move" in read_by(team, "db")
        asked = await ana.say("db: which is slowest?", **TABLE)
        assert (await ana.hears("the table"))["thread_ts"] == asked
        assert "| eu \\| west | 840 |" in read_by(team, "db")
        assert "VolumeFull" in read_by(team, "db"), "It stands just above."
        await ana.say("!remind tomorrow 9:00 stand up")
        await ana.hears("Asia/Tokyo")
        due = await live.room.store.reads.value("SELECT due FROM timers")
        await ana.say("!remind in 1 second tell <@UBEN> and <!channel>")
        await ana.hears("<@UANA> Reminder 2: tell @ben")
        assert "old question 299" in await live.type("/search old question 299")
        assert (await live.type('/search "which is slowest"')).count("slowest") == 1
        texts = [message.text for message in await live.messages()]
    assert datetime.fromtimestamp(due, ZoneInfo("Asia/Tokyo")).hour == 9
    assert server.pings == ["<@UANA>"] and not team.requests("perf")
    assert sum("old question" in text for text in texts) == backfill.OF_A_CHANNEL - 3
    assert "is not shown" in texts[0] and "hunter2" not in str(texts)


@pytest.mark.parametrize("reply_in", ["thread", "channel"])
async def test_a_follow_up_under_a_question_knows_the_whole_exchange(
    team, peer, reply_in
):
    team.configure(slack={"reply_in": reply_in})
    team.script("perf", "it is the cache")
    async with team.open() as live:
        await peer.wait_for_bot(live)
        asked = await peer.say("perf: why is it slow, secret1234?")
        answer = await peer.hears("the cache")
        assert answer.get("thread_ts") == (asked if reply_in == "thread" else None)
        assert ('titled "#ops"' in read_by(team, "perf")) == (reply_in == "channel")
        await peer.edit(asked, "perf: why is it slow?")
        await peer.say("db: do you agree?", thread_ts=asked)
        other = await peer.hears("ok")
        assert "the cache" in read_by(team, "db") and "slow" in read_by(team, "db")
        assert other["icon_emoji"] != answer["icon_emoji"]
        await peer.delete(asked)
        async with asyncio.timeout(PATIENCE):
            while any("slow" in m.text for m in await live.messages()):
                await asyncio.sleep(0.02)
    assert peer.server.calls["conversations.replies"] == 0


async def test_lines_typed_together_get_one_answer_and_a_stop_reaches_it(
    team, peer, hold, monkeypatch
):
    monkeypatch.setattr(answer_threads, "BURST_SECONDS", PATIENCE)
    team.script("perf", then=Reply("an answer", hold=hold))
    async with team.open() as live:
        await peer.wait_for_bot(live)
        asked = await peer.say("perf: it is slow")
        await eventually(lambda: team.requests("perf"))
        await peer.say("on staging, I mean")
        async with asyncio.timeout(PATIENCE):
            while sum("on staging" in m.text for m in await live.messages()) < 2:
                await asyncio.sleep(0.02)
        await peer.at("C01", "UBEN").say("!stop")
        await peer.hears("No agent is working")
        hold.set()
        await live.said()
        await peer.hears("an answer")
        assert "on staging" in read_by(team, "perf")
        hold.clear()
        await peer.say("perf: and now?")
        await eventually(lambda: "and now?" in read_by(team, "perf"))
        await peer.say("!stop")
        await peer.hears("ana stopped perf")
        await live.said()
    assert [m["thread_ts"] for m in peer.from_bot("an answer")] == [asked]


@pytest.mark.parametrize("trouble", [None, "expires", "is refused"])
async def test_work_shows_at_once_and_the_answer_streams(
    team, peer, hold, monkeypatch, trouble
):
    monkeypatch.setattr(streaming, "FIRST_PAUSE", 0)
    server, text = peer.server, "Tell <!channel> that it is the index. " * 4 + "Done."
    if trouble == "is refused":
        new = ("chat.startStream", "assistant.threads.setStatus")
        server.refuses = lambda method, _: method in new and "reserved_username"
    ask = Reply(calls=[("ask", {"agents": ["db"], "question": "why?"})])
    team.script("perf", ask, "so it is")
    team.script("db", Reply(text, hold=hold))
    async with team.open() as live:
        await peer.wait_for_bot(live)
        asked = await peer.say("perf: why?")
        draft = await peer.hears("Tell ")
        if trouble == "is refused":
            await eventually(lambda: server.find("C01", asked).get("ours") == ["eyes"])
        else:
            status = "perf is waiting for db; db is writing, for perf..."
            await eventually(lambda: (asked, status) in server.statuses)
            assert draft["is_streaming"] and draft["username"] == "db"
        if trouble == "expires":
            del draft["is_streaming"]
        hold.set()
        await peer.hears("so it is")
        await eventually(lambda: not server.find("C01", asked).get("ours"))
        await eventually(lambda: not server.statuses or not server.statuses[-1][1])
    assert text_of(draft).replace("\u2060", "") == text and not server.pings
    assert "is_streaming" not in draft
    assert bool(server.calls["chat.update"]) == bool(trouble)


async def test_a_change_is_followed_whole_and_an_added_mention_is_answered(team, peer):
    server = peer.server
    file = server.add_file("log.txt", b"the log")
    stub = {"id": file["id"], "file_access": "check_file_info"}
    forward = {"is_share": True, "author_name": "Ben", "text": "db: x", "files": [stub]}
    async with team.open() as live:
        await peer.wait_for_bot(live)
        await server.post("C01", user="USLACK", text="perf: a notice of Slack's")
        said = await peer.say("teh forward", attachments=[forward])
        await peer.edit(said, "the forward")
        fixed = await logged(live, "the forward\n> Forwarded from Ben:\n> db: x")
        assert [each.name for each in fixed.attachments] == ["log.txt"]
        unfurl = {"from_url": "https://a.test", "title": "A page"}
        await server.change("C01", said, is_edit=False, attachments=[forward, unfurl])
        await logged(live, "> A page")
        card = await server.post("C01", **GRAFANA, text="Firing")
        await server.change("C01", card, is_edit=False, text="Resolved")
        assert (await logged(live, "Resolved")).kind is Kind.EVENT
        assert await live.said() == [("Grafana", "Resolved")]
        team.script("Verdict", team.verdict("db"))
        await peer.edit(said, f"<@{BOT}> the forward")
        assert (await peer.hears("ok"))["thread_ts"] == said
        assert "the log" in read_by(team, "db")
        await peer.say("perf: through an app", bot_id="BAPP", app_id="A01")
        await eventually(lambda: len(peer.from_bot()) == 2)
        await peer.say("this one", subtype="file_share", files=[{"name": "old.txt"}])
        await logged(live, "this one\n`old.txt` was not read: Slack hides it")
        assert any("posts as BGRAFANA" in line for line in live.reports)
    assert len(team.requests("db")) == len(team.requests("perf")) == 1


async def test_a_listed_bot_is_triaged_and_a_loop_with_it_ends(team, peer, monkeypatch):
    monkeypatch.setattr(bots, "MOST_IN_A_ROW", 3)
    team.configure(slack={"wake_bots": ["BGRAFANA"]})
    team.script("Verdict", then=team.verdict("db"))
    server = peer.server
    async with team.open() as live:
        await peer.wait_for_bot(live)
        await server.post("C01", subtype="bot_message", bot_id="BOTHER", text="db: hi")
        alert = await server.post("C01", **GRAFANA, **ALERT)
        for n in range(1, 4):
            await eventually(lambda n=n: len(peer.from_bot("ok")) == n)
            where = {"thread_ts": alert} if n % 2 else {}
            await server.post("C01", **GRAFANA, text="Thanks!", **where)
        await peer.hears("3 posts of bots in a row")
        await live.said()
        assert len(peer.from_bot("ok")) == 3
        assert peer.from_bot()[0]["thread_ts"] == alert
        await peer.say("perf: I am here")
        await eventually(lambda: len(peer.from_bot("ok")) == 4)
        await server.post("C01", **GRAFANA, **ALERT)
        await eventually(lambda: len(peer.from_bot("ok")) == 5)


async def test_only_an_invitation_by_somebody_with_the_right_counts(team, peer):
    server = peer.server
    server.users |= {"UGUEST": {"is_restricted": True}, "UBOSS": {"is_admin": True}}
    server.channels["C01"]["members"].append("UGUEST")
    inviters = {"C11": "UGUEST", "C12": "UFAR", "C13": "UBOSS", "C14": "UANA"}
    for id, inviter in inviters.items():
        server.add_channel(id, id.lower(), [inviter])
    async with team.open() as live:
        await peer.wait_for_bot(live)
        for id in ("C11", "C12", "C13"):
            await server.join(id, BOT, inviters[id])
            for _ in range(2):
                await peer.at(id, inviters[id]).say(f"<@{BOT}> perf: hello from {id}")
            await peer.at(id).hears("ok" if id == "C13" else "I don't read this")
        await live.said()
        assert not [m for m in await live.messages() if "C11" in m.text]
    await server.join("C14", BOT, "UANA")
    await peer.at("C14").say("perf: while you were away")
    async with team.open() as live:
        await peer.at("C14").hears("ok")
        await peer.at("C13").say("!agents")
        await peer.at("C13").hears("Profiling")
        await server.leave("C13", BOT)
        await server.join("C13", BOT, "UFAR")
        await peer.at("C13").say(f"<@{BOT}> hello")
        await peer.at("C13").hears("I don't read this")
    assert len(peer.at("C11").from_bot()) == len(peer.at("C12").from_bot()) == 1


async def test_in_a_group_dm_only_those_it_would_answer_alone_wake_it(team, peer):
    async with team.open() as live:
        await peer.wait_for_bot(live)
        peer.server.add_channel("G01", "mpdm", [BOT, "UANA", "UFAR"], is_mpim=True)
        await peer.at("G01", "UFAR").say("db: the runbooks?")
        await peer.at("G01").say("perf: what did he ask?")
        assert "thread_ts" not in await peer.at("G01").hears("ok")
    assert "the runbooks?" in read_by(team, "perf") and not team.requests("db")


async def test_the_command_answers_in_private_and_the_shortcut_in_a_thread(team, peer):
    server = peer.server
    card = server.keep("C01", **GRAFANA, **ALERT)["ts"]
    server.add_channel("C09", "far", ["UANA"])
    team.script("Verdict", team.verdict("db"), team.verdict("db"))

    async def slash(text, channel="C01"):
        answers = await server.slash(channel, "UANA", text)
        return (await eventually(lambda: answers))[0]

    async with team.open() as live:
        await peer.wait_for_bot(live)
        assert "/airc agents" in await slash("")
        assert "Profiling" in await slash("agents")
        assert "I don't read this" in await slash("agents", "C02")
        assert "not in this conversation" in await slash("agents", "C09")
        assert "direct messages" in await slash("is the disk full?")
        await peer.at("DANA").hears("ok")
        assert not peer.from_bot()
        await server.shortcut("C01", "UANA", card, ASK)
        assert (await peer.hears("ok"))["thread_ts"] == card
    assert "VolumeFull" in read_by(team, "db")
    assert peer.from_bot()[0]["username"] == "ana via airc"


async def test_what_people_leave_unanswered_is_answered_in_a_thread(team, peer):
    team.configure(slack={"mode": "unanswered"})
    team.configure(airc={"orchestrator": {"unanswered_after": 0.2}})
    team.script("Verdict", team.verdict("db"))
    team.script("db", "a partial one")
    async with team.open() as live:
        await peer.wait_for_bot(live)
        asked = await peer.say("which index?")
        assert (await peer.hears("a partial one"))["thread_ts"] == asked
        assert await live.room.store.routing.threads_with_waiting() == []
