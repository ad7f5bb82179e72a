"""The part of the scorer that reads one call: first the judge's choice, then the tool's effect."""

from collections.abc import Callable, Iterable
from typing import Any

from sweeper.files.places import shown
from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.operators import has_operators
from sweeper.suite.types import ExpectedCall
from sweeper.trial.evidence.claims import asks_yes_or_no, only_claims
from sweeper.trial.evidence.effect import (
    has_only_failed,
    has_trace,
    lost_write,
    shows_trouble,
    unreported_error,
    writes,
)
from sweeper.trial.evidence.errors import has_data, is_hollow, reported_error, signs_of_failure
from sweeper.trial.evidence.proof import Doubt, declined, doubt_about, says_no, speaks_for_itself
from sweeper.trial.evidence.refusals import expects_a_refusal, names_the_error
from sweeper.trial.evidence.results import is_empty, result_mismatches
from sweeper.trial.scoring import Score, ScoredStep
from sweeper.trial.transcript import STOPPED_ANSWERING, Observed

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
    step: ScoredStep, tool: Tool, fits: Fits, observe: Callable[[bool], Observed]
) -> Score | Fits:
    """The miss, or those of `fits` that the call fulfilled. What it observes goes on `step`."""
    returned = step.returned
    assert returned
    assert step.call
    if returned.status == "gone":
        return Score("not_registered", returned.error)
    if returned.status == "overran":
        return Score("exec_error", returned.error)
    result, arguments = returned.result, step.call.arguments
    expected = {id(c): result_mismatches(c.result.value, result) for c in fits if c.result}
    met = [call for call in fits if expected.get(id(call)) == []]
    possible = met + [call for call in fits if not call.result]
    failed = returned.error or not possible or reported_error(result, read_only=True)
    closely = not (failed or speaks_for_itself(result, tool, arguments))
    seen = step.seen = observe(closely)
    outweighs = (
        tool.is_read_only and has_data(result) and not (seen.navigated or has_only_failed(seen))
    )
    if not (closely or failed or outweighs or seen.error_page) and shows_trouble(seen):
        seen = step.seen = observe(True)
    miss = returned.error or seen.error_page or (seen.changed is None and STOPPED_ANSWERING)
    if (miss or not met) and (question := declined(seen.dialogs)):
        step.declined, step.doubt = True, Doubt("not_approved", question)
        return fits
    if miss:
        return Score("exec_error", miss)
    if not possible:
        return _nearest(expected.values())
    failure, is_expected = _failure(result, tool, arguments, seen)
    if failure:
        return [call for call in met if call.result and is_expected(call.result.value)] or failure
    # A tool that only reads is there for its answer, whatever it has fetched.
    changed = has_trace(seen) or (seen.changed and not (tool.is_read_only and not seen.dialogs))
    if is_empty(result) and not (met or changed or seen.animated):
        return _SILENT
    step.changes = not tool.is_read_only
    step.doubt = doubt_about(result, tool, arguments, seen, expected=bool(met))
    return possible


def _failure(
    result: Any, tool: Tool, arguments: dict[str, Any], seen: Observed
) -> tuple[Score | None, Callable[[Any], bool]]:
    """How the call failed, if it did, and whether a `result` that it met expects just that."""
    sent = writes(seen)
    if signs := list(signs_of_failure(result, read_only=tool.is_read_only, wrote=bool(sent))):
        error = f"it returned {signs[0].told}"
        return Score("exec_error", error), lambda expected: names_the_error(expected, signs)
    refused = all((write.status or 500) < 500 for write in sent)

    def is_refusal(expected: Any) -> bool:
        return expects_a_refusal(expected, result, refused=refused)

    if not tool.is_read_only and (lost := lost_write(seen)):
        told = "nothing" if is_empty(result) else shown(result)
        return Score("exec_error", f"{lost}, and it returned {told}"), is_refusal
    claims = not tool.is_read_only and only_claims(result, tool.suite_name, arguments)
    if unreported := unreported_error(result, arguments, seen, claims=claims):
        # An empty answer that the suite spells out is what it expects of a failed look-up.
        return (
            Score("exec_error", unreported),
            lambda expected: (
                is_refusal(expected) or (is_hollow(result) and not has_operators(expected))
            ),
        )
    is_question = tool.is_read_only or asks_yes_or_no(tool.suite_name)
    if says_no(result) and not (is_question or has_trace(seen)):
        return Score("exec_error", f"it returned {shown(result)}, and nothing changed"), is_refusal
    return None, is_refusal


def _nearest(faults: Iterable[list[str]]) -> Score:
    fewest = min(faults, key=len)
    return Score("exec_error", "; ".join(fewest))
