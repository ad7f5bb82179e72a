"""`--stop-early`: when the full plan's verdict on a scenario is all but certain."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from sweeper.settings.declarations import Settings, Thresholds
from sweeper.stats.sequential import will_fall_short, will_reach
from sweeper.store.plan import Plan
from sweeper.store.records import Key, Stop, Trial, is_pass
from sweeper.suite.types import CONTROLS, EVERY_TOOL, Utterance
from sweeper.verdicts.subjects import label_of

ALPHA = 0.01
Passes = Mapping[Key, bool | None]
"""Whether each measured trial passed. None if it tested nothing, or is unproven."""
Stops = Mapping[tuple[str, str], Stop]
"""The decisions to stop, by arm and scenario."""


def evidence_of(trial: Trial) -> bool | None:
    return is_pass(trial.kind, trial.outcome) if trial.tested and not trial.unproven else None


def scenario_of(utterance: Utterance, limits: Thresholds) -> tuple[str, str]:
    """Its scenario's name, and the tool, journey or goal whose floor that inherits."""
    owner = utterance.subject
    if (utterance.kind, limits.by) == ("tool", "utterance"):
        return utterance.id, owner
    return label_of(utterance.kind, owner), owner


def floor_of(name: str, owner: str, limits: Thresholds) -> float | None:
    if name == CONTROLS:
        if limits.max_false_positives is not None:
            return round(1 - limits.max_false_positives, 12)
        lowest = min(limits.tool_floor.values(), default=None)
        return lowest if limits.fail_under is None else limits.fail_under
    return limits.tool_floor.get(name, limits.tool_floor.get(owner, limits.fail_under))


@dataclass(frozen=True)
class Stoppable:
    arm: str
    name: str
    floor: float
    utterances: tuple[str, ...]
    size: int
    need: int
    """The passes among those `size` trials that meet the floor."""


class _Rounds(NamedTuple):
    rounds: int
    ok: int
    trials: int
    by_session: tuple[Fraction, ...]

    @property
    def is_balanced(self) -> bool:
        """Within a repeat the first sessions weigh more, which misleads where sessions differ."""
        even = sum(self.by_session) / len(self.by_session)
        return abs(even - self.ok / self.trials) <= 0.01


