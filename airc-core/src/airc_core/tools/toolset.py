"""All the tools of a process, and the gate that hands them out by group."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from fnmatch import fnmatchcase
from typing import Self

from langchain_core.tools import BaseTool

from airc_core.config import CommonConfig
from airc_core.errors import SetupError, suggest
from airc_core.supervision import Report, cancel_all

__all__ = ["EVERYONE", "Toolset"]

EVERYONE = "everyone"
"""The group of local tools that need no grant."""


class Toolset:
    def __init__(self, config: CommonConfig, report: Report) -> None:
        self._patterns = config.tool_groups
        self._local: dict[str, list[BaseTool]] = {EVERYONE: []}
        self._servers = []
        if config.mcp.servers:
            from airc_core.tools.server import Server  # mcp takes a while to import

            for name, server in config.mcp.servers.items():
                self._servers.append(Server(name, server, report))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """Start the servers. One that fails is reported, and joins when it is up."""
        tasks = [asyncio.create_task(server.run()) for server in self._servers]
        try:
            for server in self._servers:
                await server.tried.wait()
            self.all()
            yield self
        finally:
            await cancel_all(*tasks)

    def add(self, group: str, tools: Iterable[BaseTool]) -> None:
        """Add tools of this process to a group."""
        self._local.setdefault(group, []).extend(tools)
        self.all()

    @property
    def groups(self) -> set[str]:
        return {*self._patterns, *self._local}

    def all(self) -> dict[str, BaseTool]:
        """Every tool, in an order that keeps prompts the same between starts."""
        local = [(f"the group '{g}'", t) for g in self._local for t in self._local[g]]
        remote = [(tool.origin, tool) for s in self._servers for tool in s.tools]
        origins: dict[str, str] = {}
        tools: dict[str, BaseTool] = {}
        for origin, tool in [*local, *remote]:
            if tools.setdefault(tool.name, tool) is not tool:
                raise SetupError(
                    f"Two tools are named '{tool.name}': one from {origins[tool.name]}"
                    f" and one from {origin}. Rename one of them, or its server."
                )
            origins[tool.name] = origin
        return dict(sorted(tools.items()))

    def groups_of(self, name: str) -> set[str]:
        """The groups that hold a tool."""
        local = {g for g, ts in self._local.items() if any(t.name == name for t in ts)}
        return local | {g for g, ps in self._patterns.items() if _matches(name, ps)}

    def grant(
        self, groups: Sequence[str], patterns: Sequence[str] = ()
    ) -> list[BaseTool]:
        """The tools for someone who has these groups and extra patterns."""
        for group in set(groups) - self.groups:
            hint = suggest(group, self.groups - {EVERYONE})
            raise SetupError(f"There is no tool group '{group}'. {hint}")
        return [
            tool
            for name, tool in self.all().items()
            if self.groups_of(name) & {EVERYONE, *groups} or _matches(name, patterns)
        ]


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
