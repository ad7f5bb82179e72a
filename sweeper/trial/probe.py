"""The preflight, and the test of whether an outage is over."""

from sweeper.model.manifest import Manifest
from sweeper.model.messages import Probe, Probed
from sweeper.model.suite import Message
from sweeper.trial.bench import Bench
from sweeper.trial.conversation import Conversation
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.trial.visit import Visit

NEUTRAL_MESSAGE = Message(kind="user", content="Hello.")


async def run_probe(probe: Probe, bench: Bench, stages: Stages) -> Probed:
    """Load each page and show the judge its real tools, or raise TrialFailed."""
    manifests: list[Manifest] = []
    failed: list[str] = []
    unsupported = None
    await bench.browser.confirm_webmcp()
    for arm, url in probe.pages:
        async with bench.browser.fresh_tab() as tab:
            with stages.deadline(bench.settings.trial_timeout):
                visit = Visit(tab, bench, arm, url, stages)
                offer = await visit.open((), [])
                visit.confirm_own_requests()
                if not offer.manifest.tools:
                    absence = await visit.explain_absence([])
                    unsupported = absence.reason if absence.outcome == "not_supported" else None
                if probe.ask_judge and offer.stored not in manifests:
                    talk = Conversation(bench, stages)
                    talk.begin((NEUTRAL_MESSAGE,), offer)
                    try:
                        await talk.ask(offer)
                    except TrialFailed as failure:
                        # A reply that was cut off still shows that the request is accepted.
                        if failure.kind != "judge_truncated":
                            raise
            manifests.append(offer.stored)
            failed += map(bench.storable, tab.failed_registrations)
    return Probed(
        manifests=tuple(manifests),
        failed_registrations=tuple(failed),
        unsupported=unsupported,
        usage=stages.usage,
    )
