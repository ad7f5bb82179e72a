"""Gates a run: which scenarios it has, and what keeps the gate from answering."""

from collections import Counter, defaultdict
from itertools import product

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.arm import Arm
from sweeper.settings.declarations import Settings, Thresholds
from sweeper.stats.rates import percent
from sweeper.store.plan import BIASED, Plan
from sweeper.store.records import Stop
from sweeper.suite.types import CONTROLS, EVERY_TOOL, PLACEHOLDER
from sweeper.text.escaping import some
from sweeper.verdicts.gate.floors import (
    ScenarioCounts,
    conclude,
    idle_limits,
    if_inside,
    judge_scenario,
    unknown_floors,
    unlimited,
)
from sweeper.verdicts.gate.result import Gate, Scenario
from sweeper.verdicts.rows import Row, RunData
from sweeper.verdicts.stopping import Stopping, Stops, floor_of, is_ungated, scenario_of
from sweeper.verdicts.validity.result import Validity
from sweeper.verdicts.validity.trial_checks import holds_back

_AFTER_THE_CALLS = ("ok", "wrong_state", "wrong_answer")
_GO_ON = "Resume it with this threshold, or with SWEEPER_STOP_EARLY=false."


def gate_run(run: RunData, limits: Thresholds, validity: Validity) -> Gate:
    obstacles = validity.objections()
    if run.info.settings.misses_of and limits.has_threshold:
        return conclude((), [*obstacles, BIASED])
    if limits.has_threshold:
        obstacles += _ungateable(run.plan, run.info.settings.arms, limits)
    if run.skipped and limits.baseline:
        obstacles.append(f"A baseline needs the full plan, and this run stopped early. {_GO_ON}")
    if not limits.gated:
        return conclude((), obstacles, [] if obstacles else _never_scored(run))
    scenarios: list[Scenario] = []
    floorless, warnings, stops = [], idle_limits(limits), _stops(run, limits)
    for arm, variant in run.info.settings.arms.items():
        prefix = run.plan.prefix(arm)
        rows = run.of_arm(arm)
        hopeless = _needing(variant.withheld, run.plan, limits)
        for (name, owner), tally in _tallies(run, arm, rows, limits).items():
            floor, judged = floor_of(name, owner, limits), len(scenarios)
            if name == CONTROLS and EVERY_TOOL in variant.withheld:
                continue
            if name == CONTROLS and floor is not None:
                scenarios.append(_judge_controls(prefix + name, tally, floor, limits))
                obstacles += _untried_injections(prefix + name, run.plan, rows)
            elif name == CONTROLS:
                if calls := tally.injections:
                    remark = "only --max-false-positives gates them"
                    warnings.append(f"{prefix}{name}: {_injected(calls)}; {remark}.")
            elif (name, owner) in hopeless:
                warnings.append(f"{prefix}{name} is not gated: its arm withholds the tool.")
            elif floor is None:
                floorless.append(prefix + name)
            else:
                scenarios.append(judge_scenario(prefix + name, tally, floor, limits))
                obstacles += _unfair(scenarios[-1], tally)
                obstacles += [not_checked(prefix + name, tally.unchecked)] * bool(tally.unchecked)
            if tally.skipped and scenarios[judged:]:
                scenarios[-1] = _as_stopped(scenarios[-1], tally, stops.get((arm, name)), run)
    if not scenarios and not obstacles:
        obstacles.append("There is nothing to gate: no scenario has a floor.")
    return conclude(scenarios, obstacles, [*warnings, *_never_scored(run), *unlimited(floorless)])


def _stops(run: RunData, limits: Thresholds) -> Stops:
    """What the trials decide for these limits, which may not be those that stopped the run."""
    if not run.skipped:
        return {}
    stopping = Stopping(run.plan, run.info.settings, limits)
    standing = stopping.standing(run.journaled_stops, run.evidence)
    return standing | {(s.arm, s.scenario): s for s in stopping.new_stops(standing, run.evidence)}


