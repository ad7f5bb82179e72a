"""Chat Completions, as OpenAI and compatible servers speak it."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sweeper_judge.answers import holds_call_markup, is_blank, read_arguments, without_reasoning
from sweeper_judge.protocol import Answered, Call, JudgeError, Reply, Said, ToolSpec, Turn, Usage
from sweeper_judge.provider import Request

PATH = "/chat/completions"

_CUT_OFF = {"length", "max_tokens", "model_length"}
_FINISHED = {"", "stop", "stop_sequence", "end_turn", "eos", "eos_token"}
_MEANT_TO_CALL = re.compile(r"tool_call|tool_use|function_call")

# llama.cpp, Ollama and Groq answer with an error status when the model's own call does not parse.
_UNPARSABLE = re.compile(
    r"failed to parse input at pos|output that does not match the expected"
    r"|error parsing tool call|tool_use_failed"
)
_BILLING = re.compile(
    r"insufficient[_ ](?:quota|balance|credits|funds)|billing_(?:hard_limit|not_active)"
    r"|credit[_ ]balance|spend(?:ing)?[_ ]limit|exceeded_current_quota"
)
_BAD_KEY = re.compile(r"invalid[_ ]api[_ ]key|api key not valid|authentication_error")
_NO_MODEL = re.compile(
    r"model_not_found|(?:invalid|unknown|not a valid)[_ ]model"
    r"|\bmodel \S+ (?:does not exist|not found)"
)
_OVERFLOW = re.compile(r"exceed_context_size|context_length_exceeded|maximum context length")
_BAD_SETTING = re.compile(r"unsupported_(?:parameter|value)")


def headers(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def write(request: Request) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    body = {
        "model": request.model,
        "messages": system + _write_turns(request.turns),
        "tools": [_write_tool(tool) for tool in request.tools] or None,
        "temperature": request.temperature,
        "max_completion_tokens": request.max_output_tokens,
    }
    return {name: value for name, value in body.items() if value is not None}


def _write_tool(tool: ToolSpec) -> dict[str, Any]:
    function: dict[str, Any] = {"name": tool.name, "description": tool.description}
    if tool.schema is not None:
        function["parameters"] = tool.schema
    return {"type": "function", "function": function}


def _write_turns(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    waiting: list[str] = []
    for turn in turns:
        if isinstance(turn, Answered):
            messages.append(_write_result(turn.call.id, turn.result))
            waiting = [call_id for call_id in waiting if call_id != turn.call.id]
            continue
        # A conversation is refused if any call in it has no result.
        messages += [_write_result(call_id, "Not run.") for call_id in waiting]
        if isinstance(turn, Said):
            messages.append({"role": "user", "content": turn.text})
            waiting = []
        else:
            messages.append(_write_reply(turn))
            waiting = [call.id for call in turn.calls]
    return messages + [_write_result(call_id, "Not run.") for call_id in waiting]


def _write_reply(reply: Reply) -> dict[str, Any]:
    message = {"role": "assistant", "content": reply.text} | _object(reply.raw)
    originals = _list(message.pop("tool_calls", None)) or [
        {"type": "function", "function": {"name": call.name}} for call in reply.calls
    ]
    # Servers refuse to be shown an unreadable call, an empty id, or arguments that are not JSON
    # text. All else goes back untouched, since it may carry a signature.
    calls = []
    for call, original in zip(reply.calls, originals, strict=False):
        arguments = original["function"].get("arguments")
        if is_blank(arguments) or not isinstance(arguments, str):
            arguments = json.dumps(call.arguments, ensure_ascii=False)
        function = original["function"] | {"arguments": arguments}
        calls.append(original | {"id": call.id, "function": function})
    return message | {"tool_calls": calls} if calls else message


def _write_result(call_id: str, result: Any) -> dict[str, Any]:
    content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def read(request: Request, status: int, body: Any) -> Reply:
    document = _object(_first(body) if isinstance(body, list) else body)
    choice = _object(_first(document.get("choices")))
    usage = _read_usage(_object(document.get("usage")))
    error = document.get("error") or choice.get("error")
    if error or status != 200:
        return _read_error(request, status, error or body, usage)
    if not isinstance(choice.get("message"), dict) and _finish(choice) not in _CUT_OFF:
        raise JudgeError(
            "unavailable",
            f"The judge's answer is not a chat completion; check --base-url. It sent: {body}",
            usage,
        )
    reply = _read_choice(request, choice, usage)
    return replace(
        reply,
        raw=choice["message"],
        model=_text(document.get("model")) or None,
        response_id=_text(document.get("id")) or None,
        usage=usage,
    )


def _read_choice(request: Request, choice: dict[str, Any], usage: Usage) -> Reply:
    message, finish = _object(choice.get("message")), _finish(choice)
    text = without_reasoning(_read_content(message.get("content"))) or _text(message.get("refusal"))
    calls, malformed = _read_calls(message, len(request.turns), cut_off=finish in _CUT_OFF)
    if finish in _CUT_OFF:
        if calls or malformed:
            return Reply(text, calls, malformed, capped=bool(calls))
        raise JudgeError(
            "truncated",
            "The judge was cut off before a complete call or answer. Raise --max-output-tokens.",
            usage,
        )
    if finish == "content_filter":
        raise JudgeError("rejected", "The provider's content filter withheld the answer.", usage)
    meant_to_call = _MEANT_TO_CALL.search(finish) or message.get("function_call")
    if finish not in _FINISHED and not meant_to_call:
        raise JudgeError("unavailable", f'The judge stopped early, with "{finish}".', usage)
    if not malformed and holds_call_markup(text, request.tools):
        malformed = "a call is written in the answer's text"
    if not (calls or malformed) and meant_to_call:
        malformed = "the reply announces a call and holds none"
    if not (calls or malformed or text.strip()):
        raise JudgeError("unavailable", "The judge's reply has no call and no answer.", usage)
    return Reply(text, calls, malformed)


def _read_calls(
    message: dict[str, Any], turn: int, *, cut_off: bool
) -> tuple[tuple[Call, ...], str | None]:
    entries = message.get("tool_calls") or []
    if not isinstance(entries, list):
        return (), "tool_calls is not a list"
    calls: list[Call] = []
    for number, entry in enumerate(entries, 1):
        function = _object(_object(entry).get("function"))
        name, given = _text(function.get("name")), function.get("arguments")
        # Only the last call can be the cap's doing, and its arguments may not have begun.
        unfinished = cut_off and number == len(entries)
        if unfinished and is_blank(given):
            break
        try:
            if not name:
                raise ValueError("it names no tool")
            arguments = read_arguments(given)
        except ValueError as error:
            return tuple(calls), None if unfinished else f"call {number}: {error}"
        call_id = _text(entry.get("id"))
        if not call_id or any(call.id == call_id for call in calls):
            call_id = f"call_{turn}_{number}"
        calls.append(Call(name, arguments, call_id))
    return tuple(calls), None


def _read_content(content: Any) -> str:
    if isinstance(content, list):
        parts = [_object(part) for part in content]
        return "".join(_text(part.get("text")) for part in parts if part.get("type") == "text")
    return _text(content)


def _read_usage(usage: dict[str, Any]) -> Usage:
    prompt = _count(usage.get("prompt_tokens"))
    cached = min(prompt, _count(_object(usage.get("prompt_tokens_details")).get("cached_tokens")))
    return Usage(prompt - cached, cached, _count(usage.get("completion_tokens")))


def _read_error(request: Request, status: int, error: Any, usage: Usage) -> Reply:
    fields = _object(error)
    said = _text(fields.get("message")) or str(error)
    clues = f"{fields.get('code')} {fields.get('type')} {said}".lower()
    if _UNPARSABLE.search(clues):
        return Reply(malformed="the server cannot parse the model's call", raw=error, usage=usage)
    if status == 200 and re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
        status = int(fields["code"])
    # The provider's words come last, where a long message is shortened.
    evidence = f"HTTP {status}: {said}"
    if advice := _fatal_advice(request, status, clues):
        raise JudgeError("fatal", f"{advice} {evidence}", usage)
    if _OVERFLOW.search(clues):
        advice = (
            "The page's tools and the conversation do not fit the judge's context. "
            "Shorten them, or choose a --judge with a larger context."
        )
        raise JudgeError("rejected", f"{advice} {evidence}", usage)
    if 400 <= status < 500 and status not in (408, 409, 429):
        suspects = _suspects(request.tools, f"{fields.get('param')} {said}")
        about = f" Check the schema of {' or '.join(suspects)}." if suspects else ""
        raise JudgeError("rejected", f"The judge refused the request.{about} {evidence}", usage)
    raise JudgeError("unavailable", f"The judge gave no answer. {evidence}", usage)


def _fatal_advice(request: Request, status: int, clues: str) -> str | None:
    if status >= 500:
        return None
    if status == 402 or _BILLING.search(clues):
        return "The judge's account is out of credit. Check its billing."
    if status in (401, 403) or _BAD_KEY.search(clues):
        return "The judge refused access. Check the key, and that it may use this model."
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(clues):
        return f'Model "{request.model}" is not at this address. Check --judge and --base-url.'
    if _BAD_SETTING.search(clues):
        return "The model refuses a setting. Check --temperature and --max-output-tokens."
    return None


def _suspects(tools: Sequence[ToolSpec], complaint: str) -> list[str]:
    """The tools that an error points to by position (OpenAI) or by property (llama.cpp)."""
    if position := re.search(r"tools[\[.](\d{1,4})\b", complaint):
        return [tool.name for index, tool in enumerate(tools) if index == int(position[1])]
    if pointer := re.search(r"at #/properties/([^/:]+)", complaint):
        return [
            tool.name
            for tool in tools
            if pointer[1] in _object(_object(tool.schema).get("properties"))
        ]
    return []


def _finish(choice: dict[str, Any]) -> str:
    return _text(choice.get("finish_reason")).lower()


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _first(value: Any) -> Any:
    return next(iter(_list(value)), None)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _count(value: Any) -> int:
    return value if isinstance(value, int) and 0 < value < 2**53 else 0
