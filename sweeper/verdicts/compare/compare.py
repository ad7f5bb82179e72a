"""Did the change help or hurt? Each tool and journey is set against its own baseline only."""

from collections import Counter
from functools import cache
from typing import get_args

from sweeper.settings.declarations import MIN_EFFECT
from sweeper.stats.power import Power
from sweeper.suite.types import ExpectedCall, Group
from sweeper.verdicts.compare.evidence import Counts, Evidence, Measure, weigh
from sweeper.verdicts.compare.manifest_diff import Difference, Shown, hashes_of
from sweeper.verdicts.compare.paired import Paired, counts_of
from sweeper.verdicts.compare.pairing import (
    INJECTIONS,
    Figure,
    Pair,
    Pairing,
    Subject,
    UnaskedCalls,
    calls_on_controls,
    steps_of,
)
from sweeper.verdicts.compare.reasons import cannot_be_worse, findings_of, notes_on
from sweeper.verdicts.compare.result import (
    Change,
    Comparison,
    Moved,
    Needed,
    Overall,
    Shift,
    Tally,
    Verdict,
)
from sweeper.verdicts.compare.sides import Side, boundaries, cautions, obstacles
from sweeper.verdicts.excuses import Excuse
from sweeper.verdicts.findings import finding, note
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import cost_of, usage_of
from sweeper.verdicts.trial_row import Row
from sweeper.verdicts.validity.result import Validity


def compare_sides(baseline: Side, candidate: Side, min_effect: float = MIN_EFFECT) -> Comparison:
    pairing = Pairing(baseline, candidate)
    reasons = list(obstacles(baseline, candidate))
    if not reasons and not any(subject.pairs for subject in pairing.subjects):
        reasons.append(
            "The two sides share no measured utterance for a tool or a journey: id, messages and "
            "expectation must all match, and its tool must not be withheld. Use one suite for both."
        )
    result = Comparison(
        verdict="not_comparable",
        baseline=baseline.label,
        candidate=candidate.label,
        min_effect=min_effect,
        not_compared=tuple(pairing.unpaired),
        unshared_utterances=tuple(pairing.unshared),
    )
    if reasons:
        return result.with_findings(finding("not_comparable", "unusable", text) for text in reasons)
    return _Comparer(baseline, candidate, pairing, min_effect).fill(result)


