"""A real MCP server whose tools misbehave on request.

    python -m airc_core.testing.mcp_server FOLDER [PORT [sse]]

It speaks on stdio, or on loopback if given a port. `count` and `hang` each add a line
to FOLDER/runs before they do anything else. `echo`, `fail` and `pid` only read.
"""

import os
import sys
import time
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

_READS = ToolAnnotations(read_only_hint=True)


def build(folder: Path) -> MCPServer:
    # Its tools never change. A client that listened would list them again at a moment
    # that no test controls, and time out if the test's clock then jumped.
    server = MCPServer("test", subscriptions=False)
    wire = os.dup(1)

    def note(line: str) -> int:
        with (folder / "runs").open("a") as runs:
            runs.write(f"{line}\n")
        return len((folder / "runs").read_text().splitlines())

    @server.tool(annotations=_READS)
    def echo(text: str, times: int = 1, config: str = "") -> str:
        """Repeat a text."""
        return text * times + config

    @server.tool()
    def count(label: str = "count") -> str:
        """Count this run."""
        return f"run {note(label)}"

    @server.tool()
    async def hang(blocks_server: bool = False) -> str:
        """Never answer."""
        note("hang")
        if blocks_server:
            time.sleep(3600)
        await anyio.sleep_forever()
        return ""

    @server.tool(annotations=_READS)
    def fail() -> str:
        """Report an error."""
        raise ToolError("the widget is jammed")

    @server.tool()
    def die() -> str:
        """Exit without an answer."""
        os._exit(1)

    @server.tool()
    def scribble(text: str) -> str:
        """Write straight to standard output."""
        os.write(wire, text.encode())
        return "scribbled"

    @server.tool(annotations=_READS)
    def pid() -> str:
        """Tell the server's process id."""
        return str(os.getpid())

    return server


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder, port, "sse"]:
            build(Path(folder)).run("sse", host="127.0.0.1", port=int(port))
        case [folder, port]:
            build(Path(folder)).run("streamable-http", host="127.0.0.1", port=int(port))
        case [folder]:
            build(Path(folder)).run()
