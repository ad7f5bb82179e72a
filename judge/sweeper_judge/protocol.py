"""What a judge is asked, what it answers, and how it fails."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal, Protocol

CALL_IN_TEXT = "a call is written in the answer's text"
TOKENS_IN_NAME = "the tool's name holds tokens of the chat template"
LEAKS = (CALL_IN_TEXT, TOKENS_IN_NAME)
"""The reasons for `malformed` that lie with the model or its server, whatever the page says."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any] | None


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]
    id: str


@dataclass(frozen=True)
class Tokens:
    """Token counts. `input` leaves out those read from the cache and those written to it."""

    input: int = 0
    cached: int = 0
    output: int = 0
    cache_writes: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.cached + other.cached,
            self.output + other.output,
            self.cache_writes + other.cache_writes,
        )


@dataclass(frozen=True)
class Said:
    """The person's turn."""

    text: str


@dataclass(frozen=True)
class Reply:
    """The judge's turn, with nothing hidden. One from a suite's history has no `raw`."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    """The readable calls, in order and under the page's names, up to the first unreadable one."""
    malformed: str | None = None
    """Why the call after `calls` cannot be read, if there is such a call."""
    raw: Any = None
    """The provider's own message, replayed untouched when the conversation goes on."""
    model: str | None = None
    response_id: str | None = None
    capped: bool = False
    """The output cap cut the reply off after a complete call."""
    usage: Tokens = Tokens()
    """Everything spent on this reply, failed attempts included."""
    adaptations: tuple[str, ...] = ()
    """Each change that was made for the provider's sake, such as an alias."""
    offered: tuple[str, ...] = ()
    """The page's names of the tools that were in the request."""


@dataclass(frozen=True)
class Answered:
    """A tool's result, as the judge is shown it."""

    call: Call
    result: Any


Turn = Said | Reply | Answered


@dataclass(frozen=True)
class Question:
    turns: Sequence[Turn]
    tools: Sequence[ToolSpec]
    truncations: int = 0
    """How often this trial was cut off before. Each time doubles the output cap."""
    waiting: Callable[[], AbstractContextManager[None]] = nullcontext
    """Entered around each wait for our own limiters or slow model, which no trial pays for."""


class JudgeError(Exception):
    """The judge gave no answer that can be scored.

    `unavailable` may pass by itself, `rejected` is about this request, `truncated` was cut off
    before a complete call or answer, and `fatal` (a bad key, an empty account, an unknown model)
    will fail every request.
    """

    def __init__(
        self,
        kind: Literal["unavailable", "rejected", "truncated", "fatal"],
        message: str,
        usage: Tokens | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.usage = usage or Tokens()


class KeyRefused(JudgeError):
    """The provider refused the key. Fatal, unless another key can be had."""


class Judge(Protocol):
    async def choose(self, question: Question) -> Reply:
        """Answer within the configured wall-clock time, retries included, or raise JudgeError."""
        ...
