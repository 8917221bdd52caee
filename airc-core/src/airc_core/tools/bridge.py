"""An MCP tool as a LangChain tool."""

import hashlib
import re
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.tools import BaseTool
from mcp import types

type Call = Callable[[str, dict[str, Any]], Awaitable[str]]

_LONGEST_NAME = 64


class RemoteTool(BaseTool):
    """Unlike StructuredTool, it passes on arguments named `config` or `callbacks`."""

    origin: str
    remote_name: str
    call: Call

    def _run(self, *args: Any, **arguments: Any) -> str:
        raise NotImplementedError("MCP tools are asynchronous.")

    async def _arun(self, /, **arguments: Any) -> str:
        return await self.call(self.remote_name, arguments)


def bridge(server: str, tool: types.Tool, call: Call) -> RemoteTool:
    # MCP allows names that model providers refuse.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool.name}")
    if len(name) > _LONGEST_NAME:
        digest = hashlib.sha256(name.encode()).hexdigest()[:6]
        name = f"{name[: _LONGEST_NAME - 7]}_{digest}"
    return RemoteTool(
        name=name,
        description=tool.description or tool.name,
        args_schema={"properties": {}} | tool.input_schema,
        handle_tool_error=True,
        origin=f"the MCP server '{server}' (as '{tool.name}')",
        remote_name=tool.name,
        call=call,
    )
