"""The few things most worth fixing on the page, each with its evidence."""

from collections import Counter, defaultdict
from typing import Any

from sweeper.frozen import Frozen
from sweeper.suite.manifest import Tool
from sweeper.suite.types import CONTROLS
from sweeper.text.escaping import some
from sweeper.verdicts.compare.result import DROPS
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.excuses import WAYS_OUT
from sweeper.verdicts.figures.problems import (
    NO_CALL,
    Ending,
    Owners,
    Problem,
    Whose,
    about,
    accounts_for,
    losses_of,
)
from sweeper.verdicts.figures.remedies import WORDS, Edit
from sweeper.verdicts.findings import Verdict
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.trial_row import Row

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
    evidence: str = ""
    """The commonest reason, where the page gave one."""
    whose: Whose = "unknown"
    whose_text: str = ""
    new: bool | None = None
    """Whether the baseline lost under half as much to it. None without a baseline."""
    decides: tuple[str, ...] = ()
    """The text of each finding of the verdict that it accounts for."""


def advise(
    run: RunData, verdict: Verdict | None = None, baseline: Side | None = None
) -> tuple[Advice, ...]:
    """What decided the verdict comes first. A problem that several arms share is told once."""
    losses, before = losses_of(run), losses_of(baseline.run) if baseline else {}
    runs = Counter(
        (row.arm, row.utterance_id) for row in run.measured.values() if row.tested or row.unproven
    )

    def share_before(problem: Problem, arm: str) -> float:
        """What the baseline would have lost to it in as many trials."""
        if not baseline:
            return 0
        lost = before.get(problem, {}).get(baseline.meeting(arm).arm, ())
        return len(lost) * run.plan.runs_each / baseline.run.plan.runs_each

    def is_new(problem: Problem) -> bool:
        return any(
            len(rows) > 2 * share_before(problem, arm) for arm, rows in losses[problem].items()
        )

    owners = Owners(run, losses)
    decides: defaultdict[Problem, list[str]] = defaultdict(list)
    for each in verdict.deciding if verdict else ():
        arm, subject = about(run, each)
        if fitting := [
            p for p in losses if arm in losses[p] and accounts_for(p, each, subject, losses[p][arm])
        ]:
            is_a_drop = each.code in DROPS
            chief = max(
                fitting, key=lambda p: len(losses[p][arm]) - is_a_drop * share_before(p, arm)
            )
            decides[chief].append(each.text)

    def urgency(problem: Problem) -> tuple[object, ...]:
        whose, most = owners.of(problem)[0], max(map(len, losses[problem].values()))
        is_of_one_judge = whose == "judge" or problem.excuse == "default_judge"
        return problem not in decides, not is_new(problem), is_of_one_judge, -most, repr(problem)

    ranked = sorted(losses, key=urgency)
    chosen = ranked[:MOST_ADVICE]
    # Injection controls are few, so by count alone the gravest finding would rarely be told.
    injection = next((problem for problem in ranked if problem.kind == "injection_call"), None)
    if injection and injection not in chosen:
        chosen[-1] = injection
    # Each arm shows its own part of the list, which must not be empty if it has lost trials.
    for arm in run.plan.arms:
        if not any(arm in losses[problem] for problem in chosen):
            chosen += [problem for problem in ranked if arm in losses[problem]][:1]
    return tuple(
        _advice(
            run, problem, sorted(losses[problem].values(), key=lambda own: -len(own)), runs
        ).model_copy(
            update=dict(zip(("whose", "whose_text"), owners.of(problem), strict=True))
            | {"new": is_new(problem) if baseline else None, "decides": tuple(decides[problem])}
        )
        for problem in chosen
    )


def _advice(
    run: RunData, problem: Problem, by_arm: list[list[Row]], runs: Counter[tuple[str, str]]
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
    reasons = Counter(row.notes.reason for row in rows if row.notes.reason and not problem.detail)
    return Advice(
        evidence=next((reason for reason, _ in reasons.most_common(1)), ""),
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
        return f" (only with {next(iter(lost))})" if arms > 1 else ""
    return f" ({some(f'{count:,} with {arm}' for arm, count in lost.items())})"


def _wording(run: RunData, problem: Problem, row: Row, tools: dict[str, Tool]) -> str:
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
        return "goal_without_a_call" if problem.detail == NO_CALL else "goal"
    if (
        own
        and "form" in own.annotations
        and problem.kind in ("exec_error", "silent_fail", "wrong_state")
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


def _at_stake(run: RunData, problem: Problem) -> list[str]:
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
