"""`airc eval`, `airc report`, and the team that comes with cases."""

import importlib
import json
import re
import tomllib
from xml.etree import ElementTree

import pytest

from airc_core import SetupError
from airc_room import File, Kind, Reaction
from airc_room.app import Setup
from airc_room.cli import init
from airc_room.cli.main import _parse
from airc_room.features.quality.evals.case import find_cases
from airc_room.testing import Reply

SLOW_QUERY = """
[expect]
contains = ["index"]
lacks = ["MongoDB"]
calls = ["lab__count"]
silent = false
rubric = "It asks for the plan before it guesses."

[[messages]]
sender = "ana"
text = "db: why is it slow?"

[[tools]]
name = "lab__count"
result = "Seq Scan on orders"
"""
ASKED = '[[messages]]\nsender = "ana"\ntext = "db: well?"\n'


@pytest.fixture
def airc(capsys):
    """Runs a subcommand in this process. Gives its status and output."""

    async def run(*argv):
        args = _parse([str(each) for each in argv])
        status = await importlib.import_module(args.module).run(args)
        return status or 0, "".join(capsys.readouterr())

    return run


@pytest.fixture
def write(team):
    def write(name, text, handle="db"):
        file = team.home / "agents" / handle / "evals" / f"{name}.toml"
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        return file

    return write


def judged(passes):
    return json.dumps({"reason": "It guesses.", "passes": passes})


async def test_a_case_replays_results_and_runs_no_tool(team, write, airc, tmp_path):
    team.add_tool_server()
    team.add_persona("db", tool_groups=["lab"])
    team.configure(approvals={"allow": ["lab"]})
    write("slow-query", SLOW_QUERY)
    calls = [Reply.call("lab__count", label=label) for label in ("one", "two")]
    others = [
        Reply.call("remember", text="A fact."),
        Reply.call("ask", agents=["perf"], question="Why?"),
    ]
    team.script("db", *calls, *others, "Add an INDEX.")
    team.script("Judgement", judged(True))

    status, out = await airc("eval", "--junit", tmp_path / "out.xml")

    assert status == 0 and "pass  db/slow-query" in out
    assert team.requests("db")[1].last == "Seq Scan on orders"
    assert "no recorded result" in team.requests("db")[2].last
    for name in ("lab__count", "remember", "ask"):
        assert f"A call of {name} has no recorded result" in out
    assert team.tool_runs() == team.requests("perf") == []
    assert "Add an INDEX." in team.requests("Judgement")[0].last
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "0")
    async with Setup.load().open_store() as store:
        for table in ("messages", "threads", "entries", "notes", "traces"):
            assert await store.reads.all(f"SELECT * FROM {table}") == []
        assert [t.name for t in await store.ledger.totals("agent")] == ["(eval)"]


async def test_each_expectation_can_fail(team, write, airc, tmp_path):
    wrong = {
        'contains = ["index", ["a", "zz"], ["yy", "zz"]]': 'contain "yy" or "zz"',
        'lacks = "mongodb"': 'should not contain "mongodb"',
        'calls = ["remember"]': "should have called remember",
        'never_calls = ["timer_list"]': "should not have called timer_list",
        "contains = [502]": 'should contain "502"',
        "silent = true": "should have kept silent",
        'rubric = "It is right."': "misses the rubric: It guesses.",
    }
    for n, line in enumerate(wrong):
        write(str(n), f"[expect]\n{line}\n{ASKED}")
    said = "Use MongoDB, and an index.\x1b[2J"
    team.script(
        "db", then=lambda r: said if r.has_tool_result else Reply.call("timer_list")
    )
    team.script("Judgement", judged(False))

    status, out = await airc("eval", "--json", "--junit", tmp_path / "out.xml")

    results = json.loads(out.splitlines()[0])["results"]
    assert status == 1 and "\x1b" not in out
    for result, fault in zip(results, wrong.values(), strict=True):
        assert len(result["faults"]) == 1 and fault in result["faults"][0]
    assert len(ElementTree.parse(tmp_path / "out.xml").findall(".//failure")) == 7


async def test_a_saved_case_sends_what_the_turn_was_sent(team, airc):
    team.script("db", "Morning.", Reply.call("timer_list"), "In MongoDB.")
    awkward = 'a """ b \\n \'\'\'\n\tc\x07 "'
    files = [File("a.txt", awkward.encode()), File("b.txt", b"caf\xe9 au lait\r\n")]
    async with team.open() as live:
        room = live.room
        await live.say("/remember Orders are kept in Postgres.")
        await room.post(1, "ben", Kind.HUMAN, "db: good morning")
        await live.said()
        text = "db: where are orders kept?"
        await room.post(1, "ana", Kind.HUMAN, text, files=files, reply_to=2)
        await live.said()
        reply = (await live.messages())[-1]
    status, out = await airc("eval", "save", reply.id, "--contains", "Postgres")
    assert status == 0 and "copies the thread's text" in out
    file = team.home / f"agents/db/evals/reply-{reply.id}.toml"
    assert (
        tomllib.loads(file.read_text())["messages"][-1]["files"][0]["text"] == awkward
    )

    team.script("db", Reply.call("timer_list"), "In MongoDB.")
    assert (await airc("eval"))[0] == 1

    def without_clock(request):
        return re.sub(r"\(Today is .*\n", "", request.text), request.system

    real, replayed = team.requests("db")[2], team.requests("db")[-1]
    assert without_clock(replayed) == without_clock(real)
    assert replayed.body["tools"] == real.body["tools"]
    async with team.open() as live:
        assert f"{file} (a saved case)" in await live.type("/redact good morning")


