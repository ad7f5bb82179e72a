"""Plays the suite's expected calls once each, with no model. `smoke` and `record` both do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from sweeper.errors import SweeperError
from sweeper.progress import OnProgress, Progress
from sweeper.recording.definitions import Offered
from sweeper.recording.lookup import page_of
from sweeper.settings.experiment import Experiment
from sweeper.store.plan import Plan
from sweeper.store.records import Key
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import Utterance
from sweeper.supervisor.unsaved import UnsavedSession, unsaved_session
from sweeper.worker.messages import Assign, Failed, Measured

_TERMS_OF_A_CALL = {"verify", "execute", "approve", "ignore"}
_PLAYS_TO_CLEAR = 3


def cases_of(experiment: Experiment) -> tuple[Experiment, list[Assign]]:
    """Each distinct one on each distinct page, and the experiment with no arm's wording."""
    settings, suite = experiment.settings, experiment.suite
    assert suite
    distinct: dict[str, Utterance] = {}
    for each in Plan(suite, settings).utterances.values():
        if each.kind in ("tool", "journey"):
            terms = each.content(include=_TERMS_OF_A_CALL)
            distinct.setdefault(repr((each.url, each.setup, each.expected, terms)), each)
    # Arms that differ only in what a judge is shown have the same page.
    pages: dict[str, str] = {}
    for name, arm in settings.arms.items():
        pages.setdefault(repr((arm.url, arm.page_names)), name)
    bare = {name: settings.arms[name].model_copy(update={"tools": {}}) for name in pages.values()}
    return replace(experiment, settings=settings.model_copy(update={"arms": bare})), [
        Assign(key=Key(name, 1, 1, utterance.id), utterance=utterance, mode="rehearsed")
        for name, utterance in product(bare, distinct.values())
    ]


@dataclass
class Pass:
    """One play of each case."""

    results: dict[Key, Measured | Failed] = field(default_factory=dict)
    offered: Offered = field(default_factory=Offered)
    writes: dict[str, bool] = field(default_factory=dict)


async def play_cases(
    experiment: Experiment,
    cases: Sequence[Assign],
    on_progress: OnProgress,
    label: str = "calls",
    *,
    writes: Mapping[str, bool] | None = None,
) -> Pass:
    """In a session of its own. `writes` says by tool whether it is known to write to a server."""
    found, manifests = Pass(), dict[str, Manifest]()

    async def play(session: UnsavedSession, assigns: Sequence[Assign]) -> None:
        async for assign, result in session.measure_all(assigns):
            if isinstance(result, Failed) and not found.results and result.fault.stage == "load":
                raise SweeperError(result.fault.explained)
            if isinstance(result, Measured):
                manifests.update({each.hash: each for each in result.manifests})
            found.results[assign.key] = result
            on_progress(Progress(label, len(found.results), len(cases)))

    def outcome(case: Assign) -> str | None:
        result = found.results[case.key]
        return result.trial.outcome if isinstance(result, Measured) else None

    async with unsaved_session(experiment, judged=False) as session:
        session.writes |= writes or {}
        on_progress(Progress(label, 0, len(cases)))
        await play(session, cases)
        # A quick look may have come too early. A break that comes and goes must not pass for that.
        doubted = [
            case.model_copy(update={"watch": case.watch.model_copy(update={"patient": True})})
            for case in cases
            if case.watch and not case.watch.patient and outcome(case) == "changed"
        ]
        for _ in range(_PLAYS_TO_CLEAR):
            await play(session, doubted)
            doubted = [case for case in doubted if outcome(case) == "ok"]
        found.writes = session.writes
    for case in cases:
        if isinstance(result := found.results[case.key], Measured):
            page = page_of(experiment.settings.arms[case.key.arm], case.utterance)
            shown = (manifests[name] for name in result.offered)
            found.offered.note(shown, None if case.utterance.setup else page)
    return found
