"""What a session learns about its pages once, so that later trials need not wait."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import anyio

from sweeper_browser.protocol import PageTool

Look = frozenset[tuple[str, int]]
_MOST_LOOKS = 8


def look_of(tools: Sequence[PageTool], navigations: int) -> Look:
    """A set that only grows while a page loads and registers its tools."""
    counts = Counter(repr((tool.name, tool.description, tool.schema, tool.top)) for tool in tools)
    counts["document"] = navigations
    return frozenset((text, n) for text, count in counts.items() for n in range(count))


class Memory:
    def __init__(self) -> None:
        self.restless: dict[str, set[str]] = {}
        """For each address, what changes there with no tool called, such as a clock."""
        self.studying = anyio.Lock()
        self._settled: defaultdict[Hashable, set[Look]] = defaultdict(set)

    def is_settled(self, situation: Hashable, look: Look) -> bool:
        return look in self._settled[situation]

    def learn(self, situation: Hashable, look: Look) -> None:
        """A look that is part of another may be a page caught half-way, so it is not trusted."""
        looks = self._settled[situation] | {look}
        whole = {one for one in looks if not any(one < other for other in looks)}
        if len(whole) <= _MOST_LOOKS:
            self._settled[situation] = whole