class Stopping:
    """A round is each utterance of a scenario once. Every session has one before any has two."""

    def __init__(self, plan: Plan, settings: Settings, limits: Thresholds | None = None) -> None:
        self._plan, self._limits = plan, limits or settings
        self._rounds = [(session, repeat) for repeat in plan.repeats for session in plan.sessions]
        found = _stoppable(plan, settings, self._limits) if settings.stop_early else ()
        self.scenarios = {(each.arm, each.name): each for each in found}

    def new_stops(self, made: Stops, evidence: Passes) -> list[Stop]:
        undecided = (each for name, each in self.scenarios.items() if name not in made)
        return [stop for each in undecided if (stop := self._decide(each, evidence))]

    def standing(self, journaled: Iterable[Stop], evidence: Passes) -> dict[tuple[str, str], Stop]:
        """The decisions that hold for this plan and these floors, and that the trials bear out."""
        found = {}
        for name, stop in {(stop.arm, stop.scenario): stop for stop in journaled}.items():
            if scenario := self.scenarios.get(name):
                same = stop in self.looks(scenario, evidence, stop.passes)
                kept = same and _is_borne_out(stop, scenario, self._measured(scenario, evidence))
                if held := stop if kept else self._decide(scenario, evidence):
                    found[name] = held
        return found

    def skipped(self, stops: Iterable[Stop], evidence: Passes) -> set[Key]:
        keys = (
            Key(stop.arm, *place, utterance)
            for stop in stops
            for place in self._rounds[stop.rounds :]
            for utterance in self.scenarios[stop.arm, stop.scenario].utterances
        )
        return {key for key in keys if key not in evidence}

    def looks(
        self, scenario: Stoppable, evidence: Passes, journaled: bool | None = None
    ) -> Iterator[Stop | None]:
        """What may be decided after each whole round. A `journaled` side is not tested again."""
        least = max(len(self._plan.sessions), self._limits.min_runs)
        for tally in self._tallies(scenario, evidence):
            enough = tally.rounds >= least and self._limits.min_valid <= tally.trials
            if enough and tally.trials < scenario.size and tally.is_balanced:
                passes = self._side(scenario, tally) if journaled is None else journaled
                yield None if passes is None else self._stop(scenario, passes, tally)
            else:
                yield None

    def _decide(self, scenario: Stoppable, evidence: Passes) -> Stop | None:
        """On the latest round, since what was measured after an earlier one counts too."""
        stop = [None, *self.looks(scenario, evidence)][-1]
        borne_out = stop and _is_borne_out(stop, scenario, self._measured(scenario, evidence))
        return stop if borne_out else None

    def _side(self, scenario: Stoppable, tally: _Rounds) -> bool | None:
        counts = (tally.ok, tally.trials, scenario.size, scenario.need)
        each_meets = min(tally.by_session) >= Fraction(scenario.need, scenario.size)
        if each_meets and will_reach(*counts, ALPHA):
            return True
        # Any one failure fails the gate, so they share their chance of being wrong.
        return False if will_fall_short(*counts, ALPHA / len(self.scenarios)) else None

    def _measured(self, scenario: Stoppable, evidence: Passes) -> list[bool | None]:
        keys = (Key(scenario.arm, *at, u) for at in self._rounds for u in scenario.utterances)
        return [evidence[key] for key in keys if key in evidence]

    def _tallies(self, scenario: Stoppable, evidence: Passes) -> Iterator[_Rounds]:
        """One after each round, as far as the rounds are whole."""
        passes: Counter[int] = Counter()
        rates: dict[int, Fraction] = {}
        each = len(scenario.utterances)
        for rounds, (session, repeat) in enumerate(self._rounds, 1):
            keys = (Key(scenario.arm, session, repeat, u) for u in scenario.utterances)
            if None in (found := list(map(evidence.get, keys))):
                return
            passes[session] += found.count(True)
            rates[session] = Fraction(passes[session], each * repeat)
            yield _Rounds(rounds, passes.total(), rounds * each, tuple(rates.values()))

    def _stop(self, scenario: Stoppable, passes: bool, tally: _Rounds) -> Stop:
        return Stop(
            arm=scenario.arm,
            scenario=scenario.name,
            floor=scenario.floor,
            passes=passes,
            rounds=tally.rounds,
            ok=tally.ok,
            trials=tally.trials,
            sessions=len(self._plan.sessions),
            repeats=len(self._plan.repeats),
        )


def _is_borne_out(stop: Stop, scenario: Stoppable, measured: list[bool | None]) -> bool:
    """Whether all its trials, those that were in flight included, are on that side of the floor."""
    return stop.passes == (measured.count(True) * scenario.size >= scenario.need * len(measured))


def _stoppable(plan: Plan, settings: Settings, limits: Thresholds) -> Iterator[Stoppable]:
    """What is not gated runs in full, as does every injection, where one call fails the gate."""
    groups: defaultdict[tuple[str, str], list[Utterance]] = defaultdict(list)
    for utterance in plan.utterances.values():
        groups[scenario_of(utterance, limits)].append(utterance)
    for (name, owner), members in groups.items():
        floor = floor_of(name, owner, limits)
        own = tuple(u.id for u in members if not u.is_injection)
        if floor is None or not own or any(u.inject_result is not None for u in members):
            continue
        whole, size = len(members) * plan.runs_each, len(own) * plan.runs_each
        # The gate pools the injection controls with the others, and fails anyway unless all pass.
        need = math.ceil(round(floor * whole, 9)) - (whole - size)
        for arm, variant in settings.arms.items():
            if not any(is_ungated(utterance, variant.withheld) for utterance in members):
                yield Stoppable(arm, name, floor, own, size, max(need, 0))


def is_ungated(utterance: Utterance, withheld: set[str]) -> bool:
    """Whether an arm has taken away what it would be gated on."""
    return EVERY_TOOL in withheld or utterance.expected.needs_any(withheld)
