"""What people write while a persona works reaches it, and earns no second reply."""

import threading

from airc_room import Kind
from airc_room.commands import Caller
from airc_room.testing import Reply, eventually


async def working(team, live, line="db: look at prod"):
    await live.type(line)
    await eventually(lambda: team.requests("db"))


async def test_a_correction_reaches_the_next_call(team, hold):
    step = Reply(calls=[("read_thread", {"thread_id": 1})], hold=hold)
    team.script("db", step, "Staging is fine.")
    async with team.open() as live:
        await working(team, live)
        await live.type("db: it is staging, not prod!")
        hold.set()
        assert await live.said() == [("db", "Staging is fine.")]
        assert "db answers it with #1" in await live.type("/why")
        await live.say("db: thanks")
    _, second, third = team.requests("db")
    assert "it is staging, not prod!" in second.last
    assert "it is staging" not in third.last


async def test_an_edit_reaches_it_too(team, hold):
    team.script("db", Reply("Prod is fine.", hold=hold), "Staging is fine.")
    async with team.open() as live:
        await working(team, live)
        await live.type("/edit 1 db: look at staging")
        hold.set()
        assert await live.said() == [("db", "Staging is fine.")]
    assert "look at staging" in team.requests("db")[1].last


async def test_a_busy_thread_gets_one_last_look_and_then_a_turn_of_its_own(team, hold):
    again = threading.Event()
    team.script("db", Reply("One.", hold=hold), Reply("Two.", hold=again), "Three.")
    async with team.open() as live:
        await working(team, live)
        await live.type("db: and staging")
        hold.set()
        await eventually(lambda: len(team.requests("db")) == 2)
        await live.type("db: and dev")
        again.set()
        assert await live.said() == [("db", "Two."), ("db", "Three.")]
    assert "One." not in team.requests("db")[-1].text


async def test_a_line_taken_in_by_a_turn_that_fails_is_still_answered(team, hold):
    team.script("db", Reply("One.", hold=hold), Reply(status=400), "Both are fine.")
    async with team.open() as live:
        await working(team, live)
        await live.type("db: and staging")
        hold.set()
        assert (await live.said())[-1] == ("db", "Both are fine.")


async def test_only_those_who_may_ask_it_steer_it(team, hold):
    team.add_persona("db", roles=["admin"])
    team.script("db", Reply("Done.", hold=hold))
    async with team.open() as live:
        await working(team, live)
        await Caller(live.room, live.seat.thread, "bo", account="irc:bo").post(
            "drop it"
        )
        await live.room.post(1, "ci", Kind.EVENT, "A build has failed.")
        hold.set()
        assert await live.said() == [("ci", "A build has failed."), ("db", "Done.")]
    assert len(team.requests("db")) == 1


async def test_a_line_written_while_it_waits_for_a_colleague_is_taken_in(team, hold):
    team.script("db", Reply.call("ask", agents=["perf"], question="load?"), "Summary.")
    team.script("perf", Reply("High.", hold=hold), "None on staging.")
    async with team.open() as live:
        await live.type("db: look at prod")
        await eventually(lambda: team.requests("perf"))
        await live.type("db: it is staging")
        hold.set()
        assert (await live.said())[1:] == [
            ("perf", "None on staging."),
            ("db", "Summary."),
        ]
    assert "it is staging" in team.requests("db")[1].last


async def test_a_line_that_overtook_an_event_is_no_news_to_the_events_turn(team, hold):
    team.configure(airc={"orchestrator": {"max_concurrent_turns": 1}})
    team.script("perf", Reply("ok", hold=hold))
    async with team.open() as live:
        await live.type("perf: take the only slot")
        await eventually(lambda: team.requests("perf"))
        room, thread = live.room, (await live.room.open_thread("alerts")).id
        for n in (1, 2):
            await room.post(thread, "ci", Kind.SYSTEM, f"alert {n}", to="db")
        asked = await room.post(thread, "ana", Kind.HUMAN, "db: my question")
        await room.until(lambda: room.store.routing.decision(asked.id))
        hold.set()
        await live.said()
        replies = [m.reply_to for m in await live.messages() if m.sender == "db"]
    assert replies[-1] == asked.id - 1 and asked.id in replies
    before, last = team.requests("db")[-2:]
    assert last.text.count("my question") == before.text.count("my question")
