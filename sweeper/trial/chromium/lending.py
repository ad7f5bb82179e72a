"""Lends a trial's tab to an outside program, and tells what it did there."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from sweeper.scoring.facts import Returned
from sweeper.suite.manifest import Manifest
from sweeper.trial.chromium.approval import UNSENT_FORM
from sweeper.trial.chromium.visit import Visit
from sweeper.trial.page import OutsideCall
from sweeper.trial.stages import TrialFailed
from sweeper_browser.call_log import LoggedCall
from sweeper_browser.protocol import PageTool


async def lend(
    visit: Visit,
    use: Callable[[str, str], Awaitable[None]],
    listed: Callable[[Sequence[PageTool]], Manifest],
) -> list[OutsideCall]:
    tab, browser = visit.tab, visit.site.browser
    await visit.mark(graded=True)
    tab.activity.approves = visit.settings.allow_consequential
    async with browser.lent(tab) as (address, call_log):
        await use(tab.inspector.url, address)
        visit.stages.current = "observe"
        if not tab.closed:
            with tab.time_limit(visit.settings.tool_timeout):
                await call_log.await_responses()
    await browser.confirm_alive()
    if tab.closed:
        raise TrialFailed("judge_rejected", "The judge's program closed the trial's tab.")
    if call_log.other_tabs and not call_log.calls:
        detail = "The judge's program left the trial's tab alone and opened another, unwatched one."
        raise TrialFailed("judge_rejected", detail)
    if call_log.overflowed:
        raise TrialFailed("judge_rejected", "The judge's program made more calls than are kept.")
    made = []
    for seen in call_log.calls:
        offered = listed(seen.tools)
        frame = seen.tool and visit.site.described(seen.tool).frame
        suite_name = visit.arm.suite_names.get(seen.name, seen.name)
        twins = (t for t in offered.tools if (t.suite_name, t.frame) == (suite_name, frame))
        name = next((tool.name for tool in twins), seen.name)
        made.append(OutsideCall(name, seen.arguments, _returned(seen), offered))
    return made


def _returned(seen: LoggedCall) -> Returned:
    if seen.response is None:
        return Returned("overran", error="the tool did not answer")
    if seen.response.status == "failed":
        return Returned("failed", error=seen.response.error)
    if seen.response.status == "waiting":
        step = "Make the program press the form's submit button"
        return replace(UNSENT_FORM, error=f"was filled in and not sent. {step}")
    return Returned("completed", seen.response.output)
