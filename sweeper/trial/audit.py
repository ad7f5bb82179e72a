"""Asks the scorer whether a stored trial's steps bear out its outcome.

A stored value may be cut or have a secret hidden, so arguments and expected results are not matched
again: the violations on record stand for the arguments.
"""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from sweeper.store.records import Step, Trial
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Group, Suite, Value
from sweeper.trial.score import score
from sweeper.trial.scoring import Rubric, Score
from sweeper.trial.transcript import Entry, Listed, Observed, Replied, Returned
from sweeper_judge.protocol import Call, Reply

_NEEDS_NO_JUDGE = ("not_supported", "not_registered", "not_discovered")
_ANY_TOOL = Tool(name="", suite_name="")


class Audit:
    def __init__(self, suite: Suite, max_steps: int) -> None:
        self._utterances = {utterance.id: utterance for utterance in suite.utterances}
        self._max_steps = max_steps
        self._terms = cache(self._terms_of)
        self._known: dict[int, bool] = {}

    def bears_out(self, trial: Trial) -> bool:
        utterance = self._utterances.get(trial.utterance_id)
        if utterance is None or trial.kind != utterance.kind:
            return False
        asked = any(step.judge_ms is not None for step in trial.steps)
        if trial.outcome in _NEEDS_NO_JUDGE:
            return trial.kind != "control" or not asked
        if trial.kind != "control" and trial.outcome != "ok":
            return asked
        # Repeats mostly agree, and a run may have millions.
        facts = [
            (s.tool, s.violations, s.executed, s.result, s.changed, s.judge_ms is None)
            for s in trial.steps
        ]
        alike = hash((trial.utterance_id, trial.outcome, repr(facts)))
        if alike not in self._known:
            rubric, manifest = self._terms(trial.utterance_id)
            found = score(tuple(_entries(trial, rubric, manifest)), rubric).next
            self._known[alike] = isinstance(found, Score) and found.outcome == trial.outcome
        return self._known[alike]

    def _terms_of(self, utterance_id: str) -> tuple[Rubric, Manifest]:
        """The rubric less its values, and a tool for each name that a passing step may have."""
        utterance = self._utterances[utterance_id]
        bare = utterance.model_copy(update={"expected": _without_values(utterance.expected)})
        rubric = Rubric.of(bare, self._max_steps)
        calls = sorted((*rubric.expectation.calls, *rubric.allowed), key=lambda c: c.label)
        tools = {c.label: Tool(name=c.label, suite_name=c.tool, frame=c.frame) for c in calls}
        return rubric, Manifest(tools=(*tools.values(), _ANY_TOOL))


def _without_values(group: Group) -> Group:
    def bare(call: ExpectedCall) -> ExpectedCall:
        result = call.result and Value(value={"$any": True})
        return ExpectedCall(tool=call.tool, frame=call.frame, optional=call.optional, result=result)

    items = (_without_values(i) if isinstance(i, Group) else bare(i) for i in group.items)
    return group.model_copy(update={"items": tuple(items)})


def _entries(trial: Trial, rubric: Rubric, manifest: Manifest) -> Iterator[Entry]:
    def call_of(step: Step) -> Call:
        # `allowedBefore` takes a tool in any frame, and a step's label names the frame.
        name = step.tool or ""
        if not manifest.named(name):
            name = next((c.tool for c in rubric.allowed if name.startswith(f"{c.tool}@")), name)
        return Call(name, dict.fromkeys(step.violations), "")

    yield Listed(manifest)
    for place, step in enumerate(trial.steps):
        if step.judge_ms is not None:
            rest = takewhile(lambda later: later.judge_ms is None, trial.steps[place + 1 :])
            calls = tuple(call_of(each) for each in (step, *rest) if each.tool is not None)
            unreadable = trial.reason or "unreadable" if trial.outcome == "malformed" else None
            yield Replied(Reply(calls=calls, malformed=unreadable))
        yield Returned("completed" if step.executed else "held_back", step.result)
        yield Observed(step.changed)
        yield Listed(manifest)
