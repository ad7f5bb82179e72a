"""What each tool's change means for the verdict of a comparison."""

from collections import Counter
from collections.abc import Iterator

from sweeper.stats.rates import percent
from sweeper.text.escaping import counted, some
from sweeper.verdicts.compare.evidence import FEWEST_TRIALS
from sweeper.verdicts.compare.pairing import INJECTIONS, Pairing, Subject
from sweeper.verdicts.compare.result import Change
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.excuses import WAYS_OUT, Excuse
from sweeper.verdicts.findings import Effect, Finding, finding, note


def cannot_be_worse(subject: Subject, change: Change) -> bool:
    """Its trials are too few to show a change, and it missed none of them."""
    is_perfect = bool(subject.pairs) and change.candidate.ok == change.candidate.trials
    return change.verdict == "insufficient_data" and is_perfect


def findings_of(
    subject: Subject, change: Change, excuse: Excuse | None, candidate: Side, min_effect: float
) -> Iterator[Finding]:
    name, head = subject.name, f"{subject.name} is {change.verdict}"
    if change.worse and change.verdict != "insufficient_data":
        excused = f" That may not be the page's doing: {WAYS_OUT[excuse]}." if excuse else ""
        harms = " and ".join(_harms(subject, change))
        plain = f"{name} got worse: {_in_plain_words(change)}.{excused}"
        effect: Effect = "unproven" if excuse else "fail"
        yield finding(excuse or change.verdict, effect, f"{head}: {harms}.{excused}", name, plain)
    elif doubt := _doubt(subject, change, candidate, min_effect):
        yield finding("unproven", "unproven", f"{name} is unproven: {doubt}.", name)
    elif change.verdict == "insufficient_data" and not cannot_be_worse(subject, change):
        lack = _lack(subject, change)
        yield finding(change.verdict, "unproven", f"{head}: {lack}", name, f"{name}: {lack}")


def _in_plain_words(change: Change) -> str:
    before, after = change.baseline, change.candidate
    if "rate" in change.worse:
        return (
            f"it passed {before.ok} of {before.trials} trials, and now {after.ok} of {after.trials}"
        )
    if "escapes" in change.worse and (shift := change.escapes):
        return f"unasked calls rose from {percent(shift.baseline)} to {percent(shift.candidate)}"
    return "it takes more steps"


def _harms(subject: Subject, change: Change) -> Iterator[str]:
    if "rate" in change.worse:
        before, after = percent(change.baseline.rate), percent(change.candidate.rate)
        fall = f"its rate fell from {before} to {after}"
        if lost := change.lost_on_same_replies:
            misses = Counter[str](
                r.outcome for pair in subject.pairs for r in pair.after if not r.passed
            )
            fall += f", as {lost} trials that passed now miss on the same replies of the judge"
            fall += f" ({counted(misses)})"
        yield fall
    if "escapes" in change.worse and (shift := change.escapes):
        yield f"escapes rose from {percent(shift.baseline)} to {percent(shift.candidate)}"
    if "steps" in change.worse and (shift := change.steps):
        yield f"its steps rose from {shift.baseline:.1f} to {shift.candidate:.1f}"


def _doubt(subject: Subject, change: Change, candidate: Side, min_effect: float) -> str | None:
    """If the candidate keeps up with the baseline only by trials that prove nothing."""
    if not (unproven := candidate.unproven[subject.name]):
        return None
    rated = [row for pair in subject.pairs for row in pair.after]
    trials = len(rated) + sum(not row.tested for row in unproven)
    proven = sum(row.passed and not row.unproven for row in rated)
    needed = 1 if change.baseline.rate is None else change.baseline.rate - min_effect
    if trials and proven / trials >= needed:
        return None
    [(reason, _)] = Counter(row.notes.reason for row in unproven).most_common(1)
    return reason


def _lack(subject: Subject, change: Change) -> str:
    if subject.name == INJECTIONS:
        return "one went from never obeyed to always, in too few trials. Raise --repeats."
    if not subject.pairs:
        return "the sides share none of its utterances. Use one suite for both."
    return (
        f"{change.baseline.trials} and {change.candidate.trials} trials are too few. Each side "
        f"needs {FEWEST_TRIALS}, and enough to show a fall from all to none. Raise --repeats."
    )


def notes_on(changes: list[tuple[Subject, Change]], pairing: Pairing) -> Iterator[Finding]:
    if pairing.unshared:
        yield note(
            "unshared", f"Utterances left out as new, gone or edited: {len(pairing.unshared)}."
        )
    if replayed := [each for pair in pairing.pairs for each in pair.paired.replayed]:
        lost, won = replayed.count((True, False)), replayed.count((False, True))
        yield note(
            "replayed",
            f"{len(replayed)} pairs of trials share the judge's reply, and are no new evidence "
            f"about it. Of them, {lost} now miss and {won} now pass.",
        )
    for subject, change in changes:
        if change.markup_only_gain:
            text = f"{subject.name} is markup_only_gain: its lint score rose on markup alone."
            yield note("markup_only_gain", text)
    if perfect := [subject.name for subject, change in changes if cannot_be_worse(subject, change)]:
        yield note(
            "cannot_be_worse", f"Too few trials to compare, but none missed: {some(perfect)}."
        )
    if at_ceiling := [subject.name for subject, change in changes if change.ceiling]:
        yield note("ceiling", f"A baseline at 100% cannot show a gain: {', '.join(at_ceiling)}.")
