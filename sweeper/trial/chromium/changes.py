"""Tells what a call did to the page from what the page does by itself, and waits for it to end."""

import re
from dataclasses import dataclass

import anyio

from sweeper.scoring.evidence.effect import is_side_request
from sweeper_browser.protocol import Changes
from sweeper_browser.tab import DEBOUNCE, Tab

_POLL = 0.1
_RENDERED = ("dom ", "field ", "canvas ")
_CLOCK_PERIOD = 1.1
"""Long enough for a clock on the page to tick."""


@dataclass(frozen=True)
class Background:
    """What keeps changing with no tool called, such as a clock. It is no sign that one worked."""

    labels: frozenset[str] = frozenset()
    shapes: frozenset[str] = frozenset()
    """Of changes that move on each time, as in a ticker or a carousel."""
    late: frozenset[tuple[str, str]] = frozenset()
    """What the page renders by itself soon after it has loaded."""

    @classmethod
    async def of(cls, untouched: Tab) -> "Background":
        async def drift() -> set[tuple[str, str]]:
            found: set[tuple[str, str]] = set()
            await untouched.mark()
            with untouched.time_limit(_CLOCK_PERIOD):
                while True:
                    await anyio.sleep(_POLL)
                    found |= (await untouched.changes()).items()
            # On a busy machine the tick may be due and not yet run.
            await untouched.linger(_POLL)
            return found | (await untouched.changes()).items()

        # Late rendering shows in one window; only what changes in both keeps changing.
        windows = await drift(), await drift()
        first, second = ({label for label, _ in window} for window in windows)
        late = (
            change for window in windows for change in window if change[0].startswith(_RENDERED)
        )
        shapes = set(map(_shape, first - second)) & set(map(_shape, second - first))
        return cls(frozenset(first & second), frozenset(shapes), frozenset(late))

    @property
    def is_animated(self) -> bool:
        return any(label.startswith("canvas ") for label in self.labels)

    def __contains__(self, label: str) -> bool:
        return label in self.labels or _shape(label) in self.shapes

    def left_of(self, changed: Changes) -> set[str]:
        return {label for label, _ in changed.items() - self.late if label not in self}


def _shape(label: str) -> str:
    return re.sub(r"\d+", "", label)


async def await_requests(tab: Tab) -> bool:
    """Wait for the answers that the last call needs. False if it needs none."""
    return await tab.await_answers(lambda exchange: not is_side_request(exchange))


async def await_pending(tab: Tab, longest_timer: float = DEBOUNCE) -> None:
    """The call's timers and requests, and those that they start. The caller bounds it."""
    while await tab.await_timers(longest_timer) | await await_requests(tab):
        pass


async def wait_while_busy(tab: Tab, seconds: float) -> bool:
    """Wait out the call's requests and the spinners that it brought. False if there were none."""
    was_busy = False
    with tab.time_limit(seconds):
        while await await_requests(tab) or (await tab.signs()).busy:
            was_busy = True
            await anyio.sleep(_POLL)
    return was_busy
