"""OpenAI's Responses API, with nothing stored on the server."""

import re
from typing import Any

from sweeper_judge.protocol import Answered, JudgeError, Reply, Said, Tokens, ToolSpec, Turn
from sweeper_judge.providers import caching
from sweeper_judge.providers.provider import (
    NO_ARGUMENTS,
    Amendment,
    ModelRequest,
    ModelResponse,
    Written,
    arguments_text,
    bearer,
    refuses_field,
    result_text,
)
from sweeper_judge.providers.refusals import FILTERED, not_an_answer, read_error, stopped_early
from sweeper_judge.providers.shapes import as_count, as_object, as_objects, as_text, joined, present

PATH = "/responses"
headers = bearer

_WITHOUT_INCLUDE = Amendment("encrypted reasoning is not asked for", lasting=True)
_NO_ENCRYPTION = re.compile(
    r"encrypted content is not supported|reasoning\.encrypted_content|'param': 'include\b",
    re.IGNORECASE,
)


def write(request: ModelRequest) -> dict[str, Any]:
    effort = request.reasoning_effort
    # `instructions` cannot hold a breakpoint.
    marked = caching.marked_system(request, "input_text")
    opening = [{"role": "developer", "content": marked}] if marked else []
    # OpenAI sends it unasked, but Azure does not.
    include = None if _WITHOUT_INCLUDE in request.amendments else ["reasoning.encrypted_content"]
    return present(
        {
            "model": request.model,
            "instructions": None if marked else request.system or None,
            "input": opening + [item for turn in request.turns for item in _write_turn(turn)],
            "tools": [_write_tool(tool) for tool in request.tools] or None,
            "temperature": request.temperature,
            "max_output_tokens": request.max_output_tokens,
            "reasoning": {"effort": effort} if effort else None,
            "include": include,
            "store": False,
            "stream": False,
        }
    )


def amend(status: int, body: Any) -> Amendment | None:
    if caching.refuses_breakpoint(status, body):
        return caching.WITHOUT_BREAKPOINT
    cannot_encrypt = status in (400, 422) and _NO_ENCRYPTION.search(str(body))
    if cannot_encrypt or refuses_field(status, body, "include"):
        return _WITHOUT_INCLUDE
    return None


def _write_tool(tool: ToolSpec) -> dict[str, Any]:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.schema or NO_ARGUMENTS,
        # Strict mode makes every property required, which is not the page's schema.
        "strict": False,
    }


def _write_turn(turn: Turn) -> list[dict[str, Any]]:
    if isinstance(turn, Said):
        return [{"role": "user", "content": turn.text}]
    if isinstance(turn, Answered):
        output = result_text(turn.result)
        return [{"type": "function_call_output", "call_id": turn.call.id, "output": output}]
    return _write_reply(turn)


def _write_reply(reply: Reply) -> list[dict[str, Any]]:
    said = [{"type": "message", "role": "assistant", "content": reply.text}] if reply.text else []
    called = [{"type": "function_call", "name": call.name} for call in reply.calls]
    calls = iter(reply.calls)
    items: list[dict[str, Any]] = []
    for item in _replayable(as_objects(reply.raw)) or said + called:
        if item.get("type") != "function_call":
            items.append(item)
        elif call := next(calls, None):
            arguments = arguments_text(call, item.get("arguments"))
            items.append(item | {"call_id": call.id, "arguments": arguments})
    # Reasoning is refused without the item that it led to.
    while items and items[-1].get("type") == "reasoning":
        items.pop()
    return items


def _replayable(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Reasoning without its encrypted content refers to an item that the server has not stored."""
    kept = [i for i in items if i.get("type") != "reasoning" or i.get("encrypted_content")]
    return items if len(kept) == len(items) else [_without_id(item) for item in kept]


def _without_id(item: dict[str, Any]) -> dict[str, Any]:
    """An id ties a call or a message to its reasoning, which the server then demands."""
    if item.get("type") == "function_call":
        return {name: value for name, value in item.items() if name != "id"}
    if item.get("type") == "message":
        parts = item.get("content")
        text = joined(parts, "output_text") or joined(parts, "refusal", "refusal")
        message = {"type": "message", "role": "assistant", "content": text}
        return present(message | {"phase": item.get("phase")})
    return item


def read(request: ModelRequest, status: int, body: Any) -> ModelResponse:
    document = as_object(body)
    usage = _read_usage(as_object(document.get("usage")))
    if document.get("error") or status != 200:
        return read_error(request, status, document.get("error") or body, usage)
    if not isinstance(document.get("output"), list):
        raise not_an_answer("a Responses object", body, usage)
    items = as_objects(document["output"])
    messages = [item.get("content") for item in items if item.get("type") == "message"]
    calls = [item for item in items if item.get("type") == "function_call"]
    cut = _was_cut(request, document, usage)
    if cut and calls and calls[-1].get("status") == "incomplete":
        calls.pop()
    return ModelResponse(
        stop="cut" if cut else "finished",
        text="\n".join(joined(parts, "output_text") for parts in messages),
        refusal="".join(joined(parts, "refusal", "refusal") for parts in messages),
        calls=[
            Written(as_text(call.get("name")), call.get("arguments"), as_text(call.get("call_id")))
            for call in calls
        ],
        raw=items,
        model=as_text(document.get("model")),
        response_id=as_text(document.get("id")),
        usage=usage,
    )


def _was_cut(request: ModelRequest, document: dict[str, Any], usage: Tokens) -> bool:
    state = as_text(document.get("status"))
    reason = as_text(as_object(document.get("incomplete_details")).get("reason"))
    if reason == "content_filter":
        raise JudgeError("rejected", FILTERED, usage)
    if reason == "max_output_tokens":
        return True
    if state != "completed":
        raise stopped_early(reason or state, usage)
    # A compatible server may call a reply completed although it ran into the cap.
    return request.max_output_tokens is not None and usage.output >= request.max_output_tokens


def _read_usage(usage: dict[str, Any]) -> Tokens:
    prompt, output = as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens"))
    return caching.split_prompt(prompt, usage.get("input_tokens_details"), output)
