"""How far a trial has come through the calls that it expects."""

from collections.abc import Iterator
from dataclasses import dataclass

from sweeper.suite.types import ExpectedCall, Group

_MOST_READINGS = 256
"""Calls that fit several expectations at once multiply the readings; these many are followed."""


@dataclass(frozen=True)
class _Rest:
    """What is left of a group. A number is an index into the expected calls."""

    ordered: bool
    items: tuple["int | _Rest", ...]
    any_of: bool = False


@dataclass(frozen=True)
class Expectation:
    """Every reading of the calls so far is kept, since one call may fit several expectations."""

    calls: tuple[ExpectedCall, ...]
    _readings: tuple[_Rest, ...]

    @classmethod
    def of(cls, group: Group) -> "Expectation":
        calls: list[ExpectedCall] = []

        def number(node: ExpectedCall | Group) -> int | _Rest:
            if isinstance(node, Group):
                return _Rest(node.ordered, tuple(map(number, node.items)), node.any_of)
            # Equal calls share a number, so ten of them in any order are one reading, not 10!.
            if not any(repr(call) == repr(node) for call in calls):
                calls.append(node)
            return [repr(call) for call in calls].index(repr(node))

        start = _Rest(True, (number(group),))
        return cls(tuple(calls), (start,))

    @property
    def met(self) -> bool:
        return any(map(self._may_skip, self._readings))

    def next_calls(self) -> list[ExpectedCall]:
        """What may be called now."""
        indexes = {index for rest in self._readings for index, _ in self._moves(rest)}
        return [self.calls[index] for index in sorted(indexes)]

    def after(self, fulfilled: list[ExpectedCall]) -> "Expectation":
        """The expectation after one call that fulfilled each of these."""
        readings = dict.fromkeys(
            left
            for rest in self._readings
            for index, left in self._moves(rest)
            if any(self.calls[index] is call for call in fulfilled)
        )
        return Expectation(self.calls, tuple(readings)[:_MOST_READINGS])

    def _may_skip(self, node: int | _Rest) -> bool:
        if isinstance(node, int):
            return self.calls[node].optional
        return (any if node.any_of else all)(map(self._may_skip, node.items))

    def _moves(self, node: int | _Rest) -> Iterator[tuple[int, _Rest]]:
        """Each call that may come next, with what is then left of `node`."""
        if isinstance(node, int):
            yield node, _Rest(True, ())
            return
        if node.any_of:
            yield from (move for item in node.items for move in self._moves(item))
            return
        for position, item in enumerate(node.items):
            before = () if node.ordered else node.items[:position]
            others = _Rest(node.ordered, before + node.items[position + 1 :])
            # A group that was begun is finished before its neighbours.
            for index, left in self._moves(item):
                yield index, _Rest(True, (left, others)) if left.items else others
            if node.ordered and not self._may_skip(item):
                return
