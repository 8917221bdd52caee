"""What each provider's errors and oddities turn into."""

import asyncio
import itertools
import json
import logging
import time

import pytest
from langchain_core.tools import StructuredTool, tool

from airc_core import SetupError
from airc_core.errors import ModelFailedError, RepeatedCallError
from airc_core.models.catalog import SERVICES
from airc_core.models.schemas import spec_of
from airc_core.testing import Reply, eventually
from airc_core.testing.needs import free_port
from airc_core.testing.script import sse


def chunks(*deltas, finish="tool_calls"):
    choices = [{"delta": delta} for delta in deltas] + [{"finish_reason": finish}]
    return Reply(raw="".join(sse({"choices": [choice]}) for choice in choices))


def error(status, **fields):
    headers = {"Content-Type": "application/json"}
    return Reply(raw=json.dumps({"error": fields}), status=status, headers=headers)


@pytest.mark.parametrize("index", [{"index": 0}, {}])
@pytest.mark.parametrize("has_ids", [True, False])
async def test_streamed_calls_that_share_an_index_keep_their_own_arguments(
    rig, index, has_ids
):
    deltas = []
    for path in "ab":
        head = {"function": {"name": "write", "arguments": f'{{"path":"{path}",'}}
        rest = {"function": {"arguments": '"content":"x"}'}}
        head |= {"id": path} if has_ids else {}
        deltas += [{"tool_calls": [part | index]} for part in (head, rest)]
    await rig.use("chat").say("go", chunks(*deltas))
    assert sorted(rig.written) == [("a", "x"), ("b", "x")]


@pytest.mark.parametrize(
    ("wire", "event"),
    [
        ("anthropic", sse({"type": "error", "error": {"type": "api_error"}}, "error")),
        ("chat", sse({"error": {"code": "rate_limit_exceeded", "message": "Wait"}})),
        ("chat", sse({"error": "upstream failed"})),
    ],
)
async def test_an_error_inside_a_stream_is_retried(rig, wire, event):
    assert await rig.use(wire).ask(Reply(raw=event), "fine") == "fine"


@pytest.mark.parametrize(
    ("refusal", "window"),
    [
        (Reply("Your request exceeded model token limit: 6000", status=400), 6000),
        (Reply(raw="", status=413), None),
        (
            Reply("Request too large for m: Limit 6000, Requested 9000", status=429),
            6000,
        ),
    ],
)
async def test_an_overflow_in_other_words_is_summarized(rig, refusal, window):
    rig.use("chat")
    for _ in range(4):
        await rig.say("words " * 1000)
    assert await rig.say("hi", refusal, "fine") == "fine"
    learned = (await rig.pool.get()).window
    assert "the gist" in rig.last.text
    # Where the server names no limit, it is a guess below what was refused.
    assert learned == window if window else 1000 < learned < 10_000


@pytest.mark.parametrize(
    ("wire", "reply", "said", "calls"),
    [
        ("responses", Reply("no access to model", status=403), "no access to model", 1),
        ("responses", error(429, code="insufficient_quota"), "out of credit", 1),
        ("ollama", Reply("model 'qwen3' not found", status=404), "ollama pull", 1),
        ("gemini", Reply(is_refusal=True), "blocked .*PROHIBITED_CONTENT", 1),
        ("chat", chunks({"content": "hi"}, finish=None), "require_finish_reason", 4),
    ],
)
async def test_a_failure_names_its_true_cause(rig, wire, reply, said, calls):
    with pytest.raises(ModelFailedError, match=said):
        await rig.use(wire).ask(*[reply] * 4)
    assert len(rig.server.requests) == calls


async def test_a_server_that_never_gives_a_finish_reason_can_be_allowed(rig):
    rig.use("chat", model_options={"lab:m": {"require_finish_reason": False}})
    assert await rig.ask(chunks({"content": "hi"}, finish=None)) == "hi"


