"""OpenAI's chat completions."""

import json
from collections.abc import Iterator
from uuid import uuid4

from airc_core.testing.script import Json, Reply, Request, encoded, pieces, text_of

OVERFULL = "This model's maximum context length is {window} tokens."


def read(body: Json, headers: dict[str, str]) -> Request:
    system, messages = "", []
    for message in body["messages"]:
        text = text_of(message.get("content"))
        if message["role"] in ("system", "developer"):
            system += text
            continue
        ids = [call["id"] for call in message.get("tool_calls", ())]
        ids += [message["tool_call_id"]] if message["role"] == "tool" else []
        messages.append({"role": message["role"], "text": text, "ids": ids})
    tools = [tool["function"]["name"] for tool in body.get("tools", ())]
    schema = body.get("response_format", {}).get("json_schema", {}).get("name")
    return Request(body, headers, system, messages, tools, schema)


def error(message: str) -> Json:
    return {"error": {"message": message, "type": "invalid_request_error"}}


def whole(request: Request, reply: Reply) -> Json:
    message = {"role": "assistant", "content": reply.text, "tool_calls": _calls(reply)}
    choice = {"index": 0, "message": message, "finish_reason": _finish(reply)}
    return _frame(request, choices=[choice], usage=_usage(request, reply))


def stream_start(request: Request, reply: Reply) -> Iterator[str]:
    field = "refusal" if reply.is_refusal else "content"
    yield _chunk(request, {"role": "assistant"})
    for piece in pieces(reply.text):
        yield _chunk(request, {field: piece})


def stream_end(request: Request, reply: Reply) -> Iterator[str]:
    for call in _calls(reply):
        yield _chunk(request, {"tool_calls": [call]})
    yield _chunk(request, {}, _finish(reply))
    usage = _frame(request, choices=[], usage=_usage(request, reply))
    yield f"data: {json.dumps(usage)}\n\ndata: [DONE]\n\n"


def _chunk(request: Request, delta: Json, finish: str | None = None) -> str:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps(_frame(request, choices=[choice]))}\n\n"


def _frame(request: Request, **fields: object) -> Json:
    kind = "chat.completion.chunk" if request.body.get("stream") else "chat.completion"
    model = request.body["model"]
    return {"id": "chat", "object": kind, "created": 0, "model": model, **fields}


def _calls(reply: Reply) -> list[Json]:
    return [
        {
            "index": index,
            "id": f"call_{uuid4().hex[:12]}",
            "type": "function",
            "function": {"name": name, "arguments": encoded(arguments)},
        }
        for index, (name, arguments) in enumerate(reply.calls)
    ]


def _finish(reply: Reply) -> str:
    return "tool_calls" if reply.calls else "stop"


def _usage(request: Request, reply: Reply) -> Json:
    read, written = request.tokens, len(reply.text) // 4 + 1
    return {
        "prompt_tokens": read,
        "completion_tokens": written,
        "total_tokens": read + written,
    }
