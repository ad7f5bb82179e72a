"""The result of one validity check."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal, NamedTuple

from sweeper.model.base import Frozen

CheckStatus = Literal["PASS", "WARN", "FAIL", "N/A", "UNCHECKED"]
_MOST_NAMED = 5


class Finding(NamedTuple):
    status: CheckStatus
    detail: str


class Check(Frozen):
    name: str
    status: CheckStatus
    detail: str

    @property
    def invalidates(self) -> bool:
        return self.status in ("FAIL", "UNCHECKED")

    def __str__(self) -> str:
        return f"{self.name}: {self.detail}"


def some(things: Iterable[object], separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    rest = iter(things)
    named = separator.join(map(str, islice(rest, _MOST_NAMED)))
    return f"{named} and {more} more" if (more := sum(1 for _ in rest)) else named
