"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any, Literal

from sweeper_judge.protocol import Answered, JudgeError, Reply, Said, Tokens, ToolSpec, Turn
from sweeper_judge.providers.provider import (
    NO_ARGUMENTS,
    WITHOUT_THINKING,
    Amendment,
    ModelRequest,
    ModelResponse,
    Written,
    bearer,
    refuses_thinking,
    result_text,
)
from sweeper_judge.providers.refusals import (
    FILTERED,
    OVERFLOWED,
    not_an_answer,
    read_error,
    stopped_early,
)
from sweeper_judge.providers.shapes import as_count, as_object, as_objects, as_text, joined, present

PATH = "/v1/messages"

_VERSION = "2026-10-21"
_STOPS: dict[str, Literal["finished", "called", "cut"]] = {
    "end_turn": "finished",
    "stop_sequence": "finished",
    "tool_use": "called",
    "max_tokens": "cut",
    "schema_enforcement_failed": "called",
}
# It caches everything up to itself: first the tools, then the system prompt.
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
_THINKING = ("thinking", "redacted_thinking")
_REJECTIONS = {"refusal": FILTERED, "model_context_window_exceeded": OVERFLOWED}


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": _VERSION, **bearer(key)}


def write(request: ModelRequest) -> dict[str, Any]:
    effort = request.reasoning_effort
    return present(
        {
            "model": request.model,
            "system": _write_system(request),
            "messages": _write_turns(request.turns, WITHOUT_THINKING not in request.amendments),
            "tools": _write_tools(request.tools) or None,
            "temperature": request.temperature,
            "max_tokens": request.max_output_tokens,
            "output_config": {"effort": effort} if effort else None,
            "stream": False,
        }
    )


def amend(status: int, body: Any) -> Amendment | None:
    # Having the server drop the blocks needs a beta header and a thinking mode, which older
    # models and gateways refuse.
    return WITHOUT_THINKING if refuses_thinking(status, body) else None


def _write_system(request: ModelRequest) -> str | list[dict[str, Any]] | None:
    if request.mark_cache and not request.tools:
        return [{"type": "text", "text": request.system, **_CACHE_MARK}]
    return request.system or None


def _write_tools(tools: Sequence[ToolSpec]) -> list[dict[str, Any]]:
    written: list[dict[str, Any]] = [
        {"name": t.name, "description": t.description, "input_schema": t.schema or NO_ARGUMENTS}
        for t in tools
    ]
    if written:
        written[-1] |= _CACHE_MARK
    return written


def _write_turns(turns: Sequence[Turn], with_thinking: bool) -> list[dict[str, Any]]:
    """Turns of one role share a message: all results must directly follow their calls."""
    messages: list[dict[str, Any]] = []
    for turn in turns:
        role = "assistant" if isinstance(turn, Reply) else "user"
        blocks = [b for b in _write_blocks(turn) if with_thinking or b.get("type") not in _THINKING]
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})
    return messages


def _write_blocks(turn: Turn) -> list[dict[str, Any]]:
    if isinstance(turn, Said):
        return [{"type": "text", "text": turn.text}]
    if isinstance(turn, Answered):
        content = result_text(turn.result)
        return [{"type": "tool_result", "tool_use_id": turn.call.id, "content": content}]
    called = [{"type": "tool_use", "name": call.name} for call in turn.calls]
    calls = iter(turn.calls)
    blocks: list[dict[str, Any]] = []
    # Thinking goes back untouched, since it is signed. Blank text is refused.
    for block in as_objects(turn.raw) or [{"type": "text", "text": turn.text}, *called]:
        if block.get("type") == "tool_use":
            if call := next(calls, None):
                blocks.append(block | {"id": call.id, "input": call.arguments})
        elif block.get("type") != "text" or as_text(block.get("text")).strip():
            blocks.append(block)
    return blocks


def read(request: ModelRequest, status: int, body: Any) -> ModelResponse:
    document = as_object(body)
    usage = _read_usage(as_object(document.get("usage")))
    if document.get("error") or status != 200:
        return read_error(request, status, document.get("error") or body, usage)
    if not isinstance(document.get("content"), list):
        raise not_an_answer("a Messages object", body, usage)
    reason = as_text(document.get("stop_reason"))
    if reason in _REJECTIONS:
        raise JudgeError("rejected", _REJECTIONS[reason], usage)
    if reason not in _STOPS:
        raise stopped_early(reason, usage)
    blocks = as_objects(document["content"])
    # A call that the cap cut short still has an object as its input, so it looks complete.
    whole = blocks[:-1] if reason == "max_tokens" else blocks
    discarded = reason == "schema_enforcement_failed"
    return ModelResponse(
        stop=_STOPS[reason],
        text=joined(blocks, "text"),
        calls=[
            Written(as_text(block.get("name")), block.get("input"), as_text(block.get("id")))
            for block in whole
            if block.get("type") == "tool_use"
        ],
        malformed="the provider found that the call breaks its schema" if discarded else None,
        # Claude may have nothing to add to a tool's result.
        may_be_empty=request.follows_result and not blocks,
        raw=blocks,
        model=as_text(document.get("model")),
        response_id=as_text(document.get("id")),
        usage=usage,
    )


def _read_usage(usage: dict[str, Any]) -> Tokens:
    return Tokens(
        as_count(usage.get("input_tokens")),
        as_count(usage.get("cache_read_input_tokens")),
        as_count(usage.get("output_tokens")),
        as_count(usage.get("cache_creation_input_tokens")),
    )
