"""Who waits for whom, and what an outage or a budget does to a question."""

import json
import threading

import pytest

from airc_core.models import retries
from airc_core.testing import Reply
from airc_room import Kind
from airc_room.domain.events import Decided
from airc_room.room.spaces import SpaceRules
from airc_room.testing import eventually
from bus import Envelope

DOWN = Reply("overloaded", status=503, headers={"Retry-After": "0"})


@pytest.fixture
def dime(team, monkeypatch):
    """Each call costs $0.10, far more than its prompt suggests."""
    monkeypatch.setattr(retries.Catalog, "price", lambda _, model, usage: price(usage))

    def price(usage):
        return 0.001 if usage.output_tokens == 4000 else 0.1

    return team


async def heard(live, text):
    async def is_there():
        return any(text in m.text for m in await live.messages())

    await live.room.until(is_there)


async def decided(live, message_id):
    await live.room.until(lambda: live.room.store.routing.decision(message_id))


async def test_quick_lines_get_one_reply_that_saw_all(team, hold, clock):
    team.script("perf", Reply("first", hold=hold))
    async with team.open() as live:
        await live.type("perf: it is slow")
        await eventually(lambda: team.requests("perf"))
        for line in ("perf: since noon", "on the replica", "only for exports"):
            await live.type(line)
        await decided(live, 4)
        hold.set()
        assert await live.said() == [("perf", "ok")]
        assert "perf answers it with #1" in await live.type("/why 2")
    last = team.requests("perf")[-1].last
    assert "since noon" in last and "only for exports" in last


async def test_a_program_keeps_one_reply_a_message(team, hold):
    team.script("perf", Reply("ok", hold=hold))
    async with team.open() as live:
        for n in range(3):
            await live.seat.caller.post(f"perf: job {n}")
            await eventually(lambda: team.requests("perf"))
        await decided(live, 3)
        hold.set()
        assert await live.said() == [("perf", "ok")] * 3
    assert 'answer="later">perf: job 2' in team.requests("perf")[1].last


async def test_an_address_overtakes_a_coordinator_that_hangs(team, hold):
    team.script("Verdict", Reply(team.verdict("db"), hold=hold))
    async with team.open() as live:
        for name in ("ana", "ben"):
            await live.room.post(1, name, Kind.HUMAN, "anyone?")
        await live.type("perf: urgent")
        await heard(live, "ok")
    async with team.open() as live:  # What was overtaken is still owed.
        await live.said()
        assert "(coordinator)" in await live.type("/why 1")
    assert len(team.requests("perf")) == 1


@pytest.mark.parametrize("is_same_thread", [True, False])
async def test_a_person_is_next_in_line_behind_events(team, hold, is_same_thread):
    team.configure(airc={"orchestrator": {"max_concurrent_turns": 1}})
    team.script("perf", Reply("ok", hold=hold))
    async with team.open() as live:
        for n in range(5):
            thread = 1 if is_same_thread else (await live.room.open_thread("t")).id
            await live.room.post(thread, "ci", Kind.SYSTEM, f"alert {n}", to="perf")
        await eventually(lambda: team.requests("perf"))
        await live.seat.caller.post("perf: my question")
        await decided(live, 6)
        await live.type("/agents")  # By its answer, the turn has asked for a slot.
        hold.set()
        assert len(await live.said()) == 11
    assert "my question" in team.requests("perf")[1].last


async def test_an_event_that_a_person_waits_behind_gets_the_next_slot(team, hold):
    team.configure(airc={"orchestrator": {"max_concurrent_turns": 1}})
    team.script("perf", Reply("ok", hold=hold))
    async with team.open() as live:
        for n in range(6):
            thread = await live.room.open_thread("t")
            await live.room.post(thread.id, "ci", Kind.SYSTEM, f"alert {n}", to="perf")
        await eventually(lambda: team.requests("perf"))
        await live.room.post(thread.id, "ana", Kind.HUMAN, "perf: my question")
        await eventually(lambda: sum(isinstance(e, Decided) for e in live.events) == 7)
        hold.set()
        await live.said()
    assert any("alert 5" in r.last for r in team.requests("perf")[:2])


async def test_an_outage_gives_one_notice_and_then_the_answers(team):
    is_back = threading.Event()
    team.script("perf", then=lambda _: "ok" if is_back.is_set() else DOWN)
    async with team.open() as live:
        for text in ("perf: one", "perf: two"):
            await live.seat.caller.post(text)
        [(_, notice)] = await live.said()
        assert "will answer" in notice and "503" in notice
        assert "503" not in (await live.messages())[-1].public_text
        is_back.set()
        await heard(live, "ok")
        assert (await live.said())[1:] == [("perf", "ok")] * 2


