"""The preflight, and the test of whether an outage is over."""

from sweeper.suite.manifest import Manifest
from sweeper.text.storable import storable
from sweeper.trial.conversation import GREETING, asking
from sweeper.trial.play import SessionResources
from sweeper.trial.record import storable_manifest
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.worker.messages import Probe, Probed


async def run_probe(probe: Probe, session: SessionResources, stages: Stages) -> Probed:
    """Load each page and show the judge its real tools, or raise TrialFailed."""
    manifests: list[Manifest] = []
    failed: list[str] = []
    unsupported = None
    for arm, url in probe.pages:
        async with session.fresh_page(arm, stages) as page:
            with stages.deadline(session.settings.trial_timeout):
                shown = (await page.open(url, (), [])).manifest
                if not shown.tools:
                    absent = await page.explain_absence([])
                    unsupported = absent.detail if absent.cause == "unsupported" else None
                trace = await page.leave(missed=False)
                stored = storable_manifest(shown, session.secrets)
                if probe.ask_judge and session.judge and stored not in manifests:
                    try:
                        await asking(session.judge, stages)(GREETING, shown)
                    except TrialFailed as failure:
                        # A reply that was cut off still shows that the request is accepted.
                        if failure.kind != "judge_truncated":
                            raise
        manifests.append(stored)
        failed += (storable(text, secrets=session.secrets) for text in trace.failed_registrations)
    return Probed(
        manifests=tuple(manifests),
        failed_registrations=tuple(failed),
        unsupported=unsupported,
        usage=stages.usage,
    )
