"""Lays out a comparison for people."""

from collections.abc import Iterator

from sweeper.stats.rates import chance, percent
from sweeper.text.blocks import Block, Heading, Line, Table, Tone
from sweeper.text.escaping import as_text, counted, shortened, some
from sweeper.verdicts.compare.manifest_diff import ToolChange
from sweeper.verdicts.compare.result import DROPS, Change, Comparison, Moved, Overall, Tally
from sweeper.verdicts.subjects import SubjectKind, label_of, listed

_MOST_LISTED = 15
_MOST_CHARACTERS = 400
_IN_WORDS = {
    "outcome_down": "worse",
    "score_up_outcome_down": "worse, though its form is better",
    "model_version_boundary": "another judge",
    "insufficient_data": "too few trials",
    "improved": "better",
    "no_detectable_change": "no change seen",
}
_TONES: dict[str, Tone] = {**dict.fromkeys(DROPS, "bad"), "improved": "good"}
_WHY = {
    "baseline_only": "only in the baseline's suite",
    "candidate_only": "only in the candidate's suite",
    "withheld": "an arm withholds a tool that it needs",
}
_COLUMNS = ("Tool", "Verdict", "Baseline", "Candidate", "Points", "p", "Why")
_KEY = (
    "p is how often chance alone would move the rate so far that way, allowing for the number of "
    'tools. It speaks for this suite only. "Would show" means four times in five.'
)


def conclusion(comparison: Comparison, candidate: str = "The candidate") -> Line:
    changes = _changes(comparison)
    worse = [name for name, change in changes.items() if change.verdict in DROPS]
    better = [name for name, change in changes.items() if change.verdict == "improved"]
    found = [
        f"{word} on {some(names)}"
        for word, names in (("worse", worse), ("better", better))
        if names
    ]
    if comparison.exit_code == 2:
        told = f"is {found[0]}, and the rest cannot be told" if found else "cannot be judged"
        if worse:
            told = f"did {found[0]}, which may not be the page's doing"
        return Line(f"{candidate} {told}.", "warn")
    if not found:
        return Line(f"{candidate} is neither better nor worse, as far as these trials can show.")
    rest = "" if worse else ", and nothing got detectably worse"
    return Line(f"{candidate} is {', and '.join(found)}{rest}.", "bad" if worse else "good")


def comparison_blocks(
    comparison: Comparison, most: int = _MOST_LISTED, *, in_words: bool = False
) -> Iterator[Block]:
    """`most` bounds the utterances that are listed. `in_words` shows no verdict by its code."""
    changes, words = _changes(comparison), _IN_WORDS if in_words else {}
    yield Heading(f"{comparison.candidate} against {comparison.baseline}")
    yield conclusion(comparison)
    yield from (Line(reason, "bad") for reason in comparison.reasons)
    # Falls first, since a tool's rate can hide one utterance that has stopped working.
    moved = sorted(
        ((name, each) for name, change in changes.items() for each in change.moved),
        key=lambda item: (item[1].delta > 0, -abs(item[1].delta)),
    )
    broken = (m for _, m in moved if m.delta == -1 and m.candidate_trials > 1)
    if texts := some(f'"{shortened(each.text, 80)}"' for each in broken):
        yield Line(f"Always passed, and now never does: {texts}.", "warn")
    if not in_words:
        yield Line(f"Comparison: {comparison.verdict} (exit {comparison.exit_code})")
    if changes:
        subjects = _worst_first(comparison)
        # Neither the controls as a whole nor a tool that only takes calls has trials of its own.
        opens = [{"subject": name} if change.utterances else {} for _, name, change in subjects]
        rows = [(n, words.get(c.verdict, c.verdict), *_figures(c)) for n, c in changes.items()]
        tones = [_TONES.get(change.verdict, "plain") for change in changes.values()]
        yield Table(_COLUMNS, rows, (2, 3, 4, 5), opens, tones)
        yield Line(_KEY)
    if comparison.overall:
        yield from _overall(comparison.overall, any(c.ceiling for c in comparison.tools.values()))
    for each in comparison.not_compared:
        yield Line(f"Not compared: {each.name} ({_WHY[each.why]}).", "warn")
    yield from (Line(warning, "warn") for warning in comparison.warnings)
    if moved:
        yield from _moves(moved, most)
    for name, change in changes.items():
        if change.edits or change.worse or any(each.flipped for each in change.moved):
            yield Heading(f"{name}: {words.get(change.verdict, change.verdict)}")
            yield from _details(change)
    told = {name for change in changes.values() for name in change.edits}
    if others := {name: edit for name, edit in comparison.manifest.items() if name not in told}:
        yield Heading("Other changes to the manifest")
        yield _edits(others)


