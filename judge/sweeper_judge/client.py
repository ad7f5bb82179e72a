"""The judge that all providers share: deadline, limiters, retries, adaptations and usage."""

import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
import httpx

from sweeper_judge.aliases import Aliases
from sweeper_judge.config import Endpoint, JudgeConfig, Resolved, find_key, resolve, system_prompt
from sweeper_judge.connection import connect, post
from sweeper_judge.extras import clean_headers, with_extra_fields
from sweeper_judge.protocol import Call, Judge, JudgeError, Question, Reply, Tokens, ToolSpec
from sweeper_judge.providers import (
    anthropic_messages,
    gemini,
    ollama,
    openai_chat,
    openai_responses,
    prompt_mode,
)
from sweeper_judge.providers.answers import conclude
from sweeper_judge.providers.provider import ModelRequest, Provider, with_every_result
from sweeper_judge.redaction import LONE_SURROGATE, Redactor
from sweeper_judge.retry import Throttle, read_asked_wait, read_retry_info, retrying

_PROVIDERS: dict[str, Provider] = {
    "embedded": openai_chat,
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic": anthropic_messages,
    "gemini": gemini,
    "ollama": ollama,
}
_CAP_AFTER_TRUNCATION = 8192


@asynccontextmanager
async def open_judge(
    config: JudgeConfig,
    environ: Mapping[str, str],
    endpoint: Endpoint | None = None,
    permit: Callable[[], Awaitable[None]] | None = None,
) -> AsyncIterator[Judge]:
    """Connect to the judge. The embedded one needs the `endpoint` from `serve_embedded`.

    `permit` is awaited before every HTTP attempt, retries included.
    """
    resolved = resolve(config)
    if endpoint is None:
        if resolved.base_url is None:
            raise ValueError("The embedded judge needs the endpoint that serve_embedded yields.")
        endpoint = Endpoint(resolved.base_url, find_key(resolved, environ))
    extra = clean_headers(config.headers)
    redactor = Redactor([endpoint.key or "", *extra.values()])
    headers = _PROVIDERS[resolved.provider].headers(endpoint.key) | extra
    async with connect(endpoint.base_url, headers) as http:
        yield _HttpJudge(http, config, resolved, redactor, permit)


@dataclass
class _Asking:
    """One question on its way, and what its failed attempts leave behind."""

    question: Question
    request: ModelRequest
    clock: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    usage: Tokens = field(default_factory=Tokens)
    last_error: JudgeError | None = None
    asked_wait: float | None = None


