"""What a provider module does: translate a request, and read or classify the response."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sweeper_judge.protocol import Reply, ToolSpec, Turn


@dataclass(frozen=True)
class Request:
    """One question, with tool names that every provider accepts."""

    model: str
    system: str
    turns: Sequence[Turn]
    tools: Sequence[ToolSpec]
    temperature: float | None
    max_output_tokens: int | None


class Provider(Protocol):
    PATH: str

    def headers(self, key: str | None) -> dict[str, str]: ...

    def write(self, request: Request) -> dict[str, Any]: ...

    def read(self, request: Request, status: int, body: Any) -> Reply:
        """Raise JudgeError unless `body` (JSON, or else the text) holds an answer to score."""
        ...
