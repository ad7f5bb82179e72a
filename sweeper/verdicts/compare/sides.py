"""The two sides of a comparison, and whether they can be compared at all."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sweeper.store.folder import other_rules
from sweeper.store.identity import Identity, differences, identity
from sweeper.store.plan import BIASED
from sweeper.text.escaping import some
from sweeper.verdicts.compare.paired import Marks, mark_of
from sweeper.verdicts.rows import RunData, grouped
from sweeper.verdicts.trial_row import Row
from sweeper.verdicts.validity.result import Validity

# These name the route to a model. The served model says whether it is the same one.
_ROUTE = ("provider", "model", "endpoint")


@dataclass(frozen=True)
class Side:
    label: str
    run: RunData
    arm: str
    validity: Validity
    path: Path | None = None
    """Its run's folder."""

    @cached_property
    def rows(self) -> defaultdict[str, list[Row]]:
        """The trials that tested something, by utterance."""
        found = defaultdict(list)
        for row in self.run.of_arm(self.arm):
            # How long a scenario went on depends on how it did, but its first repeat always ran.
            if row.tested and not (self.run.skipped and row.repeat > 1):
                found[row.utterance_id].append(row)
        return found

    @cached_property
    def unproven(self) -> defaultdict[str, list[Row]]:
        """The unproven trials, by tool, journey or goal."""
        return grouped((r for r in self.run.of_arm(self.arm) if r.unproven), lambda r: r.subject)

    def marks(self, utterance: str, *, excusing: bool = False) -> Marks:
        """`excusing` takes as a pass each miss that is no evidence against the page."""
        rows, info = self.rows[utterance], self.run.info
        trials = (mark_of(row, row.passed or (excusing and bool(row.excuse))) for row in rows)
        return Marks(info.id, info.reuse_id, self.arm, tuple(trials))

    def meeting(self, arm: str) -> "Side":
        """As the baseline of this arm: its own arm of that name, or else its first."""
        return replace(self, arm=arm) if arm in self.run.plan.arms else self

    @cached_property
    def identity(self) -> Identity:
        return identity(self.run.info, self.arm)

    @property
    def withheld(self) -> set[str]:
        return self.run.info.settings.arms[self.arm].withheld


def obstacles(baseline: Side, candidate: Side) -> Iterator[str]:
    """Why no number of one side may be set against the other's."""
    if (baseline.run.info.id, baseline.arm) == (candidate.run.info.id, candidate.arm):
        yield "Both sides are the same arm of the same run. Give an earlier run, or another arm."
    if baseline.run.info.rules != candidate.run.info.rules:
        older = min(baseline, candidate, key=lambda side: side.run.info.rules)
        way_out = other_rules(older.run.info, older.path or Path(older.label))
        yield f"The sides have different scoring rules. {way_out}"
    for side in (baseline, candidate):
        if failed := side.validity.objections():
            yield f"{side.label} is INVALID ({'; '.join(failed)}). Resume or repeat that run."
        if side.run.info.settings.misses_of and baseline.run is not candidate.run:
            yield f"{side.label}: {BIASED}"
    for side, other in ((baseline, candidate), (candidate, baseline)):
        ours, theirs = side.run.info.settings, other.run.info.settings
        if theirs.executes and not ours.executes:
            yield (
                f"{other.label} executed its calls and {side.label} did not (--manifest or "
                "--no-execute), so ok means two things. Measure both the same way."
            )
        elif (
            theirs.executes
            and (theirs.allow_consequential, theirs.allow_writes)
            > (ours.allow_consequential, ours.allow_writes)
            and any(row.unexecuted and row.unproven for row in side.run.of_arm(side.arm))
        ):
            lacking = "--allow-consequential" if theirs.allow_consequential else "--allow-writes"
            held = {row.subject for row in side.run.of_arm(side.arm) if row.unexecuted}
            yield (
                f"{other.label} executed {some(sorted(held))} and {side.label} did not, so ok "
                f"means two things. Give {lacking} to both."
            )


def boundaries(baseline: Side, candidate: Side) -> Iterator[str]:
    """Why a difference might be the judge's doing and not the page's."""
    if baseline.run is candidate.run and _judge_changes(baseline, candidate):
        # There the judge is what is being compared.
        return
    served = []
    for side in (baseline, candidate):
        requests = [request for row in side.run.of_arm(side.arm) for request in row.requests]
        served.append(", ".join(sorted({model for model, _, _ in requests if model})))
        # A page that lost all its tools never reaches the judge, and that is the page's doing.
        if requests and (not served[-1] or any(sent and not m for m, _, sent in requests)):
            yield f"{side.label} did not record which model answered. Use a judge that names it."
    changes = _judge_changes(baseline, candidate)
    found = [text for key, text in changes.items() if key not in _ROUTE]
    if all(served) and served[0] != served[1]:
        found.insert(0, f"The served model was {served[0]} and is {served[1]}.")
    for name, stamp in baseline.run.info.helpers.items():
        if (now := candidate.run.info.helpers.get(name, stamp)) != stamp:
            found.append(f"The {name} has changed: {stamp['model']}, then {now['model']}.")
    if found:
        yield " ".join([*found, "Measure both sides with one judge, best as arms of one run."])


def cautions(baseline: Side, candidate: Side) -> Iterator[str]:
    """Other differences that can move a rate."""
    before, after = baseline.run.info, candidate.run.info
    yield from (text for key, text in _judge_changes(baseline, candidate).items() if key in _ROUTE)
    changed = differences(baseline.identity, candidate.identity, only=("condition", "view"))
    yield from (f"The setting {each.name} was {each.was} and is {each.now}." for each in changed)
    for side in (side for side in (baseline, candidate) if side.run.skipped):
        yield f"{side.label} stopped early, so only its first repeat is compared."
    if before.date != after.date:
        yield f"The judge was told that today is {before.date}, then {after.date}."


def _judge_changes(baseline: Side, candidate: Side) -> dict[str, str]:
    return {
        name: f"The judge's {name} was {json.dumps(was)} and is {json.dumps(now)}."
        for _, name, was, now in differences(baseline.identity, candidate.identity, only=["judge"])
    }
