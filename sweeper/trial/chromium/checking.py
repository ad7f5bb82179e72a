"""Reads from the page what a `verify` check asks about."""

import re

from sweeper.suite.types import PageCheck
from sweeper.trial.stages import TrialFailed
from sweeper.trial.transcript import Reading
from sweeper_browser.protocol import Evaluated
from sweeper_browser.tab import Tab

# How a sound script fails when what it looks for is not there.
_FINDS_NOTHING = re.compile(
    r"TypeError: Cannot (read propert|destructure|convert undefined)|is not valid JSON|end of JSON"
)


def bad_check(check: PageCheck, problem: str, *, fatal: bool = True) -> TrialFailed:
    detail = f"The suite's check at {check.place}, {check.label}, cannot be used: {problem}"
    return TrialFailed("bad_check", detail, fatal=fatal)


async def read_page(check: PageCheck, tab: Tab, seconds: float, *, before: bool) -> Reading:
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
