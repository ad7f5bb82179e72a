"""Each protocol's replies and errors, as its provider writes them."""

import json
import uuid
from dataclasses import dataclass

SIGNATURE = "signed-thought"


@dataclass
class Answer:
    """The model's turn. A call is (name, arguments); `stop` is "", "cut" or "filtered"."""

    text: str = ""
    calls: tuple = ()
    stop: str = ""
    thinking: str = "Let me see."


@dataclass
class FailureCause:
    status: int
    message: str = "Something went wrong."
    code: str | None = None
    param: str | None = None


def _id():
    return f"id_{uuid.uuid4().hex}"


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def chat(answer, provider):
    calls = [
        {"id": _id(), "type": "function", "function": {"name": name, "arguments": _text(given)}}
        for name, given in answer.calls
    ]
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    message = {"role": "assistant", "content": answer.text or None}
    finish = "tool_calls" if calls else "stop"
    if provider == "gemini":
        signed = {"google": {"thought_signature": SIGNATURE}}
        calls = [call | {"id": "", "extra_content": signed} for call in calls]
        usage["completion_tokens"], finish = 4, "stop"
    elif provider == "ollama":
        message["reasoning"] = answer.thinking
    finish = {"cut": "length", "filtered": "content_filter"}.get(answer.stop, finish)
    message |= {"tool_calls": calls} if calls else {}
    return {
        "id": _id(),
        "object": "chat.completion",
        "created": 1,
        "model": "served-1",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 25}},
    }


def responses(answer, _provider):
    summary = [{"type": "summary_text", "text": answer.thinking}]
    output = [
        {"type": "reasoning", "id": _id(), "summary": summary, "encrypted_content": SIGNATURE}
    ]
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        message = {"type": "message", "id": _id(), "role": "assistant", "status": "completed"}
        output.append(message | {"content": content})
    output += [
        {"type": "function_call", "call_id": _id(), "name": name, "arguments": _text(given)}
        for name, given in answer.calls
    ]
    reason = {"cut": "max_output_tokens", "filtered": "content_filter"}.get(answer.stop)
    return {
        "id": _id(),
        "object": "response",
        "created_at": 1,
        "model": "served-1",
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 25},
            "output_tokens": 10,
            "output_tokens_details": {"reasoning_tokens": 6},
            "total_tokens": 110,
        },
    }


def messages(answer, _provider):
    content = [{"type": "thinking", "thinking": answer.thinking, "signature": SIGNATURE}]
    content += [{"type": "text", "text": answer.text}] if answer.text else []
    # Half-written arguments arrive as an empty object.
    content += [
        {"type": "tool_use", "id": _id(), "name": name, "input": {} if isinstance(a, str) else a}
        for name, a in answer.calls
    ]
    stop = "tool_use" if answer.calls else "end_turn"
    if any(isinstance(given, str) for _, given in answer.calls):
        stop = "schema_enforcement_failed"
    return {
        "id": _id(),
        "type": "message",
        "role": "assistant",
        "model": "served-1",
        "content": content,
        "stop_reason": {"cut": "max_tokens", "filtered": "refusal"}.get(answer.stop, stop),
        "usage": {
            "input_tokens": 35,
            "cache_creation_input_tokens": 25,
            "cache_read_input_tokens": 40,
            "output_tokens": 10,
        },
    }


def error(fault, provider):
    if provider == "gemini":
        return [{"error": {"code": fault.status, "message": fault.message, "status": "ERROR"}}]
    if provider == "anthropic":
        kind = {
            400: "invalid_request_error",
            401: "authentication_error",
            402: "billing_error",
            403: "permission_error",
            404: "not_found_error",
            429: "rate_limit_error",
            529: "overloaded_error",
        }.get(fault.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": fault.message}}
    kind = "invalid_request_error" if 400 <= fault.status < 500 else "server_error"
    fields = {"message": fault.message, "type": kind, "code": fault.code, "param": fault.param}
    return {"error": fields}
