"""Tools, journeys and goals as one list. Each JSON file holds them as three dicts."""

from collections.abc import Iterator, Mapping
from typing import Literal, TypeVar

SubjectKind = Literal["tool", "journey", "goal"]
KINDS: tuple[SubjectKind, ...] = ("tool", "journey", "goal")

Value = TypeVar("Value")


def label_of(kind: str, name: str) -> str:
    """What tables and verdicts call a subject. A journey or a goal may share a tool's name."""
    return f"{name} ({kind})" if kind in ("journey", "goal") else name


def listed(
    tools: Mapping[str, Value], journeys: Mapping[str, Value], goals: Mapping[str, Value]
) -> Iterator[tuple[SubjectKind, str, Value]]:
    """Each entry of the three dicts as its kind, its name and its value."""
    for kind, group in zip(KINDS, (tools, journeys, goals), strict=True):
        yield from ((kind, name, value) for name, value in group.items())