async def test_notes_documents_and_time_reach_the_model(team, write, airc):
    team.add_persona("db", knowledge=["disk.md"])
    (team.home / "agents/db/disk.md").write_text("# Disk\nWhen full, run cleanup.")
    head = 'time = 2020-02-03T10:00:00\ntimezone = "Asia/Tokyo"\n'
    notes = 'notes = ["The disk of db1 is small.", "Lunch is at noon."]\n'
    write("disk", head + notes + ASKED.replace("well?", "is the disk of db1 full?"))
    write("other", ASKED.replace("well?", "what of the disk of db1?"))
    team.script("db", Reply.call("search_docs", query="disk"))
    assert (await airc("eval", team.home / "agents/db/evals/disk.toml"))[0] == 0
    sent = team.requests("db")[-1].text
    assert "Monday, 2020-02-03, 10:00 in Asia/Tokyo" in sent
    assert "db1 is small" in sent and "run cleanup" in sent and "Lunch" not in sent
    await airc("eval", "db")
    others = [r.text for r in team.requests("db") if "what of the" in r.text]
    assert len(others) == 1 and "is small" not in others[0]


async def test_it_compares_with_an_old_version_or_another_model(team, write, airc):
    async with team.open() as live:
        await live.say("db: hello")
    (team.home / "agents/db/system.md").write_text("Mention the index.")
    write("one", f'[expect]\ncontains = ["index"]\n{ASKED}')
    team.script("db", then=lambda r: "An index." if "index" in r.system else "No.")

    status, out = await airc("eval", "--vs-version", 1, "--repeat", 2)

    assert status == 0 and re.search(r"case db/one +2/2 \(100%\) +0/2 \(0%\)", out)
    await airc("eval", "--model", "test:a", "--vs-model", "test:b")
    assert [r.body["model"] for r in team.requests("db")[-2:]] == ["a", "b"]


async def test_the_summary_tells_a_group_from_a_persona_of_its_name(write, airc):
    write("one", f'group = "db"\n{ASKED}')
    write("two", ASKED, "perf")
    _, out = await airc("eval")
    rows = re.findall(r"(?m)^(\w+ \w+) +1/1", out)
    assert rows == ["group db", "persona db", "persona perf"] and "current" not in out


async def test_a_case_is_found_by_the_name_that_its_result_shows(write, airc):
    (write("one", ASKED).parent / "hard").mkdir()
    write("hard/v1.2", ASKED)
    for name, found in (
        ("db/one",) * 2,
        ("db/hard/v1.2",) * 2,
        ("db/hard", "db/hard/v1.2"),
    ):
        _, out = await airc("eval", name)
        assert re.findall(r"pass  (\S+)", out) == [found]
    with pytest.raises(SetupError, match="db/two is no file, folder, persona or case"):
        await airc("eval", "db/two")


async def test_a_spent_budget_ends_the_run(team, write, airc):
    prices = {"test:scripted": {"input": 1000, "output": 1000}}
    team.configure(prices=prices, budget={"daily_usd": 0.01})
    write("one", ASKED)
    status, out = await airc("eval", "--repeat", 5)
    assert status == 2 and "budget of $0.01 is spent" in out
    assert len(team.requests("db")) == 1


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f'[expect]\ncontain = ["a"]\n{ASKED}', "Did you mean 'contains'"),
        ("[expect]", "'messages' is required"),
        (f'persona = "dbb"\n{ASKED}', "Did you mean 'db'"),
        (f"{ASKED}reply_to = 1", "names no earlier one"),
        (f'{ASKED}[[messages.files]]\npath = "../agent.toml"', "its folder has no"),
    ],
)
async def test_a_bad_case_is_named_before_anything_runs(team, write, airc, text, fault):
    write("good", ASKED)
    write("bad", text)
    with pytest.raises(SetupError, match=f"bad.toml: .*{fault}"):
        await airc("eval")
    assert team.model.requests == []


async def test_the_report_names_the_worst_reply(team, airc):
    async with team.open() as live:
        await live.say("db: hello")
        [_, reply] = await live.messages()
        await live.room.react(reply, Reaction("\N{THUMBS DOWN SIGN}", "ana"))
    _, out = await airc("report", "--days", 7)
    assert re.search(r"db +\d{4}-\d\d-\d\d +1 +0 +1 +0 +0 +0 ", out)
    assert "#2 db (version 1, 1 down): ok" in out


async def test_the_ops_team_has_cases_that_an_empty_answer_fails(bare, airc):
    args = _parse(["--init-config", "--team", "ops"])
    await init.run(args)
    with pytest.raises(SetupError, match="exists, and was kept"):
        await init.run(args)
    cases = find_cases([], Setup.load().roster)
    assert len(cases) >= 30

    status, out = await airc("eval", "--json")

    [report] = [json.loads(line) for line in out.splitlines() if line[:1] == "{"]
    assert status == 1
    assert [result["status"] for result in report["results"]] == ["failed"] * len(cases)
    assert [result["remarks"] for result in report["results"]] == [[]] * len(cases)