async def test_a_web_page_is_not_taken_for_an_answer(rig, wire):
    page = Reply(raw="<html>Sign in</html>\n", headers={"Content-Type": "text/html"})
    with pytest.raises(ModelFailedError, match="web page"):
        await rig.use(wire).ask(*[page] * 4)


async def test_a_key_that_an_error_quotes_is_masked(rig, wire, caplog):
    caplog.set_level(logging.DEBUG, "airc_core")
    rig.use(wire)
    for status in () if wire == "ollama" else (400, 402):
        with pytest.raises(ModelFailedError, match="bad key") as failure:
            await rig.ask(Reply(f"bad key {rig.key}", status=status))
        logging.getLogger("airc_core").error("failed", exc_info=failure.value)
    assert await rig.ask() == "ok" and rig.key not in caplog.text


async def test_gemini_is_waited_for_as_long_as_it_says(rig, clock):
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}
    busy = error(429, code=429, message="You exceeded your quota", details=[info])
    call = asyncio.create_task(rig.use("gemini").ask(busy, "fine"))
    await clock.run_out(37)
    assert await call == "fine"


async def test_empty_deltas_count_as_silence(rig):
    def idle():
        for _ in itertools.count():
            yield sse({"choices": [{"delta": {"content": ""}}]})
            time.sleep(0.02)

    rig.use("chat", model_options={"lab:m": {"silence_timeout": 0.3}})
    with pytest.raises(ModelFailedError, match="raise silence_timeout"):
        await rig.ask(Reply(raw=idle()), Reply(raw=idle()))


async def test_the_only_silence_limit_is_ours(rig, wire, clock, hold):
    rig.use(wire, model_options={rig.models[wire]: {"silence_timeout": 900}})
    stuck = Reply("so far", hold=hold)
    turn = asyncio.create_task(rig.say("go", stuck, stuck))
    for attempt in (1, 2):
        await eventually(lambda n=attempt: len(rig.server.requests) == n)
        await eventually(lambda: "so far" in rig.drafts)
        rig.drafts.clear()
        clock.advance(899)  # Past the limits that the libraries have by default.
        await clock.run_out(1)
    with pytest.raises(ModelFailedError, match="wrote nothing for 900 s"):
        await turn


