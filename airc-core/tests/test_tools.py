import asyncio
import subprocess
import sys

import pytest
from langchain_core.tools import tool

from airc_core import CommonConfig, SetupError
from airc_core.testing import eventually
from airc_core.testing.needs import free_port
from airc_core.tools.toolset import Toolset

SERVER = ["-m", "airc_core.testing.mcp_server"]


def toolset_of(home, *names, report=print, **keys):
    server = {"command": sys.executable, "args": [*SERVER, str(home)], **keys}
    servers = dict.fromkeys(names, server)
    groups = {"read": ["a__echo", "a__p*"]}
    return Toolset(CommonConfig(mcp={"servers": servers}, tool_groups=groups), report)


async def call(toolset, name, /, **arguments):
    return await toolset.all()[name].ainvoke(arguments)


async def test_a_toolset_grants_only_what_is_named_and_calls_pass_through(home):
    async with toolset_of(home, "a").running() as toolset:
        assert toolset.grant([]) == []
        granted = toolset.grant(["read"], ["*__count"])
        assert [t.name for t in granted] == ["a__count", "a__echo", "a__pid"]
        with pytest.raises(SetupError, match="Did you mean 'read'"):
            toolset.grant(["raed"])
        assert await call(toolset, "a__echo", text="x", config="y") == "xy"
        assert "jammed" in await call(toolset, "a__fail")
        assert await call(toolset, "a__scribble", text="noise\n") == "scribbled"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("die", {}), ("hang", {"blocks_server": True}), ("scribble", {"text": "x"})],
)
async def test_a_broken_server_is_restarted_and_others_go_on(
    home, name, arguments, clock
):
    reports = []
    toolset = toolset_of(home, "a", "b", report=reports.append, timeout=40)
    async with toolset.running():
        a, b = await call(toolset, "a__pid"), await call(toolset, "b__pid")
        broken = asyncio.create_task(call(toolset, f"a__{name}", **arguments))
        if name == "hang":
            await eventually((home / "runs").exists)
            await clock.run_out(40)
        assert "may or may not" in await broken
        await eventually(lambda: reports or clock.advance(1))  # It is given up on.
        clock.advance(1)  # The pause before a restart.
        assert (again := await call(toolset, "a__pid")).isdigit()
        assert again != a and await call(toolset, "b__pid") == b
    assert len(reports) == 1


async def test_two_tools_with_one_name_are_both_named(home):
    @tool
    def a__echo() -> str:
        """Clash."""
        return ""

    toolset = toolset_of(home, "a")
    toolset.add("mine", [a__echo])
    with pytest.raises(SetupError, match=r"group 'mine'.*server 'a'"):
        async with toolset.running():
            pass


async def test_an_http_server_joins_when_it_comes_up(home):
    port = free_port()
    config = CommonConfig(
        mcp={"servers": {"a": {"url": f"http://127.0.0.1:{port}/mcp"}}}
    )
    async with Toolset(config, print).running() as toolset:
        assert toolset.all() == {}
        with subprocess.Popen([sys.executable, *SERVER, home, str(port)]) as server:
            try:
                await eventually(toolset.all)
                assert await call(toolset, "a__echo", text="x", times=2) == "xx"
            finally:
                server.kill()


GROWING = """
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("growing")

@server.tool()
async def grow(ctx: Context) -> str:
    server.add_tool(lambda: "here", "grown")
    await ctx.notify_tools_changed()
    return "done"

server.run()
"""


async def test_a_server_that_tells_only_listeners_of_new_tools_is_followed(home):
    toolset = toolset_of(home, "a", args=["-c", GROWING])
    async with toolset.running():
        await call(toolset, "a__grow")
        await eventually(lambda: "a__grown" in toolset.all())
        assert await call(toolset, "a__grown") == "here"