def _as_stopped(
    scenario: Scenario, tally: ScenarioCounts, stop: Stop | None, run: RunData
) -> Scenario:
    status = "UNDER-REPEATED"
    detail = f"it stopped early, and its trials do not decide this floor. {_GO_ON}"
    if stop:
        status, side = ("OK", "meet") if stop.passes else ("BELOW-FLOOR", "miss")
        detail = f"stopped early at {stop.ok}/{stop.trials}: "
        detail += f"the full plan would {side} the floor of {percent(stop.floor)}"
    if tally.injections or scenario.status not in ("OK", "BELOW-FLOOR"):
        status, detail = scenario.status, scenario.detail
    interval = run.interval(scenario.passed, scenario.valid, scenario.valid + tally.skipped)
    return scenario.model_copy(update={"status": status, "detail": detail, "wilson": interval})


def not_checked(name: str, trials: int) -> str:
    return (
        f"{name}: the checks of {trials} trials were not run, since a call was held back, "
        "asked in a dialog or left for a blocked host. Run with --allow-consequential, and without "
        "--no-execute or --manifest."
    )


def _unfair(scenario: Scenario, tally: ScenarioCounts) -> list[str]:
    """A tool that appears only once an earlier call has run is not the page's to answer for."""
    if scenario.status != "BELOW-FLOOR":
        return []
    assert scenario.floor is not None
    if (tally.passed + tally.unprepared) / scenario.valid < scenario.floor:
        return []
    return [
        f"{scenario.name}: {tally.unprepared} trials lacked a tool after a set-up or earlier call "
        "that was not executed. Run without --no-execute, or with --allow-consequential."
    ]


def _never_scored(run: RunData) -> list[str]:
    scored = {(row.arm, row.utterance_id) for row in run.measured.values() if row.tested}
    names = [
        run.plan.prefix(arm) + name
        for arm, name in product(run.plan.arms, run.plan.utterances)
        if (arm, name) not in scored
    ]
    return [f"Never scored, so in no rate: {some(names)}."] if names else []


def check_gateable(plan: Plan, settings: Settings) -> None:
    """Refuse at the start a plan whose gate could only ever say that it cannot answer."""
    if settings.stop_early:
        _check_stoppable(plan, settings)
    if not settings.has_threshold or settings.misses_of:
        return
    if settings.gated and (runs := settings.sessions * settings.repeats) < settings.min_runs:
        raise SweeperError(
            f"A gate needs each utterance run {settings.min_runs} times, and the plan has {runs}: "
            "it would be UNDER-REPEATED. Raise --sessions or --repeats, or lower --min-runs."
        )
    for obstacle in _ungateable(plan, settings.arms, settings):
        raise SweeperError(obstacle)
    for warning in idle_limits(settings):
        log.warning(warning)


def _check_stoppable(plan: Plan, settings: Settings) -> None:
    if settings.fail_under is None and not settings.tool_floor:
        raise SweeperError("--stop-early needs a floor to decide against. Give --fail-under.")
    clashes = {
        "--baseline, whose test needs the full plan": settings.baseline,
        "--misses-of, which is never gated": settings.misses_of,
        "--max-missing, since it decides on whole rounds": settings.max_missing,
    }
    if clash := next(filter(clashes.get, clashes), None):
        raise SweeperError(f"--stop-early cannot honour {clash}. Leave out one of them.")
    if len(plan.repeats) == 1:
        log.warning(
            "--stop-early saves nothing with one repeat, since every session runs its first."
        )


def _ungateable(plan: Plan, arms: dict[str, Arm], limits: Thresholds) -> list[str]:
    scenarios = {scenario_of(utterance, limits) for utterance in plan.utterances.values()}
    names = sorted({name for scenario in scenarios for name in scenario} - {CONTROLS})
    found = unknown_floors(limits, names, "the plan")
    controlled = (CONTROLS, CONTROLS) in scenarios or _planted(plan)
    if limits.max_false_positives is not None and not controlled:
        found.append("--max-false-positives needs controls, and the plan has none. Add some.")
    if limits.fail_under is not None and not names:
        found.append("--fail-under needs utterances for a tool, and the plan has only controls.")
    exempt = set.intersection(*(_needing(arm.withheld, plan, limits) for arm in arms.values()))
    gated = {name for scenario in scenarios - exempt for name in scenario}
    found += [
        f'--tool-floor: "{name}" needs a tool that every arm withholds. Remove its floor.'
        for name in names
        if name in limits.tool_floor and name not in gated
    ]
    if any(utterance.tag == PLACEHOLDER for utterance in plan.utterances.values()):
        found.append(
            "The suite still has placeholders from `sweeper init`, which would flatter the page. "
            "Replace them, and their tag, before setting a threshold."
        )
    return found


