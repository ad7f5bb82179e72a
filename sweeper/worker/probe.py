"""Loads pages and greets the judge, for the preflight and to test an outage."""

import asyncio
from contextlib import suppress

import anyio

from sweeper.suite.manifest import Manifest
from sweeper.text.storable import storable
from sweeper.trial.conversation import GREETING, asking
from sweeper.trial.play import SessionResources
from sweeper.trial.record import storable_manifest
from sweeper.trial.score import REMOVED_API
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.worker.messages import Probe, Probed

_AT_ONCE = 4


async def run_probe(probe: Probe, session: SessionResources, stages: Stages) -> Probed:
    """Raises TrialFailed."""
    manifests: list[Manifest] = []
    failed: list[str] = []
    unsupported, address, links = None, "", list[tuple[str, str]]()
    for arm, url in probe.pages:
        async with session.fresh_page(arm, stages) as page:
            with stages.deadline(session.settings.trial_timeout):
                shown = (await page.open(url, (), [])).manifest
                if not shown.tools:
                    absent = await page.explain_absence([])
                    causes = {"unsupported": absent.detail, "removed_api": REMOVED_API}
                    unsupported = causes.get(absent.cause)
                if probe.links:
                    address, links = await page.links()
                trace = await page.leave(missed=False)
        manifests.append(storable_manifest(shown, session.hidden.keys))
        failed += (storable(text, secrets=session.secrets) for text in trace.failed_registrations)
    fresh = zip((arm for arm, _ in probe.pages), manifests, strict=True) if probe.ask_judge else ()
    for manifest in {
        manifest.hash: manifest for _, manifest in (*probe.greetings, *fresh)
    }.values():
        await _greet(manifest, session, stages)
    lanes = anyio.Semaphore(_AT_ONCE)
    others = await asyncio.gather(*(_read(*page, session, lanes) for page in probe.others))
    return Probed(
        manifests=tuple(manifests),
        others=tuple(others),
        failed_registrations=tuple(failed),
        unsupported=unsupported,
        address=address,
        # A link that holds a secret would put it in a suite.
        links=tuple((a, storable(w)) for a, w in links if a == storable(a, 2000, session.secrets)),
        usage=stages.usage,
    )


async def _greet(manifest: Manifest, session: SessionResources, stages: Stages) -> None:
    assert session.judge
    try:
        with stages.deadline(session.settings.trial_timeout):
            await asking(session.judge, stages)(GREETING, manifest)
    except TrialFailed as failure:
        # A reply that was cut off still shows that the request is accepted.
        if failure.kind != "judge_truncated":
            raise


async def _read(
    arm: str, url: str | None, session: SessionResources, lanes: anyio.Semaphore
) -> Manifest | None:
    stages = Stages()
    with suppress(TrialFailed):
        async with lanes, session.fresh_page(arm, stages) as page:
            with stages.deadline(session.settings.trial_timeout):
                return storable_manifest(
                    (await page.open(url, (), [])).manifest, session.hidden.keys
                )
    return None
