"""Builds a LangChain chat model for each provider, importing only the one used."""

from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from airc_core.embedded.process import Endpoint
from airc_core.models.direct import SendHistoryDirectly

_UNKNOWN_WINDOW = 32_000
_OLLAMA_WINDOW = 16_384
_SILENCE_SECONDS = 180


@dataclass(eq=False)
class Model:
    id: str
    chat: BaseChatModel
    window: int
    """Tokens that a request may hold. Lowered when the server refuses that many."""
    middleware: list[AgentMiddleware[Any, Any]] = field(default_factory=list)
    """What agents on this provider need besides the common middleware."""

    @property
    def is_embedded(self) -> bool:
        return self.id.startswith("local:")


def hosted(provider: str, name: str, key: str | None, window: int | None) -> Model:
    # Retries are airc's, so the clients' are off. Google's client counts attempts.
    options: dict[str, Any] = {"max_retries": 1 if provider == "google_genai" else 0}
    middleware: list[AgentMiddleware[Any, Any]] = []
    if provider == "openai":
        options["stream_usage"] = True
    if provider == "anthropic":
        from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

        options["max_tokens"] = 16_000
        middleware.append(AnthropicPromptCachingMiddleware())
    chat = _chat(provider, name, api_key=key, timeout=_SILENCE_SECONDS, **options)
    known = (chat.profile or {}).get("max_input_tokens")
    return Model(
        f"{provider}:{name}", chat, window or known or _UNKNOWN_WINDOW, middleware
    )


def ollama(name: str, window: int | None) -> Model:
    # Ollama silently drops what exceeds num_ctx, so it must equal our window.
    window = window or _OLLAMA_WINDOW
    return Model(f"ollama:{name}", _chat("ollama", name, num_ctx=window), window)


def compatible(
    model_id: str, base_url: str, key: str | None, window: int | None, **options: Any
) -> Model:
    chat = _chat(
        "openai",
        model_id.partition(":")[2],
        base_url=base_url,
        # Given no key at all, the client would send OPENAI_API_KEY to this server.
        api_key=key or "none",
        max_retries=0,
        stream_usage=True,
        use_responses_api=False,
        **{"timeout": _SILENCE_SECONDS} | options,
    )
    direct = SendHistoryDirectly(options.get("extra_body", {}))
    return Model(model_id, chat, window or _UNKNOWN_WINDOW, [direct])


def embedded(model_id: str, endpoint: Endpoint) -> Model:
    import httpx2

    return compatible(
        model_id,
        f"{endpoint.url}/v1",
        endpoint.key,
        endpoint.window,
        # Small models ramble, and a slow CPU may read for minutes before it writes.
        max_tokens=endpoint.window // 5,
        temperature=0.2,
        timeout=None,
        stream_chunk_timeout=None,
        http_async_client=httpx2.AsyncClient(trust_env=False),
        extra_body={"chat_template_kwargs": {"enable_thinking": False}},
    )


def _chat(provider: str, name: str, **options: Any) -> BaseChatModel:
    chat: BaseChatModel = init_chat_model(
        name, model_provider=provider, require_finish_signal=True, **options
    )
    return chat
