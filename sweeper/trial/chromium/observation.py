"""Waits for what a call has left pending, and reads what came of it."""

from dataclasses import replace

import anyio

from sweeper.scoring.evidence.effect import has_trace, is_side_request, lost_write
from sweeper.scoring.facts import Observed
from sweeper.trial.chromium.changes import await_requests
from sweeper.trial.chromium.visit import Visit
from sweeper_browser.protocol import Changes, Signs

_NAVIGATION_WINDOW = 0.15
"""A navigation that starts this soon after a call has returned is the call's doing."""
_POLL = 0.1
_MOST_RETRIES = 3
_MOST_LABELS = 10
_STOPPED = Observed(None)


async def glance(visit: Visit, seconds: float = _NAVIGATION_WINDOW) -> Observed:
    """What is known without reading the page, once its timers have run for `seconds`."""
    tab, portless = visit.tab, visit.site.portless
    with tab.time_limit(seconds + visit.settings.tool_timeout):
        await tab.linger(seconds)
        await tab.activity.read_answers()
        own = (
            each for each in tab.exchanges if each.label not in tab.activity.failing or each.awaited
        )
        return Observed(
            error_page=await visit.error_page(),
            exchanges=tuple(replace(each, target=portless(each.target)) for each in own),
            dialogs=tuple(tab.activity.dialogs),
            mishaps=tuple(tab.activity.mishaps),
            origin=portless(visit.origin),
            navigated=visit.has_navigated,
        )
    return _STOPPED


async def follow_writes(visit: Visit) -> Observed:
    """For a tool that may write: it may do so after it has answered, and try again after that."""
    tab, seen = visit.tab, await glance(visit)
    for _ in range(_MOST_RETRIES):
        if seen.changed is None:
            return seen
        waited = False
        with tab.time_limit(visit.settings.tool_timeout):
            waited = await tab.await_timers()
            waited |= await tab.await_answers(lambda e: e.is_write and not is_side_request(e))
        if not waited or not lost_write(seen := await glance(visit)):
            break
    return await _with_signs(visit, seen)


async def look_closely(visit: Visit, *, is_form: bool) -> Observed:
    """Also what has changed, for which it waits up to `--settle`."""
    tab, settings, portless = visit.tab, visit.settings, visit.site.portless
    changes: Changes = {}

    async def read() -> bool:
        with tab.time_limit(settings.tool_timeout):
            changes.update(await tab.changes())
            return True
        return False

    # First of all, since a toast may be gone before anything else is known.
    if not await read() or (seen := await follow_writes(visit)).changed is None:
        return _STOPPED
    background = await visit.background()

    def as_it_stands(seen: Observed) -> Observed:
        # The browser fills a form in, which says nothing of what the page did with it.
        labels = (
            c for c in background.left_of(changes) if not (is_form and c.startswith("field "))
        )
        unwanted = {portless(label) for label in background.labels}
        ranked = sorted(map(portless, labels), key=lambda c: (c.startswith("request "), c))
        return replace(
            seen,
            changed=tuple(ranked[:_MOST_LABELS]),
            exchanges=tuple(
                e for e in seen.exchanges if e.label not in unwanted or (e.is_write and e.awaited)
            ),
            animated=background.is_animated,
        )

    known = _writes(visit)
    with tab.time_limit(settings.tool_timeout):
        await await_requests(tab)
    if not await read():
        return _STOPPED
    with tab.time_limit(settings.settle):
        while not (has_trace(as_it_stands(seen)) or lost_write(seen)) and _writes(visit) == known:
            await anyio.sleep(_POLL)
            changes.update(await tab.changes())
    if _writes(visit) != known:
        seen = await follow_writes(visit)
    else:
        seen = await _with_signs(visit, await glance(visit, 0))
    return as_it_stands(seen) if seen.changed is not None and await read() else _STOPPED


def _writes(visit: Visit) -> int:
    return sum(each.is_write and not is_side_request(each) for each in visit.tab.exchanges)


async def _with_signs(visit: Visit, seen: Observed) -> Observed:
    if seen.changed is None or seen.error_page:
        return seen
    signs = Signs()
    with visit.tab.time_limit(visit.settings.tool_timeout):
        signs = await visit.tab.signs()
    return replace(seen, signs=signs)
