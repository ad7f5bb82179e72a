"""Takes a page step: `goto`, `click` or `fill`."""

import anyio

from sweeper.scoring.evidence.effect import lost_write
from sweeper.scoring.evidence.proof import declined
from sweeper.suite.types import PageStep
from sweeper.trial.chromium.changes import await_pending
from sweeper.trial.chromium.observation import follow_writes
from sweeper.trial.chromium.visit import Visit
from sweeper.trial.stages import TrialFailed
from sweeper_browser.protocol import BadSelector

_POLL = 0.05
_ACTION_SECONDS = 5
_LEAST_WAIT = 1


async def take_step(visit: Visit, step: PageStep, *, waits: bool = True) -> str | None:
    """Why it failed, if it did. `waits`: its element may come as late as a page may load."""
    tab, settings = visit.tab, visit.settings
    if step.action == "goto":
        await visit.go_to(step.target)
        return None
    if not await _is_found(visit, step, waits):
        return "nothing that a visitor can see matches it"
    with visit.loading():
        # Its handler may come with a script that is still on its way.
        await tab.await_bodies()
    await visit.mark(graded=False)
    tab.activity.approves = settings.allow_consequential
    text = step.text if step.action == "fill" else None
    seconds = min(_ACTION_SECONDS if waits else _LEAST_WAIT * 2, settings.tool_timeout)
    cause = await tab.actions.use(step.target, text, seconds)
    if tab.has_password_field:
        await visit.note_passwords()
    if cause or step.action == "fill":
        return cause
    seen = await follow_writes(visit)
    with tab.time_limit(max(settings.settle, _LEAST_WAIT)):
        await await_pending(tab)
    with visit.loading():
        await tab.await_loading()
    if any(each.is_write for each in tab.exchanges):
        visit.note_a_write()
    return seen.error_page or lost_write(seen) or declined(seen.dialogs)


async def _is_found(visit: Visit, step: PageStep, waits: bool) -> bool:
    """A lost element costs a session the long wait only once."""
    arrivals = visit.site.arrivals[visit.url, step.target]
    is_brief = arrivals.waited_out or not waits
    seconds = max(visit.settings.settle, _LEAST_WAIT) if is_brief else visit.settings.load_timeout
    try:
        with visit.stages.paused(), visit.tab.time_limit(seconds):
            while not await visit.tab.shows(step.target):  # noqa: ASYNC110
                await anyio.sleep(_POLL)
            arrivals.waited_out = False
            return True
    except BadSelector:
        detail = f"The step {step.label} has no valid CSS selector. Mend it."
        raise TrialFailed("setup_failed", detail, fatal=True) from None
    arrivals.waited_out = True
    return False
