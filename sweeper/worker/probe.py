"""Loads pages and greets the judge, for the preflight and to test an outage."""

import asyncio
import math
from contextlib import suppress

import anyio

from sweeper.settings.roles import connections_of
from sweeper.settings.secrets import remember_addresses
from sweeper.suite.manifest import Manifest
from sweeper.text.storable import storable
from sweeper.trial.agents.asking import GREETING, asking
from sweeper.trial.agents.views import offered_in
from sweeper.trial.play import SessionResources
from sweeper.trial.record import storable_manifest
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.worker.messages import Probe, Probed, Start

_AT_ONCE = 4


async def run_probe(
    probe: Probe, start: Start, session: SessionResources, stages: Stages
) -> Probed:
    """Raises TrialFailed."""
    manifests: list[Manifest] = []
    failed: list[str] = []
    unsupported, form_issues = None, list[tuple[str, str]]()
    for arm, url in probe.pages:
        remember_addresses([url])
        async with session.fresh_page(arm, stages) as page:
            with stages.deadline(session.settings.trial_timeout):
                shown = await page.open(url, None, [])
                if not shown.tools:
                    absent = await page.explain_absence([])
                    if absent.kind == "unsupported" or absent.cause == "removed_api":
                        unsupported = absent.detail
                form_issues += await page.form_issues() if probe.forms else ()
                trace = await page.leave(missed=False)
        manifests.append(storable_manifest(shown))
        failed += map(storable, trace.failed_registrations)
    fresh = zip((arm for arm, _ in probe.pages), manifests, strict=True) if probe.ask_judge else ()
    connections, greetings = connections_of(start.roles), {}
    for arm, manifest in (*probe.greetings, *fresh):
        offered = offered_in(start.arms[arm].view or start.trial.view, manifest)
        greetings[connections.get(arm, arm), offered.hash] = offered
    greetings |= {(name, ""): Manifest(tools=()) for name in probe.helpers}
    several = len(set(connections.values())) > 1
    for (name, _), manifest in greetings.items():
        if name in session.judges:
            await _greet(name, manifest, session, stages, several=several)
    slots = anyio.Semaphore(_AT_ONCE)
    others = await asyncio.gather(*(_read(*page, session, slots) for page in probe.others))
    return Probed(
        manifests=tuple(manifests),
        others=tuple(others),
        failed_registrations=tuple(failed),
        form_issues=storable(form_issues, math.inf),
        unsupported=unsupported,
        usage=stages.usage,
    )


async def _greet(
    name: str, manifest: Manifest, session: SessionResources, stages: Stages, *, several: bool
) -> None:
    try:
        with stages.deadline(session.settings.trial_timeout):
            await asking(session.judges[name], stages)(GREETING, manifest)
    except TrialFailed as failure:
        # A reply that was cut off still shows that the request is accepted.
        if failure.kind != "judge_truncated":
            detail = f"{name}: {failure}" if several else str(failure)
            raise TrialFailed(failure.kind, detail, fatal=failure.fatal) from None


async def _read(
    arm: str, url: str | None, session: SessionResources, slots: anyio.Semaphore
) -> Manifest | None:
    stages = Stages()
    remember_addresses([url])
    with suppress(TrialFailed):
        async with slots, session.fresh_page(arm, stages) as page:
            with stages.deadline(session.settings.trial_timeout):
                return storable_manifest(await page.open(url, None, []))
    return None
