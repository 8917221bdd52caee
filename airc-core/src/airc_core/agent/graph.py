"""Builds an agent's graph and runs turns on it."""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRefusalMiddleware,
)
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.exceptions import ModelRefusalError
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from airc_core.agent.answers import BookCalls, LimitCalls, RequireAnswer
from airc_core.agent.recording import RecordSteps, RunTool
from airc_core.agent.run import Run
from airc_core.agent.window import FitWindow
from airc_core.errors import ModelFailedError, describe
from airc_core.ledger import Account
from airc_core.models.pool import Model, ModelPool
from airc_core.sizes import tokens

_STREAM_SECONDS = 0.04


class Agent:
    def __init__(
        self,
        pool: ModelPool,
        model: Model,
        system_prompt: str,
        tools: Sequence[BaseTool] = (),
        *,
        middleware: Sequence[AgentMiddleware[Any, Any]] = (),
        max_calls: int = 25,
    ) -> None:
        """`middleware` sees a tool call before it is recorded as started."""
        self._pool = pool
        self.model = model
        self._system_prompt = system_prompt
        self._tools = [convert_to_openai_tool(tool) for tool in tools]
        self._fixed_tokens = fixed = tokens(system_prompt + json.dumps(self._tools))
        chat = model.chat
        if "streaming" in type(chat).model_fields:
            chat = chat.model_copy(update={"streaming": True})
        layers: list[AgentMiddleware[Any, Any, Any]] = [  # outermost first
            LimitCalls(max_calls),
            RecordSteps(model),
            FitWindow(pool, model, fixed),
            *middleware,
            RequireAnswer(),
            ModelRefusalMiddleware(),
            BookCalls(pool, model, fixed),
            *model.middleware,
            RunTool(),
        ]
        # No checkpointer: it would write the whole history again at every step.
        self._graph = create_agent(
            chat,
            tools,
            system_prompt=system_prompt,
            middleware=layers,
            context_schema=Run,
        )

    async def run(self, run: Run) -> str:
        """Take the conversation's open turn to its end, and return the last text."""
        stream = _Stream(run.on_text)
        try:
            state = await self._graph.ainvoke(
                {"messages": []}, {"callbacks": [stream]}, context=run
            )
        except ModelRefusalError as error:
            raise ModelFailedError(describe(error)) from error
        finally:
            stream.stop()
        return str(state["messages"][-1].text)

    async def warm(self, account: Account) -> None:
        """Have the server read the prompt and tools, so that its cache holds them."""
        chat = self.model.chat.bind_tools(self._tools, max_tokens=1)
        messages = [SystemMessage(self._system_prompt), HumanMessage(".")]
        await self._pool.call(
            self.model,
            account,
            lambda: chat.ainvoke(messages),
            lambda: self._fixed_tokens,
        )


class _Stream(AsyncCallbackHandler):
    """Passes on the agent's own text, a few times a second."""

    run_inline = True

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._call: UUID | None = None
        self._text = ""
        self._shown = ""
        self._pause: asyncio.TimerHandle | None = None

    @property
    def ignore_chain(self) -> bool:
        return True

    async def on_chat_model_start(self, *args: Any, **event: Any) -> None:
        if (event.get("metadata") or {}).get("langgraph_node") == "model":
            self.stop()
            self._call, self._text, self._shown = event["run_id"], "", ""
            self._show("")

    async def on_llm_new_token(self, token: Any, **event: Any) -> None:
        chunk = event.get("chunk")
        if event["run_id"] == self._call and chunk and (text := chunk.message.text):
            self._text += text
            if self._pause is None:
                self._catch_up()

    async def on_llm_end(self, *args: Any, **event: Any) -> None:
        if event["run_id"] == self._call:
            self.stop()

    def stop(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._pause = None

    def _catch_up(self) -> None:
        """Also after each pause, or a model that stalls would show too little."""
        self._pause = None
        if self._text != self._shown:
            self._shown = self._text
            self._show(self._text)
            loop = asyncio.get_running_loop()
            self._pause = loop.call_later(_STREAM_SECONDS, self._catch_up)