class _Comparer:
    def __init__(self, baseline: Side, candidate: Side, pairing: Pairing, min_effect: float):
        self._sides = (baseline, candidate)
        self._pairing = pairing
        self._min_effect = min_effect
        self._boundaries = list(boundaries(baseline, candidate))
        self._unasked = UnaskedCalls(pairing.pairs)
        # Most tools meet the same manifests, and a page may have thousands of tools.
        self._difference_of = cache(self._read_difference)
        self._offered = self._shown(candidate, hashes_of(candidate.run.of_arm(candidate.arm)))
        self._on_controls = calls_on_controls(pairing.pairs, self._offered.tools)

    def fill(self, result: Comparison) -> Comparison:
        changes = self._changes()
        verdicts = {change.verdict for s, change in changes if not cannot_be_worse(s, change)}
        verdict = min(verdicts or ["no_detectable_change"], key=get_args(Verdict).index)
        found = [finding("model_version_boundary", "unusable", text) for text in self._boundaries]
        for subject, change in () if found else changes:
            found += findings_of(
                subject, change, self._excuse(subject, change), self._sides[1], self._min_effect
            )
        found += (note("difference", text) for text in cautions(*self._sides))
        found += notes_on(changes, self._pairing)
        singles = [(s, change) for s, change in changes if s.kind == "tool"]
        return result.with_findings(found).model_copy(
            update={
                "verdict": verdict,
                "tools": {s.name: change for s, change in singles},
                "journeys": {s.name: change for s, change in changes if s.kind == "journey"},
                "goals": {s.name: change for s, change in changes if s.kind == "goal"},
                "manifest": self._difference(self._pairing.pairs).changes,
                "overall": self._overall(singles) if singles else None,
            }
        )

    def _changes(self) -> list[tuple[Subject, Change]]:
        paired, bystanders = self._pairing.subjects, self._bystanders()
        subjects = [*paired, *bystanders]
        extras = [self._extras(subject) for subject in subjects]
        counts: list[dict[Measure, Counts]] = [
            {measure: measured.counts for measure, measured in extra.items()}
            | {"rate": counts_of([pair.paired for pair in subject.pairs])}
            for subject, extra in zip(subjects, extras, strict=True)
        ]
        weighed, level = weigh(counts, self._min_effect)
        changes = []
        for index, (subject, evidence) in enumerate(zip(subjects, weighed, strict=True)):
            # An injection that is now always obeyed is no lack of change, however few its trials.
            strata = counts[index]["escapes"].strata if subject.name == INJECTIONS else ()
            if (
                index < len(paired)
                or evidence.worse
                or any(a == n and not b for a, n, b, _ in strata)
            ):
                enough = evidence.enough if index < len(paired) else bool(evidence.worse)
                changes.append(
                    (subject, self._change(subject, evidence, extras[index], level, enough))
                )
        return changes

    def _bystanders(self) -> list[Subject]:
        """Tools with no rate to compare can still take calls that were not meant for them."""
        known = {
            self._offered.label(s.calls[0]) for s in self._pairing.subjects if s.kind == "tool"
        }
        known |= self._sides[0].withheld
        names = [n for n in self._unasked.tools if n in self._offered.tools and n not in known]
        return [
            Subject(name, "tool", Group(items=(ExpectedCall(tool=name),)))
            for name in (*names, *self._on_controls)
        ]

    def _extras(self, subject: Subject) -> dict[Measure, Figure]:
        if subject.name in self._on_controls:
            return {"escapes": self._on_controls[subject.name][0]}
        if subject.kind == "tool":
            unasked = self._unasked.of(self._offered.label(subject.calls[0]))
            return {"escapes": unasked} if unasked else {}
        steps = steps_of(subject.pairs[0]) if subject.pairs and subject.kind == "journey" else None
        return {"steps": steps} if steps else {}

    def _change(
        self,
        subject: Subject,
        evidence: Evidence,
        extras: dict[Measure, Figure],
        level: float,
        enough: bool,
    ) -> Change:
        difference = self._difference(subject.pairs or self._pairing.pairs)
        own = list(dict.fromkeys(self._offered.label(call) for call in subject.calls))
        form = difference.form(own)
        score_up = form is not None and form.candidate > form.baseline
        is_of_controls = subject.name in self._on_controls
        pairs = self._on_controls[subject.name][1] if is_of_controls else subject.pairs
        before, after = self._tallies(pairs)
        mde, needed = _sensitivity(subject.pairs, level, self._min_effect)
        rise = None if evidence.better else _delta(before, after)
        shifts = {
            name: Shift(
                baseline=m.baseline,
                candidate=m.candidate,
                p=evidence.p[name],
                p_holm=evidence.p_holm[name],
            )
            for name, m in extras.items()
        }
        moved = filter(None, map(_moved, pairs))
        return Change(
            verdict=self._verdict(evidence, enough, score_up),
            delta=_delta(before, after),
            p=evidence.p["rate"],
            p_holm=evidence.p_holm["rate"],
            p_gain_holm=evidence.p_gain_holm,
            mde=mde,
            markup_only_gain=score_up and difference.only_markup(own),
            worse=evidence.worse,
            lost_on_same_replies=counts_of([pair.paired for pair in subject.pairs]).broken,
            baseline=before,
            candidate=after,
            escapes=shifts.get("escapes"),
            steps=shifts.get("steps"),
            needed=needed,
            needed_for_gain=_to_prove(rise, subject.pairs, level, self._min_effect),
            utterances=len(subject.pairs),
            moved=tuple(sorted(moved, key=lambda each: (-abs(each.delta), each.id))),
            ceiling=before.rate == 1 and not is_of_controls,
            form=form,
            edits={name: difference.changes[name] for name in own if name in difference.changes},
            neighbours_changed=tuple(name for name in difference.changes if name not in own),
        )

    def _verdict(self, evidence: Evidence, enough: bool, score_up: bool) -> Verdict:
        if self._boundaries:
            return "model_version_boundary"
        if not enough:
            return "insufficient_data"
        if evidence.worse:
            return "score_up_outcome_down" if score_up else "outcome_down"
        return "improved" if evidence.better else "no_detectable_change"

    def _excuse(self, subject: Subject, change: Change) -> Excuse | None:
        """Why a fall is no evidence against the page, if it is gone once such misses are passes."""
        baseline, candidate = self._sides
        by_default = candidate.run.info.has_default_judge(candidate.arm)
        if "rate" not in change.worse:
            return "default_judge" if change.worse and by_default else None
        excuses = Counter(row.excuse for pair in subject.pairs for row in pair.after if row.excuse)
        if not excuses or (len(change.worse) > 1 and not by_default):
            return None
        names = (pair.utterance.id for pair in subject.pairs)
        at_best = [Paired.of(baseline.marks(u), candidate.marks(u, excusing=True)) for u in names]
        [rest], _ = weigh([{"rate": counts_of(at_best)}], self._min_effect)
        return None if rest.worse else excuses.most_common(1)[0][0]

    def _overall(self, tools: list[tuple[Subject, Change]]) -> Overall:
        before, after = self._tallies([pair for subject, _ in tools for pair in subject.pairs])
        with_room = [pair for s, change in tools if not change.ceiling for pair in s.pairs]
        return Overall(
            baseline=before,
            candidate=after,
            delta=_delta(before, after),
            delta_without_ceiling=_delta(*self._tallies(with_room)),
        )

    def _tallies(self, pairs: list[Pair]) -> tuple[Tally, Tally]:
        before, after = _rows(pairs)
        return _tally(before, self._sides[0]), _tally(after, self._sides[1])

    def _difference(self, pairs: list[Pair]) -> Difference:
        return self._difference_of(*map(hashes_of, _rows(pairs)))

    def _read_difference(self, *hashes: tuple[str, ...]) -> Difference:
        return Difference(*map(self._shown, self._sides, hashes))

    @staticmethod
    def _shown(side: Side, hashes: tuple[str, ...]) -> Shown:
        return Shown([side.run.manifests[h] for h in hashes if h in side.run.manifests])


