import pytest

from airc_room.testing import Reply, eventually


@pytest.fixture
def hanging(team):
    """perf's first answer is a call that never returns."""
    team.add_tool_server()
    team.configure(approvals={"allow": ["lab"]})
    team.add_persona("perf", tool_groups=["lab"])
    team.script("perf", Reply.call("lab__hang"))
    return team


def assert_told_and_not_run_again(room):
    assert "outcome is unknown" in room.requests("perf")[-1].text
    assert room.tool_runs() == ["hang"]
    assert not room.model.rejected


async def test_after_a_kill_in_a_tool_call_the_turn_is_finished_once(hanging):
    process = hanging.start("--json")
    print("perf: go", file=process.stdin, flush=True)
    await eventually(hanging.tool_runs)
    process.kill()
    process.wait()
    assert hanging.run("--json").said == [("perf", "ok")]
    assert_told_and_not_run_again(hanging)


async def test_after_a_stop_in_a_tool_call_later_turns_work(hanging):
    async with hanging.open() as live:
        await live.type("perf: go")
        await eventually(hanging.tool_runs)
        await live.type("/stop")
        assert await live.said() == [("airc", "perf was stopped.")]
        assert await live.say("perf: and now?") == [("perf", "ok")]
    assert_told_and_not_run_again(hanging)


async def test_after_a_timeout_in_a_tool_call_later_turns_work(hanging, clock):
    hanging.configure(airc={"orchestrator": {"turn_timeout": 45}})
    async with hanging.open() as live:
        await live.type("perf: go")
        await eventually(hanging.tool_runs)
        await clock.run_out(45)
        [(_, text)] = await live.said()
        assert "turn_timeout" in text
        assert await live.say("perf: and now?") == [("perf", "ok")]
    assert_told_and_not_run_again(hanging)


async def test_routing_that_was_cut_off_is_replayed(team, hold):
    team.script("Verdict", Reply(team.verdict(), hold=hold), team.verdict("db"))
    async with team.open() as live:
        await live.type("which index should I add?")
        await eventually(lambda: team.requests("Verdict"))
    async with team.open() as live:
        assert await live.said() == [("db", "ok")]


async def test_an_agent_that_never_stops_calling_tools_is_stopped(team):
    team.script("perf", then=lambda r: Reply.call("search_chat", query=str(r.tokens)))
    async with team.open() as live:
        [(sender, text)] = await live.say("perf: go")
    assert sender == "airc" and "25 model calls" in text
    assert len(team.requests("perf")) == 25
