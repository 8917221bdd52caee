"""Middleware around one model call: counting and booking it, and its answer."""

from langchain.agents.middleware import ModelResponse
from langchain_core.messages import AIMessage, HumanMessage

from airc_core.agent.conversation import size
from airc_core.agent.run import (
    CallModel,
    Middleware,
    Request,
    Response,
    answer_of,
    run_of,
)
from airc_core.errors import ModelFailedError
from airc_core.models.pool import Model, ModelPool
from airc_core.prompts import prompt


class LimitCalls(Middleware):
    """LangChain's own limit would add two steps to the graph for each call."""

    def __init__(self, most: int) -> None:
        self._most = most

    async def awrap_model_call(self, request: Request, handler: CallModel) -> Response:
        # A run starts with no messages, so each answer among them is from a call of it.
        if sum(m.type == "ai" for m in request.state["messages"]) >= self._most:
            problem = f"It was still calling tools after {self._most} model calls."
            raise ModelFailedError(problem)
        return await handler(request)


class BookCalls(Middleware):
    """Sends the call through the pool: budget, retries and ledger."""

    def __init__(self, pool: ModelPool, model: Model, fixed_tokens: int) -> None:
        self._pool = pool
        self._model = model
        self._fixed_tokens = fixed_tokens

    async def awrap_model_call(self, request: Request, handler: CallModel) -> Response:
        async def send() -> AIMessage:
            return answer_of(await handler(request))

        def estimate() -> int:
            return self._fixed_tokens + sum(map(size, request.messages))

        account = run_of(request).account
        answer = await self._pool.call(self._model, account, send, estimate)
        return ModelResponse([answer])


class RequireAnswer(Middleware):
    """An empty answer or a garbled call gets one changed retry, then is an error."""

    async def awrap_model_call(self, request: Request, handler: CallModel) -> Response:
        if response := await self._try(request, handler):
            return response
        nudged = [*request.messages, HumanMessage(prompt("try_again"))]
        if response := await self._try(request.override(messages=nudged), handler):
            return response
        raise ModelFailedError("The model gave no usable answer, twice.")

    async def _try(self, request: Request, handler: CallModel) -> Response | None:
        response = await handler(request)
        answer = answer_of(response)
        ids = [call["id"] for call in answer.tool_calls]
        if answer.invalid_tool_calls or not all(ids) or len(set(ids)) < len(ids):
            return None
        if answer.tool_calls:
            return response
        text = run_of(request).tidy(str(answer.text))
        if text != answer.text:
            answer.content = text
        return response if text else None
