"""What a session learns about its pages once, so that later trials need not wait."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from sweeper_browser.protocol import PageTool

LoadState = frozenset[tuple[str, int]]
_MOST_STATES = 8


def load_state(tools: Sequence[PageTool], navigations: int) -> LoadState:
    """A set that only grows while a page loads and registers its tools."""
    counts = Counter(repr((tool.name, tool.description, tool.schema, tool.top)) for tool in tools)
    counts["document"] = navigations
    return frozenset((text, n) for text, count in counts.items() for n in range(count))


class SettledStates:
    """The states in which a page was seen to rest, for each address and set-up."""

    def __init__(self) -> None:
        self._states: defaultdict[Hashable, set[LoadState]] = defaultdict(set)

    def has(self, start: Hashable, state: LoadState) -> bool:
        return state in self._states[start]

    def add(self, start: Hashable, state: LoadState) -> None:
        """A state that is part of another may be a page caught half-way, so it is not trusted."""
        states = self._states[start] | {state}
        whole = {one for one in states if not any(one < other for other in states)}
        if len(whole) <= _MOST_STATES:
            self._states[start] = whole