async def test_loopback_goes_past_any_proxy(rig, wire, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    assert await rig.use(wire).ask() == "ok"


@pytest.mark.parametrize("scheme", ["http", "socks5", "ftp"])
async def test_a_proxy_fault_names_the_variable(rig, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{free_port()}")
    rig.use("chat", model_providers={"lab": {"base_url": "http://models.invalid/v1"}})
    with pytest.raises((ModelFailedError, SetupError), match="proxy in ALL_PROXY"):
        await rig.ask()


async def test_options_are_for_one_model(rig):
    options = {"context_window": 8000, "max_output_tokens": 99, "images": True}
    models = {"context_window": 200_000}
    rig.use("anthropic", models=models, model_options={"lab:m": options})
    ids = (None, "lab:m", "lab:other", "ollama:qwen3")
    default, lab, other, ollama = [await rig.pool.get(id) for id in ids]
    assert (default.window, lab.window, ollama.window) == (200_000, 8000, 16_384)
    assert default.reads_images and lab.reads_images and not other.reads_images
    await rig.use("chat", model_options={"lab:m": options}).ask()
    assert rig.last.body["max_tokens"] == 99


ODD_SCHEMAS = [
    {"properties": {"level": {"type": "integer", "enum": [1, 2]}}},
    {"properties": {"rows": {"type": "array"}, "deep": {"items": {"type": "array"}}}},
    {"properties": {"a": {"$ref": "#/$defs/gone"}, "self": {"$ref": "#"}}},
    {"properties": {"anything": True, "nothing": False}},
    {"properties": {"a": {"type": ["string", "null"]}, "b": {"type": "object"}}},
    {"anyOf": [{"properties": {"id": {}}, "required": ["id"]}, {"required": ["url"]}]},
]


def tool_of(name, schema):
    schema = {"type": "object", "properties": {}} | schema
    return StructuredTool(
        name=name, description="Odd.", args_schema=schema, func=lambda **a: str(a)
    )


def test_empty_defaults_cost_no_tokens():
    def find(text: str = "", page: int = 1, cursor: int | None = None):
        """Find."""

    assert spec_of(StructuredTool.from_function(find)).parameters["properties"] == {
        "text": {"type": "string"},
        "page": {"type": "integer", "default": 1},
        "cursor": {"type": "integer"},
    }


async def test_odd_schemas_are_adapted(rig, wire):
    rig.use(wire).tools = [tool_of(f"t{n}", s) for n, s in enumerate(ODD_SCHEMAS)]
    await rig.say("go", Reply.call("t0", level=2))
    assert len(rig.last.tools) == len(ODD_SCHEMAS) and rig.last.last == "{'level': 2}"
    assert rig.server.rejected == rig.reports == []


@pytest.mark.parametrize(
    ("wire", "words"),
    [
        ("anthropic", "tools.1.custom.input_schema: JSON schema is invalid"),
        ("responses", "Invalid schema for function 'odd': no"),
        ("gemini", "tools[0].function_declarations[1].parameters: no"),
    ],
)
async def test_a_tool_that_is_still_refused_is_left_out_and_named(rig, wire, words):
    rig.use(wire).tools.append(tool_of("odd", {}))
    assert await rig.say("go", Reply(words, status=400)) == await rig.say("on") == "ok"
    assert [r.tools for r in rig.server.requests[1:]] == [["write"]] * 2
    assert len(rig.reports) == 1 and "odd is left out" in rig.reports[0]


async def test_a_repeated_call_is_refused_at_the_third_and_then_stops_the_turn(rig):
    again = Reply.call("write", path="a", content="b")
    assert await rig.use("chat").say("go", *[again] * 3, "done") == "done"
    assert len(rig.written) == 2 and "already called write twice" in rig.last.last
    with pytest.raises(RepeatedCallError):
        await rig.say("go", *[again] * 25)
    assert len(rig.written) == 4 and await rig.say("hi") == "ok"


async def test_polling_is_no_repeat_while_the_result_changes(rig):
    percent = itertools.count()

    @tool
    def poll() -> str:
        """Poll."""
        return f"{next(percent)}%"

    rig.use("chat").tools = [poll]
    await rig.say("wait", *[Reply.call("poll")] * 5)
    assert rig.last.last == "4%"


@pytest.mark.parametrize("name", ["deepseek", "groq", "mistral", "openrouter"])
async def test_a_ready_made_entry_needs_only_its_key(rig, monkeypatch, name):
    service = SERVICES[name]
    with pytest.raises(SetupError, match=service.key_names[0]):
        await rig.use(f"{name}:m").pool.get()
    monkeypatch.setenv(service.key_names[0], rig.key)
    local = type(service)(service.key_names, service.price_list, f"{rig.server.url}/v1")
    monkeypatch.setitem(SERVICES, name, local)
    rig.server.key = rig.key
    await rig.use("chat").say("go", Reply.call("write", path="a", content="b"))
    rig.server.thinks = name == "deepseek"
    await rig.use(f"{name}:{name}-m").say(
        "go", Reply.call("write", path="c", content="")
    )
    assert rig.last.last == "wrote c" and rig.server.rejected == []


async def test_azure_takes_its_endpoint_and_key_from_the_environment(rig, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    with pytest.raises(SetupError, match="AZURE_OPENAI_ENDPOINT"):
        await rig.use("azure_openai:mine").ask()
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{rig.server.url}/")
    rig.server.key = "azure-key"
    assert await rig.ask() == "ok" and rig.last.body["model"] == "mine"
