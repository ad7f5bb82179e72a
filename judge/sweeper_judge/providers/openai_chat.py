"""Chat Completions, as OpenAI and compatible servers speak it."""

import re
from typing import Any, Literal

from sweeper_judge.protocol import Answered, JudgeError, Reply, Said, Tokens, ToolSpec, Turn
from sweeper_judge.providers import broken_calls, caching
from sweeper_judge.providers.provider import (
    WITHOUT_THINKING,
    Amendment,
    ModelRequest,
    ModelResponse,
    Written,
    arguments_text,
    bearer,
    refuses_field,
    refuses_thinking,
    result_text,
)
from sweeper_judge.providers.refusals import FILTERED, not_an_answer, read_error, stopped_early
from sweeper_judge.providers.shapes import (
    as_count,
    as_object,
    as_objects,
    as_text,
    first_object,
    joined,
    present,
)

PATH = "/chat/completions"
headers = bearer

_CUT_OFF = {"length", "max_tokens", "model_length"}
_FINISHED = {"", "stop", "stop_sequence", "end_turn", "eos", "eos_token"}
_MEANT_TO_CALL = re.compile(r"tool_call|tool_use|function_call")
_OLDER_CAP = Amendment('the output cap is sent as "max_tokens"', lasting=True)
# Where gateways put Claude's signed thinking.
_THINKING = ("reasoning_details", "thinking_blocks", "reasoning", "reasoning_content")


def write(request: ModelRequest) -> dict[str, Any]:
    content = caching.marked_system(request, "text") or request.system
    system = [{"role": "system", "content": content}] if content else []
    messages = [_write_turn(turn) for turn in request.turns]
    if WITHOUT_THINKING in request.amendments:
        messages = [{k: v for k, v in each.items() if k not in _THINKING} for each in messages]
    cap = "max_tokens" if _OLDER_CAP in request.amendments else "max_completion_tokens"
    return present(
        {
            "model": request.model,
            "messages": system + messages,
            "tools": [_write_tool(tool) for tool in request.tools] or None,
            "temperature": request.temperature,
            cap: request.max_output_tokens,
            "reasoning_effort": request.reasoning_effort,
            # It is the default, but some gateways stream unless they are told.
            "stream": False,
        }
    )


def amend(status: int, body: Any) -> Amendment | None:
    if refuses_thinking(status, body):
        return WITHOUT_THINKING
    if caching.refuses_breakpoint(status, body):
        return caching.WITHOUT_BREAKPOINT
    # Mistral and older servers know only the name that OpenAI's reasoning models refuse.
    return _OLDER_CAP if refuses_field(status, body, "max_completion_tokens") else None


def _write_tool(tool: ToolSpec) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": present(function)}


def _write_turn(turn: Turn) -> dict[str, Any]:
    if isinstance(turn, Said):
        return {"role": "user", "content": turn.text}
    if isinstance(turn, Answered):
        return {"role": "tool", "tool_call_id": turn.call.id, "content": result_text(turn.result)}
    return _write_reply(turn)


def _write_reply(reply: Reply) -> dict[str, Any]:
    message = {"role": "assistant", "content": reply.text} | as_object(reply.raw)
    originals = as_objects(message.pop("tool_calls", None)) or [
        {"type": "function", "function": {"name": call.name}} for call in reply.calls
    ]
    # Servers refuse to be shown an unreadable call, an empty id, or arguments that are not JSON
    # text. All else goes back untouched, since it may carry a signature.
    calls = []
    for call, original in zip(reply.calls, originals, strict=False):
        arguments = arguments_text(call, original["function"].get("arguments"))
        function = original["function"] | {"arguments": arguments}
        calls.append(original | {"id": call.id, "function": function})
    if calls:
        return message | {"tool_calls": calls}
    # Only a message with calls may have no content.
    return message | {"content": message["content"] or reply.text}


def read(request: ModelRequest, status: int, body: Any) -> ModelResponse:
    document = first_object(body) or as_object(body)
    choice = first_object(document.get("choices"))
    usage = _read_usage(as_object(document.get("usage")))
    model, response_id = as_text(document.get("model")), as_text(document.get("id"))
    if broken_calls.in_finish_reason(_finish_reasons(choice)):
        return ModelResponse(
            malformed=broken_calls.UNPARSABLE,
            raw=choice,
            model=model,
            response_id=response_id,
            usage=usage,
        )
    error = document.get("error") or choice.get("error")
    if error or status != 200:
        return read_error(request, status, error or body, usage)
    message = as_object(choice.get("message"))
    finish = as_text(choice.get("finish_reason")).lower()
    stop = _read_stop(finish, message, usage)
    may_be_silent = finish and request.follows_result
    if not message and stop == "finished" and not may_be_silent:
        raise not_an_answer("a chat completion", body, usage)
    content, entries = message.get("content"), message.get("tool_calls") or []
    return ModelResponse(
        stop=stop,
        text=as_text(content) or joined(content, "text"),
        refusal=as_text(message.get("refusal")),
        calls=[_read_call(entry) for entry in as_objects(entries)],
        malformed=None if isinstance(entries, list) else "tool_calls is not a list",
        ended_turn=bool(finish),
        raw=message,
        model=model,
        response_id=response_id,
        usage=usage,
    )


def _finish_reasons(choice: dict[str, Any]) -> str:
    """OpenRouter and LiteLLM give a common reason, and keep the provider's own beside it."""
    holders = (choice, as_object(choice.get("provider_specific_fields")))
    fields = ("finish_reason", "native_finish_reason")
    return " ".join(as_text(holder.get(field)) for holder in holders for field in fields)


def _read_stop(
    finish: str, message: dict[str, Any], usage: Tokens
) -> Literal["finished", "called", "cut"]:
    if finish in _CUT_OFF:
        return "cut"
    if finish.startswith("content_filter"):
        raise JudgeError("rejected", FILTERED, usage)
    if _MEANT_TO_CALL.search(finish) or message.get("function_call"):
        return "called"
    if finish not in _FINISHED:
        raise stopped_early(finish, usage)
    return "finished"


def _read_call(entry: dict[str, Any]) -> Written:
    function = as_object(entry.get("function"))
    name, call_id = as_text(function.get("name")), as_text(entry.get("id"))
    return Written(name, function.get("arguments"), call_id)


def _read_usage(usage: dict[str, Any]) -> Tokens:
    prompt = as_count(usage.get("prompt_tokens"))
    # Some servers count thinking, which is billed as output, only in the total.
    beyond_prompt = as_count(usage.get("total_tokens")) - prompt
    output = max(as_count(usage.get("completion_tokens")), beyond_prompt)
    return caching.split_prompt(prompt, usage.get("prompt_tokens_details"), output)
