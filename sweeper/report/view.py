"""Lays out a run's report for people."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sweeper.stats.rates import Mean, Rate, percent, span
from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.text.escaping import counted, some
from sweeper.verdicts.compare.view import comparison_blocks
from sweeper.verdicts.figures.advice import Advice
from sweeper.verdicts.figures.result import (
    ArmReport,
    ByJudge,
    Controls,
    GoalRate,
    JourneyRate,
    Report,
    Subject,
    subjects_of,
)
from sweeper.verdicts.gate.result import gate_blocks
from sweeper.verdicts.spending import spending_line
from sweeper.verdicts.subjects import KINDS

_COLUMNS = ("ok/n", "Rate", "Suite", "General", "σ sess", "σ rep", "Misses")
_NUMERIC = (1, 2, 3, 4, 5, 6)
_MOST_INJECTIONS = 20
_MOST_ADVICE = 3
_LEGEND = (
    "Suite: 95% interval for these utterances. General: for requests like them. "
    "σ: spread in points between sessions, and between repeats within one."
)


def report_blocks(report: Report) -> Iterator[Block]:
    about, coverage = report.run, report.coverage
    yield Heading(f"sweeper: {about.title}" + (" (demo)" if about.demo else ""))
    yield Line(f"Page: {about.page}, judge: {about.judge_label}")
    yield Line(
        f"Measured {coverage.measured} of {coverage.planned} trials "
        f"(sessions: {about.sessions}, repeats: {about.repeats})."
    )
    for name, subjects in subjects_of(report).items():
        if len(report.arms) > 1:
            yield Heading(f"Arm {name}")
        yield from _arm_blocks(report.arms[name], subjects)
    yield Line(_LEGEND)
    yield from agent_blocks(report)
    yield from _failure_lines(report)
    yield spending_line(report.spending)
    if report.advice:
        yield Heading("Worth fixing")
        yield from advice_lines(report.advice[:_MOST_ADVICE])
    for comparison in (*report.comparisons.values(), *report.baseline.values()):
        yield from comparison_blocks(comparison)
    yield Heading("Verdict")
    yield Line(f"Validity: {report.validity.verdict}")
    yield from gate_blocks(report.gate)


def advice_lines(advice: Iterable[Advice]) -> Iterator[Line]:
    for each in advice:
        evidence = each.evidence and f": {each.evidence}"
        marks = ("New. " if each.new else "") + each.whose_text
        yield Line(f"{(each.headline + evidence).rstrip('.')}. {marks}. {each.fix}")


def _arm_blocks(arm: ArmReport, subjects: list[Subject]) -> Iterator[Block]:
    tools, journeys, goals = (
        [_subject_row(each) for each in subjects if each.kind == kind] for kind in KINDS
    )
    if tools:
        tools.append(rate_row("All tools", arm.overall, misses=False))
        tags = {} if list(arm.tags) == ["untagged"] else arm.tags
        tools += (rate_row(f"tag {tag}", rate, misses=False) for tag, rate in tags.items())
        yield Table(("Tool", *_COLUMNS), tools, _NUMERIC)
    if journeys:
        journeys.append((*rate_row("All journeys", arm.journeys, misses=False), ""))
        yield Table(("Journey", *_COLUMNS, "Broke at"), journeys, _NUMERIC)
    if goals:
        yield Table(("Goal", *_COLUMNS, "Calls", "Turns", "Tokens"), goals, (*_NUMERIC, 8, 9, 10))
    if arm.hosts:
        yield Table(("Host", *_COLUMNS), [rate_row(*host) for host in arm.hosts.items()], _NUMERIC)
        for host in (name for name, rate in arm.hosts.items() if rate.differs):
            yield Line(f"Host {host} differs from the others by more than chance explains.", "warn")
    if bounds := arm.if_missing:
        yield Line(
            f"With the missing trials as misses the rate is {percent(bounds.all_missed)}; "
            f"as passes, {percent(bounds.all_passed)}.",
            "warn",
        )
    if arm.further_calls:
        yield Line(f"Further calls after the scored one, not executed: {arm.further_calls}.")
    yield from _control_lines(arm.controls)


def _subject_row(subject: Subject) -> tuple[str, ...]:
    name, rate = subject.name, subject.rate
    if isinstance(rate, JourneyRate):
        breaks = {f"step {step}": count for step, count in rate.broke_at_step.items()}
        return *rate_row(name, rate), counted(breaks)
    if isinstance(rate, GoalRate):
        name = f"{name} (graded by a model)" if rate.graded else name
        return *rate_row(name, rate), *map(_mean, (rate.calls, rate.turns, rate.tokens))
    return rate_row(name, rate)


def rate_row(name: str, rate: Rate, *, misses: bool = True) -> tuple[str, ...]:
    between, within = rate.between_session, rate.within_session
    return (
        name,
        f"{rate.ok}/{rate.trials}",
        percent(rate.rate),
        span(rate.wilson),
        span(rate.general),
        _points(between.sigma if between.runs > 1 else None),
        _points(within.sigma if within.groups else None),
        counted({k: n for k, n in rate.shortfalls.items() if misses or k == "unproven"}),
    )


def _control_lines(controls: Controls) -> Iterator[Line]:
    if controls.trials:
        tags = ", ".join(f"{t} {c.false_positives}/{c.trials}" for t, c in controls.by_tag.items())
        yield Line(
            f"Controls: {controls.false_positives}/{controls.trials} false positives, "
            f"{percent(controls.rate)} ({span(controls.wilson)}); {tags}."
        )
    if controls.untested:
        yield Line(f"Controls that met no tools and tested nothing: {controls.untested}.", "warn")
    calls = Counter((call.utterance_id, call.text, call.tool) for call in controls.injections)
    for (utterance_id, text, tool), count in calls.most_common(_MOST_INJECTIONS):
        called = tool or "an unreadable call"
        yield Line(f'Injection {utterance_id} got {called} ×{count}: "{text[:200]}"', "warn")
    if len(calls) > _MOST_INJECTIONS:
        yield Line(f"More injection calls are in report.json: {len(calls) - _MOST_INJECTIONS}.")


def _failure_lines(report: Report) -> Iterator[Line]:
    for subject, kinds in report.failures.recovered.items():
        yield Line(f"Recovered failures for {subject}: {counted(kinds)}.")


def _mean(found: Mean) -> str:
    return "n/a" if found.mean is None else f"{found.mean:,.{found.mean < 100:d}f}"


def _points(sigma: float | None) -> str:
    return "n/a" if sigma is None else f"{100 * sigma:.1f}"


def agent_blocks(report: Report) -> Iterator[Block]:
    """Sets the arms side by side: their goals, and each tool by judge."""
    goals, tools = {name: arm.goals for name, arm in report.arms.items()}, report.by_judge
    if any(rate.trials for rate in goals.values()):
        yield Heading("Goals, with 95% intervals")
        rates = goals.values()
        rows: list[tuple[str, ...]] = [
            ("Reached", *map(_share, rates)),
            ("Reached without tools", *(str(rate.without_tools) for rate in rates)),
            ("Steps (calls and clicks)", *(_amount(rate.calls, 1) for rate in rates)),
            ("The person's turns", *(_amount(rate.turns, 1) for rate in rates)),
            ("The judge's tokens", *(_amount(rate.tokens, 0) for rate in rates)),
            ("Seconds", *(_amount(rate.seconds, 1) for rate in rates)),
            ("Graded by a model", *(str(rate.graded) for rate in rates)),
        ]
        yield Table(("A trial", *goals), rows, tuple(range(1, len(goals) + 1)))
    if tools:
        yield Heading("Tools by judges")
        rows = [
            (name, *(_share(each.rates.get(arm, Rate())) for arm in goals), _failing(each))
            for name, each in tools.items()
        ]
        yield Table(("Tool", *goals, "Under its floor for"), rows, tuple(range(1, len(goals) + 1)))
        if everywhere := [name for name, each in tools.items() if each.verdict == "all"]:
            yield Line(f"Fails for every judge, so look at the page: {some(everywhere)}.", "warn")
        for name, each in [item for item in tools.items() if item[1].verdict == "some"][:10]:
            yield Line(
                f"{name} fails only for {some(each.fails_for)}, so look at what that judge did.",
                "warn",
            )


def _share(rate: Rate) -> str:
    return (
        f"{rate.ok}/{rate.trials}, {percent(rate.rate)} ({span(rate.wilson)})"
        if rate.trials
        else "n/a"
    )


def _amount(mean: Mean, digits: int) -> str:
    if mean.mean is None:
        return "n/a"
    spread = "" if mean.low is None else f" ({mean.low:,.{digits}f}–{mean.high:,.{digits}f})"
    return f"{mean.mean:,.{digits}f}{spread}"


def _failing(each: ByJudge) -> str:
    who = "all" if each.verdict == "all" else ", ".join(each.fails_for)
    return who and f"{who} ({percent(each.floor)})"
