import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from airc_core.testing import Reply
from airc_core.testing.waiting import eventually
from airc_room.commands import Caller, run_command
from airc_room.features.schedules import clock
from airc_room.features.schedules.config import TimersConfig
from airc_room.features.schedules.store import Timer, TimerRows
from airc_room.features.schedules.timers import Timers
from airc_room.features.schedules.timing import YEAR, Timing
from airc_room.turns.small_model import triggered


def create(**arguments):
    return Reply.call("timer_create", **{"note": "check the build", **arguments})


def echo(request):
    return request.last


async def call(team, live, reply):
    """What perf is told when it makes the call."""
    team.script("perf", reply, echo)
    [(_, result)] = await live.say("perf: go")
    return result


async def test_a_timer_wakes_its_agent_alone_and_the_talk_can_set_no_other(
    team, clock, caplog
):
    team.script("perf", create(seconds=1, note="db: hi"), "Set.")
    team.script("perf", create(seconds=1), "db: your go")
    team.script("db", create(seconds=1), echo)
    async with team.open() as live:
        await live.say("perf: remind me")
        await clock.run_out(1)
        await eventually(lambda: team.requests("db"))
        said = await live.said()
        assert await live.type("/timers") == "No timer is set."
    assert ("timer", "Timer 1: db: hi") in said
    assert said[-2:] == [
        ("perf", "db: your go"),
        ("db", "Error: A turn that a timer started can't set a timer."),
    ]
    assert "timer_create failed" in caplog.text and "Traceback" not in caplog.text


@pytest.mark.parametrize("repeat", [False, True])
async def test_what_came_due_while_airc_was_down_fires_once(team, repeat):
    overdue = time.time() - 36_500
    async with team.open() as live:
        await call(team, live, create(seconds=3600, repeat=repeat))
    # The second round is a crash between the post and its record.
    for _ in range(2):
        async with team.open() as live:
            await live.said()
            await live.room.store.db.all(
                "REPLACE INTO timers (id, thread_id, persona, note, due, every)"
                " VALUES (1, 1, 'perf', 'check', ?, ?)",
                *(overdue, 3600 if repeat else None),
            )
    async with team.open() as live:
        assert (await live.said())[1:] == [("timer", "Timer 1: check"), ("perf", "ok")]
        timers = await TimerRows(live.room.store.db).in_thread(1)
    assert [t.timing.due for t in timers] == [overdue + 11 * 3600] * repeat


async def test_limits_are_named(team):
    team.configure(airc={"timers": {"max_per_thread": 1}})
    async with team.open() as live:
        for reply, answer in [
            (create(seconds=5, repeat=True), "least interval is 60"),
            (create(seconds=-1), "from 1 to"),
            (create(seconds=10**30), "from 1 to"),
            (create(seconds=60, note=" "), "A note must"),
            (create(at="soon"), "like 14:30"),
            (create(at="2001-01-01T00:00"), "within a year"),
            (create(cron="61 9 * * *"), "bad minute"),
            (create(cron="* * * * * *"), "6 fields"),
            (create(cron="0 9 * * *", timezone="Berlin"), "Europe/Berlin"),
            (
                create(cron="30 9 * * 1-5", timezone="Asia/Tokyo"),
                "09:30 (Asia/Tokyo), then at 09:30 on Monday through Friday",
            ),
            (create(seconds=600), "Cancel one first"),
        ]:
            assert answer in await call(team, live, reply)


async def test_timers_are_listed_and_cancelled_within_their_thread(team):
    hour = (datetime.now().hour + 12) % 24
    async with team.open() as live:
        await call(team, live, create(at=f"{hour}:30", seconds=86400, repeat=True))
        await call(team, live, create(seconds=600))
        listing = await call(team, live, Reply.call("timer_list"))
        assert f"{hour:02}:30 ({live.room.zone}), then every 1 day" in listing
        assert "cancelled" in await call(team, live, Reply.call("timer_cancel", id=2))
        await live.type("/new")
        assert "no timer 1" in await call(team, live, Reply.call("timer_cancel", id=1))
        guest = Caller(live.room, live.seat.thread, "guest")
        assert await run_command(guest, "/timers") == "No timer is set."
        assert await run_command(guest, "/timers cancel 1") == "There is no timer 1."
        assert " in thread 1: check the build" in await live.type("/timers")
        assert await live.type("/timers cancel 1") == "Timer 1 is cancelled."


async def test_a_small_model_is_shown_a_timer_tool_only_on_its_cue(team):
    async with team.open() as live:
        tools = live.room.toolset.grant(())
    for question, names in [
        ("How much time does a sort take?", []),
        ("Remind me in 5 minutes to stretch", ["timer_create"]),
        ("which timers are running?", ["timer_list"]),
        ("cancel timer 2", ["timer_cancel"]),
    ]:
        assert [tool.name for tool in triggered(tools, question)] == names


