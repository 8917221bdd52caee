import re
import sys
import tomllib
from pathlib import Path

import pytest

from airc_core import SetupError
from airc_core.testing import Reply, eventually

MANUAL = (Path(__file__).parents[1] / "PLUGINS.md").read_text()
EXAMPLE = "\n\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL))
V1 = "PLUGIN_API_VERSION = 1\n"


@pytest.fixture
def install(bare, tmp_path, monkeypatch):
    folder = tmp_path / "app"
    persona = folder / "personas" / "gardener"
    persona.mkdir(parents=True)
    (persona / "agent.toml").write_text(
        'description = "Plants"\ntool_groups = ["garden"]'
    )
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.chdir(tmp_path)

    def install(source):
        (folder / "greenhouse.py").write_text(source)
        bare.configure(airc={"plugin_module": "greenhouse"})

    yield install
    sys.modules.pop("greenhouse", None)


async def test_the_manuals_subscriber_follow_up_and_tool_work(bare, install):
    install(EXAMPLE)
    bare.configure(airc={"greenhouse": {"plant": "fig"}})
    bare.script("gardener", Reply.call("water", litres=2), "Watered.")
    async with bare.open() as live:
        await live.room.until(live.messages)
        assert await live.said() == [
            ("sensor", "Bed 3 is dry."),
            ("gardener", "Watered."),
        ]
        assert await live.room.store.state("greenhouse").get("litres") == 2
    first = bare.requests("gardener")[0]
    assert "keeping the fig alive" in first.system
    assert "It has had 0 litres" in first.text


async def test_the_manuals_transport_carries_its_own_space(bare, install):
    install(EXAMPLE.replace("return [Sensor(room)]", "return []"))
    bare.configure(transport={"kind": ["console", "pager"]})
    bare.script("gardener", "All green.")
    paged = Path("paged.txt")
    async with bare.open() as live:
        await eventually(lambda: paged.exists() and paged.read_text())
        assert await live.say("gardener: and here?") == [("gardener", "ok")]
    assert paged.read_text() == "All green."


def test_no_watch_starts_no_subscriber(bare, install):
    install(EXAMPLE)
    result = bare.run("--json", "--no-watch", lines="gardener: hi\n")
    assert result.said == [("gardener", "ok")]


def test_init_config_sets_the_plugin_up_and_overwrites_nothing(bare, install):
    install(EXAMPLE)
    file = bare.home / "airc.toml"
    before = file.read_text()
    assert bare.run("--init-config", "--plugin", "greenhouse").status == 2
    assert file.read_text() == before
    assert bare.run("--init-config", "--plugin", "greenhouse", "--force").status == 0
    written = tomllib.loads(file.read_text())["airc"]
    assert written == {"plugin_module": "greenhouse", "greenhouse": {"plant": "basil"}}


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ("", "Add the line PLUGIN_API_VERSION = 1"),
        ("PLUGIN_API_VERSION = 2", "written for version 2"),
        (V1 + "def build_subscriber(c, r, s, t): ...", "to 'build_subscribers'"),
        (V1 + "def build_local_tools(cfg): ...", "def build_local_tools(cfg, *, room)"),
        (V1 + "async def personas_dir(): ...", "def personas_dir()"),
        (V1 + "personas_dir = 'here'", "def personas_dir()"),
        ("import not_installed", "no module 'not_installed'. Install it"),
        ("def (", "greenhouse.py, line 1"),
        (V1 + "def parse_config(cfg): 1 / 0", "greenhouse.py, line 2"),
        (V1 + "def personas_dir(): return 'nowhere'", "which is no folder"),
        (V1 + "def prompt_parts(cfg): return {'topic': 'x'}", "mean 'room_topic'"),
        (V1 + "def aux_services(c, r, s): return [print]", "async `run()`"),
        (V1 + "def build_local_tools(c, room): return {'g': [print]}", "Put @tool"),
    ],
)
async def test_a_faulty_plugin_is_named_with_the_fix(bare, install, source, fix):
    install(source)
    bare.add_persona("perf")
    with pytest.raises(SetupError, match=f"^Plugin 'greenhouse': .*{re.escape(fix)}"):
        async with bare.open():
            pass


@pytest.mark.parametrize(
    ("tables", "fix"),
    [
        ({"greenhouse": {"plnat": "x"}}, "[airc.greenhouse]: unknown key 'plnat'"),
        ({"orchestrater": {"max_turns": 1}}, "Did you mean 'orchestrator'?"),
    ],
)
async def test_a_misspelt_key_is_found_with_a_plugin_too(bare, install, tables, fix):
    install(EXAMPLE)
    bare.configure(airc=tables)
    with pytest.raises(SetupError, match=re.escape(fix)):
        async with bare.open():
            pass


async def test_an_app_without_personas_does_not_get_the_starters(bare, install):
    install(V1)
    with pytest.raises(SetupError, match="holds no persona"):
        async with bare.open():
            pass
