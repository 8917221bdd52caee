"""The models of one process. Every call goes through here, to be retried and booked."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any

import tenacity
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig, RunnableSequence
from pydantic import BaseModel

from airc_core.config import CommonConfig
from airc_core.embedded.process import EmbeddedServer
from airc_core.errors import AircError, BudgetError, ModelFailedError
from airc_core.ledger import Account, Ledger, Usage
from airc_core.models import faults, providers
from airc_core.models.catalog import Catalog
from airc_core.models.choice import Choice
from airc_core.models.providers import Model
from airc_core.sizes import tokens
from airc_core.supervision import Report

__all__ = ["Model", "ModelPool", "WindowError"]

_ATTEMPTS = 4
_LONGEST_WAIT = 120
_BACKOFF = tenacity.wait_exponential_jitter(initial=0.5, max=8, jitter=0.25)
# A call made during a turn, such as a summary, is no part of that turn's stream.
_UNWATCHED: RunnableConfig = {"callbacks": []}


class WindowError(ModelFailedError):
    """The server refused a request as too long."""


class ModelPool:
    def __init__(
        self, config: CommonConfig, choice: Choice, ledger: Ledger, report: Report
    ) -> None:
        self.choice = choice
        self._config = config
        self._catalog = Catalog(config)
        self._ledger = ledger
        self._report = report
        self._models: dict[str, Model] = {}
        self._servers: dict[str, EmbeddedServer] = {}
        self._building: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, model_id: str | None = None) -> Model:
        """A model that is ready for calls; by default, the default one."""
        model_id = model_id or self.choice.default
        async with self._building[model_id]:
            server = self._servers.get(model_id)
            if server and not server.is_up:
                self._models.pop(model_id, None)
            if model_id not in self._models:
                self._models[model_id] = await self._build(model_id)
            return self._models[model_id]

    async def fast(self) -> Model:
        return await self.get(self.choice.fast)

    async def aclose(self) -> None:
        for server in self._servers.values():
            await server.stop()

    async def ask(self, model: Model, account: Account, system: str, text: str) -> str:
        """One question, one answer."""
        messages = [SystemMessage(system), HumanMessage(text)]
        answer = await self.call(
            model,
            account,
            lambda: model.chat.ainvoke(messages, _UNWATCHED),
            lambda: tokens(system + text),
        )
        return str(answer.text)

    async def ask_for[T: BaseModel](
        self, schema: type[T], model: Model, account: Account, system: str, text: str
    ) -> T:
        """One question, answered in the shape of `schema`."""
        chat, *parsers = _structured(model, schema).steps
        messages = [SystemMessage(system), HumanMessage(text)]
        # Step by step, so that an answer is booked even if it turns out to be junk.
        answer: Any = await self.call(
            model,
            account,
            lambda: chat.ainvoke(messages, _UNWATCHED),
            lambda: tokens(system + text),
        )
        try:
            for parser in parsers:
                answer = parser.invoke(answer, _UNWATCHED)
            return schema.model_validate(answer)
        except Exception:  # Each provider's parser has errors of its own.
            problem = f"{model.id} did not answer in the form that was asked for."
            raise ModelFailedError(problem) from None

    async def call(
        self,
        model: Model,
        account: Account,
        send: Callable[[], Awaitable[AIMessage]],
        estimate: Callable[[], int],
    ) -> AIMessage:
        """Run `send` within the budget. `estimate` guesses its input tokens."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_is_worth_retrying),
            wait=_wait,
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        try:
            return await retrying(self._attempt, model, account, send, estimate)
        except AircError:
            raise
        except Exception as error:
            provider, _ = self._catalog.split(model.id)
            text = faults.explain(error, model.id, self._catalog.key_names(provider))
            kind = WindowError if faults.is_overflow(error) else ModelFailedError
            raise kind(text) from error

    async def _attempt(
        self,
        model: Model,
        account: Account,
        send: Callable[[], Awaitable[AIMessage]],
        estimate: Callable[[], int],
    ) -> AIMessage:
        await self._check_budget(model)
        try:
            answer = await send()
        except BaseException as error:
            # A call that we cut off was read, and is billed; a refused one is not.
            read = estimate() if isinstance(error, asyncio.CancelledError) else 0
            await self._book(model, account, Usage(read), failed=True)
            raise
        await self._book(model, account, _usage(answer, estimate), failed=False)
        return answer

    async def _book(
        self, model: Model, account: Account, usage: Usage, *, failed: bool
    ) -> None:
        usd = self._catalog.price(model.id, usage)
        await self._ledger.record(account, model.id, usage, usd, failed=failed)

    async def _check_budget(self, model: Model) -> None:
        limit = self._config.budget.daily_usd
        if limit is None or self._catalog.is_free(model.id):
            return
        if (spent := await self._ledger.spent_today()) >= limit:
            raise BudgetError(
                f"Today's budget of ${limit:.2f} is spent (${spent:.2f}). Calls resume"
                " at midnight, or raise [budget] daily_usd."
            )

    async def _build(self, model_id: str) -> Model:
        self._catalog.check(model_id)
        provider, name = self._catalog.split(model_id)
        key, window = self._catalog.key(provider), self._config.models.context_window
        # Built in a thread, because importing a provider takes seconds.
        if server := self._config.model_providers.get(provider):
            return await asyncio.to_thread(
                providers.compatible, model_id, server.base_url, key, window
            )
        if provider == "local":
            if model_id not in self._servers:
                self._servers[model_id] = EmbeddedServer(name, window, self._report)
            endpoint = await self._servers[model_id].endpoint()
            return await asyncio.to_thread(providers.embedded, model_id, endpoint)
        if provider == "ollama":
            return await asyncio.to_thread(providers.ollama, name, window)
        return await asyncio.to_thread(providers.hosted, provider, name, key, window)


@lru_cache(32)
def _structured(model: Model, schema: type[BaseModel]) -> RunnableSequence[Any, Any]:
    native = (model.chat.profile or {}).get("structured_output")
    # Given the class itself, a client raises on junk before usage can be booked.
    options: dict[str, Any] = {"method": "json_schema"} if native else {}
    chain = model.chat.with_structured_output(schema.model_json_schema(), **options)
    assert isinstance(chain, RunnableSequence), "a model, then its parser"
    return chain


def _is_worth_retrying(error: BaseException) -> bool:
    wait = faults.retry_after(error) or 0
    return faults.is_transient(error) and wait <= _LONGEST_WAIT


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = faults.retry_after(error) if error else None
    return _BACKOFF(state) if asked is None else asked


def _usage(answer: AIMessage, estimate: Callable[[], int]) -> Usage:
    counted = answer.usage_metadata
    if not counted:
        # A server that reports no usage must not slip past the budget.
        return Usage(estimate(), tokens(f"{answer.text}{answer.tool_calls or ''}"))
    details: dict[str, Any] = dict(counted.get("input_token_details", {}))
    written = ("cache_creation", "ephemeral_5m_input_tokens")
    return Usage(
        counted["input_tokens"],
        counted["output_tokens"],
        details.get("cache_read") or 0,
        max(details.get(name) or 0 for name in written),
    )
