"""MCP servers as people have them set up, and as they misbehave."""

import asyncio
import json
import subprocess
import sys
import webbrowser
from contextlib import asynccontextmanager
from itertools import product
from pathlib import Path

import httpx
import pytest
from mcp import types

from airc_core import CommonConfig, SetupError, load_common
from airc_core.testing import eventually
from airc_core.testing.needs import free_port
from airc_core.tools.login import log_in
from airc_core.tools.results import result_text
from airc_core.tools.toolset import Toolset

HERE = Path(__file__).parent
SERVER = ["-m", "airc_core.testing.mcp_server"]


def toolset_of(report=print, groups=None, **servers):
    config = CommonConfig(mcp={"servers": servers}, tool_groups=groups or {})
    return Toolset(config, report)


def listing(*tools):
    """A server of the protocol before 2026, with these tools."""
    args = [str(HERE / "plain_mcp_server.py"), json.dumps(tools)]
    return {"command": sys.executable, "args": args}


async def call(toolset, name, /, **arguments):
    return await toolset.all()[name].ainvoke(arguments)


@asynccontextmanager
async def serving(port, *args):
    def is_up():
        try:
            return httpx.get(f"http://127.0.0.1:{port}/up", trust_env=False)
        except httpx.TransportError:
            return False

    with subprocess.Popen([sys.executable, *map(str, args)]) as server:
        try:
            await eventually(is_up)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


async def test_names_that_would_clash_are_made_distinct():
    names = ["查询天气", "查询股票", "read.file", "read_file", "only.one"]
    servers = {"s": listing(*({"name": name} for name in names))}
    async with toolset_of(
        groups={"w": ["s__查询天气"]}, **servers
    ).running() as toolset:
        ran = {await call(toolset, name): name for name in toolset.all()}
        assert sorted(ran) == sorted(names)
        assert (ran["read_file"], ran["only.one"]) == ("s__read_file", "s__only_one")
        [weather] = toolset.grant(["w"])
        assert weather.name == ran["查询天气"] and "查询天气" in weather.description
        assert toolset.grant(["w"])[0] is weather


async def test_a_tool_that_breaks_the_specification_hides_no_other():
    choice = {"anyOf": [{"properties": {"id": {"type": "string"}}}]}
    server = listing(
        {"name": "a", "inputSchema": True},
        {"name": "b", "inputSchema": choice, "outputSchema": {"$ref": "#/gone"}},
        {"name": "c", "inputSchema": {"type": "object", "required": True}},
    )
    async with toolset_of(s=server).running() as toolset:
        assert [await call(toolset, name) for name in toolset.all()] == ["a", "b", "c"]
        assert "id" in toolset.all()["s__b"].args


@pytest.mark.parametrize(
    ("texts", "data", "seen"),
    [
        (["2 rows found."], {"rows": [1, 2]}, '2 rows found.\n{"rows": [1, 2]}'),
        (['{\n "a": 1, "b": 2}'], {"b": 2, "a": 1}, '{\n "a": 1, "b": 2}'),
        (["hello"], {"result": "hello"}, "hello"),
        (["1", "2"], {"result": [1, 2]}, "1\n2"),
        ([], {"rows": []}, '{"rows": []}'),
    ],
)
def test_structured_content_is_seen_once(texts, data, seen):
    content = [types.TextContent(type="text", text=text) for text in texts]
    result = types.CallToolResult(content=content, structured_content=data)
    assert result_text(result) == seen


async def test_changes_to_the_list_are_followed_in_both_protocols():
    port, headers = free_port(), {"Authorization": "Bearer personal-token"}
    async with serving(port, HERE / "oauth_mcp_server.py", port) as url:
        new, old = {"url": f"{url}/mcp", "headers": headers}, listing({"name": "learn"})
        async with toolset_of(new=new, old=old).running() as toolset:
            for server, name in product(("new", "old"), ("more", "again")):
                await call(toolset, f"{server}__learn", name=name)
                await eventually(lambda n=f"{server}__{name}": n in toolset.all())
            assert await call(toolset, "new__more") == "hello"


async def test_a_timeout_cancels_that_call_alone(clock):
    server = listing({"name": "hang"}, {"name": "until_cancel"}) | {"timeout": 40}
    reports = []
    async with toolset_of(reports.append, s=server).running() as toolset:
        first = asyncio.create_task(call(toolset, "s__hang"))
        await clock.awaited(40)
        clock.advance(15)
        second = asyncio.create_task(call(toolset, "s__until_cancel"))
        await clock.awaited(40)
        clock.advance(25)
        assert await second == "the other was cancelled"
        assert "was cancelled" in await first
    assert reports == []


