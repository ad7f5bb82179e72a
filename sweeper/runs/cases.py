"""Plays the suite's expected calls once each, with no model. `smoke` and `record` both do."""

from collections.abc import Callable, Sequence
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


async def play_cases(
    experiment: Experiment,
    cases: Sequence[Assign],
    on_progress: OnProgress,
    label: str = "calls",
    again: Callable[[Assign, Measured], Assign | None] = lambda *_: None,
) -> Pass:
    """In a session of its own. `again` gives a case to play in place of one that has ended."""
    found, manifests = Pass(), dict[str, Manifest]()

    async def play(session: UnsavedSession, assigns: Sequence[Assign]) -> None:
        async for assign, result in session.measure_all(assigns):
            if isinstance(result, Failed) and not found.results and result.fault.stage == "load":
                raise SweeperError(result.fault.explained)
            if isinstance(result, Measured):
                manifests.update({each.hash: each for each in result.manifests})
            found.results[assign.key] = result
            on_progress(Progress(label, len(found.results), len(cases)))

    async with unsaved_session(experiment, judged=False) as session:
        on_progress(Progress(label, 0, len(cases)))
        await play(session, cases)
        ended = ((case, found.results[case.key]) for case in cases)
        repeats = (again(case, result) for case, result in ended if isinstance(result, Measured))
        await play(session, list(filter(None, repeats)))
    for case in cases:
        if isinstance(result := found.results[case.key], Measured):
            page = page_of(experiment.settings.arms[case.key.arm], case.utterance)
            shown = (manifests[name] for name in result.offered)
            found.offered.note(shown, None if case.utterance.setup else page)
    return found
