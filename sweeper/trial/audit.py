"""Asks the scorer whether a stored trial's steps bear out its outcome.

A stored value may be cut or have a secret hidden, so no value is matched again. The violations on
record stand for the arguments, and the statuses for the checks.
"""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile, zip_longest
from typing import Any

from sweeper.store.records import Step, Trial
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Group, PageCheck, Suite, Value
from sweeper.trial.evidence.first_rules import error_v1
from sweeper.trial.score import score
from sweeper.trial.scoring import Rubric, Score
from sweeper.trial.transcript import (
    Checked,
    Entry,
    Graded,
    Listed,
    Observed,
    Reading,
    Replied,
    Returned,
)
from sweeper_judge.protocol import Call, Reply

_NEEDS_NO_JUDGE = ("not_supported", "not_registered", "not_discovered")
_ANYTHING = Value(value={"$any": True})
_ANY_TOOL = Tool(name="", suite_name="")
_ANY_CHECK = PageCheck(script="", expected=True)
_READINGS = {
    "held": Reading("read", True),
    "failed": Reading("failed"),
    "not_run": Reading("not_run"),
}


class Audit:
    def __init__(self, suite: Suite, rules: int, **terms: Any) -> None:
        """`terms` are those of the run's rubrics."""
        self.rules = rules
        self._utterances = {utterance.id: utterance for utterance in suite.utterances}
        self._terms = terms
        self._stand_ins = cache(self._stand_ins_for)
        self._known: dict[int, bool] = {}

    def bears_out(self, trial: Trial) -> bool:
        utterance = self._utterances.get(trial.utterance_id)
        if utterance is None or trial.kind != utterance.kind:
            return False
        asked = any(step.judge_ms is not None for step in trial.steps)
        if trial.outcome in _NEEDS_NO_JUDGE:
            return trial.kind != "control" or not asked
        if trial.outcome in ("wrong_answer", "bypassed") or (
            trial.kind != "control" and trial.outcome != "ok"
        ):
            return asked
        # Repeats mostly agree, and a run may have millions.
        facts = [
            (s.tool, s.violations, s.executed, s.result, s.changed, s.judge_ms is None, not s.text)
            for s in trial.steps
        ]
        alike = hash(
            (
                trial.utterance_id,
                trial.outcome,
                trial.extra_calls,
                trial.checks,
                len(trial.asides),
                repr(facts),
            )
        )
        if alike not in self._known:
            rubric, manifest = self._stand_ins(trial.utterance_id)
            self._known[alike] = _is_scored_alike(trial, rubric, manifest)
        return self._known[alike]

    def _stand_ins_for(self, utterance_id: str) -> tuple[Rubric, Manifest]:
        """The rubric less its values, and a tool for each name that a passing step may have."""
        utterance = self._utterances[utterance_id]
        bare = {
            "expected": _without_values(utterance.expected),
            "verify": (_ANY_CHECK,) * len(utterance.verify),
            "answer": utterance.answer and _ANYTHING,
            "inject_result": None,
            "scenario": None,
        }
        rubric = Rubric.of(utterance.model_copy(update=bare), rules=self.rules, **self._terms)
        calls = sorted((*rubric.expectation.calls, *rubric.allowed), key=lambda c: c.label)
        # A read-only tool's result is read most leniently.
        tools = {
            c.label: Tool(name=c.label, suite_name=c.tool, frame=c.frame, annotations=("readOnly",))
            for c in calls
        }
        return rubric, Manifest(tools=(*tools.values(), _ANY_TOOL))


def misses_under_any_rules(trial: Trial, rules: int) -> bool:
    """Whether this miss would be one under the other version of the scoring rules, too."""
    if trial.outcome == "not_selected" and rules > 1 and trial.steps and not trial.steps[-1].text:
        # The first rules ask again after a silence.
        return False
    if trial.outcome in (
        "not_supported",
        "not_discovered",
        "not_selected",
        "wrong_tool",
        "bad_args",
    ):
        return True
    if rules == 1 or not trial.steps:
        return rules > 1
    last = trial.steps[-1]
    if trial.outcome == "exec_error":
        return bool(last.error or error_v1(last.result, expected=False))
    return trial.outcome == "not_registered"


def _is_scored_alike(trial: Trial, rubric: Rubric, manifest: Manifest) -> bool:
    if len(trial.checks) != len(rubric.utterance.verify) + bool(rubric.utterance.criteria):
        return False
    entries = _ending(trial, rubric) if trial.kind == "goal" else _entries(trial, rubric, manifest)
    found = score(tuple(entries), rubric)
    same_checks = [c.status for c in found.checks] == [c.status for c in trial.checks]
    return isinstance(found.next, Score) and found.next.outcome == trial.outcome and same_checks


def _without_values(group: Group) -> Group:
    def bare(call: ExpectedCall) -> ExpectedCall:
        result = call.result and _ANYTHING
        return ExpectedCall(tool=call.tool, frame=call.frame, optional=call.optional, result=result)

    items = (_without_values(i) if isinstance(i, Group) else bare(i) for i in group.items)
    return group.model_copy(update={"items": tuple(items)})


def _ending(trial: Trial, rubric: Rubric) -> Iterator[Entry]:
    """Of a goal, whose route decides nothing unless a call on it was not executed."""
    verified = trial.checks[: len(rubric.utterance.verify)]
    checked = Checked(tuple(_READINGS[check.status] for check in verified))
    yield from (Listed(Manifest(tools=(_ANY_TOOL,))), checked)
    if not any(step.judge_ms is not None for step in trial.steps):
        return
    last = trial.steps[-1]
    if (
        last.tool is not None
        and not last.executed
        and any(c.status == "not_run" for c in trial.checks)
    ):
        yield from (Replied(Reply(calls=(Call("", {}, ""),))), Returned("held_back"))
    yield from [Replied(Reply(last.text))] * (len(rubric.utterance.replies) + 1)
    yield checked
    if any(aside.role == "grader" for aside in trial.asides):
        yield Graded(trial.checks[-1].status == "held", "", Replied(Reply()))


def _entries(trial: Trial, rubric: Rubric, manifest: Manifest) -> Iterator[Entry]:
    def call_of(step: Step) -> Call:
        # `allowedBefore` takes a tool in any frame, and a step's label names the frame.
        name = step.tool or ""
        if not manifest.named(name):
            name = next((c.tool for c in rubric.allowed if name.startswith(f"{c.tool}@")), name)
        return Call(name, dict.fromkeys(step.violations), "")

    # A reply whose calls were all passed over is on record as one without a call.
    steps = [
        step
        for step, after in zip_longest(trial.steps, trial.steps[1:])
        if step.tool is not None or step.said or not after or after.judge_ms is None
    ]
    extra = () if rubric.allow_extra_calls else (Call("", {}, ""),) * len(trial.extra_calls)
    last_call = next((step for step in reversed(steps) if step.tool is not None), None)
    checked = Checked(tuple(_READINGS[check.status] for check in trial.checks))
    yield from (Listed(manifest), checked)
    for place, step in enumerate(steps):
        if step.judge_ms is not None:
            own = (step, *takewhile(lambda later: later.judge_ms is None, steps[place + 1 :]))
            calls = tuple(call_of(each) for each in own if each.tool is not None)
            if any(each is last_call for each in own):
                calls += extra
            unreadable = "unreadable" if trial.outcome == "malformed" and not step.said else None
            yield Replied(Reply(step.text, calls, unreadable))
        if step.looked_up is not None:
            continue
        yield Returned("completed" if step.executed else "held_back", step.result)
        yield from (Observed(step.changed), Observed(step.changed), Listed(manifest))
    yield checked
