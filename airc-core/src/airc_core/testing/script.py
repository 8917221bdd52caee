"""What a script is asked, and what it can answer."""

import json
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

type Json = dict[str, Any]

THINKING = ""
"""Among a stream's pieces, the place where the model thinks in silence."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[tuple[str, Json | str]] = ()
    """Tool calls: a name, and arguments. A string is sent as it is, to garble them."""
    status: int = 200
    """Anything else is an HTTP error, with `text` as its message."""
    headers: dict[str, str] = field(default_factory=dict)
    hold: threading.Event | None = None
    """The reply's end waits for this, after its text has streamed."""
    is_cut: bool = False
    """The connection drops after the text."""
    is_refusal: bool = False
    finish: Literal["length", "filter"] | None = None
    """The model is stopped by its output limit, or by the provider's filter."""
    stop_reason: str | None = None
    """In the wire's own terms, in place of the reason that it would give."""
    thinks_until: threading.Event | None = None
    """The stream is silent while the model thinks, until this is set."""
    usage: Json = field(default_factory=dict)
    """More fields for the wire's count of tokens."""
    is_overloaded: bool = False
    """After the text, the stream carries the wire's error for an overloaded server."""
    raw: str | Iterable[str] | None = None
    """The whole body, or its pieces, in place of what the wire would send."""

    @classmethod
    def call(cls, tool: str, /, **arguments: Any) -> Self:
        return cls(calls=[(tool, arguments)])


@dataclass(frozen=True)
class Request:
    """One request, the same for every wire."""

    body: Json
    headers: dict[str, str]
    system: str
    messages: list[Json]
    """Each has `role` (user, assistant or tool), `text`, and the `ids` of its calls."""
    tools: list[str]
    schema: str | None
    """The name of the structured output that it asks for."""
    wire: str = "chat"
    """anthropic, responses, chat, gemini or ollama."""
    thinks: bool = False
    """The model reasons before it answers, and its wire's rules for that apply."""

    @property
    def last(self) -> str:
        return str(self.messages[-1]["text"])

    @property
    def text(self) -> str:
        return "\n".join(message["text"] for message in self.messages)

    @property
    def has_tool_result(self) -> bool:
        """Whether the model is being handed a result, rather than spoken to."""
        return bool(self.messages[-1]["role"] == "tool")

    @property
    def tokens(self) -> int:
        history = [self.body.get(key) for key in ("messages", "input", "contents")]
        sent = [self.system, next(filter(None, history)), self.body.get("tools")]
        return len(json.dumps(sent, ensure_ascii=False).encode()) // 4

    def fault(self) -> str | None:
        """A fault in the order of its messages. Each wire has further rules."""
        waiting: set[str] = set()
        for message in self.messages:
            if message["role"] == "tool":
                if message["ids"][0] not in waiting:
                    return "a tool result follows no call with its id"
                waiting.remove(message["ids"][0])
            elif waiting:
                break
            elif not (message["text"].strip() or message["ids"]):
                return "a message is empty"
            else:
                waiting = set(message["ids"])
        if waiting:
            return f"tool calls have no result: {sorted(waiting)}"
        if (
            self.messages[0]["role"] != "user"
            or self.messages[-1]["role"] == "assistant"
        ):
            return "the first and last messages must be the user's"
        return None


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return content or ""


def pieces(text: str) -> list[str]:
    """A stream's deltas. They split words, as tokens do."""
    size = max(3, len(text) // 20)
    return [text[n : n + size] for n in range(0, len(text), size)]


def encoded(arguments: Json | str) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def sse(data: Json, event: str | None = None) -> str:
    return f"{f'event: {event}\n' if event else ''}data: {json.dumps(data)}\n\n"


def output_tokens(reply: Reply) -> int:
    return len(reply.text) // 4 + 1


def cache_marks(value: Any) -> int:
    """How many `cache_control` keys a request has."""
    if isinstance(value, dict):
        return ("cache_control" in value) + cache_marks([*value.values()])
    return sum(map(cache_marks, value)) if isinstance(value, list) else 0


def subschemas(schema: Any) -> Iterator[Any]:
    """`schema`, and each schema inside it."""
    yield schema
    if isinstance(schema, dict):
        items = [schema["items"]] if "items" in schema else []
        choices = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
        for child in [*schema.get("properties", {}).values(), *items, *choices]:
            yield from subschemas(child)