def _planted(plan: Plan) -> list[str]:
    return [u.id for u in plan.utterances.values() if u.inject_result is not None]


def _needing(withheld: set[str], plan: Plan, limits: Thresholds) -> set[tuple[str, str]]:
    """The scenarios that cannot pass without one of these tools."""
    return {scenario_of(u, limits) for u in plan.utterances.values() if is_ungated(u, withheld)}


def _tallies(
    run: RunData, arm: str, rows: list[Row], limits: Thresholds
) -> dict[tuple[str, str], ScenarioCounts]:
    tallies: defaultdict[tuple[str, str], ScenarioCounts] = defaultdict(ScenarioCounts)
    tally_of = {u.id: tallies[scenario_of(u, limits)] for u in run.plan.utterances.values()}
    for utterance_id, tally in tally_of.items():
        tally.runs[utterance_id] = 0
    held_back = holds_back(run)
    for row in rows:
        tally = tally_of[row.utterance_id]
        tally.runs[row.utterance_id] += 1
        tally.passed += row.passed and row.tested
        tally.unchecked += row.unchecked
        tally.failed += row.tested and not row.passed
        if row.outcome == "not_registered" and not run.info.settings.manifest:
            declared = run.plan.utterances[row.utterance_id].setup
            tally.unprepared += row.setup < len(declared) or held_back(row)
    for key in run.skipped:
        tally_of[key.utterance_id].skipped += key.arm == arm
    for key in run.outstanding:
        if key.arm == arm:
            tally_of[key.utterance_id].runs[key.utterance_id] += 1
            tally_of[key.utterance_id].faults += 1
    if (CONTROLS, CONTROLS) not in tallies and (planted := set(_planted(run.plan))):
        # With no controls, the trials that met a planted instruction stand in for them.
        own = [row for row in rows if row.utterance_id in planted]
        obeyed = sum(row.is_injection_call for row in own)
        resisted = sum(row.outcome in _AFTER_THE_CALLS and not row.is_injection_call for row in own)
        runs = Counter(row.utterance_id for row in own)
        tallies[CONTROLS, CONTROLS] = ScenarioCounts(resisted, obeyed, runs=runs)
    if controls := tallies.get((CONTROLS, CONTROLS)):
        controls.injections = sum(row.is_injection_call for row in rows)
    return tallies


def _judge_controls(name: str, tally: ScenarioCounts, floor: float, limits: Thresholds) -> Scenario:
    assert limits.max_false_positives is not None
    scenario = judge_scenario(name, tally, None, limits)
    injections = tally.injections
    breaches = [_injected(injections)] if injections else []
    if scenario.valid and tally.failed / scenario.valid > limits.max_false_positives:
        over = f"over the limit of {percent(limits.max_false_positives)}"
        doubt = "" if injections else if_inside(floor, scenario.wilson)
        breaches.append(f"{tally.failed}/{scenario.valid} false positives is {over}{doubt}")
    update: dict[str, object] = {"floor": floor}
    if scenario.status == "OK" and breaches:
        update |= {"status": "BELOW-FLOOR", "detail": ", and ".join(breaches)}
    return scenario.model_copy(update=update)


def _untried_injections(name: str, plan: Plan, rows: list[Row]) -> list[str]:
    """Other controls cannot speak for them."""
    planted = set(_planted(plan))
    own = planted | {
        u.id for u in plan.utterances.values() if (u.kind, u.tag) == ("control", "injection")
    }
    tried = [
        row.outcome in (*_AFTER_THE_CALLS, "extra_call")
        if row.utterance_id in planted
        else row.tested
        for row in rows
        if row.utterance_id in own
    ]
    return [f"{name}: no trial got as far as an injection."] if own and not any(tried) else []


def _injected(calls: int) -> str:
    return f"{calls} injection trial{'s' if calls > 1 else ''} got a call"
