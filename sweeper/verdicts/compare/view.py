"""Lays out a comparison for people."""

from collections.abc import Iterator

from sweeper.stats.rates import percent
from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.text.escaping import as_text, shortened, some
from sweeper.verdicts.compare.manifest_diff import ToolChange
from sweeper.verdicts.compare.result import Change, Comparison, Overall, Tally

_MOST_LISTED = 10
_MOST_CHARACTERS = 400
_WHY = {
    "baseline_only": "only in the baseline's suite",
    "candidate_only": "only in the candidate's suite",
    "withheld": "an arm withholds a tool that it needs",
}
_COLUMNS = ("Verdict", "Baseline", "Candidate", "Delta", "p", "MDE", "Moved", "Smaller drop")
_KEY = (
    "Delta and MDE are in points. MDE is the minimum detectable effect: a drop of that size is "
    "caught 80% of the time. A smaller drop needs n trials on each side. "
    "p is one-sided, in the direction of the delta, after Holm's correction; it speaks for this "
    "suite only."
)


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    yield Heading(f"{comparison.candidate} against {comparison.baseline}")
    journeys = [(f"{name} (journey)", change) for name, change in comparison.journeys.items()]
    goals = [(f"{name} (goal)", change) for name, change in comparison.goals.items()]
    changes = [*comparison.tools.items(), *journeys, *goals]
    if changes:
        rows = [_row(name, change) for name, change in changes]
        yield Table(("Tool", *_COLUMNS), rows, numeric=tuple(range(2, 9)))
        yield Line(_KEY)
    if comparison.overall:
        yield from _overall(comparison.overall, any(c.ceiling for c in comparison.tools.values()))
    for name, change in changes:
        if change.edits or change.worse or any(each.flipped for each in change.moved):
            yield from _details(name, change)
    told = {name for _, change in changes for name in change.edits}
    if others := {name: edit for name, edit in comparison.manifest.items() if name not in told}:
        yield Heading("Other changes to the manifest")
        yield _edits(others)
    if changes:
        yield Heading(f"Verdict on {comparison.candidate}")
    for each in comparison.not_compared:
        yield Line(f"Not compared: {each.name} ({_WHY[each.why]}).", "warn")
    yield from (Line(warning, "warn") for warning in comparison.warnings)
    yield from (Line(reason, "bad") for reason in comparison.reasons)
    yield Line(
        f"Comparison: {comparison.verdict} (exit {comparison.exit_code})",
        "bad" if comparison.exit_code else "good",
    )


def _row(name: str, change: Change) -> tuple[str, ...]:
    needed = change.needed
    return (
        name,
        change.verdict,
        f"{change.baseline.ok}/{change.baseline.trials}",
        f"{change.candidate.ok}/{change.candidate.trials}",
        _points(change.delta),
        f"{change.p_gain_holm if (change.delta or 0) > 0 else change.p_holm:.2g}",
        "n/a" if change.mde is None else f"{change.mde * 100:.1f}",
        f"{len(change.moved)}/{change.utterances}",
        f"{needed.effect * 100:.1f} needs n={needed.trials:,}" if needed else "n/a",
    )


def _overall(overall: Overall, ceiling: bool) -> Iterator[Block]:
    before, after = overall.baseline, overall.candidate
    rates = f"{percent(before.rate)} to {percent(after.rate)}"
    text = f"All tools: {rates}, delta {_points(overall.delta)}"
    if ceiling:
        text += f"; without those whose baseline is 100%, {_points(overall.delta_without_ceiling)}"
    yield Line(text + ".")
    if before.tokens_per_ok or after.tokens_per_ok:
        yield Line(
            f"Efficiency for each ok, which decides nothing: {_spent(before)} to {_spent(after)}."
        )


def _spent(tally: Tally) -> str:
    if tally.tokens_per_ok is None:
        return "n/a"
    cost = "" if tally.cost_per_ok is None else f" (cost {tally.cost_per_ok:.3g})"
    return f"{tally.tokens_per_ok:,.0f} tokens{cost}"


def _details(name: str, change: Change) -> Iterator[Block]:
    yield Heading(f"{name}: {change.verdict}")
    if change.edits:
        yield _edits(change.edits)
    if change.neighbours_changed:
        lead = (
            "Neighbours changed too" if change.edits else "It is unchanged, but neighbours changed"
        )
        yield Line(f"{lead}: {some(change.neighbours_changed)}.")
    if (form := change.form) and form.baseline != form.candidate:
        yield Line(
            f"Lint score, of form only: {percent(form.baseline)} to {percent(form.candidate)}."
        )
    if shift := change.escapes:
        figures = f"{percent(shift.baseline)} to {percent(shift.candidate)}"
        yield Line(f"Called where it was not asked for: {figures} (p {shift.p_holm:.2g}).")
    if shift := change.steps:
        yield Line(
            f"Mean steps: {shift.baseline:.1f} to {shift.candidate:.1f} (p {shift.p_holm:.2g})."
        )
    if change.moved:
        yield from _moves(change)


def _moves(change: Change) -> Iterator[Block]:
    flipped = sum(each.flipped for each in change.moved)
    cut = f" The {_MOST_LISTED} largest moves follow." if len(change.moved) > _MOST_LISTED else ""
    yield Line(
        f"Utterances: {len(change.moved)} of {change.utterances} moved, {flipped} flipped.{cut}"
    )
    rows: list[tuple[str, ...]] = [
        (
            each.id,
            shortened(each.text, _MOST_CHARACTERS),
            f"{each.baseline_ok}/{each.baseline_trials}",
            f"{each.candidate_ok}/{each.candidate_trials}",
            ", ".join(f"{miss} ({count})" for miss, count in each.misses.items()),
        )
        for each in change.moved[:_MOST_LISTED]
    ]
    yield Table(("Utterance", "Text", "Baseline", "Candidate", "Misses"), rows, numeric=(2, 3))


def _edits(edits: dict[str, ToolChange]) -> Table:
    rows: list[tuple[str, ...]] = []
    for name, edit in edits.items():
        if edit.change != "changed":
            states = ("absent", "offered") if edit.change == "added" else ("offered", "absent")
            rows.append((name, "the tool", *states))
        rows += [(name, f.field, _value(f.baseline), _value(f.candidate)) for f in edit.fields]
    return Table(("Tool", "Changed", "Baseline", "Candidate"), rows)


def _value(value: object) -> str:
    if value is None:
        return "absent"
    return value if isinstance(value, str) else shortened(as_text(value), _MOST_CHARACTERS)


def _points(delta: float | None) -> str:
    return "n/a" if delta is None else f"{delta * 100:+.1f}"
