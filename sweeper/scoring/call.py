"""Scores what came of a call that the judge chose rightly."""

from collections.abc import Callable, Iterable
from typing import Any

from sweeper.files.places import shown
from sweeper.scoring.choice import Fits
from sweeper.scoring.evidence.claims import asks_yes_or_no, only_claims
from sweeper.scoring.evidence.effect import (
    has_only_failed,
    has_trace,
    lost_write,
    shows_trouble,
    unreported_error,
    writes,
)
from sweeper.scoring.evidence.errors import has_data, is_hollow, reported_error, signs_of_failure
from sweeper.scoring.evidence.proof import Doubt, declined, doubt_about, says_no, speaks_for_itself
from sweeper.scoring.evidence.refusals import expects_a_refusal, names_the_error
from sweeper.scoring.evidence.results import is_empty, result_mismatches
from sweeper.scoring.facts import STOPPED_ANSWERING, Observed, Returned
from sweeper.scoring.rubric import Score
from sweeper.scoring.transcript import PlayedStep
from sweeper.suite.manifest import Tool
from sweeper.suite.operators import has_operators

_SILENT = Score("silent_fail", "the result is empty and nothing on the page changed")


def score_no_answer(returned: Returned) -> Score | None:
    """For a call that left nothing to look at."""
    if returned.status == "gone":
        return Score("not_registered", returned.error)
    return Score("exec_error", returned.error) if returned.status == "overran" else None


def needs_a_close_look(
    returned: Returned, tool: Tool, arguments: dict[str, Any], fits: Fits, seen: Observed | None
) -> bool:
    """Whether only the page can tell how the call went. `seen` is a glance, once there is one."""
    result = returned.result
    possible = any(not (c.result and result_mismatches(c.result.value, result)) for c in fits)
    if returned.error or not possible or reported_error(result, read_only=True):
        return False
    if seen is None:
        return not speaks_for_itself(result, tool, arguments)
    outweighs = (
        tool.is_read_only and has_data(result) and not (seen.navigated or has_only_failed(seen))
    )
    return not (outweighs or seen.error_page) and shows_trouble(seen)


def score_effect(step: PlayedStep, tool: Tool, fits: Fits) -> Score | Fits:
    """The miss, or those of `fits` that the call fulfilled. Any doubt about it goes on `step`."""
    returned, seen = step.returned, step.seen
    assert returned
    assert step.call
    result, arguments = returned.result, step.call.arguments
    expected = {id(c): result_mismatches(c.result.value, result) for c in fits if c.result}
    met = [call for call in fits if expected.get(id(call)) == []]
    possible = met + [call for call in fits if not call.result]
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
