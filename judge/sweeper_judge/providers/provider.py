"""What a provider module does: translate a request, and read or classify the response."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from sweeper_judge.protocol import Answered, Call, Reply, Tokens, ToolSpec, Turn

NO_ARGUMENTS: dict[str, Any] = {"type": "object", "properties": {}}


class Amendment(NamedTuple):
    """A change to a request that the server refused before any model saw it."""

    note: str
    lasting: bool
    """The server would refuse every later request too."""


WITHOUT_THINKING = Amendment(
    "earlier thinking is left out, since its signature no longer fits the request", lasting=False
)
_STALE_THINKING = re.compile(
    r"signature.{1,12}thinking|thinking.{0,120}(?:different conversation|prefix.mismatch|binding)",
    re.IGNORECASE,
)
_UNKNOWN_FIELD = re.compile(
    r"extra.(?:forbidden|inputs)|unrecognized|unknown|unsupported.param|unexpected|not permitted"
)


@dataclass(frozen=True)
class ModelRequest:
    """One question, with tool names that every provider accepts and a result for every call."""

    model: str
    system: str
    turns: Sequence[Turn]
    tools: Sequence[ToolSpec]
    temperature: float | None
    max_output_tokens: int | None
    reasoning_effort: str | None = None
    page_names: Sequence[str] = ()
    """The page's name for each of `tools`, for messages."""
    amendments: tuple[Amendment, ...] = ()
    mark_cache: bool = False
    """The end of the tools is to be marked, be they in `tools` or in `system`."""

    @property
    def follows_result(self) -> bool:
        return any(isinstance(turn, Answered) for turn in self.turns[-1:])


@dataclass(frozen=True)
class Written:
    """A call as the model wrote it, not yet checked."""

    name: str
    arguments: Any
    id: str


@dataclass(frozen=True)
class ModelResponse:
    """A provider's response in common terms."""

    stop: Literal["finished", "called", "cut"] = "finished"
    text: str = ""
    refusal: str = ""
    calls: Sequence[Written] = ()
    malformed: str | None = None
    """Set when the provider itself says that the model's call is unusable."""
    may_be_empty: bool = False
    ended_turn: bool = True
    """The server says why the reply ended, so a silence is the model's own."""
    raw: Any = None
    model: str = ""
    response_id: str = ""
    usage: Tokens = field(default_factory=Tokens)


class Provider(Protocol):
    PATH: str

    def headers(self, key: str | None) -> dict[str, str]: ...

    def write(self, request: ModelRequest) -> dict[str, Any]: ...

    def amend(self, status: int, body: Any) -> Amendment | None:
        """What would get a request with this response accepted."""
        ...

    def read(self, request: ModelRequest, status: int, body: Any) -> ModelResponse:
        """Raise JudgeError unless `body` (JSON, or else the text) holds the model's turn."""
        ...


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def refuses_thinking(status: int, body: Any) -> bool:
    """Claude signs its thinking together with the tools, and a page's tools may change."""
    return status == 400 and bool(_STALE_THINKING.search(str(body)))


def refuses_field(status: int, body: Any, name: str) -> bool:
    said = str(body).lower() if status in (400, 422) else ""
    return bool(re.search(rf"\b{name}\b", said) and _UNKNOWN_FIELD.search(said))


def with_every_result(turns: Sequence[Turn]) -> Iterator[Turn]:
    """Providers refuse a conversation in which a call has no result."""
    waiting: list[Call] = []
    for turn in turns:
        if isinstance(turn, Answered):
            waiting = [call for call in waiting if call.id != turn.call.id]
        else:
            yield from (Answered(call, "Not run.") for call in waiting)
            waiting = list(turn.calls) if isinstance(turn, Reply) else []
        yield turn
    yield from (Answered(call, "Not run.") for call in waiting)


def result_text(result: Any) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def arguments_text(call: Call, written: Any) -> str:
    """Arguments go back as the model wrote them, unless that is not JSON text."""
    return written if isinstance(written, str) and written.strip() else result_text(call.arguments)