async def test_firings_merge_while_the_last_is_unanswered(team, hold):
    team.script("perf", Reply("ok", hold=hold))
    async with team.open() as live:
        timers, start = Timers(live.room, TimersConfig()), time.time() + 1000
        await timers.add(Timer(1, "perf", "look", Timing(start, 0, every=60)))
        for minute in (0, 1, 2):
            await timers.fire_all_due(start + 60 * minute)
        hold.set()
        assert await live.said() == [("timer", "Timer 1: look"), ("perf", "ok")]
        team.script("perf", "NOTHING_TO_ADD")
        await timers.fire_all_due(start + 180)
        assert (await live.said())[2:] == [("timer", "Timer 1: look")]
        assert "answer only NOTHING_TO_ADD" in team.requests("perf")[-1].last


async def test_timers_go_on_after_the_clock_has_jumped_ahead_and_back(team):
    async with team.open() as live:
        timers, now = Timers(live.room, TimersConfig()), time.time()
        await live.type("/remind every 2 hours stretch")
        await live.type("/remind daily 9:00 tea")
        await timers.fire_all_due(now + YEAR)
        later = Timing(now + YEAR + 600, planned=now + YEAR)
        await timers.add(Timer(1, "", "set while it was wrong", later))
        await timers.fire_all_due(now)
        waits = {t.id: t.timing.due - now for t in await timers.rows.in_thread(1)}
        assert 0 < waits[1] <= 7200 and 0 < waits[2] <= 90_000
        assert waits[3] == pytest.approx(600)


@pytest.mark.parametrize("back", [YEAR, 7200, 200])
@pytest.mark.parametrize("restarts", [False, True])
async def test_a_clock_that_was_back_for_a_while_changes_nothing(team, back, restarts):
    day = f"{datetime.now() + timedelta(150):%F}"
    async with team.open() as live:
        for when in (day, "in 3 hours", "every 2 hours", "cron 0 9 1 1 *"):
            await live.type(f"/remind {when} stretch")
        await call(team, live, create(at=f"{day}T09:00", seconds=60, repeat=True))
        timers, now = Timers(live.room, TimersConfig()), time.time()
        before, said = await timers.rows.in_thread(1), await live.said()
        for moment in (now - back, now - back + 30):
            await timers.fire_all_due(moment)
        dates = [timer for timer in before if timer.id in (1, 5)]
        assert len(dates) == 2 and {*dates} < {*await timers.rows.in_thread(1)}
        timers = Timers(live.room, TimersConfig()) if restarts else timers
        await timers.fire_all_due(now + 35)
        assert (await timers.rows.in_thread(1), await live.said()) == (before, said)


@pytest.mark.parametrize("jump", [YEAR, -YEAR])
def test_a_jump_of_the_clock_counts_once_it_has_lasted(monkeypatch, jump):
    def read(seconds, error):
        machine.clock_gettime = lambda _: seconds
        machine.time = lambda: 10 * YEAR + seconds + error
        return steady.now() - 10 * YEAR

    machine = SimpleNamespace(time=lambda: 10 * YEAR, clock_gettime=lambda _: 0)
    monkeypatch.setattr(clock, "time", machine)
    steady = clock.Clock()
    assert [read(10, jump), read(45, jump), read(46, 0)] == [10, 45, 46]
    assert [read(100, jump), read(160, jump)] == [100, 160 + jump]


async def test_a_timer_has_an_owner_who_pays_cancels_and_is_told(team):
    people = {name: {"accounts": [f"irc:{name}"]} for name in ("dana", "bo")}
    people["dana"]["timezone"] = "America/Chicago"
    team.configure(people=people)
    async with team.open() as live:
        room, timers = live.room, Timers(live.room, TimersConfig())
        dana, bo = (
            Caller(room, live.seat.thread, n, account=f"irc:{n}") for n in people
        )
        team.script("perf", create(cron="0 9 * * *"), echo)
        await dana.post("perf: every morning")
        assert "09:00 (America/Chicago)" in (await live.said())[-1][1]

        refusal = "Only dana or an admin can cancel Timer 1."
        assert await run_command(bo, "/timers cancel 1") == refusal
        team.script("perf", Reply.call("timer_cancel", id=1), echo)
        await bo.post("perf: cancel it")
        assert refusal in (await live.said())[-1][1]

        await timers.fire_all_due(time.time() + 90_000)
        await live.said()
        *_, firing, _ = await live.messages()
        assert (await room.askers_of(firing)).payer == "person:dana"
        assert '<msg from="timer" kind="system">' in team.requests("perf")[-1].text

        agents = team.home / "agents"
        (agents / "perf").rename(agents / "speed")
        await live.type("/reload")
        for days in (3, 4):
            await timers.fire_all_due(time.time() + days * 86400)
        [(sender, text)] = await live.said(firing.id + 1)
        assert sender == "airc" and text.startswith("@dana Timer 1 can't wake perf")
        assert await run_command(dana, "/timers cancel 1") == "Timer 1 is cancelled."
        assert (await live.said())[-1] == ("airc", "dana cancelled timer 1.")
