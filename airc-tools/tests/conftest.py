import os
import shutil
import sys
from contextlib import asynccontextmanager

import mcp
import pytest

from airc_tools.workspace import Workspace


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (tmp_path / "outside.txt").write_text("a secret")
    return folder.resolve()


@pytest.fixture
def space(root):
    return Workspace(root, hidden=(root / "var" / "airc",))


@pytest.fixture
def unavailable():
    """Skips the test, but fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture
def bwrap(unavailable):
    return shutil.which("bwrap") or unavailable("bwrap is not installed")


@pytest.fixture
def connect(root):
    """Starts the real server, and gives an MCP client."""

    @asynccontextmanager
    async def start(*flags, **env):
        args = ["-m", "airc_tools", "--root", str(root), *flags]
        server = mcp.StdioServerParameters(command=sys.executable, args=args, env=env)
        async with mcp.Client(mcp.stdio_client(server, sys.__stderr__)) as client:
            yield client

    return start
