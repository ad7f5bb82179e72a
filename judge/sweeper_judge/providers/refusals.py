"""What a provider's error means for the run. Gateways mix providers' wordings, so all apply."""

import re
from collections.abc import Iterator
from typing import Any

from sweeper_judge.protocol import JudgeError, Tokens
from sweeper_judge.providers.provider import ModelRequest, ModelResponse
from sweeper_judge.providers.shapes import as_object, as_text

FILTERED = "The provider's content filter withheld the answer."
OVERFLOWED = (
    "The page's tools and the conversation do not fit the judge's context. "
    "Shorten them, or choose a --judge with a larger context."
)

# llama.cpp, Ollama and Groq answer with an error status when the model's own call does not parse.
_UNPARSABLE = re.compile(
    r"failed to parse input at pos|output that does not match the expected"
    r"|error parsing tool call|tool_use_failed"
)
_BILLING = re.compile(
    r"insufficient[_ ](?:quota|balance|credits|funds)|billing_(?:hard_limit|not_active|error)"
    r"|credit[_ ]balance|spend(?:ing)?[_ ](?:limit|cap)|exceeded_current_quota"
    r"|api usage limits|credits are depleted|perdayper"
)
_BAD_KEY = re.compile(
    r"invalid[_ ]api[_ ]key|api key (?:not valid|expired)|pass a valid api key|authentication_error"
)
_NO_MODEL = re.compile(
    r"model_not_found|(?:invalid|unknown|not a valid)[_ ]model"
    r"|\bmodel \S+ (?:does not exist|not found)"
)
_NO_TOOLS = re.compile(r"does not support tools|support tool use|enable-auto-tool-choice")
_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum context length|prompt is too long"
    r"|exceeds the (?:available context|maximum number of tokens)"
)
_POLICY = re.compile(r"invalid_prompt|bio_policy|policy_violation")
_BAD_SETTING = re.compile(
    r"unsupported_(?:parameter|value)|unknown_parameter|unrecognized request argument"
    r"|extra inputs are not permitted|does not support thinking"
    r"|\b(?:temperature|max_\w*tokens|(?:reasoning_)?effort)\b"
)
_TOO_MANY = re.compile(r"'tools'.*maximum length (\d{1,4})|at most (\d{1,4}) function decl")
# Gemini puts every function in tools[0], so its own index is tried first.
_POSITIONS = (r"function_declarations\[(\d{1,4})\]", r"\btools[\[.](\d{1,4})\b")
# Every schema has these, and errors use them as plain words or in a path.
_COMMON = {"type", "properties", "description", "required", "items", "title", "not", "if"}


def read_error(request: ModelRequest, status: int, error: Any, usage: Tokens) -> ModelResponse:
    """Raise the error's JudgeError, unless it reports a call that the model botched."""
    fields = as_object(error)
    said = as_text(fields.get("message")) or str(error)
    complaint = f"{as_text(fields.get('param'))} {said}"
    clues = f"{fields.get('code')} {fields.get('type')} {complaint} {fields.get('details')}".lower()
    if _UNPARSABLE.search(clues):
        return ModelResponse(
            malformed="the server cannot parse the model's call", raw=error, usage=usage
        )
    if status == 200 and re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
        status = int(fields["code"])
    # The provider's words come last, where a long message is shortened.
    evidence = f"HTTP {status}: {said}"
    refused = 400 <= status < 500 and status not in (408, 409, 429)
    # An error about a tool quotes the page's words, which say nothing of the account.
    if status in (400, 422) and (about := _about_tools(request, complaint)):
        raise JudgeError("rejected", f"The judge refused the request. {about} {evidence}", usage)
    if advice := _fatal_advice(request, status, clues):
        raise JudgeError("fatal", f"{advice} {evidence}", usage)
    if _OVERFLOW.search(clues):
        raise JudgeError("rejected", f"{OVERFLOWED} {evidence}", usage)
    if refused and _BAD_SETTING.search(clues):
        advice = (
            "The model refuses a setting. "
            "Check --temperature, --max-output-tokens, --reasoning-effort and --judge-body."
        )
        raise JudgeError("fatal", f"{advice} {evidence}", usage)
    if refused or _POLICY.search(clues):
        raise JudgeError("rejected", f"The judge refused the request. {evidence}", usage)
    raise JudgeError("unavailable", f"The judge gave no answer. {evidence}", usage)


def not_an_answer(expected: str, body: Any, usage: Tokens) -> JudgeError:
    message = f"The judge's answer is not {expected}; check --base-url. It sent: {body}"
    return JudgeError("unavailable", message, usage)


def stopped_early(reason: str, usage: Tokens) -> JudgeError:
    return JudgeError("unavailable", f'The judge stopped early, with "{reason}".', usage)


def _fatal_advice(request: ModelRequest, status: int, clues: str) -> str | None:
    if status >= 500:
        return None
    if status == 402 or _BILLING.search(clues):
        return "The judge's account is out of credit or quota. Check its billing."
    if status in (401, 403) or _BAD_KEY.search(clues):
        return "The judge refused access. Check the key, and that it may use this model."
    if status == 407:
        return "The proxy refused access. Check the credentials in HTTP_PROXY."
    if _NO_TOOLS.search(clues):
        return f'Model "{request.model}" has no native tool calling here. Use --tool-mode prompt.'
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(clues):
        return f'Model "{request.model}" is not at this address. Check --judge and --base-url.'
    return None


def _about_tools(request: ModelRequest, complaint: str) -> str | None:
    names = request.page_names
    if (most := _TOO_MANY.search(complaint.lower())) and len(names) > int(most[1] or most[2]):
        limit = int(most[1] or most[2])
        return (
            f"The page offers {len(names)} tools and the judge takes {limit}; the first one too "
            f'many is "{names[limit]}". Offer fewer, or use --tool-mode prompt.'
        )
    words = set(re.findall(r"[$\w]+", complaint)) - _COMMON
    named = [sorted(words.intersection(_keywords(tool.schema))) for tool in request.tools]
    suspects = _pointed_at(request, complaint)
    if not suspects and "schema" in complaint.lower():
        suspects = [index for index, keywords in enumerate(named) if keywords]
    places = [
        f"{names[index]} (keyword {', '.join(named[index])})" if named[index] else names[index]
        for index in suspects[:3]
    ]
    return f"Check the schema of {' or '.join(places)}." if places else None


def _pointed_at(request: ModelRequest, complaint: str) -> list[int]:
    """The tools that an error points to by position, by name or (llama.cpp) by property."""
    tools = list(enumerate(request.tools))
    for pattern in _POSITIONS:
        if positions := {int(found) for found in re.findall(pattern, complaint)}:
            return [index for index, _ in tools if index in positions]
    if pointer := re.search(r"at #/properties/([^/:]+)", complaint):
        return [
            index
            for index, tool in tools
            if pointer[1] in as_object(as_object(tool.schema).get("properties"))
        ]
    return [index for index, tool in tools if f"function '{tool.name}'" in complaint]


def _keywords(schema: Any) -> Iterator[str]:
    pending = [schema]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        for keyword, value in as_object(node).items():
            yield keyword
            if keyword in ("properties", "patternProperties", "$defs", "definitions"):
                pending += as_object(value).values()
            elif keyword not in ("const", "default", "enum", "examples"):
                pending.append(value)