class _HttpJudge:
    def __init__(
        self,
        http: httpx.AsyncClient,
        config: JudgeConfig,
        resolved: Resolved,
        redactor: Redactor,
        permit: Callable[[], Awaitable[None]] | None,
    ) -> None:
        self._http = http
        self._provider = _PROVIDERS[resolved.provider]
        self._resolved = resolved
        self._native = resolved.tool_mode == "native"
        self._timeout = config.timeout
        self._system = system_prompt(resolved, config.date)
        self._redactor = redactor
        self._permit = permit
        self._throttle = Throttle()

    async def choose(self, question: Question) -> Reply:
        # A prompt takes any name.
        aliases = Aliases(question if self._native else Question((), ()))
        tools = [_typed(tool) for tool in question.tools] if self._native else question.tools
        request = ModelRequest(
            model=self._resolved.model,
            system=self._system,
            turns=[aliases.turn(turn) for turn in with_every_result(question.turns)],
            tools=[aliases.tool(tool) for tool in tools],
            temperature=self._resolved.temperature,
            max_output_tokens=_output_cap(self._resolved.max_output_tokens, question.truncations),
            reasoning_effort=self._resolved.reasoning_effort,
            page_names=[tool.name for tool in tools],
        )
        asking = _Asking(question, request)
        try:
            reply = await self._ask(asking)
        except JudgeError as error:
            raise JudgeError(error.kind, self._redactor.message(str(error)), asking.usage) from None
        calls = [[aliases.page_name(call.name), call.arguments, call.id] for call in reply.calls]
        changes = [change for tool in question.tools for change in self._changes(tool)]
        safe = self._redactor.value
        return replace(
            reply,
            text=safe(reply.text),
            calls=tuple(Call(*call) for call in safe(calls)),
            raw=safe(reply.raw),
            model=safe(reply.model),
            response_id=safe(reply.response_id),
            usage=asking.usage + reply.usage,
            adaptations=tuple(safe([*aliases.adaptations, *changes])),
            offered=tuple(request.page_names),
        )

    async def _ask(self, asking: _Asking) -> Reply:
        sent = asking.request if self._native else prompt_mode.without_tools(asking.request)
        content = _encode(with_extra_fields(self._provider.write(sent), self._resolved.body))
        # httpx's timeouts measure silence, so they never end a reply that drips.
        asking.clock.deadline = anyio.current_time() + self._timeout
        with asking.clock:
            return await retrying(lambda: asking.asked_wait)(self._attempt, asking, sent, content)
        raise JudgeError("unavailable", self._too_slow(asking))

    async def _attempt(self, asking: _Asking, sent: ModelRequest, content: bytes) -> Reply:
        asking.asked_wait = None
        try:
            async with self._turn(asking):
                sent_at = anyio.current_time()
                response, body = await post(self._http, self._provider.PATH, content)
                self._throttle.note(response.status_code, sent_at)
            asking.asked_wait = read_asked_wait(response.headers) or read_retry_info(body)
            draft = self._provider.read(sent, response.status_code, body)
            return (conclude if self._native else prompt_mode.read_reply)(asking.request, draft)
        except JudgeError as error:
            asking.usage += error.usage
            asking.last_error = error
            raise

    @asynccontextmanager
    async def _turn(self, asking: _Asking) -> AsyncIterator[None]:
        """Hold a slot and a permit. The clock stands still until both are had."""
        async with AsyncExitStack() as held:
            left = asking.clock.deadline - anyio.current_time()
            asking.clock.deadline = math.inf
            with asking.question.waiting():
                # The slot comes first: permits that queue for one would be spent in a burst.
                await held.enter_async_context(self._throttle.slots)
                if self._permit:
                    await self._permit()
            asking.clock.deadline = anyio.current_time() + left
            yield

    def _too_slow(self, asking: _Asking) -> str:
        message = (
            f"The judge gave no answer within {self._timeout:g} s. "
            "Raise --judge-timeout, and keep --trial-timeout above it."
        )
        if asking.last_error:
            return f"{message} Before that: {asking.last_error}"
        if self._resolved.embedded:
            return (
                f"{message} The embedded judge reads all of the page's tools before its first "
                "answer, at about 100 tokens a second on two idle cores."
            )
        return message

    def _changes(self, tool: ToolSpec) -> list[str]:
        changes = []
        if LONE_SURROGATE.search(json.dumps([tool.description, tool.schema], ensure_ascii=False)):
            changes.append("is sent with U+FFFD in place of each lone surrogate")
        if self._native and _typed(tool) is not tool:
            changes.append('is sent with "type": "object" added to its schema')
        through_ollama = self._native and self._resolved.provider == "ollama"
        if through_ollama and (dropped := ollama.dropped_keywords(tool.schema)):
            changes.append(f"has keywords that Ollama may drop: {', '.join(dropped)}")
        return [f'tool "{tool.name}" {change}' for change in changes]


def _typed(tool: ToolSpec) -> ToolSpec:
    """Arguments are always an object, and providers refuse a schema that does not say so."""
    if tool.schema is None or "type" in tool.schema:
        return tool
    return replace(tool, schema={"type": "object", **tool.schema})


def _output_cap(configured: int | None, truncations: int) -> int | None:
    if configured is not None:
        return configured << truncations
    return _CAP_AFTER_TRUNCATION << (truncations - 1) if truncations else None


def _encode(body: dict[str, Any]) -> bytes:
    """UTF-8 cannot carry a lone surrogate, and servers refuse its JSON escape."""
    return LONE_SURROGATE.sub("\ufffd", json.dumps(body, ensure_ascii=False)).encode()
