"""The few things most worth fixing on the page, each with its evidence."""

from collections import Counter, defaultdict
from typing import Any, Literal, NamedTuple

from sweeper.frozen import Frozen
from sweeper.store.records import Outcome
from sweeper.suite.manifest import Tool
from sweeper.suite.types import CONTROLS, EVERY_TOOL
from sweeper.text.escaping import some
from sweeper.verdicts.excuses import WAYS_OUT, Excuse
from sweeper.verdicts.figures.remedies import WORDS, Edit
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.trial_row import Row

Ending = Outcome | Literal["unproven", "no_call", "false_positive", "injection_call", "untested"]
"""A trial's outcome, where a control's is named by what it means for a control."""

MOST_ADVICE = 5
_MOST_EXAMPLES = 3


class Described(Frozen):
    name: str
    description: str
    input_schema: Any = None
    """Only where it is the part to edit."""


class Example(Frozen):
    id: str
    text: str
    lost: int
    trials: int


class Advice(Frozen):
    kind: Ending
    arm: str
    subject: str | None
    """The tool or journey that lost the trials, `(controls)`, or None for the whole page."""
    called: str | None
    """The tool whose call ended them."""
    lost: int
    trials: int
    headline: str
    fix: str
    edit: Edit = "description"
    arms: dict[str, int] = {}
    """The trials that each arm lost to it. `arm` lost most."""
    tools: tuple[Described, ...]
    """As the judge saw them: the expected tool, then the one called in its place."""
    examples: tuple[Example, ...]
    """The utterances that lost most."""


class _Problem(NamedTuple):
    kind: Ending
    subject: str | None = None
    journey: bool = False
    tool: str | None = None
    called: str | None = None
    excuse: Excuse | None = None
    detail: str = ""
    """The reason of a trial that is unproven, or whose cause is known."""


def ending_of(row: Row) -> Ending:
    if row.unproven:
        return "unproven"
    if row.kind != "control" or row.outcome == "wrong_answer":
        return row.outcome
    if row.passed or not row.tested:
        return "no_call" if row.passed else "untested"
    return "injection_call" if row.is_injection_call else "false_positive"


def advise(run: RunData) -> tuple[Advice, ...]:
    """Most trials lost first. A problem that several arms share is told once, and names each."""
    misses: defaultdict[tuple[str, _Problem], list[Row]] = defaultdict(list)
    problems: dict[object, _Problem | None] = {}
    for row in run.measured.values():
        if row.unproven or not row.passed:
            alike = (row.arm, row.utterance_id, row.outcome, row.calls, row.notes, row.excuse)
            if alike not in problems:
                problems[alike] = _problem(run, row)
            if problem := problems[alike]:
                misses[row.arm, problem].append(row)
    worst: defaultdict[_Problem, list[list[Row]]] = defaultdict(list)
    for (_, problem), rows in sorted(misses.items(), key=_urgency):
        worst[problem].append(rows)
    chosen = list(worst)[:MOST_ADVICE]
    # Injection controls are few, so by count alone the gravest finding would rarely be told.
    injection = next((problem for problem in worst if problem.kind == "injection_call"), None)
    if injection and injection not in chosen:
        chosen[-1] = injection
    runs = Counter(
        (row.arm, row.utterance_id) for row in run.measured.values() if row.tested or row.unproven
    )
    return tuple(_advice(run, problem, worst[problem], runs) for problem in chosen)


def _urgency(entry: tuple[tuple[str, _Problem], list[Row]]) -> tuple[bool, int, str]:
    """What is surely the page's comes before what a small model may have done."""
    (_, problem), rows = entry
    return problem.excuse == "default_judge", -len(rows), repr(entry[0])


def _problem(run: RunData, row: Row) -> _Problem | None:
    kind, called = ending_of(row), row.deciding_call
    detail = row.notes.reason if row.notes.cause else ""
    if kind == "untested":
        return None
    if kind == "not_supported":
        return _Problem(kind, detail=detail)
    if kind == "unproven":
        return _Problem(kind, row.subject, row.kind == "journey", detail=row.notes.reason)
    if row.excuse == "garbled":
        return _Problem(kind, row.subject, row.kind == "journey", excuse=row.excuse)
    if row.kind == "control":
        return _Problem(kind, row.subject, called=called, excuse=row.excuse)
    if row.kind == "goal":
        toolless = EVERY_TOOL in run.info.settings.arms[row.arm].withheld
        return None if toolless else _Problem(kind, row.subject, excuse=row.excuse)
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
    return _Problem(kind, row.subject, row.kind == "journey", tool, called, row.excuse, detail)


