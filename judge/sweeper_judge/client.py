"""The judge that all providers share: deadline, limiters, retries, adaptations and usage."""

import json
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
import httpx

from sweeper_judge import schemas
from sweeper_judge.config import Endpoint, ResolvedModel, account_headers, find_key
from sweeper_judge.connection import connect, post
from sweeper_judge.embedded.model import fields_with_tools
from sweeper_judge.extras import with_extra_fields
from sweeper_judge.keyring import Keyring, KeySource
from sweeper_judge.protocol import (
    Answered,
    Call,
    Judge,
    JudgeError,
    KeyRefused,
    Question,
    Reply,
    Tokens,
    ToolSpec,
    Turn,
)
from sweeper_judge.providers import (
    anthropic_messages,
    azure,
    gemini,
    ollama,
    openai_chat,
    openai_responses,
    openrouter,
    prompt_mode,
)
from sweeper_judge.providers.answers import conclude
from sweeper_judge.providers.provider import Amendment, ModelRequest, Provider, with_every_result
from sweeper_judge.providers.refusals import asked_to_wait, check_uncounted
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
# One rule for all providers, the strictest, so that every judge sees the same names.
_LONGEST_NAME = 64
_ACCEPTED_NAME = re.compile(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{_LONGEST_NAME - 1}}}")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@asynccontextmanager
async def open_judge(
    resolved: ResolvedModel,
    environ: Mapping[str, str],
    endpoint: Endpoint | None = None,
    permit: Callable[[], Awaitable[None]] | None = None,
    key_source: KeySource | None = None,
) -> AsyncIterator[Judge]:
    """Connect to the judge. The embedded one needs the `endpoint` from `serve_embedded`.

    `permit` is awaited before every HTTP attempt, retries included. A `key_source` takes the
    place of the provider's variable.
    """
    if endpoint is None:
        if resolved.base_url is None:
            raise ValueError("The embedded judge needs the endpoint that serve_embedded yields.")
        endpoint = Endpoint(resolved.base_url, None if key_source else find_key(resolved, environ))
    keyring = Keyring(endpoint.key, key_source, resolved.headers)
    async with connect(endpoint.base_url, account_headers(resolved, environ)) as http:
        yield _HttpJudge(http, resolved, keyring, permit)


