"""Says whether a suite's expected calls work on the page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.recording.model import Change, Recording
from sweeper.store.records import Trial, Unproven
from sweeper.suite.types import Utterance
from sweeper.text.blocks import Block, Line, Table
from sweeper.text.escaping import counted, shortened, some
from sweeper.trial.stages import FailureCause
from sweeper.verdicts.findings import (
    Effect,
    Finding,
    Verdict,
    conclude,
    finding,
    note,
    unmeasured_tools,
)

_LONGEST_DETAIL = 300
_MOST_LISTED = 50


class SmokeCase(Frozen):
    arm: str
    utterance_id: str
    tools: tuple[str, ...]
    status: Literal["PASS", "FAIL", "FAULT", "UNTESTED"]
    outcome: str
    unproven: Unproven | None = None
    detail: str
    recorded: bool | None = None
    """Whether the recording has each call that it made. None if there is no recording."""
    compared: bool = False
    """Whether the recording has something of it that is not ignored."""
    against: tuple[tuple[str, str, str], ...] = ()
    """If it has changed: each path, with what was recorded and what it does."""

    @property
    def name(self) -> str:
        return ", ".join(self.tools)


class Smoke(Verdict):
    cases: tuple[SmokeCase, ...]
    untested_tools: tuple[str, ...]
    demo: bool
    page: str = ""
    changes: tuple[Change, ...] = ()
    """How the calls and the tools differ from their recording."""
    folder: str | None = None
    """Where the reports are."""


def smoke_case(
    arm: str, utterance: Utterance, result: Trial | FailureCause, *, has_worked: bool = False
) -> SmokeCase:
    """`has_worked`: these very calls are in the recording, so their arguments are not to blame."""
    tools = tuple(call.label for call in utterance.expected.required())
    common = {"arm": arm, "utterance_id": utterance.id, "tools": tools}
    if isinstance(result, FailureCause):
        fault = {"outcome": result.kind, "detail": result.detail}
        return SmokeCase.model_validate({**common, **fault, "status": "FAULT"})
    trial, status, detail = result, "FAIL", result.reason
    guessed = [name for step in trial.steps for name in step.made_up]
    absent = ((step, name) for step in trial.steps for name in step.left_out)
    needed = [name for step, name in absent if not step.arguments or _names(detail, name)]
    if trial.outcome == "ok":
        ran = all(step.executed for step in trial.steps)
        status = "PASS" if ran and not trial.unproven else "UNTESTED"
        detail = detail if ran or trial.unproven else "not executed"
        common["tools"] = tuple(step.tool for step in trial.steps if step.tool)
    elif trial.outcome == "not_registered" and (
        len(trial.setup) < len(utterance.setup)
        or not all(step.executed for step in trial.steps if step.tool)
    ):
        # The call that was not run may be what registers the tool.
        status = "UNTESTED"
    elif guessed and not has_worked:
        # The page is not to blame for a value that sweeper made up.
        status, detail = "UNTESTED", f"with made-up {', '.join(guessed)}: {detail}"
    elif needed and not has_worked and trial.outcome != "not_registered":
        status, detail = "UNTESTED", f"with no {', '.join(needed)}: {detail}"
    return SmokeCase.model_validate(
        {
            **common,
            "status": status,
            "outcome": trial.outcome,
            "unproven": trial.unproven,
            "detail": detail,
            "compared": any(step.compared for step in trial.steps),
            "against": next((step.against for step in trial.steps if step.against), ()),
        }
    )


def _names(text: str, argument: str) -> bool:
    return bool(re.search(rf"\b{re.escape(argument)}\b", text, re.IGNORECASE))


def conclude_smoke(
    cases: list[SmokeCase],
    *,
    choice_only: set[str],
    offered: set[str],
    demo: bool,
    recording: Recording | None = None,
    call_changes: Sequence[Change] = (),
    tool_changes: Sequence[Change] = (),
) -> Smoke:
    """`choice_only` has the ids of the utterances that say `execute: false`."""
    asked = [case for case in cases if case.utterance_id not in choice_only]
    tested = {(c.arm, tool) for c in cases if c.status in ("PASS", "FAIL") for tool in c.tools}
    untested = sorted({t for c in asked for t in c.tools if (c.arm, t) not in tested})
    found = [each for case in cases for each in case_findings(case)]
    explained = {
        tool for case in asked if case.unproven or case.status == "FAULT" for tool in case.tools
    }
    for tool in (tool for tool in untested if tool not in explained):
        step = "Give one of its utterances its exact arguments, and leave out --no-execute"
        text = f"Never really run: {tool}. {step}."
        found.append(finding("untested", "unproven", text, tool))
    if not asked:
        found.append(
            finding("no_calls", "unusable", "There is no call to make. Add one, or select more.")
        )
    named = {tool.partition("@")[0] for case in cases for tool in case.tools}
    if skipped := sorted(named - {tool.partition("@")[0] for case in asked for tool in case.tools}):
        found.append(
            note("choice_only", f"Not tried, since the suite says execute: false: {some(skipped)}.")
        )
    found += unmeasured_tools(offered, named)
    changes = (*tool_changes, *call_changes)
    if recording:
        found += _against(recording, cases, offered, tool_changes)
        found += (note("harmless_change", f"{c}.") for c in changes[:_MOST_LISTED] if not c.breaks)
    elif not demo:
        text = "There is no recording, so nothing was compared. Make one with `sweeper record`."
        found.append(note("no_recording", text))
    passed = "Every call does what it did." if recording else "Every call that was made worked."
    return Smoke(
        **dict(conclude(found, passed=passed)),
        cases=tuple(cases),
        untested_tools=tuple(untested),
        demo=demo,
        changes=changes,
    )


def _against(
    recording: Recording, cases: list[SmokeCase], offered: set[str], tool_changes: Sequence[Change]
) -> Iterator[Finding]:
    yield from (
        finding("tool_changed", "fail", f"{c}.", c.subject) for c in tool_changes if c.breaks
    )
    for name in sorted(offered - recording.tools.keys()):
        text = f"The recording lacks the tool {name}. Run `sweeper record`."
        yield finding("not_recorded", "unproven", text, name)
    for case in (case for case in cases if case.status == "PASS" and not case.recorded):
        text = f"The recording lacks the call of {case.utterance_id}. Run `sweeper record`."
        yield finding("not_recorded", "unproven", text, case.name)
    if empty := [c.utterance_id for c in cases if c.recorded and not c.compared]:
        text = f"All that is recorded of {some(empty)} is ignored, so only an error or a new effect"
        is_all = not any(case.compared for case in cases)
        yield finding(
            "all_ignored", "unproven" if is_all else "note", f"{text} could fail. Narrow `ignore`."
        )
    if any(case.outcome == "changed" for case in cases) or any(c.breaks for c in tool_changes):
        yield note("accept", "If a change is meant, accept it with `sweeper record`.")


def case_findings(case: SmokeCase) -> Iterator[Finding]:
    subject, text = ", ".join(case.tools), f"{shortened(case.detail, _LONGEST_DETAIL).rstrip('.')}."
    if case.status == "FAULT":
        # A broken tool also fails as another's set-up, which must not hide that it is broken.
        effect: Effect = "unproven" if case.outcome == "setup_failed" else "unusable"
        yield finding(case.outcome, effect, f"{subject} could not be tried: {text}", subject)
    elif case.outcome == "changed":
        yield finding(case.outcome, "fail", f"{case.detail}.", subject)
    elif case.status == "FAIL":
        yield finding(case.outcome, "fail", f"{subject} fails: {text}", subject)
    elif case.unproven:
        yield finding(case.unproven, "unproven", text, subject)


def smoke_blocks(smoke: Smoke) -> Iterator[Block]:
    if smoke.demo:
        yield Line("This is the bundled demo, not your page.", "warn")
    several = len({case.arm for case in smoke.cases}) > 1
    rows: list[tuple[str, ...]] = [
        (
            f"{case.arm}/{case.utterance_id}" if several else case.utterance_id,
            *(
                ", ".join(case.tools),
                case.status,
                case.unproven or case.outcome,
                shortened(case.detail, _LONGEST_DETAIL),
            ),
        )
        for case in smoke.cases
    ]
    yield Table(("Utterance", "Calls", "Status", "Outcome", "Detail"), rows)
    yield from smoke.lines()
    if smoke.folder:
        yield Line(f"The report is {smoke.folder}/report.html")
    statuses = counted(Counter(case.status for case in smoke.cases)) or "no calls to make"
    if smoke.exit_code and all(case.status == "PASS" for case in smoke.cases):
        statuses += f", but {smoke.title}"
    yield Line(f"Smoke: {statuses} (exit {smoke.exit_code})", smoke.tone)
