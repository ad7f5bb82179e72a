"""Scores what the judge chose: the tool, its arguments, and any call beside the expected ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sweeper.errors import near_name
from sweeper.scoring.facts import Absent
from sweeper.scoring.rubric import Rubric, Score
from sweeper.scoring.transcript import Transcript
from sweeper.suite.arguments import violations
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall
from sweeper_judge.protocol import Reply

UNREADABLE = "(unreadable)"
"""Stands for a garbled call among a trial's extra calls."""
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


def either(calls: Iterable[ExpectedCall]) -> str:
    return " or ".join(dict.fromkeys(call.label for call in calls))


def is_one_of(tool: Tool, calls: Iterable[ExpectedCall], shown: Manifest) -> bool:
    return any(shown.find(call.tool, call.frame) is tool for call in calls)


def offers_any(manifest: Manifest, calls: Iterable[ExpectedCall]) -> bool:
    return any(manifest.find(call.tool, call.frame) for call in calls)


def score_no_call(
    reply: Reply, looked_up: str | None = None, wanted: Sequence[ExpectedCall] = ()
) -> Score:
    """`looked_up` is a read-only tool that the judge called last, in place of a `wanted` one."""
    if reply.malformed:
        return Score("malformed", reply.malformed)
    if looked_up:
        return Score("wrong_tool", f"called {looked_up} instead of {either(wanted)}")
    return Score("not_selected", "the judge answered and called nothing")


def score_absence(
    absent: Absent, missing: Fits, offered: Manifest, rubric: Rubric, transcript: Transcript
) -> Score:
    names = either(missing) or "tools"
    others = {tool.suite_name for tool in offered.tools} - rubric.utterance.tools()
    near = next(filter(None, (near_name(call.tool, sorted(others)) for call in missing)), None)
    hint = absent.detail or (near and f"is it now called {near}?") or ""
    if missing and not (hint or transcript.steps):
        hint = "if it is on another route, give the suite that url"
    found = {
        "missing": Score("not_registered", f"the settled page has no {names}{hint and '; '}{hint}"),
        "withheld": Score("not_registered", f"this arm withholds {names}"),
        "hidden": Score("not_registered", f"{names} is annotated for debugging, so is hidden"),
        "unsupported": Score("not_supported", absent.detail),
        "undiscovered": Score("not_discovered", f"the page lists {names} but the browser does not"),
    }[absent.kind]
    if any(step.returned and not step.executed for step in transcript.steps):
        return Score(found.outcome, f"{found.reason}; an earlier call was not executed")
    return replace(found, cause=absent.cause)
