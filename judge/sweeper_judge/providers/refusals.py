"""What a provider's error means for the run. Gateways mix providers' wordings, so all apply."""

import re
from collections.abc import Iterator
from typing import Any

from sweeper_judge.protocol import JudgeError, KeyRefused, Reply, Tokens
from sweeper_judge.providers import broken_calls, openrouter
from sweeper_judge.providers.provider import ModelRequest, ModelResponse
from sweeper_judge.providers.shapes import as_object, as_text

FILTERED = "The provider's content filter withheld the answer."
OVERFLOWED = (
    "The page's tools and the conversation do not fit the judge's context. "
    "Shorten them, or choose a --judge with a larger context."
)
_NO_ACCESS = "The judge refused access. Check the key, and that it may use this model."
_NO_CREDIT = "The judge's account is out of credit or quota. Check its billing."
_WRONG_RESIDENCY = (
    "The project keeps its data in another region than this address serves. "
    "Set --base-url to the project's regional host, such as https://eu.api.openai.com/v1."
)

_BILLING = re.compile(
    r"insufficient[_ ](?:quota|balance|credits|funds)|billing_(?:hard_limit|not_active|error)"
    r"|credit[_ ]balance|spend(?:ing)?[_ ](?:limit|cap)|exceeded_current_quota"
    r"|api usage limits|credits are depleted|perdayper|billing_(?:required|unavailable)"
    r"|budget.(?:has been |limit )?exceeded"
)
_ON_HOLD = re.compile(
    r"(?:account|organi[sz]ation|workspace|project|subscription|consumer|access)"
    r"(?:_| (?:\S+ )?(?:is|was|has been) (?:\w+ )?| )"
    r"(?:on.hold|disabled|deactivated|suspended|terminated|archived|not active)"
    r"|organization_type_not_supported|cmek_(?:key_disabled|key_network_blocked|not_approved)"
)
_REGION = re.compile(
    r"unsupported.(?:countr|region|location)|(?:location|region|territory) (?:is )?not supported"
    r"|not (?:available|supported) in your (?:country|region|location)|inference_geo_required"
)
_EXPIRED = re.compile(
    r"(?:token|key|jwt|credentials?|signature)\b.{0,40}\bexpired|expired.?(?:token|key|api)"
    r"|(?:token|key)_?expired"
)
_NEEDS_RESPONSES = re.compile(
    r"\b(?:use|only (?:supported|available) (?:in|on|via)) \S*v1/responses"
)
# What gateways write in place of the model's answer.
_ERROR_PROSE = re.compile(
    r"error|exception|fail|unavailable|overloaded|timed? ?out|rate.?limit|quota|try again"
    r"|\b[45]\d\d\b",
    re.IGNORECASE,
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
_POLICY = re.compile(r"invalid_prompt|(?:bio|cyber)_policy|policy_violation")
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
    own = as_text(fields.get("message")) or str(error)
    said = f"{own} {openrouter.upstream_cause(fields)}".rstrip()
    complaint = f"{as_text(fields.get('param'))} {said}"
    codes = " ".join(str(fields.get(name)) for name in ("code", "error_code", "type", "details"))
    clues = f"{codes} {complaint}".lower()
    if status == 200 and re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
        status = int(fields["code"])
    if broken_calls.in_error(status, own, clues):
        return ModelResponse(malformed=broken_calls.UNPARSABLE, raw=error, usage=usage)
    # The provider's words come last, where a long message is shortened.
    evidence = f"HTTP {status}: {said}"
    refused = 400 <= status < 500 and status not in (408, 409, 429)
    # An error about a tool quotes the page's words, which say nothing of the account.
    if status in (400, 422) and (about := _about_tools(request, complaint)):
        raise JudgeError("rejected", f"The judge refused the request. {about} {evidence}", usage)
    if status == 403 and openrouter.is_moderated(fields):
        raise JudgeError("rejected", f"The provider's filter blocked this input. {evidence}", usage)
    if status == 401 or (refused and _EXPIRED.search(clues)):
        raise KeyRefused("fatal", f"{_account_advice(clues) or _NO_ACCESS} {evidence}", usage)
    # A quota that is spent behind a gateway is the gateway's, which has other providers to try.
    ours = f"{codes} {own}".lower() if status == 429 else clues
    if advice := _fatal_advice(request, status, ours):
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


def asked_to_wait(status: int, body: Any) -> JudgeError:
    said = as_text(as_object(as_object(body).get("error")).get("message")) or body
    return JudgeError("unavailable", f"The judge asks for a wait. HTTP {status}: {said}")


def check_uncounted(reply: Reply) -> None:
    """For a reply that cost no tokens at a server that counts them, so no model may have run."""
    if not (reply.calls or reply.malformed) and (not reply.text or _ERROR_PROSE.search(reply.text)):
        message = f"The judge's server wrote a reply itself, with no tokens used: {reply.text}"
        raise JudgeError("unavailable", message)


def not_an_answer(expected: str, body: Any, usage: Tokens) -> JudgeError:
    message = f"The judge's answer is not {expected}; check --base-url. It sent: {body}"
    return JudgeError("unavailable", message, usage)


def stopped_early(reason: str, usage: Tokens) -> JudgeError:
    return JudgeError("unavailable", f'The judge stopped early, with "{reason}".', usage)


def _fatal_advice(request: ModelRequest, status: int, clues: str) -> str | None:
    if "data_residency_mismatch" in clues:
        return _WRONG_RESIDENCY
    if status >= 500:
        return None
    if advice := _account_advice(clues):
        return advice
    if status == 402:
        return _NO_CREDIT
    if status == 403 or clues.startswith("permission_denied ") or _BAD_KEY.search(clues):
        return _NO_ACCESS
    if _NEEDS_RESPONSES.search(clues):
        return (
            f'Model "{request.model}" takes tools only over the Responses API. '
            f"Use --judge openai-responses:{request.model}."
        )
    if status == 407:
        return "The proxy refused access. Check the credentials in HTTP_PROXY."
    if _NO_TOOLS.search(clues):
        return f'Model "{request.model}" has no native tool calling here. Use --tool-mode prompt.'
    if status in (404, 405) or 300 <= status < 400 or _NO_MODEL.search(clues):
        return f'Model "{request.model}" is not at this address. Check --judge and --base-url.'
    return None


def _account_advice(clues: str) -> str | None:
    if _BILLING.search(clues):
        return _NO_CREDIT
    if _ON_HOLD.search(clues):
        return "The judge's account is on hold or disabled. Ask its provider, or use another."
    if _REGION.search(clues):
        return "The provider does not serve this region. Check --base-url, or use another --judge."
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
