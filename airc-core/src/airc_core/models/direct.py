"""Sends a long history to a chat completions server without its per-message cost.

LangChain walks every character of each earlier answer, and the OpenAI client checks
each message against its types. At a thousand messages that is half of a turn's CPU.
The client merges `extra_body` into the request as it is, so the history goes there.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import BaseMessage, convert_to_openai_messages

_ROLES = {"human": "user", "ai": "assistant", "system": "system"}


class SendHistoryDirectly(AgentMiddleware[Any, Any]):
    def __init__(self, extra_body: dict[str, Any]) -> None:
        self._extra_body = extra_body

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        system = [request.system_message] if request.system_message else []
        messages = [_wire(message) for message in [*system, *request.messages]]
        extra = {"extra_body": self._extra_body | {"messages": messages}}
        settings = request.model_settings | extra
        last = request.messages[-1:]
        return await handler(request.override(messages=last, model_settings=settings))


def _wire(message: BaseMessage) -> dict[str, Any]:
    role, content = _ROLES.get(message.type), message.content
    has_calls = role == "assistant" and getattr(message, "tool_calls", None)
    if role and isinstance(content, str) and not has_calls:
        return {"role": role, "content": content}
    # Only the text: an earlier provider's own blocks would be refused here.
    wire = convert_to_openai_messages(
        message.model_copy(update={"content": str(message.text), "name": None})
    )
    return wire | {"content": wire["content"] or None} if has_calls else wire