def _worst_first(comparison: Comparison) -> list[tuple[SubjectKind, str, Change]]:
    subjects = listed(comparison.tools, comparison.journeys, comparison.goals)
    return sorted(
        subjects, key=lambda each: (each[2].verdict not in DROPS, min(each[2].delta or 0, 0))
    )


def _changes(comparison: Comparison) -> dict[str, Change]:
    return {label_of(kind, name): change for kind, name, change in _worst_first(comparison)}


def _figures(change: Change) -> tuple[str, ...]:
    p = change.p_gain_holm if (change.delta or 0) > 0 else change.p_holm
    if change.escapes and not change.utterances:
        p = change.escapes.p_holm
    sides = (change.baseline, change.candidate)
    return (
        *(f"{side.ok}/{side.trials}" if side.trials else "n/a" for side in sides),
        _points(change.delta),
        "n/a" if change.lost_on_same_replies else chance(p),
        " ".join(_why(change)),
    )


def _why(change: Change) -> Iterator[str]:
    if change.verdict == "improved" or "rate" in change.worse:
        yield f"From {percent(change.baseline.rate)} to {percent(change.candidate.rate)}."
    if change.lost_on_same_replies:
        yield f"{change.lost_on_same_replies} passes were lost on the same replies."
    if "escapes" in change.worse and (shift := change.escapes):
        yield f"Called unasked more: {percent(shift.baseline)} to {percent(shift.candidate)}."
    if "steps" in change.worse and (shift := change.steps):
        yield f"More steps: {shift.baseline:.1f} to {shift.candidate:.1f}."
    if change.verdict not in ("no_detectable_change", "insufficient_data"):
        return
    if (gain := change.needed_for_gain) and gain.trials > change.candidate.trials:
        yield f"If this gain is real, about {gain.trials:,} trials a side would show it."
    elif change.mde and (needed := change.needed):
        yield (
            f"A drop of {change.mde * 100:.0f} points would show; one of "
            f"{needed.effect * 100:.0f} needs {needed.trials:,} trials a side."
        )
    elif change.mde:
        yield f"A drop of {change.mde * 100:.0f} points would show."
    elif change.needed:
        yield "Too few trials to be sure of seeing any drop."


def _overall(overall: Overall, ceiling: bool) -> Iterator[Block]:
    before, after = overall.baseline, overall.candidate
    rates = f"{percent(before.rate)} to {percent(after.rate)}"
    text = f"All tools: {rates}, {_points(overall.delta)} points"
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
    cost = "" if tally.cost_per_ok is None else f" (cost {tally.cost_per_ok:.5f})"
    return f"{tally.tokens_per_ok:,.0f} tokens{cost}"


def _details(change: Change) -> Iterator[Block]:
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
        yield Line(f"Called where it was not asked for: {figures} (p {chance(shift.p_holm)}).")
    if shift := change.steps:
        figures = f"{shift.baseline:.1f} to {shift.candidate:.1f}"
        yield Line(f"Mean steps: {figures} (p {chance(shift.p_holm)}).")
    if change.moved:
        flipped = sum(each.flipped for each in change.moved)
        moved = (
            f"{len(change.moved)} of {change.utterances}"
            if change.utterances
            else len(change.moved)
        )
        yield Line(f"Utterances: {moved} moved, {flipped} flipped.")


def _moves(moved: list[tuple[str, Moved]], most: int) -> Iterator[Block]:
    yield Heading("Utterances that moved, the largest falls first")
    fell = [item for item in moved if item[1].delta < 0]
    # Room is kept for gains, however many utterances fell a little.
    listed = fell[: max(most - (len(moved) - len(fell)), most * 2 // 3)]
    listed += moved[len(fell) :][: most - len(listed)]
    rows: list[tuple[str, ...]] = [
        (
            shortened(each.text, _MOST_CHARACTERS),
            each.id,
            name,
            f"{each.baseline_ok}/{each.baseline_trials}",
            f"{each.candidate_ok}/{each.candidate_trials}",
            f"{'Candidate' if each.delta < 0 else 'Baseline'}: {counted(each.misses)}",
        )
        for name, each in listed
    ]
    columns = ("Utterance", "Id", "Tool", "Baseline", "Candidate", "Misses of the worse side")
    yield Table(columns, rows, (3, 4), [{"utterance": each.id} for _, each in listed])
    if len(moved) > len(listed):
        yield Line(f"The JSON has {len(moved) - len(listed):,} more.")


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
