"""What an MCP server says besides its tools' results, and whom that reaches."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import mcp
from mcp import types
from mcp.server import Server

from airc_core import CommonConfig
from airc_core.asker import ASKER
from airc_core.testing import Reply, eventually, talking_server
from airc_core.tools import calls
from airc_core.tools.toolset import Toolset


@asynccontextmanager
async def serving(*args, report=print, **keys):
    server = {"command": sys.executable, "args": ["-P", talking_server.__file__, *args]}
    config = CommonConfig(mcp={"servers": {"s": server | keys}})
    async with Toolset(config, report).running() as toolset:
        yield toolset


def call(toolset, name, asker=None):
    async def run():
        if asker:
            ASKER.set(asker)
        return await toolset.all()[f"s__{name}"].ainvoke({})

    return asyncio.create_task(run())


async def test_instructions_reach_only_who_has_the_servers_tools(rig):
    await rig.use("chat").say("hi")
    assert "Always link" not in rig.last.system
    async with serving() as toolset:
        rig.tools = toolset.grant([], ["s__link"])
        await rig.say("hi")
    assert "Always link before you order." in rig.last.system


async def test_links_can_be_read_and_other_resources_need_a_grant(rig):
    def read(**uri):
        return Reply.call("s__read_resource", **uri)

    async with serving() as toolset:
        rig.use("chat").tools = toolset.grant([], ["s__link"])
        await rig.say("go", Reply.call("s__link"), read(uri="shop://menu"))
        assert "[Resource shop://menu (Menu)]" in rig.last.text
        assert rig.last.last == "in shop://menu"
        await rig.say("go", read(uri="shop://payroll"))
        assert "only what a result has lately linked" in rig.last.last
        rig.tools = toolset.grant([], ["s__*"])
        await rig.say("go", read(), read(uri="shop://payroll"))
        assert "shop://payroll: Payroll" in rig.last.text
        assert rig.last.last == "in shop://payroll"
    async with serving("--unlisted") as toolset:
        assert "in shop://menu" in await call(toolset, "link")


async def test_what_is_for_people_or_an_app_is_withheld(listener):
    ana, reports = listener(), []
    async with serving(report=reports.append) as toolset:
        assert "s__redraw" not in toolset.all()
        result = await call(toolset, "mixed", ana)
        assert "for all" in result and "was shown" in result and "app" in result
        assert "1234" not in result and "<html>" not in result and "1234" in ana.told[0]
        result = await call(toolset, "locked", ana)
        assert "needs a sign-in" in result and talking_server.LINK not in result
        assert talking_server.LINK in ana.told[1] and reports == []
        await call(toolset, "locked")
        assert talking_server.LINK in reports[0]


async def test_a_call_does_not_time_out_while_a_person_is_asked(listener, clock):
    ana = listener("ana")
    ana.think = lambda: clock.advance(6)
    async with serving(timeout=5) as toolset:
        assert json.loads(await call(toolset, "ask", ana))["content"] == {"name": "ana"}
        assert "nobody answered" in await call(toolset, "ask")


async def test_a_question_never_goes_to_another_callers_thread(listener, monkeypatch):
    ana, bob = listener("ana"), listener("bob")
    async with serving() as toolset:
        holding = call(toolset, "hold", bob)
        await eventually(lambda: bob.progress == [("s__hold", "25%, baking")])
        with monkeypatch.context() as patch:
            patch.setattr(calls, "_LONGEST_DOUBT", 0.05)
            assert "nobody was shown it" in await call(toolset, "ask", ana)
        asking = call(toolset, "ask", ana)
        await call(toolset, "link", ana)  # The question has come by now.
        assert ana.asked == []
        await call(toolset, "release", bob)
        assert '"ana"' in await asking and "done" in await holding
    assert bob.asked == []


async def test_in_the_newest_protocol_each_question_knows_its_call(listener):
    names = ["ana", "bob"]

    async def on_call_tool(context, params):
        if params.input_responses:
            text = params.input_responses["who"].content["name"]
            return types.CallToolResult(content=[types.TextContent(text=text)])
        form = types.ElicitRequestFormParams(
            message="Who?", requested_schema={"type": "object", "properties": {}}
        )
        asked = {"who": types.ElicitRequest(params=form)}
        return types.InputRequiredResult(input_requests=asked)

    async def run(name):
        ASKER.set(listener(name))
        async with running.open(calls.Call("t", 60)):
            return (await client.call_tool("t")).content[0].text

    running, server = calls.Calls(), Server("new", on_call_tool=on_call_tool)
    options = {"elicitation_callback": running.on_question}
    async with mcp.Client(server, validate_tool_results=False, **options) as client:
        assert await asyncio.gather(*map(run, names)) == names
