"""Reads from the page what a `verify` check asks about."""

import re
from collections.abc import Sequence

import anyio

from sweeper.errors import did_you_mean, near_name
from sweeper.scoring.evidence.checks import all_hold, needs_the_whole_wait
from sweeper.scoring.facts import STOPPED_ANSWERING, Checked, Reading
from sweeper.suite.types import ExpectedCall, PageCheck
from sweeper.trial.chromium.changes import await_pending, wait_while_busy
from sweeper.trial.chromium.observation import glance
from sweeper.trial.chromium.visit import WHY_HELD, Visit
from sweeper.trial.stages import TrialFailed
from sweeper_browser.protocol import Evaluated
from sweeper_browser.tab import Tab

_POLL = 0.1
# How a sound script fails when what it looks for is not there.
_FINDS_NOTHING = re.compile(
    r"TypeError: Cannot (read propert|destructure|convert undefined)|is not valid JSON|end of JSON"
)


def bad_check(check: PageCheck, problem: str, *, fatal: bool = True) -> TrialFailed:
    detail = f"The suite's check at {check.place}, {check.label}, cannot be used: {problem}"
    return TrialFailed("bad_check", detail, fatal=fatal)


async def read_afterwards(checks: Sequence[PageCheck], before: Checked, visit: Visit) -> Checked:
    """Once nothing that the calls began is pending. A change may still come until `--settle`."""
    tab, settings = visit.tab, visit.settings
    await wait_while_busy(tab, settings.tool_timeout)
    with tab.time_limit(settings.settle):
        await await_pending(tab, settings.settle)
        if needs_the_whole_wait(checks, before):
            await anyio.sleep_forever()
        while True:
            if all_hold(checks, found := await _read_all(checks, visit)):
                return found
            await anyio.sleep(_POLL)
    return await _read_all(checks, visit)


async def _read_all(checks: Sequence[PageCheck], visit: Visit) -> Checked:
    tab, unread = visit.tab, (Reading("not_run"),) * len(checks)
    seen = await glance(visit, 0)
    if seen.changed is None:
        await visit.site.browser.confirm_alive()
        return Checked(unread, STOPPED_ANSWERING)
    if seen.error_page or tab.is_blocked:
        return Checked(unread, seen.error_page)
    with tab.time_limit(visit.settings.load_timeout):
        await tab.settle(0)
    return Checked(tuple([await read(check, visit, before=False) for check in checks]))


async def read(check: PageCheck, visit: Visit, *, before: bool) -> Reading:
    settings = visit.settings
    if check.call is None:
        seconds = min(max(settings.settle, 1), settings.tool_timeout) if before else None
        return await _read_page(check, visit.tab, seconds or settings.tool_timeout, before=before)
    name, needed = check.call.tool, [ExpectedCall(tool=check.call.tool)]
    if not before:
        with visit.loading():
            await visit.tab.settle(settings.settle, lambda: visit.offers_any(needed))
    if (tool := visit.page_tool(name)) and (flag := visit.flag_lacking(tool)):
        raise bad_check(check, f"that tool {WHY_HELD[flag]}. Pass {flag}.")
    if before and not (tool and "readOnly" in tool.annotations):
        return Reading("not_run")
    if tool:
        returned = await visit.invoke(tool, check.call.args)
        return Reading("failed" if returned.error else "read", returned.result, returned.error)
    if name in visit.site.known_tools:
        return Reading("failed", error="the page does not offer that tool")
    known = sorted(visit.site.known_tools)
    problem = f"neither the page nor the suite has that tool. {did_you_mean(name, known)}"
    raise bad_check(check, problem, fatal=bool(near_name(name, known)))


async def _read_page(check: PageCheck, tab: Tab, seconds: float, *, before: bool) -> Reading:
    """For a selector or a script. `before` the call, a script may well find nothing to read."""
    documents = tab.navigations
    found = Evaluated("interrupted")
    with tab.time_limit(seconds):
        if check.selector:
            found = await tab.inspector.select(check.selector, check.attribute, check.reading)
        else:
            found = await tab.inspector.run_script(check.script or "", seconds)
    if found.status == "value":
        return Reading("read", found.value)
    if found.status == "interrupted":
        if before:
            return Reading("not_run")
        if check.selector or tab.navigations > documents:
            return Reading("failed", error="the page left or stopped answering as it was read")
        raise bad_check(
            check, f"it gave no value in {seconds:g} s. Mend it, or raise --tool-timeout."
        )
    if found.status == "threw" and (before or _FINDS_NOTHING.search(found.error)):
        return Reading("failed", error=found.error)
    raise bad_check(check, f"{found.error.rstrip('.')}. Mend it, and start a new run.")
