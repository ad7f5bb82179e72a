"""How far a page that gets no CPU may stretch a time limit."""

from types import SimpleNamespace

import anyio
import pytest

from sweeper_browser.tab import Tab


class Clock:
    """It asks how long the page was starved after the limit has passed once, and again."""

    def __init__(self):
        self.time = 0

    def now(self):
        return self.time

    def move_on_after(self, seconds, starved):
        async def answers():
            found = []
            for self.time in (seconds, 2 * seconds):
                found.append(await starved())
            return found

        return answers()


@pytest.mark.parametrize(
    ("uses_webgl", "seconds", "given_back"),
    [(False, 30, [9, 9]), (True, 30, [9, None]), (True, 1, [None, None])],
)
async def test_a_page_that_draws_without_a_gpu_cannot_stretch_it_for_ever(
    uses_webgl, seconds, given_back
):
    async def starved():
        await anyio.lowlevel.checkpoint()
        return 9

    activity = SimpleNamespace(uses_webgl=uses_webgl)
    tab = SimpleNamespace(_clock=Clock(), _starved=starved, activity=activity)
    assert await Tab.time_limit(tab, seconds) == given_back
