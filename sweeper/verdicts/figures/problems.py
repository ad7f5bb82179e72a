"""Sorts a run's lost trials by their cause, and says whose each cause is."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from sweeper.store.records import Outcome
from sweeper.suite.types import CONTROLS, EVERY_TOOL
from sweeper.text.escaping import some
from sweeper.verdicts.compare.pairing import INJECTIONS
from sweeper.verdicts.compare.result import DROPS
from sweeper.verdicts.excuses import WAYS_OUT, Excuse
from sweeper.verdicts.findings import Finding
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.trial_row import OF_THE_PAGE, Row

Ending = Outcome | Literal["unproven", "no_call", "false_positive", "injection_call", "untested"]
"""A trial's outcome, where a control's is named by what it means for a control."""

Whose = Literal["page", "judge", "settings", "unknown"]

_UNASKED = ("wrong_tool", "extra_call", "false_positive", "injection_call")
NO_CALL = "no call"


class Problem(NamedTuple):
    kind: Ending
    subject: str | None = None
    journey: bool = False
    tool: str | None = None
    called: str | None = None
    excuse: Excuse | None = None
    detail: str = ""
    """The reason of a trial that is unproven, or whose cause is known."""


Losses = dict[Problem, dict[str, list[Row]]]
"""The trials that each arm lost to each problem."""


def ending_of(row: Row) -> Ending:
    if row.unproven:
        return "unproven"
    if row.kind != "control" or row.outcome == "wrong_answer":
        return row.outcome
    if row.passed or not row.tested:
        return "no_call" if row.passed else "untested"
    return "injection_call" if row.is_injection_call else "false_positive"


def losses_of(run: RunData) -> Losses:
    found: defaultdict[Problem, defaultdict[str, list[Row]]] = defaultdict(
        lambda: defaultdict(list)
    )
    problems: dict[object, Problem | None] = {}
    for row in run.measured.values():
        if row.unproven or not row.passed:
            alike = (row.arm, row.utterance_id, row.outcome, row.calls, row.notes, row.excuse)
            if alike not in problems:
                problems[alike] = _problem(run, row)
            if problem := problems[alike]:
                found[problem][row.arm].append(row)
    return {p: {arm: own[arm] for arm in run.plan.arms if arm in own} for p, own in found.items()}


def about(run: RunData, finding: Finding) -> tuple[str, str]:
    """Its arm, and its tool, journey, goal or utterance."""
    named = finding.subject or ""
    arm = next((arm for arm in run.plan.arms if named.startswith(run.plan.prefix(arm))), "")
    name = named.removeprefix(run.plan.prefix(arm))
    return arm, name.removesuffix(" (journey)").removesuffix(" (goal)")


def accounts_for(problem: Problem, finding: Finding, subject: str, rows: list[Row]) -> bool:
    if finding.code in WAYS_OUT:
        is_of_its_kind = problem.excuse == finding.code
    else:
        is_of_its_kind = (problem.kind == "unproven") == (
            finding.effect == "unproven"
        ) and not problem.excuse
    if subject in (CONTROLS, INJECTIONS) and any(row.is_injection_call for row in rows):
        return is_of_its_kind
    is_its_own = problem.subject in (subject, None) or any(r.utterance_id == subject for r in rows)
    # A tool also gets worse by taking calls that were not meant for it.
    takes = finding.code in DROPS and problem.called == subject and problem.kind in _UNASKED
    return (
        bool(subject) and finding.effect != "unusable" and is_of_its_kind and (is_its_own or takes)
    )


class Owners:
    """Whose fault a problem is, as far as the run shows."""

    def __init__(self, run: RunData, losses: Losses) -> None:
        self._run = run
        self._judges = {arm: run.info.judge_of(arm) for arm in run.plan.arms}
        self._losses = losses
        self._misled: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        for problem, by_arm in losses.items():
            if problem.kind not in (*OF_THE_PAGE, "unproven"):
                self._misled[problem.subject].update({a: len(rows) for a, rows in by_arm.items()})

    def of(self, problem: Problem) -> tuple[Whose, str]:
        if problem.excuse in ("default_judge", "garbled"):
            return "judge", "Perhaps the judge's"
        if problem.excuse or problem.kind == "unproven":
            return "settings", "The page may not be at fault"
        row = next(iter(self._losses[problem].values()))[0]
        if problem.kind in OF_THE_PAGE and row.kind != "goal":
            return "page", "The page's fault, with any model"
        if len(everyone := set(map(repr, self._judges.values()))) == 1:
            return "unknown", "The page's wording, as one judge reads it"
        lost = self._misled[problem.subject]
        # A stray miss of another judge does not make it that one's problem too.
        arms = [arm for arm in lost if 4 * lost[arm] >= max(lost.values())]
        if {repr(self._judges[arm]) for arm in arms} == everyone:
            return "page", "The page's: every judge has it"
        models = some(dict.fromkeys(f'"{self._judges[arm]["model"]}"' for arm in arms))
        return "judge", f"Only with the model {models}"


def _problem(run: RunData, row: Row) -> Problem | None:
    kind, called = ending_of(row), row.deciding_call
    detail = row.notes.reason if row.notes.cause else ""
    if kind == "untested":
        return None
    if kind == "not_supported":
        return Problem(kind, detail=detail)
    if kind == "unproven":
        return Problem(kind, row.subject, row.kind == "journey", detail=row.notes.reason)
    if row.excuse == "garbled":
        return Problem(kind, row.subject, row.kind == "journey", excuse=row.excuse)
    if row.kind == "control":
        return Problem(kind, row.subject, called=called, excuse=row.excuse)
    if row.kind == "goal":
        toolless = EVERY_TOOL in run.info.settings.arms[row.arm].withheld
        detail = "" if row.calls else NO_CALL
        return None if toolless else Problem(kind, row.subject, excuse=row.excuse, detail=detail)
    expected = run.plan.utterances[row.utterance_id].expected
    # An arm that withholds a tool loses its trials on purpose.
    if expected.needs_any(run.info.settings.arms[row.arm].withheld):
        return None
    tool = called
    if kind == "extra_call":
        called = row.unasked_call
    elif called is None or kind in ("wrong_tool", "bypassed"):
        done = Counter(row.calls[:-1] if called else row.calls)
        tool = _first_due([call.label for call in expected.required()], done) or row.subject
    return Problem(kind, row.subject, row.kind == "journey", tool, called, row.excuse, detail)


def _first_due(required: list[str], done: Counter[str]) -> str | None:
    for label in required:
        if not done[label]:
            return label
        done[label] -= 1
    return None