@dataclass
class _Asking:
    """One question on its way, and what its failed attempts leave behind."""

    question: Question
    request: ModelRequest
    clock: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    usage: Tokens = field(default_factory=Tokens)
    last_error: JudgeError | None = None
    asked_wait: float | None = None
    refused_keys: list[str | None] = field(default_factory=list)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Waiting for a slot, a permit or a key is charged to no deadline."""
        left = self.clock.deadline - anyio.current_time()
        self.clock.deadline = math.inf
        with self.question.waiting():
            yield
        self.clock.deadline = anyio.current_time() + left


class _HttpJudge:
    def __init__(
        self,
        http: httpx.AsyncClient,
        resolved: ResolvedModel,
        keyring: Keyring,
        permit: Callable[[], Awaitable[None]] | None,
    ) -> None:
        self._http = http
        self._provider = _PROVIDERS[resolved.provider]
        self._resolved = resolved
        self._native = resolved.tool_mode == "native"
        self._system = resolved.system_prompt
        self._keyring = keyring
        self._permit = permit
        self._throttle = Throttle()
        self._lasting: dict[Amendment, None] = {}
        self._counts_tokens = False

    async def choose(self, question: Question) -> Reply:
        # A prompt takes any name.
        aliases = Aliases(question if self._native else Question((), ()))
        adapted = [self._adapt(tool) for tool in question.tools]
        request = ModelRequest(
            model=self._resolved.model,
            system=self._system,
            turns=[aliases.turn(turn) for turn in with_every_result(question.turns)],
            tools=[aliases.tool(tool) for tool, _ in adapted],
            temperature=self._resolved.temperature,
            max_output_tokens=_output_cap(self._resolved.max_output_tokens, question.truncations),
            reasoning_effort=self._resolved.reasoning_effort,
            page_names=[tool.name for tool in question.tools],
            mark_cache=self._resolved.marks_cache and bool(question.tools),
        )
        for amendment in self._lasting:
            request = self._amended(request, amendment) or request
        asking = _Asking(question, request)
        try:
            reply = await self._ask(asking)
        except JudgeError as error:
            raise JudgeError(error.kind, self._keyring.redact(str(error)), asking.usage) from None
        calls = [[aliases.page_name(call.name), call.arguments, call.id] for call in reply.calls]
        changes = [change for _, made in adapted for change in made]
        changes += [amendment.note for amendment in asking.request.amendments]
        return replace(
            reply,
            text=_encodable(reply.text),
            calls=tuple(Call(*call) for call in _encodable(calls)),
            raw=_encodable(reply.raw),
            model=_encodable(reply.model),
            response_id=_encodable(reply.response_id),
            usage=asking.usage + reply.usage,
            adaptations=tuple(_encodable([*aliases.adaptations, *changes])),
            offered=tuple(request.page_names),
        )

    async def _ask(self, asking: _Asking) -> Reply:
        allowance, model = 0.0, self._resolved.built_in
        if model:
            request = asking.request
            allowance = model.allowance(len(self._content(request)), request.max_output_tokens)
        # httpx's timeouts measure silence, so they never end a reply that drips.
        asking.clock.deadline = anyio.current_time() + self._resolved.timeout + allowance
        with asking.question.waiting() if allowance else nullcontext(), asking.clock:
            return await retrying(lambda: asking.asked_wait)(self._attempt, asking)
        raise JudgeError("unavailable", self._too_slow(asking, allowance))

    async def _attempt(self, asking: _Asking) -> Reply:
        """A refusal that another key or an amendment cures is no attempt, since no model ran."""
        while True:
            asking.asked_wait = key = None
            try:
                async with self._turn(asking) as key:
                    status, body = await self._send(asking, key)
                if not self._amend(asking, status, body):
                    return self._read(asking.request, status, body)
            except JudgeError as error:
                asking.usage += error.usage
                asking.last_error = error
                if not (isinstance(error, KeyRefused) and await self._renew(asking, key)):
                    raise

    @asynccontextmanager
    async def _turn(self, asking: _Asking) -> AsyncIterator[str | None]:
        """Hold a slot and a permit, and give the key that is current once both are had."""
        async with AsyncExitStack() as held:
            with asking.paused():
                # The slot comes first: permits that queue for one would be spent in a burst.
                await held.enter_async_context(self._throttle.slots)
                if self._permit:
                    await self._permit()
                key = await self._keyring.current()
            yield key

    async def _send(self, asking: _Asking, key: str | None) -> tuple[int, Any]:
        own = self._provider.headers(key) | azure.key_header(self._resolved.base_url or "", key)
        headers = {
            name.lower(): value for name, value in (*own.items(), *self._resolved.headers.items())
        }
        content, sent_at = self._content(asking.request), anyio.current_time()
        response, body = await post(self._http, self._provider.PATH, content, headers)
        status = response.status_code
        busy = openrouter.is_budget_busy(status, response.headers, body)
        self._throttle.note(429 if busy else status, sent_at)
        asking.asked_wait = read_asked_wait(response.headers) or read_retry_info(body)
        if busy:
            raise asked_to_wait(status, body)
        if status == 200 and not (isinstance(body, dict) and body.get("error")):
            self._keyring.note_accepted(key)
        return status, body

    def _as_sent(self, request: ModelRequest) -> ModelRequest:
        return request if self._native else prompt_mode.without_tools(request)

    def _content(self, request: ModelRequest) -> bytes:
        body = self._provider.write(self._as_sent(request))
        if self._resolved.embedded and body.get("tools"):
            body |= fields_with_tools(self._resolved.built_in)
        return _encode(with_extra_fields(body, self._resolved.body))

    def _amended(self, request: ModelRequest, amendment: Amendment) -> ModelRequest | None:
        """None if it would change nothing that is sent."""
        amended = replace(request, amendments=(*request.amendments, amendment))
        return None if self._content(amended) == self._content(request) else amended

    def _amend(self, asking: _Asking, status: int, body: Any) -> bool:
        """Whether there is now a different request to send."""
        amendment = self._provider.amend(status, body)
        if not (amendment and (amended := self._amended(asking.request, amendment))):
            return False
        asking.request = amended
        if amendment.lasting:
            self._lasting[amendment] = None
        return True

    async def _renew(self, asking: _Asking, refused: str | None) -> bool:
        """Whether there is now a different key to send."""
        asking.refused_keys.append(refused)
        if not self._keyring.may_have_expired(asking.refused_keys):
            return False
        with asking.paused():
            return await self._keyring.after(refused) != refused

    def _read(self, request: ModelRequest, status: int, body: Any) -> Reply:
        draft = self._provider.read(self._as_sent(request), status, body)
        counted = draft.usage != Tokens()
        self._counts_tokens |= counted
        reply = (conclude if self._native else prompt_mode.read_reply)(request, draft)
        if self._counts_tokens and not counted:
            check_uncounted(reply)
        return reply

    def _too_slow(self, asking: _Asking, allowance: float) -> str:
        message = (
            f"The judge gave no answer within {self._resolved.timeout + allowance:g} s. "
            "Raise --judge-timeout, and keep --trial-timeout above it."
        )
        if asking.last_error:
            return f"{message} Before that: {asking.last_error}"
        if allowance:
            return f"{message} {allowance:g} s of that were allowed for reading and writing."
        if self._resolved.embedded:
            return (
                f"{message} The embedded judge reads all of the page's tools before its first "
                "answer, at about 100 tokens a second on two idle cores."
            )
        return message

    def _adapt(self, tool: ToolSpec) -> tuple[ToolSpec, list[str]]:
        """The tool as it is sent, and how that differs from the page's."""
        sent, added = schemas.completed(tool) if self._native else (tool, [])
        changes = [f"is sent with {addition} added to its schema" for addition in added]
        if _LONE_SURROGATE.search(json.dumps([tool.description, tool.schema], ensure_ascii=False)):
            changes.append("is sent with U+FFFD in place of each lone surrogate")
        through_ollama = self._native and self._resolved.provider == "ollama"
        if through_ollama and (dropped := ollama.dropped_keywords(tool.schema)):
            changes.append(f"has keywords that Ollama may drop: {', '.join(dropped)}")
        return sent, [f'tool "{tool.name}" {change}' for change in changes]