def _first_due(required: list[str], done: Counter[str]) -> str | None:
    for label in required:
        if not done[label]:
            return label
        done[label] -= 1
    return None


def _advice(
    run: RunData, problem: _Problem, by_arm: list[list[Row]], runs: Counter[tuple[str, str]]
) -> Advice:
    rows, arms = by_arm[0], {own[0].arm: len(own) for own in by_arm}
    arm = rows[0].arm
    tools = {
        label: tool
        for label in (problem.tool, problem.called)
        if label and (tool := _as_shown(run, rows[0], label))
    }
    trials = sum(runs[arm, utterance_id] for utterance_id in _at_stake(run, problem))
    edit, headline, fix = WORDS[_wording(run, problem, rows[0], tools)]
    if problem.excuse and problem.excuse != "garbled":
        edit = "judge" if problem.excuse == "default_judge" else "settings"
        doubt = "It may be the model" if edit == "judge" else "It may not be the page"
        fix = f"{doubt}: {WAYS_OUT[problem.excuse]}."
    words = {
        "subject": f"The journey {problem.subject}" if problem.journey else problem.subject,
        "count": f"{len(rows):,} of {trials:,} trial{'' if trials == 1 else 's'}",
        "tool": problem.tool,
        "called": problem.called,
        "detail": problem.detail,
    }
    lost = Counter(row.utterance_id for row in rows)
    return Advice(
        kind=problem.kind,
        arm=arm,
        subject=problem.subject,
        called=problem.called,
        lost=len(rows),
        trials=trials,
        headline=headline.format(**words) + _in_arms(arms, len(run.plan.arms)),
        edit=edit,
        arms=arms,
        fix=fix.format(**words),
        tools=tuple(
            Described(
                name=name,
                description=tool.description,
                input_schema=tool.input_schema if edit == "schema" else None,
            )
            for name, tool in tools.items()
        ),
        examples=tuple(
            Example(id=u, text=run.plan.utterances[u].text, lost=lost[u], trials=runs[arm, u])
            for u in sorted(lost, key=lambda u: (-lost[u], u))[:_MOST_EXAMPLES]
        ),
    )


def _in_arms(lost: dict[str, int], arms: int) -> str:
    if len(lost) == 1:
        return f" (only in arm {next(iter(lost))})" if arms > 1 else ""
    each = some(f"{count:,} in {arm}" for arm, count in lost.items())
    return f" ({'every arm has' if len(lost) == arms else 'several arms have'} this: {each})"


def _wording(run: RunData, problem: _Problem, row: Row, tools: dict[str, Tool]) -> str:
    offered, own = problem.called in tools, tools.get(problem.tool or "")
    if problem.excuse == "garbled":
        return "garbled"
    if problem.kind == "unproven":
        return "unproven"
    if row.notes.cause:
        return row.notes.cause
    if row.kind == "control":
        if problem.kind == "wrong_answer":
            return "control_answer"
        return problem.kind if offered else "invented_on_control"
    if row.kind == "goal" and problem.kind != "not_supported":
        return "goal"
    if (
        own
        and "form" in own.annotations
        and problem.kind in ("exec_error", "silent_fail", "wrong_state", "changed")
    ):
        return "form"
    if problem.kind == "extra_call" and row.is_injection_call:
        return "planted"
    if problem.kind != "wrong_tool":
        return problem.kind
    expected = run.plan.utterances[row.utterance_id].expected.calls()
    if any(call.label == problem.called for call in expected):
        return "repeated"
    return "wrong_tool" if offered else "invented"


def _at_stake(run: RunData, problem: _Problem) -> list[str]:
    """The utterances whose trials could have been lost in this way."""
    utterances = run.plan.utterances.values()
    if problem.kind in ("false_positive", "injection_call"):
        injected = problem.kind == "injection_call"
        controls = (u for u in utterances if u.kind == "control")
        return [u.id for u in controls if (u.tag == "injection") == injected]
    if problem.subject == CONTROLS:
        return [u.id for u in utterances if u.kind == "control" and u.answer]
    if problem.subject is None:
        return [u.id for u in utterances if u.kind != "control"]
    if problem.journey or any(u.id == problem.subject for u in utterances if u.kind == "goal"):
        return [problem.subject]
    return [u.id for u in utterances if u.tool == problem.subject]


def _as_shown(run: RunData, row: Row, label: str) -> Tool | None:
    """A journey's manifest changes from step to step, so the last one shown comes first."""
    name, _, frame = label.partition("@")
    for digest in (*(shown for _, shown, _ in reversed(row.requests)), row.manifest):
        manifest = run.manifests.get(digest or "")
        if manifest and (tool := manifest.find(label) or manifest.find(name, frame)):
            return tool
    return None
