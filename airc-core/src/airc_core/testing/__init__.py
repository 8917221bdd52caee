"""A scripted model server for tests. It is never a stand-in for a real agent."""

from airc_core.testing.clock import Clock
from airc_core.testing.script import Reply, Request
from airc_core.testing.server import ScriptedModel
from airc_core.testing.waiting import eventually

__all__ = ["Clock", "Reply", "Request", "ScriptedModel", "eventually"]