async def test_a_turn_gives_up_after_outage_wait(team):
    team.configure(airc={"orchestrator": {"outage_wait": 0.3}})
    team.script("perf", then=DOWN)
    async with team.open() as live:
        await live.type("perf: one")
        await heard(live, "could not answer")


async def test_nobody_stands_in_for_a_muted_persona(team):
    team.script("Verdict", then=team.verdict("db"))
    async with team.open() as live:
        await live.type("/mute db")
        await live.room.post(1, "ci", Kind.SYSTEM, "the database is down")
        assert await live.said(1) == []
        assert "db is muted" in await live.type("/why")


async def test_in_addressed_mode_agents_speak_only_when_spoken_to(team):
    team.script("Verdict", team.verdict("db"))
    async with team.open() as live:
        await live.type("/mode addressed")
        assert await live.say("which index?") == []
        assert await live.say("perf: go") == [("perf", "ok")]
        assert team.requests("Verdict") == []
        await live.type("/new other")
        assert await live.say("which index?") == [("db", "ok")]
        assert "Usage" in await live.type("/mode quiet")


async def test_a_thread_follows_its_channel_and_that_its_transport(team):
    async with team.open() as live:
        room, seat = live.room, live.seat.caller
        room.spaces.register("chat", SpaceRules(mode="addressed"))
        branch = seat.thread = await room.open_thread("t", space="chat:ops", key="9")
        assert "only when addressed" in await live.type("/mode")
        seat.thread = await room.main_thread("chat:ops")
        assert "this channel" in await live.type("/mode auto")
        seat.thread = branch
        assert "(auto)" in await live.type("/mode")


async def test_many_threads_at_once_stay_within_the_budget(dime):
    dime.configure(budget={"daily_usd": 1})
    async with dime.open() as live:
        for _ in range(30):
            thread = await live.room.open_thread("t")
            await live.room.post(thread.id, "ana", Kind.HUMAN, "perf: go")
        said = await live.said()
        assert 1 <= round(await live.room.store.ledger.spent_today(), 2) <= 1.1
        assert len(said) == 30 and "is spent" in said[-1][1]
        assert sum("80%" in line for line in live.reports) == 1


async def test_a_persons_budget_spares_the_others_and_reload_raises_it(dime):
    dime.configure(people={"dana": {"accounts": ["x:d"], "daily_usd": 0.1}})
    dime.add_persona("db", daily_usd=0)
    async with dime.open() as live:

        async def dana_asks():
            post = await live.room.post(1, "d", Kind.HUMAN, "perf: go", account="x:d")
            return (await live.said(post.id))[-1][1]

        assert await dana_asks() == "ok"
        assert "[people.dana] daily_usd" in await dana_asks()
        assert await live.say("perf: go") == [("perf", "ok")]
        assert "for db is spent" in (await live.say("db: go"))[0][1]
        dime.configure(people={"dana": {"daily_usd": 5}})
        assert "$5.00 for dana: $0.10 spent" in await live.type("/reload")
        assert await dana_asks() == "ok"
    rows = map(json.loads, dime.run("usage", "--json").out.splitlines())
    paid = {row["name"]: row["usd"] for row in rows if row["by"] == "payer"}
    assert paid["person:dana"] == pytest.approx(0.3)


async def test_a_feed_has_a_budget_and_its_digests_count_queued_turns(dime, hold):
    feed = {"topic": "ops/alerts", "digest_after": 3, "daily_usd": 0.35}
    dime.configure(airc={"feeds": [feed]})
    dime.script("Verdict", then=Reply("no", status=400))
    dime.script("db", Reply("ok", hold=hold))
    async with dime.open() as live, live.room.limits.config.bus.connect() as bus:
        for n in range(12):
            await bus.publish("ops/alerts", Envelope("alert", {"text": f"alert {n}"}))
            if n < 3:
                await heard(live, f"alert {n}")
        await eventually(lambda: dime.requests("db"))
        hold.set()
        await heard(live, "9 events were waiting")
        assert "for ops/alerts is spent" in (await live.said())[-1][1]
        assert await live.say("perf: go") == [("perf", "ok")]


async def test_with_a_spent_budget_nobody_is_advised_to_address_an_agent(dime):
    dime.configure(budget={"daily_usd": 0})
    async with dime.open() as live:
        [(_, notice)] = await live.say("anyone?")
    assert "a budget for today is spent. Agents go on at midnight" in notice
