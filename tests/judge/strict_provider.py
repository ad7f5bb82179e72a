"""A loopback server that speaks as one provider, and refuses what that provider refuses.

    with StrictProvider("anthropic", lambda seen: Answer(calls=[("add", {"n": 1})])) as server:
        run(["sweeper", "run", *server.flags], env=server.environ)

The script returns an Answer, a FailureCause, or a function that answers the HTTP request itself.
"""

import json
import re
from dataclasses import dataclass

from tests.judge import wire
from tests.judge.wire import Answer, FailureCause
from tests.support.servers import Server

KEY = "key-0123456789abcdef"
# Base path, path below it, key variable, reply writer.
PROVIDERS = {
    "openai-chat": ("v1", "/chat/completions", "OPENAI_API_KEY", wire.chat),
    "openai-responses": ("v1", "/responses", "OPENAI_API_KEY", wire.responses),
    "anthropic": ("api", "/v1/messages", "ANTHROPIC_API_KEY", wire.messages),
    "gemini": ("v1beta/openai", "/chat/completions", "GEMINI_API_KEY", wire.chat),
    "ollama": ("v1", "/chat/completions", None, wire.chat),
}


@dataclass
class Seen:
    """A request in common terms. An event is (said | text | call | result, text or call id)."""

    body: dict
    headers: dict
    tools: list
    events: list

    @property
    def said(self):
        return [text for kind, text in self.events if kind == "said"][-1]


class StrictProvider(Server):
    def __init__(self, provider, script=lambda seen: Answer("There is nothing to call.")):
        super().__init__()
        self.provider, self.script = provider, script
        base, path, self._variable, self._write = PROVIDERS[provider]
        self._path = f"/{base}{path}"
        self.judge, self.base_url = f"{provider}:m", f"{self.url}{base}"
        self.flags = ["--judge", self.judge, "--base-url", self.base_url]
        self.environ = {self._variable: KEY} if self._variable else {}
        self.requests, self.replies = [], []

    def handle(self, request):
        body = json.loads(request.body)
        headers = {name.lower(): value for name, value in request.headers.items()}
        seen = Seen(body, headers, list(_tools(body)), list(_events(body)))
        self.requests.append(seen)
        answer = next(self._breaches(request.path, seen), None) or self.script(seen)
        if callable(answer):
            return answer(request)
        if isinstance(answer, FailureCause):
            status, reply = answer.status, wire.error(answer, self.provider)
        else:
            status, reply = 200, self._write(answer, self.provider)
        self.replies.append(reply)
        wait = {} if status == 200 else {"retry-after-ms": "1"}
        return request.reply(json.dumps(reply), status, "application/json", wait)

    def _breaches(self, path, seen):
        if path != self._path or seen.body["model"] != "m":
            yield FailureCause(404, f"model: {seen.body['model']}", "model_not_found")
        if self._variable and seen.headers.get("authorization") != f"Bearer {KEY}":
            if self.provider == "gemini":
                yield FailureCause(400, "API key not valid. Please pass a valid API key.")
            yield FailureCause(401, f"Incorrect key: {seen.headers.get('authorization')}")
        yield from _conversation_rules(seen)
        rules = {"anthropic": _anthropic, "gemini": _gemini, "ollama": _ollama}
        yield from rules.get(self.provider, _openai)(seen)


def _tools(body):
    for tool in body.get("tools", []):
        tool = tool.get("function", tool)
        yield tool["name"], tool.get("parameters", tool.get("input_schema"))


def _events(body):
    for item in body.get("messages") or body["input"]:
        role, content = item.get("role"), item.get("content") or []
        if item.get("type") == "function_call":
            yield "call", item["call_id"]
        elif role == "tool" or item.get("type") == "function_call_output":
            yield "result", item.get("tool_call_id", item.get("call_id"))
        elif role in ("user", "assistant"):
            for block in [{"text": content}] if isinstance(content, str) else content:
                if "text" in block:
                    yield "said" if role == "user" else "text", block["text"]
                elif block["type"] == "tool_use":
                    yield "call", block["id"]
                elif block["type"] == "tool_result":
                    yield "result", block["tool_use_id"]
            yield from (("call", call["id"]) for call in item.get("tool_calls", []))


