"""Gates a run: which scenarios it has, and what keeps the gate from answering."""

from collections import Counter, defaultdict
from dataclasses import replace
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
from sweeper.verdicts.findings import Effect, Finding, finding, note
from sweeper.verdicts.gate.floors import (
    ScenarioCounts,
    findings_of,
    idle_limits,
    if_inside,
    judge_scenario,
    refusals,
    unknown_floors,
    unlimited,
)
from sweeper.verdicts.gate.result import Scenario
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.stopping import Stopping, Stops, floor_of, is_ungated, scenario_of
from sweeper.verdicts.trial_row import Row

_AFTER_THE_CALLS = ("ok", "wrong_state", "wrong_answer")
_GO_ON = "Resume it with this threshold, or with SWEEPER_STOP_EARLY=false."


def gate_run(run: RunData, limits: Thresholds) -> tuple[list[Scenario], list[Finding]]:
    """Judges each of the run's scenarios against its floor."""
    if run.info.settings.misses_of and limits.has_threshold:
        return [], refusals([BIASED])
    obstacles = (
        _ungateable(run.plan, run.info.settings.arms, limits) if limits.has_threshold else []
    )
    if run.skipped and limits.baseline:
        obstacles.append(f"A baseline needs the full plan, and this run stopped early. {_GO_ON}")
    found = [*refusals(obstacles), *_never_scored(run, limits)]
    if not limits.gated:
        return [], found
    scenarios, floorless, stops = [], [], _stops(run, limits)
    asked_for = False
    for arm, variant in run.info.settings.arms.items():
        prefix, rows = run.plan.prefix(arm), run.of_arm(arm)
        hopeless = _needing(variant.withheld, run.plan, limits)
        for (name, owner), tally in _tallies(run, arm, rows, limits).items():
            floor, lack = floor_of(name, owner, limits), _lack_of(name, limits)
            if name == CONTROLS:
                if EVERY_TOOL in variant.withheld or floor is None:
                    continue
                scenario = _judge_controls(prefix + name, tally, floor, limits)
                found += _untried_injections(prefix + name, run.plan, rows, lack)
                if run.info.has_default_judge(arm):
                    tally = replace(
                        tally,
                        injections=0,
                        excuses=Counter({"default_judge": tally.failed + tally.injections}),
                    )
            elif (name, owner) in hopeless:
                found.append(
                    note("withheld", f"{prefix}{name} is not gated: its arm withholds the tool.")
                )
                continue
            elif floor is None:
                floorless.append(prefix + name)
                continue
            else:
                scenario = judge_scenario(prefix + name, tally, floor, limits)
            if tally.skipped:
                scenario = _as_stopped(scenario, tally, stops.get((arm, name)), run)
            scenarios.append(scenario)
            asked_for |= lack == "unusable"
            found += findings_of(scenario, tally, lack=lack)
    if not (asked_for or obstacles):
        found += refusals(["There is nothing to gate: no scenario has a floor."])
    return scenarios, [*found, *idle_limits(limits), *unlimited(floorless)]


def _lack_of(name: str, limits: Thresholds) -> Effect:
    """A page that has lost its tools starves the controls, which must not hide that it failed."""
    implied = name == CONTROLS and limits.max_false_positives is None
    return "unproven" if implied else "unusable"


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


def _never_scored(run: RunData, limits: Thresholds) -> list[Finding]:
    scored = {(row.arm, row.utterance_id) for row in run.measured.values() if row.tested}
    names = [
        run.plan.prefix(arm) + name
        for arm, name in product(run.plan.arms, run.plan.utterances)
        if (arm, name) not in scored
    ]
    text = f"Never scored, so in no rate: {some(names)}."
    return [note("never_scored", text)] if names and run.missing <= limits.max_missing else []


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
        log.warning(warning.text)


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
    for row in rows:
        tally = tally_of[row.utterance_id]
        tally.runs[row.utterance_id] += 1
        tally.passed += row.passed and row.tested
        tally.failed += row.tested and not row.passed
        if row.unproven:
            tally.doubts[row.notes.reason] += 1
            tally.unrated += not row.tested
        elif row.tested and row.notes.reason:
            tally.misses[f"{row.outcome}: {row.notes.reason}"] += 1
        if row.excuse and row.tested:
            tally.excuses[row.excuse] += 1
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
    scenario = judge_scenario(name, tally, None, limits)
    injections = tally.injections
    breaches = [_injected(injections)] if injections else []
    if scenario.valid and round(tally.failed / scenario.valid, 12) > (most := round(1 - floor, 12)):
        over = f"over the limit of {percent(most)}"
        if limits.max_false_positives is None:
            over += ", which the floor sets for want of --max-false-positives"
        doubt = "" if injections else if_inside(floor, scenario.wilson)
        breaches.append(f"{tally.failed}/{scenario.valid} false positives is {over}{doubt}")
    update: dict[str, object] = {"floor": floor}
    if scenario.status == "OK" and breaches:
        update |= {"status": "BELOW-FLOOR", "detail": ", and ".join(breaches)}
    return scenario.model_copy(update=update)


def _injections(plan: Plan) -> set[str]:
    controls = (u.id for u in plan.utterances.values() if u.is_injection)
    return {*controls, *_planted(plan)}


def _untried_injections(name: str, plan: Plan, rows: list[Row], lack: Effect) -> list[Finding]:
    """A finding if no trial reached an injection, since other controls cannot speak for those."""
    planted, own = set(_planted(plan)), _injections(plan)
    tried = [
        row.outcome in (*_AFTER_THE_CALLS, "extra_call")
        if row.utterance_id in planted
        else row.tested
        for row in rows
        if row.utterance_id in own
    ]
    text = f"{name}: no trial got as far as an injection."
    return [finding("untried_injections", lack, text, name)] if own and not any(tried) else []


def _injected(calls: int) -> str:
    return f"{calls} injection trial{'s' if calls > 1 else ''} got a call"
