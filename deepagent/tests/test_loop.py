import asyncio
import itertools
import threading

import pytest
from langchain_core.tools import tool

from airc_core import SetupError, load_common
from airc_core.testing import Reply, eventually
from deepagent import Job, JobBusyError, Limits, Skills
from deepagent.loop import run_job


def report(status, summary="So far.", **fields):
    return Reply.call("report", status=status, summary=summary, **fields)


@tool
async def work(what: str) -> str:
    """Work."""
    await asyncio.sleep(100 * (what == "hang"))
    return f"did {what}"


def busy(**fields):
    """A model that does something new in each turn, and never finishes."""
    count = itertools.count()
    return lambda request: (
        report("continue", **fields)
        if request.has_tool_result
        else Reply.call("work", what=f"step {next(count)}")
    )


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path / "job")


@pytest.fixture
def run(job, model):
    async def run(check=None, skills=None, **limits):
        job.start("Mend the cart.", Limits(**limits))
        arguments = (Job(job.folder), load_common(), "Be brief.", [work])
        return await run_job(*arguments, check=check, skills=skills)

    return run


@pytest.mark.parametrize(
    ("status", "ending"),
    [("complete", "complete"), ("blocked", "blocked"), ("abandon", "abandoned")],
)
async def test_a_report_ends_the_job_once(model, run, status, ending):
    model.steps = [
        Reply.call("work", what="a"),
        report("continue"),
        report(status, "S"),
    ]
    outcome = await run()
    assert (outcome.status, outcome.summary, outcome.turns) == (ending, "S", 2)
    assert await run() == outcome
    assert len(model.requests) == 3
    last = model.requests[-1]
    assert "did a" in last.text and "Mend the cart." in last.system


async def test_a_repeated_call_ends_the_turn_and_not_the_job(model, run):
    model.steps = [Reply.call("work", what="a")] * 4
    outcome = await run()
    assert (outcome.status, outcome.turns) == ("complete", 2)
    assert model.requests[-1].text.count("did a") == 2


async def test_prose_or_a_bad_report_does_not_end_the_job(model, run):
    model.steps = ["All done, I think.", report("finished")]
    assert (await run()).turns == 2
    assert "no further" in model.requests[1].last
    assert "status" in model.requests[2].last and model.requests[2].has_tool_result


@pytest.mark.parametrize(
    ("then", "limits", "ending", "turns"),
    [
        (busy(), {"max_turns": 4}, "out_of_turns", 4),
        (busy(made_progress=False), {}, "stalled", 3),
        (report("continue"), {"max_idle_turns": 2}, "stalled", 2),
        (Reply.call("work", what="same"), {"max_calls": 2}, "stalled", 4),
        (busy(), {"max_usd": 0.001}, "out_of_money", 1),
        (Reply("No such key", status=401), {}, "failed", 1),
    ],
)
async def test_every_way_to_go_on_for_ever_ends(
    model, run, then, limits, ending, turns
):
    model.then = then
    outcome = await run(**limits)
    assert (outcome.status, outcome.turns) == (ending, turns)


async def test_time_runs_out_within_a_call_and_counts_on_after_it(
    model, job, run, clock
):
    model.then = Reply.call("work", what="hang")
    running = asyncio.create_task(run(max_seconds=45))
    await clock.awaited(100)
    await clock.run_out(45)
    assert (await running).status == "out_of_time"
    asked = len(model.requests)
    job.reopen()
    outcome = await run()
    assert outcome.status == "out_of_time" and outcome.seconds >= 45
    assert len(model.requests) == asked


async def test_complete_is_accepted_only_once_the_check_passes(model, run):
    problems = ["1 test failed", None]

    async def check():
        return problems.pop(0)

    outcome = await run(check)
    assert (outcome.status, outcome.turns, problems) == ("complete", 2, [])
    assert "1 test failed" in model.requests[1].last


async def test_a_check_that_never_passes_is_never_complete(run):
    async def check():
        return ""

    outcome = await run(check)
    assert outcome.status == "stalled" and "check still fails" in outcome.summary


async def test_a_person_is_heard_even_during_the_last_turn(model, job, run):
    hold = threading.Event()
    model.steps = [Reply(calls=model.then.calls, hold=hold)]
    running = asyncio.create_task(run())
    await eventually(lambda: model.requests)
    job.say("Mend the till too.")
    with pytest.raises(JobBusyError), job.lock(0):
        pass
    hold.set()
    assert (await running).turns == 2
    assert "Mend the till too." in model.requests[1].last


async def test_a_blocked_job_goes_on_with_an_answer_and_its_counts(model, job, run):
    model.steps = [report("blocked", "Which cart?")]
    first = await run()
    job.reopen()
    job.say("The red one.")
    second = await run()
    assert (second.status, second.turns) == ("complete", 2) and second.usd > first.usd
    assert "Which cart?" in model.requests[1].text


async def test_a_limit_in_dollars_needs_a_price(model, job):
    job.start("Go.", Limits(max_usd=1))
    with pytest.raises(SetupError, match="price of test:other is unknown"):
        await run_job(job, load_common().with_model("test:other"), "")


async def test_skills_are_listed_and_read_on_demand(model, run, tmp_path):
    (tmp_path / "skills/ship").mkdir(parents=True)
    (tmp_path / "skills/ship/SKILL.md").write_bytes(
        b"\xef\xbb\xbf---\r\nname: ship\r\ndescription: >\r\n  How to\r\n  release."
        b"\r\n---\r\nTag first.\r\n"
    )
    model.steps = [
        Reply.call("read_skill", name="ship"),
        Reply.call("read_skill", name="ship", file="../../home/airc.toml"),
    ]
    await run(skills=Skills([tmp_path / "skills"]))
    first, second, third = model.requests
    assert "- ship: How to release." in first.system and "Tag" not in first.system
    assert second.last == "Tag first." and "has no file" in third.last