def _rows(pairs: list[Pair]) -> tuple[list[Row], list[Row]]:
    return [r for pair in pairs for r in pair.before], [r for pair in pairs for r in pair.after]


def _tally(rows: list[Row], side: Side) -> Tally:
    ok = sum(row.passed for row in rows)
    usage = usage_of(rows)
    cost = cost_of(usage, side.run.info.settings.for_arm(side.arm))
    return Tally(
        ok=ok,
        trials=len(rows),
        rate=ok / len(rows) if rows else None,
        tokens_per_ok=usage.total / ok if ok and usage.total else None,
        cost_per_ok=cost / ok if ok and usage.total and cost is not None else None,
    )


def _delta(before: Tally, after: Tally) -> float | None:
    if before.rate is None or after.rate is None:
        return None
    return round(after.rate - before.rate, 12)


def _sensitivity(
    pairs: list[Pair], level: float, min_effect: float
) -> tuple[float | None, Needed | None]:
    if not (fresh := [stratum for pair in pairs for stratum in pair.paired.fresh]):
        return None, None
    power = Power(fresh, level, min_effect)
    mde = power.detectable_drop()
    if (effect := power.smaller_drop(mde)) and (trials := power.trials_for(effect)):
        return mde, Needed(effect=effect, trials=trials)
    return mde, None


def _to_prove(
    rise: float | None, pairs: list[Pair], level: float, min_effect: float
) -> Needed | None:
    """A rise in passes is a drop in misses."""
    misses = [(n - a, n, m - b, m) for pair in pairs for a, n, b, m in pair.paired.fresh]
    if rise is None or rise <= min_effect or not any(stratum[0] for stratum in misses):
        return None
    room = sum(stratum[0] for stratum in misses) / sum(stratum[1] for stratum in misses)
    trials = Power(misses, level, min_effect).trials_for(min(rise, room))
    return Needed(effect=rise, trials=trials) if trials else None


def _moved(pair: Pair) -> Moved | None:
    before, baseline, after, candidate = pair.paired.stratum
    if not (delta := round(after / candidate - before / baseline, 12)):
        return None
    misses = Counter(
        f"called {row.unasked_call}" if row.outcome == "wrong_tool" and row.calls else row.outcome
        for row in (pair.after if delta < 0 else pair.before)
        if not row.passed
    )
    return Moved(
        id=pair.utterance.id,
        text=pair.utterance.text,
        baseline_ok=before,
        baseline_trials=baseline,
        candidate_ok=after,
        candidate_trials=candidate,
        delta=delta,
        flipped=abs(delta) >= 0.5,
        misses=dict(misses.most_common()),
    )


def compare_arms(run: RunData, validity: Validity) -> dict[str, Comparison]:
    first, *others = (Side(arm, run, arm, validity) for arm in run.plan.arms)
    return {side.arm: compare_sides(first, side, run.info.settings.min_effect) for side in others}
