"""A persona asks its colleagues, and goes on once, with all that came of it."""

import re
import threading

from airc_room import Kind
from airc_room.commands import Caller
from airc_room.domain.events import Waiting, Working
from airc_room.testing import Reply, eventually


def ask(*agents, question="what do you see?"):
    return Reply.call("ask", agents=agents, question=question)


def told(request):
    """Says what the tool gave, without its tags."""
    return "Told " + re.sub(r"<[^>]*>", "", request.last).replace("\n", " | ")


def with_lead(team, *others, **orchestrator):
    for handle in ("lead", *others):
        team.add_persona(handle)
    team.configure(airc={"orchestrator": orchestrator})


async def test_those_asked_work_at_once_and_the_asker_resumes_once(team):
    with_lead(team, max_concurrent_turns=2)
    both = threading.Barrier(2, timeout=30)

    def together(text):
        return lambda _: both.wait() * 0 or text

    team.script("lead", ask("db", "perf"), told)
    team.script("db", together("A lock."))
    team.script("perf", together("No load."))
    async with team.open() as live:
        question, *answers, summary = await live.say("lead: why is it slow?")
        assert question == ("lead", "db, perf: what do you see?")
        assert sorted(answers) == [("db", "A lock."), ("perf", "No load.")]
        assert summary == ("lead", "Told A lock. | No load.")
        assert (len(team.requests("lead")), team.requests("Verdict")[1:]) == (2, [])
        doing = {e.doing for e in live.events if isinstance(e, Working)}
        assert "thinking, for lead" in doing
        waits = {e.shown.doing for e in live.events if isinstance(e, Waiting)}
        assert "waiting for db, perf" in waits

        await live.say("lead: thanks")
        assert team.requests("lead")[-1].text.count("A lock.") == 2, "result and reply"


async def test_refusals_failures_and_silence_all_come_back(team, hold, clock):
    with_lead(team, "net", "mute", ask_timeout=45)
    team.script("lead", ask("db", "perf", "net", "mute", "lead", "nobody"), told)
    team.script("db", "NOTHING_TO_ADD")
    team.script("perf", Reply("No such model.", status=400))
    team.script("net", Reply("Too late.", hold=hold))
    async with team.open() as live:
        await live.type("/mute mute")
        await live.type("lead: why is it slow?")
        await eventually(lambda: team.requests("net"))

        async def is_net_left():
            turns = await live.room.store.work.open_turns()
            return {turn.persona for turn in turns} == {"lead", "net"}

        await live.room.until(is_net_left)
        await clock.run_out(45)
        await eventually(lambda: len(team.requests("lead")) == 2)
        hold.set()
        await live.said()
    results = team.requests("lead")[1].last.splitlines()
    assert results == [
        "db had nothing to say.",
        "perf could not answer.",
        "net ran out of time.",
        "mute was not asked: it is muted in this thread.",
        "lead was not asked: that is you.",
        "nobody was not asked: there is no agent of that name.",
    ]
    assert len(team.requests("lead")) == 2, "the late answer wakes nobody"


async def test_circles_and_depth_are_bounded(team):
    with_lead(team, "net", "dns")
    team.script("lead", ask("db"), told)
    team.script("db", ask("lead", "perf"), told)
    team.script("perf", ask("net"), told)
    team.script("net", ask("dns"), told)
    async with team.open() as live:
        *_, (who, summary) = await live.say("lead: go")
    assert who == "lead" and not team.requests("dns")
    assert "lead was not asked: it is waiting for your answer" in summary
    assert "dns was not asked: questions can be passed on only 3 deep" in summary


async def test_asking_again_and_again_ends_at_max_turns(team):
    with_lead(team, max_turns=3)
    team.script("lead", ask("db"), ask("db"), ask("db"), told)
    async with team.open() as live:
        said = await live.say("lead: go")
    assert len(team.requests("db")) == 2
    assert any("the agents have taken their 3 turns" in text for _, text in said)


async def test_an_ask_keeps_the_rights_and_the_budget_of_whoever_began(team):
    with_lead(team)
    team.add_persona("db", roles=["admin"])
    team.configure(people={"bo": {"accounts": ["irc:bo"]}})
    team.script("lead", ask("db", "perf"), told)
    async with team.open() as live:
        await Caller(live.room, live.seat.thread, "bo", account="irc:bo").post(
            "lead: go"
        )
        *_, (_, summary) = await live.said()
        payers = await live.room.store.reads.all(
            "SELECT DISTINCT payer FROM model_calls"
        )
    assert "db was not asked: it is not open to whoever asked you" in summary
    assert not team.requests("db") and team.requests("perf")
    assert [row[0] for row in payers] == ["person:bo"]


async def test_one_who_is_asked_waits_for_approval_across_a_restart(team):
    team.add_tool_server()
    with_lead(team, max_concurrent_turns=1)
    team.add_persona("db", tool_groups=["lab"])
    team.script("lead", ask("db", "perf"), told)
    team.script("db", Reply.call("lab__count", label="one"), "Counted.")
    async with team.open() as live:
        await live.say("lead: go")
        agents = await live.type("/agents")
        assert re.search(r"lead +\(awaits db\)", agents)
        assert re.search(r"db +\(awaits approval\)", agents)
    async with team.open() as live:
        said = await live.say("/approve 1")
        assert said[-2:] == [("db", "Counted."), ("lead", "Told Counted. | ok")]
    assert (len(team.requests("lead")), team.tool_runs()) == (2, ["one"])


async def test_stop_ends_the_whole_tree(team, hold):
    with_lead(team)
    team.script("lead", ask("db"))
    team.script("db", ask("perf"))
    team.script("perf", Reply(hold=hold))
    async with team.open() as live:
        await live.type("lead: go")
        await eventually(lambda: team.requests("perf"))
        said = await live.say("/stop")
        stopped = {text for _, text in said if text.endswith("was stopped.")}
        assert stopped == {f"{name} was stopped." for name in ("lead", "db", "perf")}
        assert await live.room.store.work.open_turns() == []
        assert await live.say("lead: again") == [("lead", "ok")]
    assert len(team.requests("db")) == 1


async def test_deleting_the_question_lets_the_asker_go_on(team, hold):
    with_lead(team)
    team.script("lead", ask("db"), "Done without.")
    team.script("db", Reply(hold=hold))
    async with team.open() as live:
        await live.type("lead: go")
        await eventually(lambda: team.requests("db"))
        [question] = [m for m in await live.messages() if m.kind is Kind.AGENT]
        await live.type(f"/delete {question.id}")
        assert (await live.said())[-1] == ("lead", "Done without.")
    assert len(team.requests("db")) == 1


async def test_a_list_of_those_just_heard_wakes_nobody(team):
    with_lead(team, "net")
    team.script("lead", ask("db", "perf"), "So:\n- db: a lock\n- **perf**: no load")
    team.script("lead", ask("db"), "So:\n- db: a lock\n- net: please look too")
    async with team.open() as live:
        assert len(await live.say("lead: go")) == 4
        *_, last = await live.say("lead: once more")
    assert last == ("net", "ok") and len(team.requests("db")) == 2


async def test_a_persona_that_is_alone_has_no_such_tool(bare):
    bare.add_persona("solo")
    async with bare.open() as live:
        await live.say("solo: hello")
    [request] = bare.requests("solo")
    assert "ask" not in request.tools and "ask tool" not in request.system
