"""What the embedded model needs besides, being small.

It copies any markup that it reads, calls whichever tool it is shown, and repeats a
call whose result it dislikes.
"""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.tools import BaseTool

from airc_core.agent.run import CallModel, Middleware, Request, Response, answer_of
from airc_room import transcript

MAX_CALLS = 8


def cued(tools: Sequence[BaseTool], text: str) -> list[BaseTool]:
    """Without the tools whose `metadata["cue"]`, a pattern, is not found in `text`."""
    return [
        tool
        for tool in tools
        if re.search((tool.metadata or {}).get("cue", ""), text, re.IGNORECASE)
    ]


class KeepItPlain(Middleware):
    """Sends quotations in place of tags, and takes the tools away at a repeat."""

    async def awrap_model_call(self, request: Request, handler: CallModel) -> Response:
        messages = [_plain(message) for message in request.messages]
        if request.tools:
            response = await handler(request.override(messages=messages))
            if not _repeats(answer_of(response), messages):
                return response
        return await handler(request.override(messages=_callless(messages), tools=[]))


def _plain(message: AnyMessage) -> AnyMessage:
    if isinstance(message, AIMessage):
        return message
    return message.model_copy(update={"content": transcript.plain(str(message.text))})


def _repeats(answer: AIMessage, messages: Sequence[AnyMessage]) -> bool:
    made = []
    for message in reversed(messages):
        if message.type == "human":
            break
        made += [(c["name"], c["args"]) for c in getattr(message, "tool_calls", ())]
    return any((call["name"], call["args"]) in made for call in answer.tool_calls)


def _callless(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Each tool result joined to the question before it, with no call to imitate."""
    kept: list[AnyMessage] = []
    for message in messages:
        if isinstance(message, AIMessage):
            kept += [] if message.tool_calls else [message]
            continue
        text = str(message.text)
        if message.type == "tool":
            text = f"({message.name} gave:)\n{text}"
        if kept and kept[-1].type == "human":
            text = f"{kept.pop().text}\n\n{text}"
        kept.append(HumanMessage(text))
    return kept
