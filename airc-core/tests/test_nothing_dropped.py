"""Answers, summaries and pictures that fail in part, and models that think long."""

import asyncio
import io
import json

import pytest
from langchain_core.tools import tool
from PIL import Image

from airc_core.config import CallSettings
from airc_core.errors import ModelFailedError
from airc_core.testing import Reply

HALF = Reply("half a sen", finish="length")
GONE = Reply("no such thing", status=404)


async def fill(rig, summarize):
    """Talks until a summary is due, which `summarize` writes."""
    rig.use("chat", models={"filter": "lab:fast", "context_window": 4000})
    rig.summarize = summarize
    for number in range(4):
        assert await rig.say(f"fact {number} " + "words " * 450) == "ok"


@pytest.mark.parametrize("fault", [HALF, GONE, Reply("", finish="length")])
async def test_a_summary_that_fails_is_made_by_the_agents_own_model(rig, fault):
    await fill(rig, lambda r: fault if r.body["model"] == "fast" else "the gist")
    assert "the gist" in rig.last.text and "half a sen" not in rig.last.text
    assert "lab:m summarizes in place of lab:fast" in rig.reports[0]
    assert rig.asker.told == []


async def test_a_cut_summary_is_asked_for_again_in_fewer_words(rig):
    answers = iter([HALF])
    await fill(rig, lambda _: next(answers, "the gist"))
    first, second = [r.system for r in rig.server.requests if "memory" in r.system][:2]
    assert first != second and "the gist" in rig.last.text and rig.reports == []


async def test_without_any_summary_everybody_is_told_and_nothing_is_lost(rig):
    await fill(rig, lambda _: HALF)
    assert "left out" in rig.last.text and "fact 0" not in rig.last.text
    assert "without the oldest messages" in rig.asker.told[0]
    assert "cut off by the model's output limit" in rig.reports[-1]
    rig.summarize = lambda request: "has 0" if "fact 0" in request.text else "has 0 too"
    await rig.say("and now?")
    assert "has 0" in rig.last.text and "left out" not in rig.last.text


@tool(response_format="content_and_artifact")
def draw(color: str):
    """Draw."""
    Image.new("RGB", (9, 9), color).save(out := io.BytesIO(), "PNG")
    return "drawn", {"files": {f"{color}.png": out.getvalue()}}


def pictures(request):
    return json.dumps(request.body).count("iVBORw0KGgo")


@pytest.mark.parametrize(
    ("wire", "refusal"),
    [
        ("anthropic", Reply("Could not process image", status=400)),
        ("responses", Reply("Invalid request", status=400)),
        ("gemini", Reply("Unable to process input image", status=400)),
        ("chat", Reply("No endpoints found that support image input", status=404)),
        ("ollama", Reply("missing data required for image input", status=500)),
    ],
)
async def test_a_refused_picture_is_left_out_and_the_others_stay(rig, wire, refusal):
    options = {"images": True, "context_window": 50_000}
    rig.use(wire, model_options={rig.models[wire]: options}).tools = [draw]
    red, blue, green = (Reply.call("draw", color=c) for c in ("red", "blue", "green"))
    assert await rig.say("draw", red, blue, refusal, green) == "ok"
    assert [pictures(request) for request in rig.server.requests] == [0, 1, 2, 1, 2]
    assert "blue.png. Your server refused this picture" in rig.last.text
    [told] = rig.asker.told
    assert "blue.png" in told and "red.png" not in told


async def test_a_picture_is_not_blamed_for_another_fault(rig):
    rig.use("anthropic").tools = [draw]
    refusal = Reply("something else", status=400)
    with pytest.raises(ModelFailedError, match="something else"):
        await rig.say("draw", Reply.call("draw", color="red"), refusal, refusal)
    assert rig.asker.told == []


@pytest.mark.parametrize(
    "fault",
    [
        GONE,
        Reply("You have reached your specified API usage limits.", status=400),
        Reply("The model `m` has been decommissioned", status=400),
        Reply("m is not a valid model ID", status=400),
        Reply("no access", status=403),
        Reply("bad key", status=401),
    ],
)
async def test_a_lasting_fault_falls_back_and_the_operator_is_told(rig, fault):
    rig.use("anthropic", models={"fallback": ["lab:m"]})
    assert await rig.say("hi", fault) == await rig.say("again") == "ok"
    assert [r.wire for r in rig.server.requests] == ["anthropic", "chat", "chat"]
    [report] = rig.reports
    assert f"HTTP {fault.status}" in report and "fallback" in report


@pytest.mark.parametrize("wire", ["anthropic", "responses", "chat", "gemini"])
async def test_a_model_that_thinks_in_silence_is_waited_for(rig, wire, clock, hold):
    rig.use(wire, model_options={rig.models[wire]: {"silence_timeout": 20}})
    rig.server.thinks = True
    rig.settings = CallSettings(effort="high") if wire == "chat" else None
    turn = asyncio.create_task(rig.say("hard", Reply("solved", thinks_until=hold)))
    await clock.awaited(200)
    clock.advance(190)
    hold.set()
    assert await turn == "solved"
    assert len(rig.server.requests) == 1 and "Let me see" not in "".join(rig.drafts)
    assert wire == "chat" or any(
        word in json.dumps(rig.last.body).lower() for word in ("summar", "thoughts")
    )


async def test_endless_thinking_is_booked_and_not_paid_for_twice(rig, clock, hold):
    rig.use("chat", model_options={"lab:m": {"silence_timeout": 20, "effort": "high"}})
    call = asyncio.create_task(rig.ask(Reply(thinks_until=hold)))
    await clock.run_out(200)
    with pytest.raises(ModelFailedError, match="wrote nothing for 200 s"):
        await call
    [total] = await rig.ledger.totals("agent")
    assert total.calls == 1 and total.output_tokens == pytest.approx(10_000, abs=10)


@pytest.mark.filterwarnings("ignore:.*is not a valid FinishReason")
@pytest.mark.parametrize(
    ("wire", "reason"),
    [
        ("anthropic", "schema_enforcement_failed"),
        ("anthropic", "pause_turn"),
        ("responses", "reasoning_deadline_exceeded"),
        ("gemini", "MODEL_ARMOR"),
        ("gemini", "CONTINUATION"),
        ("gemini", "NEW_REASON"),
        ("chat", "new_reason"),
        ("ollama", "unload"),
    ],
)
async def test_only_a_known_reason_means_a_whole_answer(rig, wire, reason):
    fragment = Reply("Drop the", stop_reason=reason)
    assert "cut off" in await rig.use(wire).say("hi", fragment)
    assert "cut off" in await rig.ask(fragment)
    call = Reply(calls=[("write", {"path": "a", "content": "b"})], stop_reason=reason)
    with pytest.raises(ModelFailedError):
        await rig.say("go", call, call)
    assert rig.written == []


@pytest.mark.parametrize("wire", ["anthropic", "responses", "chat"])
async def test_a_wait_in_milliseconds_is_heeded(rig, wire, clock):
    busy = Reply(
        "wait", status=429, headers={"retry-after-ms": "1500", "retry-after": "2"}
    )
    call = asyncio.create_task(rig.use(wire).ask(busy, "fine"))
    await clock.run_out(1.5)
    assert await call == "fine"
