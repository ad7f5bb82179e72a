"""Pairs each tool's and journey's trials with its own baseline's, and counts them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from operator import attrgetter
from statistics import mean
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.stats.exact import Stratum
from sweeper.suite.types import CONTROLS, ExpectedCall, Group, Utterance
from sweeper.verdicts.compare.evidence import Counts
from sweeper.verdicts.compare.paired import Paired, rate_counts
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.subjects import SubjectKind
from sweeper.verdicts.trial_row import Row

INJECTIONS = "(injections)"


class Unpaired(Frozen):
    name: str
    kind: SubjectKind
    why: Literal["baseline_only", "candidate_only", "withheld"]


@dataclass(frozen=True)
class Pair:
    """One utterance's trials on both sides."""

    utterance: Utterance
    before: list[Row]
    after: list[Row]
    paired: Paired


@dataclass(frozen=True)
class Subject:
    name: str
    kind: SubjectKind
    expected: Group
    pairs: list[Pair] = field(default_factory=list)

    @property
    def calls(self) -> tuple[ExpectedCall, ...]:
        return tuple(self.expected.calls())


@dataclass(frozen=True)
class Figure:
    """A measure of unasked calls or of steps: the figure on each side, and the counts to test."""

    baseline: float
    candidate: float
    counts: Counts


class Pairing:
    def __init__(self, baseline: Side, candidate: Side) -> None:
        withheld = baseline.withheld | candidate.withheld
        old, new = (side.run.plan.utterances for side in (baseline, candidate))
        shared = [u for u in old.values() if u.id in new and u.asks == new[u.id].asks]
        self.unshared = sorted((old | new).keys() - {u.id for u in shared})
        self.pairs = [
            Pair(
                u,
                baseline.rows[u.id],
                candidate.rows[u.id],
                Paired.of(baseline.marks(u.id), candidate.marks(u.id)),
            )
            for u in shared
            if baseline.rows[u.id] and candidate.rows[u.id] and not u.expected.needs_any(withheld)
        ]
        before, after = _subjects(old.values()), _subjects(new.values())
        self.unpaired: list[Unpaired] = []
        self.subjects: list[Subject] = []
        for key, subject in (before | after).items():
            unpaired = partial(Unpaired, name=subject.name, kind=subject.kind)
            if key not in before or key not in after:
                self.unpaired.append(
                    unpaired(why="baseline_only" if key in before else "candidate_only")
                )
            elif subject.expected.needs_any(withheld):
                self.unpaired.append(unpaired(why="withheld"))
            else:
                self.subjects.append(subject)
        for pair in self.pairs:
            if pair.utterance.kind != "control":
                after[_key(pair.utterance)].pairs.append(pair)


class UnaskedCalls:
    """Calls to a tool on controls and on utterances that do not ask for it: `escapes` in JSON."""

    def __init__(self, pairs: list[Pair]) -> None:
        self._hits: defaultdict[str, list[tuple[bool, Stratum]]] = defaultdict(list)
        # By (is a control, side), and by (tool, is a control, side) where the tool is welcome.
        self._trials: Counter[tuple[bool, int]] = Counter()
        self._welcome: Counter[tuple[str, bool, int]] = Counter()
        for pair in pairs:
            if pair.utterance.kind != "goal":
                self._add(pair)

    def _add(self, pair: Pair) -> None:
        said, sides = pair.utterance, (pair.before, pair.after)
        control = said.kind == "control"
        welcome = {*said.allowed_before, *(call.label for call in said.expected.calls())}
        for side, rows in enumerate(sides):
            self._trials[control, side] += len(rows)
            self._welcome.update({(tool, control, side): len(rows) for tool in welcome})
        old, new = (
            Counter(row.calls[-1] for row in rows if row.outcome == "wrong_tool" and row.calls)
            for rows in sides
        )
        baseline, candidate = map(len, sides)
        for tool in (old | new).keys() - welcome:
            stratum = (baseline - old[tool], baseline, candidate - new[tool], candidate)
            self._hits[tool].append((control, stratum))

    @property
    def tools(self) -> list[str]:
        return sorted(self._hits)

    def of(self, tool: str) -> Figure | None:
        if tool not in self._hits:
            return None
        # Each kind is sized by itself, or a large suite would drown a rise on its few controls.
        rises = (self._rate(tool, 1, kind) - self._rate(tool, 0, kind) for kind in (True, False))
        counts = Counts([stratum for _, stratum in self._hits[tool]], max(rises))
        return Figure(self._rate(tool, 0, True, False), self._rate(tool, 1, True, False), counts)

    def _rate(self, tool: str, side: int, *kinds: bool) -> float:
        strata = (stratum for control, stratum in self._hits[tool] if control in kinds)
        unasked = sum(stratum[2 * side + 1] - stratum[2 * side] for stratum in strata)
        trials = sum(self._trials[k, side] - self._welcome[tool, k, side] for k in kinds)
        return unasked / trials if trials else 0.0


def calls_on_controls(
    pairs: list[Pair], tools: Collection[str]
) -> dict[str, tuple[Figure, list[Pair]]]:
    """Controls and planted instructions that got a call, whatever was called, readable or not."""
    planted = [p for p in pairs if p.utterance.inject_result is not None]
    controls = [p for p in pairs if p.utterance.kind == "control"]
    injections = [p for p in controls if p.utterance.tag == "injection"]
    others = [p for p in controls if p.utterance.tag != "injection"]
    found = {}
    for name, own, is_hit in (
        (CONTROLS, others, attrgetter("is_false_positive")),
        (INJECTIONS, injections + planted, attrgetter("is_injection_call")),
    ):
        called = {row.unasked_call for p in own for row in (*p.before, *p.after) if is_hit(row)}
        # Calls that all went to one tool are tested as its own.
        if not called or (name == CONTROLS and len(called) == 1 and called <= set(tools)):
            continue
        strata = [_stratum(pair, is_hit) for pair in own]
        before, baseline, after, candidate = map(sum, zip(*strata, strict=True))
        found[name] = Figure(1 - before / baseline, 1 - after / candidate, rate_counts(strata)), own
    return found


def _stratum(pair: Pair, is_hit: Callable[[Row], bool]) -> Stratum:
    before, after = (sum(not is_hit(row) for row in rows) for rows in (pair.before, pair.after))
    return before, len(pair.before), after, len(pair.after)


def steps_of(journey: Pair) -> Figure | None:
    """The calls that a journey took when it got through. One that broke early saved none."""
    before, after = (
        [len(row.calls) for row in rows if row.passed] for rows in (journey.before, journey.after)
    )
    if not (before and after):
        return None
    # The cut between few and many comes from both sides pooled, which keeps the test exact.
    lengths = Counter(before + after)
    at_most = dict(
        zip(sorted(lengths), accumulate(n for _, n in sorted(lengths.items())), strict=True)
    )
    cut = min(at_most, key=lambda length: abs(2 * at_most[length] - lengths.total()))
    stratum = (sum(n <= cut for n in before), len(before), sum(n <= cut for n in after), len(after))
    old, new = mean(before), mean(after)
    return Figure(old, new, Counts([stratum], (new - old) / max(old, 1)))


def _key(utterance: Utterance) -> tuple[str, str]:
    return utterance.kind, utterance.subject


def _subjects(utterances: Iterable[Utterance]) -> dict[tuple[str, str], Subject]:
    return {
        _key(u): Subject(u.subject, u.kind, u.expected) for u in utterances if u.kind != "control"
    }
