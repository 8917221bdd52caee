"""Middleware that writes each step of a turn to disk as it happens."""

import logging
from collections.abc import Sequence

from langchain.agents.middleware import ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage

from airc_core.agent.conversation import PICTURES
from airc_core.agent.run import (
    CallModel,
    CallTool,
    Layer,
    Request,
    Response,
    Run,
    ToolGate,
    ToolResult,
    answer_of,
    run_of,
)
from airc_core.asker import ASKER
from airc_core.errors import AircError, describe
from airc_core.model_text import well_formed
from airc_core.models.pool import Model
from airc_core.pictures import is_picture
from airc_core.sizes import clip
from airc_core.tracing import span

log = logging.getLogger(__name__)

MAX_RESULT_CHARS = 50_000


class RecordSteps(Layer):
    """Stores each answer and each tool result, and resumes a turn from them."""

    def __init__(self, model: Model, gates: Sequence[ToolGate]) -> None:
        self._model = model
        self._gates = gates

    async def awrap_model_call(self, request: Request, handler: CallModel) -> Response:
        run = run_of(request)
        conversation = run.conversation
        await run.before_step()
        await conversation.refresh()
        if answer := conversation.final_answer():
            return ModelResponse([answer.model_copy()])
        if calls := conversation.unanswered():
            response: Response = ModelResponse([AIMessage("", tool_calls=calls)])
        else:
            response = await _with_news(run, request, handler)
            await conversation.add_answer(answer_of(response))
        for gate in self._gates if (calls := conversation.unanswered()) else ():
            await gate.before_tools(run, calls)
        return response

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: CallTool
    ) -> ToolResult:
        await run_of(request).before_step()
        result = await handler(request)
        assert isinstance(result, ToolMessage), "tools answer with messages"
        text = well_formed(str(result.text))
        text = text if text.strip() else "(no output)"
        result.content = clip(text, self._model.window // 4, MAX_RESULT_CHARS)
        # A tool that quotes stored text names it, so that deleting reaches the quote.
        artifact = result.artifact if isinstance(result.artifact, dict) else {}
        run, files = run_of(request), artifact.get("files", {})
        files = files if isinstance(files, dict) else {}
        files = {name: data for name, data in files.items() if isinstance(data, bytes)}
        run.files.update(files)
        if pictures := [name for name, data in files.items() if is_picture(data)]:
            result.additional_kwargs[PICTURES] = pictures
        sources = [*artifact.get("sources", ()), *run.more_sources()]
        await run.conversation.add_result(result, sources)
        return result


async def _with_news(run: Run, request: Request, handler: CallModel) -> Response:
    """A final answer that news has overtaken is dropped, and made again."""
    if news := await run.read_news():
        await run.conversation.add_news(news)
    response = await handler(request)
    is_final = not (answer_of(response).tool_calls or run.has_looked_again)
    if is_final and (news := await run.read_news()):
        run.has_looked_again = True
        await run.before_step()
        await run.conversation.refresh()
        await run.conversation.add_news(news)
        return await handler(request)
    return response


class RunTool(Layer):
    """Records a call just before it runs, and turns its failure into a result."""

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: CallTool
    ) -> ToolResult:
        run, call = run_of(request), request.tool_call
        await run.conversation.start_call(call, run.approvers.get(call["id"] or ""))
        run.on_tool(call["name"], True)
        ASKER.set(run.asker)
        about = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call["name"],
        }
        try:
            with span(f"execute_tool {call['name']}", about) as found:
                result = await handler(request)
                if isinstance(result, ToolMessage) and result.status == "error":
                    found["error.type"] = "tool_error"
                return result
        except Exception as error:
            is_bug = not isinstance(error, AircError)
            log.warning("%s failed: %s", call["name"], describe(error), exc_info=is_bug)
            return ToolMessage(
                f"Error: {describe(error)}",
                tool_call_id=call["id"],
                name=call["name"],
                status="error",
            )
        finally:
            run.on_tool(call["name"], False)
