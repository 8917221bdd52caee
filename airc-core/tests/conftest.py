import asyncio
import os
from collections import deque
from contextlib import AsyncExitStack, aclosing

import pytest
from langchain_core.tools import tool

from airc_core import CommonConfig
from airc_core.agent import Agent, Conversations, Input, Run
from airc_core.asker import Asker, Response
from airc_core.database import Database
from airc_core.history import CREATE_HISTORY, History
from airc_core.ledger import CREATE_LEDGER, Account, Ledger
from airc_core.models import retries
from airc_core.models.catalog import HOSTED, SERVICES
from airc_core.models.choice import choose
from airc_core.models.pool import ModelPool
from airc_core.testing import ScriptedModel

MODELS = {
    "anthropic": "anthropic:claude-sonnet-5-5",
    "responses": "openai:gpt-6.2-sol",
    "chat": "lab:m",
    "gemini": "google_genai:gemini-3.8-flash",
    "ollama": "ollama:qwen3",
}
KEY = "key-0123456789"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRC_HOME", str(tmp_path))
    for provider in [*HOSTED.values(), *SERVICES.values()]:
        for name in provider.key_names:
            monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return tmp_path


@pytest.fixture(params=MODELS)
def wire(request):
    return request.param


@pytest.fixture
def server():
    with ScriptedModel() as server:
        yield server


class Listener(Asker):
    """Keeps what it is told and asked, and gives every question one response."""

    def __init__(self, key="thread"):
        self.key, self.told, self.asked, self.progress = key, [], [], []
        self.response = Response("accept", {"name": key})
        self.think = lambda: None

    async def tell(self, text, quoted="", files=None):
        self.told.append(f"{text}\n{quoted}")
        return True

    async def ask(self, question):
        self.asked.append(question)
        self.think()
        await asyncio.sleep(0.01)
        return self.response

    def show_progress(self, tool, text):
        self.progress.append((tool, text))


@pytest.fixture
def listener():
    return Listener


class Rig:
    """One agent's conversation, which can go on over any wire of the test server."""

    models = MODELS
    key = KEY

    def __init__(self, server, db, stack):
        self.server, self.db, self.stack = server, db, stack
        self.history, self.ledger = History(db), Ledger(db)
        self.conversations = Conversations(self.history)
        self.system, self.settings, self.asker = "Be brief.", None, Listener()
        self.summarize = lambda request: "the gist"
        self.reports, self.drafts, self.written = [], [], []
        self.queue, self.turns = deque(), 0
        server.script = self._answer

        @tool
        def write(path: str, content: str) -> str:
            """Write a file."""
            self.written.append((path, content))
            return f"wrote {path}"

        self.tools = [write]

    def use(self, wire, **tables):
        """Start afresh on a wire or a model id, as a restart would."""
        lab = {"base_url": f"{self.server.url}/v1", "api_key_env": "LAB_KEY"}
        tables["models"] = {"default": MODELS.get(wire, wire)} | tables.get(
            "models", {}
        )
        tables["model_providers"] = {"lab": lab} | tables.get("model_providers", {})
        self.config = CommonConfig(**tables)
        choice = choose(self.config)
        self.pool = ModelPool(self.config, choice, self.ledger, self.reports.append)
        self.stack.push_async_exit(aclosing(self.pool))
        return self

    async def say(self, text, *script):
        """One turn, whose source is its number. Unscripted answers are "ok"."""
        self.queue = deque(script)
        self.turns += 1
        model = await self.pool.get()
        agent = Agent(self.pool, model, self.system, self.tools, settings=self.settings)
        async with self.conversations.open("thread", "agent") as conversation:
            await conversation.begin(
                f"turn:{self.turns}", [Input(text, [str(self.turns)])]
            )
            return await agent.run(
                Run(conversation, self.drafts.append, asker=self.asker)
            )

    async def ask(self, *script, shape=None):
        self.queue = deque(script)
        question = (await self.pool.get(), Account("a", "1"), "Be.", "Hi")
        return await (
            self.pool.ask_for(shape, *question) if shape else self.pool.ask(*question)
        )

    @property
    def last(self):
        return self.server.requests[-1]

    def _answer(self, request):
        if request.system.startswith("You keep the memory"):
            return self.summarize(request)
        step = self.queue.popleft() if self.queue else "ok"
        return step(request) if callable(step) else step


@pytest.fixture
async def rig(home, server, monkeypatch):
    for name in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"):
        monkeypatch.setenv(name, server.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "LAB_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setattr(retries, "_FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(retries, "_JITTER", 0)
    async with AsyncExitStack() as stack:
        migrations = [CREATE_HISTORY, CREATE_LEDGER]
        db = await stack.enter_async_context(Database.open(home / "db", migrations))
        yield Rig(server, db, stack)
