"""The site under test, as all the trials of one session know it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import anyio

from sweeper.scoring.facts import Visited
from sweeper.settings.arm import Arm
from sweeper.suite.manifest import Tool
from sweeper.trial.chromium.changes import Background
from sweeper_browser.address import origin_of
from sweeper_browser.chromium import Chromium
from sweeper_browser.protocol import PageTool, SavedLogin
from sweeper_browser.tab import Tab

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


@dataclass
class Arrivals:
    """How late a page's tools have come, so that a lost one costs a long wait only once."""

    waited_out: bool = False
    """Some trial has waited the whole of `--load-timeout` here."""
    _latest: dict[str, float] = field(default_factory=dict)

    def note(self, seconds: Mapping[str, float]) -> None:
        self._latest |= {name: max(s, self._latest.get(name, 0)) for name, s in seconds.items()}

    def may_come(self, names: Sequence[str], waited: float, *, working: bool) -> bool:
        """Whether any of these tools is worth more waiting, or with none named, any at all."""
        known = [self._latest[name] for name in names or self._latest if name in self._latest]
        return not self.waited_out or (bool(known) and (working or waited < 2 * max(known) + 1))


@dataclass(frozen=True)
class Site:
    browser: Chromium
    url: str
    """The run's address."""
    served_at: str = ""
    """The address of the `--serve` folder."""
    expected_denials: tuple[str, ...] = ()
    signed_in: bool = False
    """The run was given a login, or headers."""
    logins: dict[str, SavedLogin] = field(default_factory=dict)
    """What `login` has left, by origin."""
    trusts_loopback: bool = True
    """False where nobody wrote the calls, and nothing says that the site may be changed."""
    known_tools: set[str] = field(default_factory=set)
    """The names that the suite or any page so far has had."""
    settled: SettledStates = field(default_factory=SettledStates)
    arrivals: defaultdict[Hashable, Arrivals] = field(default_factory=lambda: defaultdict(Arrivals))
    """For each address, and the calls made since."""
    background: dict[str, Background] = field(default_factory=dict)
    """For each address, what changes there with no tool called."""
    first_visits: dict[Hashable, Visited] = field(default_factory=dict)
    """What each address knew of the back end, since the last write to that."""
    studying: defaultdict[str, anyio.Lock] = field(default_factory=lambda: defaultdict(anyio.Lock))

    def address(self, arm: Arm, start_url: str | None) -> str:
        return arm.address(self.url, start_url)

    def origin(self, arm: Arm) -> str:
        return origin_of(self.address(arm, None))

    def fresh_tab(self, arm: Arm) -> AbstractAsyncContextManager[Tab]:
        return self.browser.fresh_tab(self.logins.get(self.origin(arm)))

    def portless(self, text: str) -> str:
        """Each session serves on another port, which must not make its records differ."""
        return text.replace(f":{urlsplit(self.served_at).port}", "") if self.served_at else text

    def described(self, tool: PageTool) -> Tool:
        """As a manifest has it, before any arm changes it."""
        address = urlsplit(self.portless(tool.frame_url))
        origin = f"{address.scheme}://{address.netloc}" if address.scheme else ""
        # Not validated: a page's text may hold a lone surrogate until `as_shown` has mended it.
        return Tool.model_construct(
            name=tool.name,
            suite_name=tool.name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=tuple(sorted(tool.annotations)),
            origin=origin,
            frame=None if tool.top else origin + address.path,
        )
