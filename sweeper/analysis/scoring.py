"""Decides a call's outcome: first by what the judge chose, then by what the tool did."""

from dataclasses import dataclass
from typing import Any

from sweeper.analysis.arguments import violations
from sweeper.analysis.matching import mismatches
from sweeper.model.manifest import Manifest
from sweeper.model.records import Outcome
from sweeper.model.results import reported_error
from sweeper.model.suite import ExpectedCall


@dataclass(frozen=True)
class Score:
    outcome: Outcome
    reason: str
    violations: tuple[str, ...] = ()


def score_choice(
    wanted: list[ExpectedCall], manifest: Manifest, name: str, arguments: dict[str, Any]
) -> Score | list[ExpectedCall]:
    """The miss, or those of the `wanted` calls that this one fits."""
    tool = manifest.named(name)
    names = " or ".join(dict.fromkeys(call.label for call in wanted))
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


def score_result(fits: list[ExpectedCall], result: Any) -> Score | list[ExpectedCall]:
    """The miss, or those of the calls whose expectation the result meets."""
    faults = [_result_faults(call, result) for call in fits]
    if fulfilled := [call for call, found in zip(fits, faults, strict=True) if not found]:
        return fulfilled
    nearest = min(faults, key=len)
    return Score("exec_error", "; ".join(nearest))


def _result_faults(call: ExpectedCall, result: Any) -> list[str]:
    if error := reported_error(result, expected=call.result is not None):
        return [error]
    return mismatches(call.result.value, result, "result") if call.result else []
