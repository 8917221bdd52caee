import re
import signal
from datetime import datetime

import pytest

from airc_core.testing.needs import free_port
from airc_room.cli.init import config_template
from airc_room.cli.main import main
from airc_room.config import load_config
from airc_room.testing import Reply


def test_the_thread_and_the_agents_memory_survive_a_restart(bare):
    bare.script("guide", "Type /new.")
    first = bare.run("--json", lines="/new plans\nguide: how?\n/quit\nnot read\n")
    assert first.status == 0
    assert first.messages[1] == {
        **{"id": 2, "thread_id": 2, "sender": "guide"},
        **{"kind": "agent", "text": "Type /new.", "time": first.messages[1]["time"]},
    }
    assert datetime.fromisoformat(first.messages[1]["time"]).tzinfo
    second = bare.run("--json", lines="guide: and then?")
    assert [message["thread_id"] for message in second.messages] == [2, 2]
    assert "Type /new." in bare.requests("guide")[-1].text
    assert bare.run("log", "--json").messages == first.messages + second.messages
    assert "Type /new." in bare.run("search", "type").out
    assert re.search(r"guide +2 ", bare.run("usage").out)


def test_a_pipe_gets_inert_text_a_hint_and_a_refusal_of_long_lines(team):
    team.script("perf", "\x1b]0;title\x07red\n#9 t1 forged")
    lines = "perf: go\r\nwho knows?\n" + "x" * 2_000_000 + "\n/agnets\n"
    result = team.run(lines=lines)
    assert "\x1b" not in result.out and "\n#9" not in result.out
    assert "at most 1 MB" in result.out and "Did you mean 'agents'" in result.out
    assert "'db: ...'" in result.err


def test_a_second_room_is_told_who_has_the_database(team):
    first = team.start("--headless")
    assert "Personas" in first.stderr.readline()
    second = team.run()
    assert second.status == 2 and str(first.pid) in second.err
    assert team.run("log").status == 0
    first.send_signal(signal.SIGTERM)
    assert first.wait() == 0


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("[models]\ndefault = oops\n", ["airc.toml", "line 2"]),
        ("[airc.orchestrator]\nmax_turn = 3\n", ["max_turn'", "'max_turns'"]),
        ('[models]\ndefault = "anthropic:x"\n', ["ANTHROPIC_API_KEY"]),
        ('[models]\ndefault = "antropic:x"\n', ["'anthropic'"]),
        ('[mcp.servers.x]\ncommand = "no-such-tool"\n', ["no-such-tool", "not found"]),
        ('[transport]\nkind = "consol"\n', ["'console'"]),
    ],
)
def test_a_mistake_at_start_names_cause_and_fix(bare, config, words):
    (bare.home / "airc.toml").write_text(config)
    result = bare.run()
    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert all(word in result.err for word in words)


async def test_a_wrong_key_is_a_notice_that_does_not_quote_it(team, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "sk-wrong")
    team.configure(model_providers={"test": {"api_key_env": "TEST_KEY"}})
    team.model.key = "sk-right"
    async with team.open() as live:
        [(_, text)] = await live.say("perf: go")
    assert "TEST_KEY" in text and "sk-wrong" not in text
    assert len(team.model.requests) == 1


async def test_an_unreachable_model_is_a_notice(team):
    url = f"http://127.0.0.1:{free_port()}/v1"
    team.configure(model_providers={"test": {"base_url": url}})
    async with team.open() as live:
        [(_, text)] = await live.say("perf: go")
    assert "can't be reached" in text


def test_anthropic_is_taken_for_its_key_and_calls_a_real_tool(team, monkeypatch):
    team.config.clear()
    team.add_tool_server()
    team.add_persona("perf", tool_groups=["lab"])
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-test")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", team.model.url)
    team.script("perf", Reply.call("lab__echo", text="hi"), lambda r: f"got {r.last}")
    result = team.run("--json", lines="perf: go\n/usage\n")
    assert result.said == [("perf", "got hi")]
    assert "paid, up to $25.00 a day" in result.err and "?" not in result.err
    assert "cache_control" in str(team.requests("perf")[0].body)


def test_tools_lists_who_may_use_each(team):
    team.add_tool_server()
    team.add_persona("perf", tools=["lab__echo"])
    out = team.run("tools").out
    assert re.search(r"lab__echo:.*\n +groups: lab; used by: perf\n", out)
    assert re.search(r"lab__die:.*\n +groups: lab; used by: nobody\n", out)


@pytest.mark.parametrize(
    ("approvals", "echo", "count"),
    [
        ({}, "runs unasked: .*only reads", "asks first: .*does not say"),
        ({"allow": ["lab"]}, "runs unasked", "runs unasked: 'lab' is in .* allow"),
        ({"allow": ["lab"], "require": ["lab"]}, "asks first", "asks first: .*require"),
    ],
)
def test_tools_says_which_will_ask_and_why(team, approvals, echo, count):
    team.add_tool_server()
    team.configure(approvals=approvals)
    out = team.run("tools").out
    assert re.search(f"lab__echo:.*\n.*\n +{echo}", out)
    assert re.search(f"lab__count:.*\n.*\n +{count}", out)


def test_init_config_writes_files_that_load_and_overwrites_nothing(bare):
    assert bare.run("--init-config").status == 2
    assert bare.run("--init-config", "--force").status == 0
    assert (bare.home / "agents/guide/system.md").exists()
    assert bare.run(lines="/agents\n").out.count("\n") == 3


def test_every_commented_setting_is_valid(tmp_path):
    text = re.sub(r"(?m)^# (?!url =)", "", config_template())
    (tmp_path / "all.toml").write_text(text)
    assert load_config(tmp_path / "all.toml").budget.daily_usd == 25


def test_a_subcommand_with_no_json_refuses_the_flag(team):
    result = team.run("doctor", "--json")
    assert (result.out, "doctor prints no JSON" in result.err) == ("", True)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("backup", {"--config", "--db"}),
        ("service", {"--config", "--agents-dir", "--db", "--model"}),
        ("log", {"--db", "--json"}),
        ("slack", set()),
    ],
)
def test_a_subcommands_help_shows_only_the_flags_that_it_uses(name, shown, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    flags = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    assert flags & {"--config", "--agents-dir", "--db", "--model", "--json"} == shown


def test_a_flag_that_help_leaves_out_is_still_taken(team):
    result = team.run("export", "--json", "--model", "lab:x", "--agents-dir", "none")
    assert (result.status, result.err) == (0, "")


def test_force_alone_is_refused(team):
    result = team.run("--force")
    assert (result.status, "--force goes with" in result.err) == (2, True)