async def test_an_sse_server_is_found_or_can_be_named(home):
    port = free_port()
    async with serving(port, *SERVER, home, port, "sse") as url:
        found, named = {"url": f"{url}/sse"}, {"url": f"{url}/sse", "type": "sse"}
        reports = []
        servers = {"a": found, "b": named, "c": {"url": f"{url}/typo"}}
        async with toolset_of(reports.append, **servers).running() as toolset:
            assert await call(toolset, "a__echo", text="x") == "x"
            assert await call(toolset, "b__echo", text="y") == "y"
        assert len(reports) == 1 and "HTTP 404. Check its url" in reports[0]


async def test_a_401_names_its_cause_and_a_login_mends_it(monkeypatch):
    port, reports = free_port(), []
    monkeypatch.setenv("GOOD_TOKEN", "personal-token")
    monkeypatch.setattr(
        webbrowser, "open", lambda url: httpx.get(url, follow_redirects=True)
    )
    async with serving(port, HERE / "oauth_mcp_server.py", port) as url:
        plain = {"type": "http", "url": f"{url}/mcp"}
        good = plain | {"headers": {"Authorization": "Bearer ${GOOD_TOKEN}"}}
        bad = plain | {"headers": {"Authorization": "Bearer wrong"}}
        unset = plain | {"headers": {"Authorization": "Bearer ${NO_SUCH_TOKEN}"}}
        toolset = toolset_of(reports.append, s=plain, good=good, bad=bad, unset=unset)
        async with toolset.running():
            assert await call(toolset, "good__hello") == "hello"
            for cause in ("airc tools login s", "Check the token", "NO_SUCH_TOKEN"):
                assert sum(cause in report for report in reports) == 1
            assert "Retrying" not in str(reports)

            config = CommonConfig(mcp={"servers": {"s": plain}})
            await log_in("s", config.mcp.servers["s"])
            await eventually(lambda: "s__hello" in toolset.all())
            await call(toolset, "s__expire")
            assert await call(toolset, "s__hello") == "hello"
            await call(toolset, "s__expire", refresh_too=True)
            assert "airc tools login s" in await call(toolset, "s__hello")


async def test_a_file_of_another_client_is_used_as_it_is(home, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.setenv("TOOL", "from_env")
    tools = json.dumps([{"name": "${TOOL}"}, {"name": "${UNSET:-fallback}"}])
    (home / "server.py").write_text((HERE / "plain_mcp_server.py").read_text())
    servers = {
        "mine": {
            "type": "stdio",
            "command": "${PYTHON}",
            "args": ["server.py", tools],
            "env": {"PORT": 80},
            "autoApprove": [],
            "timeout": 60000,
        },
        "off": {"command": "gone", "disabled": True},
        "socket": {"type": "ws", "url": "ws://127.0.0.1:1"},
    }
    text = json.dumps({"mcpServers": servers}, indent=1)
    (home / ".mcp.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (home / "airc.toml").write_text(
        '[mcp]\nfile = ".mcp.json"\n'
        "[mcp.servers.mine]\ntimeout = 50\n[mcp.servers.socket]\ndisabled = true\n"
    )
    config = load_common()
    assert {name: s.timeout for name, s in config.mcp.servers.items()} == {"mine": 50}
    async with Toolset(config, print).running() as toolset:
        assert list(toolset.all()) == ["mine__fallback", "mine__from_env"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{\n# mine\n"mcpServers": {}}', "line 2"),
        ("[]", "mcpServers"),
        ('{"servers": {"a": {}}}', "server 'a': give either"),
    ],
)
def test_a_fault_in_that_file_is_named(home, text, why):
    (home / "m.json").write_text(text)
    (home / "airc.toml").write_text('[mcp]\nfile = "m.json"')
    with pytest.raises(SetupError, match=rf"m\.json.*{why}"):
        load_common()


async def test_only_a_plain_true_makes_a_tool_read_only():
    hints = [{"readOnlyHint": True, "title": 1}, {"readOnlyHint": "no"}, [], None, {}]
    tools = [{"name": f"t{n}", "annotations": each} for n, each in enumerate(hints)]
    async with toolset_of(s=listing(*tools)).running() as toolset:
        found = [tool.is_read_only for tool in toolset.all().values()]
    assert found == [True, False, False, False, False]


async def test_a_tool_that_was_read_only_is_not_called_once_it_is_no_more():
    look = {"name": "look", "annotations": {"readOnlyHint": True}}
    async with toolset_of(s=listing(look, {"name": "learn"})).running() as toolset:
        held = toolset.all()["s__look"]
        assert await held.ainvoke({}) == "look"
        await call(toolset, "s__learn", name="look")
        await eventually(lambda: not toolset.all()["s__look"].is_read_only)
        assert "did not run" in await held.ainvoke({})
        assert await call(toolset, "s__look") == "look"