def _conversation_rules(seen):
    used, waiting = set(), set()
    for kind, value in [*seen.events, ("said", "")]:
        if kind == "call":
            if not value or value in used:
                yield FailureCause(400, "Call ids must be present and unique.")
            used.add(value)
            waiting.add(value)
        elif kind == "result":
            if value not in waiting:
                yield FailureCause(400, "A result has no call.")
            waiting.discard(value)
        elif kind == "said" and waiting:
            yield FailureCause(400, "A call has no result.")


def _root_combiner(schema):
    return {"oneOf", "anyOf", "allOf"} & set(schema or {})


def _lacks(schema):
    if schema is not None and "properties" not in schema:
        yield "object schema missing properties"
    for field in (schema or {}).get("properties", {}).values():
        if field.get("type") == "array" and "items" not in field:
            yield "array schema missing items"


def _openai(seen):
    for name in {"temperature", "seed", "max_tokens"} & set(seen.body):
        yield FailureCause(400, f"Unsupported parameter: '{name}'.", "unsupported_parameter", name)
    if len(seen.tools) > 128:
        message = "Invalid 'tools': array too long. Expected an array with maximum length 128."
        yield FailureCause(400, message, "array_above_max_length", "tools")
    for index, (name, schema) in enumerate(seen.tools):
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
            yield FailureCause(400, "String does not match pattern.", param=f"tools[{index}].name")
        if schema is not None and (schema.get("type") != "object" or _root_combiner(schema)):
            message = f"Invalid schema for function '{name}': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf' at the top level."
            yield FailureCause(
                400, message, "invalid_function_parameters", f"tools[{index}].parameters"
            )
        for lack in _lacks(schema):
            message = f"Invalid schema for function '{name}': {lack}."
            yield FailureCause(
                400, message, "invalid_function_parameters", f"tools[{index}].parameters"
            )
    items = seen.body.get("input", [])
    for index, item in enumerate(items):
        stateless = not seen.body.get("store", True)
        if item.get("type") == "reasoning":
            if stateless and item.get("encrypted_content") != wire.SIGNATURE:
                yield FailureCause(404, "Item not found.")
            if not any(
                i.get("type") in ("message", "function_call") for i in items[index + 1 :][:1]
            ):
                yield FailureCause(
                    400, "Reasoning was provided without its required following item."
                )


def _anthropic(seen):
    if "anthropic-version" not in seen.headers or "max_tokens" not in seen.body:
        yield FailureCause(400, "Field required")
    for name in {"temperature", "seed"} & set(seen.body):
        yield FailureCause(400, f"{name}: Extra inputs are not permitted")
    if json.dumps(seen.body).count('"cache_control"') > 4:
        yield FailureCause(400, "A maximum of 4 blocks with cache_control may be provided.")
    for index, (name, schema) in enumerate(seen.tools):
        place = f"tools.{index}.custom"
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name):
            yield FailureCause(400, f"{place}.name: String should match pattern")
        if (schema or {}).get("type") != "object":
            yield FailureCause(400, f"{place}.input_schema.type: Field required")
        if _root_combiner(schema):
            yield FailureCause(
                400,
                f"{place}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level",
            )
    for message in seen.body["messages"]:
        for block in message["content"]:
            if block["type"] == "text" and not block["text"].strip():
                yield FailureCause(400, "Text content blocks must contain non-whitespace text")
            if block["type"] == "thinking" and block.get("signature") != wire.SIGNATURE:
                yield FailureCause(400, "Invalid signature in thinking block")


def _gemini(seen):
    for index, (name, schema) in enumerate(seen.tools):
        place = f"tools[0].function_declarations[{index}]"
        if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}", name):
            yield FailureCause(400, f"{place}.name: Invalid function name.")
        for keyword in _root_combiner(schema) - {"anyOf"}:
            yield FailureCause(
                400,
                f"Invalid JSON payload received. Unknown name \"{keyword}\" at '{place}.parameters': Cannot find field.",
            )
    for message in seen.body["messages"]:
        if message["role"] == "tool" and not message.get("name"):
            yield FailureCause(400, "function_response.name: Name cannot be empty.")
        for call in message.get("tool_calls", [])[:1]:
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature not in (wire.SIGNATURE, "skip_thought_signature_validator"):
                yield FailureCause(400, "Function call is missing a thought_signature.")


def _ollama(seen):
    # The real server ignores both, which would hide the mistake.
    if "max_completion_tokens" in seen.body or "authorization" in seen.headers:
        yield FailureCause(400, "Ollama reads neither max_completion_tokens nor a key.")
