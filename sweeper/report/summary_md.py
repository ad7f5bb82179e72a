"""`summary.md`: the verdict and the weakest rates, short enough for a pull-request comment."""

from collections.abc import Iterator, Sequence

from sweeper.report.opening import cause_lines, run_opening
from sweeper.report.view import advice_lines
from sweeper.stats.rates import percent, span
from sweeper.text.blocks import Block, Heading, Line, Table, as_markdown
from sweeper.text.escaping import counted, shortened
from sweeper.verdicts.compare.view import conclusion
from sweeper.verdicts.figures.result import Report, Subject, subjects_of, totals_of

# GitHub refuses a comment of over 65,536 characters. Escaping can multiply a text's length.
_MOST_BYTES = 60_000
_MOST_LINES = 5
_MOST_NOTES = 10
_MOST_ROWS = 10
_LONGEST_LINE = 500
_LONGEST_NAME = 64


def summary_markdown(report: Report) -> str:
    blocks = list(_blocks(report))
    while len((text := as_markdown(blocks)).encode()) > _MOST_BYTES:
        del blocks[-2]
    return text


def _blocks(report: Report) -> Iterator[Block]:
    about, coverage = report.run, report.coverage
    title = report.gate.title + (" (demo)" if about.demo else "")
    yield Heading(f"{title}: sweeper on {shortened(about.title, _LONGEST_NAME)}")
    opening = run_opening(report)
    yield Line(f"{opening.answer}. {opening.headline}", opening.tone)
    yield from cause_lines(opening.causes, _MOST_LINES)
    deciding = {each.text for each in report.gate.deciding}
    yield from _few([text for text in report.gate.reasons if text not in deciding])
    if report.validity.verdict == "VALID":
        yield from _rate_blocks(report)
        others = advice_lines(each for each in report.advice[:3] if not each.decides)
        yield from _few([f"Also worth fixing: {line.text}" for line in others])
    else:
        yield Line("No rate is shown, because this run's numbers may not be used.")
    yield from _few(report.gate.notes, _MOST_NOTES)
    judge = about.judge_label
    page = shortened(about.page, _LONGEST_LINE)
    yield Line(
        f"Measured {coverage.measured} of {coverage.planned} trials on {page} "
        f"with {shortened(judge, _LONGEST_LINE)}. The rest is in report.html."
    )


def _rate_blocks(report: Report) -> Iterator[Block]:
    totals: list[str] = []
    for name, arm in report.arms.items():
        parts = [
            f"{kind}s {rate.ok}/{rate.trials} ok, {percent(rate.rate)} ({span(rate.wilson)})"
            for kind, rate in totals_of(arm).items()
            if rate.trials
        ]
        if (controls := arm.controls).trials:
            parts.append(f"controls {controls.false_positives}/{controls.trials} false positives")
        if controls.injections:
            parts.append(f"injection calls {len(controls.injections)}")
        title = f"Arm {shortened(name, _LONGEST_NAME)}" if len(report.arms) > 1 else "Overall"
        totals.append(f"{title}: {'; '.join(parts) or 'nothing was tested'}.")
    totals += (
        f"Against {comparison.baseline}: {conclusion(comparison, comparison.candidate).text}"
        for comparison in (*report.baseline.values(), *report.comparisons.values())
    )
    yield from _few(totals)
    subjects = [subject for own in subjects_of(report).values() for subject in own]
    subjects.sort(key=lambda subject: subject.rate.rate or 0)
    if rows := [_row(subject) for subject in subjects[:_MOST_ROWS]]:
        yield Table(("Weakest first", "ok/n", "Rate", "95% interval", "Misses"), rows, (1, 2, 3))
    if len(subjects) > _MOST_ROWS:
        yield Line(f"And {len(subjects) - _MOST_ROWS} more, none lower.")


def _row(subject: Subject) -> tuple[str, ...]:
    name, rate = shortened(subject.label, _LONGEST_NAME), subject.rate
    misses = counted(rate.shortfalls)
    return name, f"{rate.ok}/{rate.trials}", percent(rate.rate), span(rate.wilson), misses


def _few(lines: Sequence[str], most: int = _MOST_LINES) -> Iterator[Line]:
    yield from (Line(shortened(line, _LONGEST_LINE)) for line in lines[:most])
    if len(lines) > most:
        yield Line(f"And {len(lines) - most} more.")
