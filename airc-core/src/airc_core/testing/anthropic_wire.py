"""Anthropic's messages."""

import json
from collections.abc import Iterator
from uuid import uuid4

from airc_core.testing.script import Json, Reply, Request, encoded, pieces, text_of

OVERFULL = "prompt is too long: {tokens} tokens > {window} maximum"


def read(body: Json, headers: dict[str, str]) -> Request:
    messages = []
    for message in body["messages"]:
        content = message["content"]
        blocks = content if isinstance(content, list) else []
        results = [block for block in blocks if block["type"] == "tool_result"]
        for block in results:
            text, ids = text_of(block["content"]), [block["tool_use_id"]]
            messages.append({"role": "tool", "text": text, "ids": ids})
        if not results or len(results) < len(blocks):
            ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
            text = text_of(content)
            messages.append({"role": message["role"], "text": text, "ids": ids})
    shape = body.get("output_config", {}).get("format", {}).get("schema", {})
    schema = body.get("tool_choice", {}).get("name") or shape.get("title")
    tools = [tool["name"] for tool in body.get("tools", ())]
    return Request(body, headers, text_of(body.get("system")), messages, tools, schema)


def error(message: str) -> Json:
    detail = {"type": "invalid_request_error", "message": message}
    return {"type": "error", "error": detail}


def whole(request: Request, reply: Reply) -> Json:
    if request.schema in request.tools:  # structured output, by way of a forced call
        reply = Reply(calls=[(str(request.schema), json.loads(reply.text))])
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    content += [_call(name, arguments) for name, arguments in reply.calls]
    return {
        "id": "msg",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": content,
        "stop_reason": _stop(reply),
        "usage": _usage(request, reply),
    }


def stream_start(request: Request, reply: Reply) -> Iterator[str]:
    message = whole(request, Reply()) | {"stop_reason": None}
    yield _event("message_start", message=message)
    if reply.text:
        deltas = [{"type": "text_delta", "text": text} for text in pieces(reply.text)]
        yield from _block(0, {"type": "text", "text": ""}, deltas)


def stream_end(request: Request, reply: Reply) -> Iterator[str]:
    for index, (name, arguments) in enumerate(reply.calls, bool(reply.text)):
        delta = {"type": "input_json_delta", "partial_json": encoded(arguments)}
        yield from _block(index, _call(name, {}), [delta])
    stop = {"stop_reason": _stop(reply), "stop_sequence": None}
    yield _event("message_delta", delta=stop, usage=_usage(request, reply))
    yield _event("message_stop")


def _block(index: int, start: Json, deltas: list[dict[str, str]]) -> Iterator[str]:
    yield _event("content_block_start", index=index, content_block=start)
    for delta in deltas:
        yield _event("content_block_delta", index=index, delta=delta)
    yield _event("content_block_stop", index=index)


def _event(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _call(name: str, arguments: Json | str) -> Json:
    call_id = f"toolu_{uuid4().hex[:12]}"
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def _stop(reply: Reply) -> str:
    return "refusal" if reply.is_refusal else "tool_use" if reply.calls else "end_turn"


def _usage(request: Request, reply: Reply) -> Json:
    return {"input_tokens": request.tokens, "output_tokens": len(reply.text) // 4 + 1}
