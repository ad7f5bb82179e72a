"""The part of the scorer that reads one call: first the judge's choice, then the tool's effect."""

from collections.abc import Callable, Iterable
from typing import Any

from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall
from sweeper.trial.evidence.effect import needs_a_closer_look, unreported_error, wrote
from sweeper.trial.evidence.errors import reported_error
from sweeper.trial.evidence.first_rules import faults_v1, is_empty_v1
from sweeper.trial.evidence.results import is_empty, result_mismatches
from sweeper.trial.scoring import Score, ScoredStep
from sweeper.trial.transcript import STOPPED_ANSWERING, Observed

_STOPPED = Score("exec_error", STOPPED_ANSWERING)
_SILENT = Score("silent_fail", "the result is empty and nothing on the page changed")

Fits = list[ExpectedCall]


def score_choice(
    wanted: Fits, manifest: Manifest, name: str, arguments: dict[str, Any]
) -> Score | Fits:
    """The miss, or those of the `wanted` calls that this one fits."""
    tool = manifest.named(name)
    names = either(wanted)
    if tool is None and (renamed := manifest.find(name)):
        return Score("wrong_tool", f"called {name}, which this arm offers as {renamed.name}")
    if tool is None:
        return Score("wrong_tool", f"called {name}, which does not exist, instead of {names}")
    same_tool = [call for call in wanted if manifest.find(call.tool, call.frame) is tool]
    if not same_tool:
        return Score("wrong_tool", f"called {manifest.label(tool)} instead of {names}")
    found = [violations(call, tool.object_schema, arguments) for call in same_tool]
    if fits := [call for call, broken in zip(same_tool, found, strict=True) if not broken]:
        return fits
    nearest = min(found, key=len)
    return Score("bad_args", "; ".join(nearest), tuple(nearest))


def either(calls: Fits) -> str:
    return " or ".join(dict.fromkeys(call.label for call in calls))


def score_effect(
    step: ScoredStep, tool: Tool, fits: Fits, rules: int, observe: Callable[[bool], Observed]
) -> Score | Fits:
    """The miss, or those of `fits` that the call fulfilled. What it observes goes on `step`."""
    returned = step.returned
    assert returned
    if returned.status == "gone":
        return Score("not_registered", returned.error)
    if returned.status == "overran" or (returned.status == "failed" and rules == 1):
        return Score("exec_error", returned.error)
    if rules == 1:
        return _effect_v1(step, returned.result, fits, observe)
    step.seen = observe(False)
    miss = (
        returned.error or step.seen.error_page or (step.seen.changed is None and STOPPED_ANSWERING)
    )
    expected = {id(c): result_mismatches(c.result.value, returned.result) for c in fits if c.result}
    met = [call for call in fits if expected.get(id(call)) == []]
    if (miss or not met) and any(dialog.declined for dialog in step.seen.dialogs):
        step.declined = True
        return fits
    if miss:
        return Score("exec_error", miss)
    if not (others := [call for call in fits if not call.result]):
        return met or _nearest(expected.values())
    failure = _failure(step, tool, returned.result, observe)
    return (met or failure) if failure else met + others


def _failure(
    step: ScoredStep, tool: Tool, result: Any, observe: Callable[[bool], Observed]
) -> Score | None:
    """For a call whose result the suite leaves open."""
    read_only = "readOnly" in tool.annotations
    if error := reported_error(result, read_only=read_only, wrote=wrote(step.seen)):
        return Score("exec_error", error)
    if not needs_a_closer_look(result, step.seen):
        return None
    seen = step.seen = observe(True)
    if seen.changed is None:
        return _STOPPED
    if error := seen.error_page or unreported_error(result, seen):
        return Score("exec_error", error)
    return _SILENT if is_empty(result) and not seen.changed else None


def _effect_v1(
    step: ScoredStep, result: Any, fits: Fits, observe: Callable[[bool], Observed]
) -> Score | Fits:
    if empty := is_empty_v1(result):
        step.seen = observe(True)
        if step.seen.changed is None:
            return _STOPPED
    faults = [faults_v1(call, result) for call in fits]
    if not (fulfilled := [call for call, found in zip(fits, faults, strict=True) if not found]):
        return _nearest(faults)
    return _SILENT if empty and not step.seen.changed else fulfilled


def _nearest(faults: Iterable[list[str]]) -> Score:
    fewest = min(faults, key=len)
    return Score("exec_error", "; ".join(fewest))