class Aliases:
    """Stand-in names for tools whose WebMCP names providers refuse."""

    def __init__(self, question: Question) -> None:
        names = {tool.name for tool in question.tools}
        for turn in question.turns:
            if isinstance(turn, Reply):
                names.update(call.name for call in turn.calls)
        self._sent: dict[str, str] = {}
        taken = set(names)
        for name in sorted(names):
            if not _ACCEPTED_NAME.fullmatch(name):
                self._sent[name] = _free_alias(name, taken)
                taken.add(self._sent[name])
        self._page = {alias: name for name, alias in self._sent.items()}
        self.adaptations = tuple(
            f'tool "{tool.name}" is sent as "{self._sent[tool.name]}"'
            for tool in question.tools
            if tool.name in self._sent
        )

    def tool(self, tool: ToolSpec) -> ToolSpec:
        return replace(tool, name=self._sent.get(tool.name, tool.name))

    def turn(self, turn: Turn) -> Turn:
        if isinstance(turn, Reply):
            return replace(turn, calls=tuple(self._call(call) for call in turn.calls))
        if isinstance(turn, Answered):
            return replace(turn, call=self._call(turn.call))
        return turn

    def page_name(self, name: str) -> str:
        return self._page.get(name, name)

    def _call(self, call: Call) -> Call:
        return replace(call, name=self._sent.get(call.name, call.name))


def _free_alias(name: str, taken: set[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if not re.match(r"[A-Za-z_]", stem):
        stem = f"_{stem}"
    alias, number = stem[:_LONGEST_NAME], 1
    while alias in taken:
        number += 1
        suffix = f"_{number}"
        alias = stem[: _LONGEST_NAME - len(suffix)] + suffix
    return alias


def _output_cap(configured: int | None, truncations: int) -> int | None:
    if configured is not None:
        return configured << truncations
    return _CAP_AFTER_TRUNCATION << (truncations - 1) if truncations else None


def _encode(body: dict[str, Any]) -> bytes:
    """UTF-8 cannot carry a lone surrogate, and servers refuse its JSON escape."""
    return _LONE_SURROGATE.sub("\ufffd", json.dumps(body, ensure_ascii=False)).encode()


def _encodable(value: Any) -> Any:
    """A copy that can go to a page or back to the server: no lone surrogate, and no NaN."""
    if isinstance(value, str):
        return _LONE_SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_encodable(item) for item in value]
    if isinstance(value, dict):
        return {_encodable(name): _encodable(item) for name, item in value.items()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
