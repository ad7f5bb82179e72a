"""Says whether a suite's expected calls work on the page."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from sweeper.frozen import Frozen
from sweeper.store.records import Trial
from sweeper.suite.types import Utterance
from sweeper.text.blocks import Block, Line, Table
from sweeper.text.escaping import counted
from sweeper.trial.agents.rehearsal import GUESSED, LEFT_OUT
from sweeper.trial.stages import Fault


class SmokeCase(Frozen):
    arm: str
    utterance_id: str
    tools: tuple[str, ...]
    status: Literal["PASS", "FAIL", "FAULT", "UNTESTED"]
    outcome: str
    detail: str


class Smoke(Frozen):
    exit_code: Literal[0, 1, 2]
    cases: tuple[SmokeCase, ...]
    untested_tools: tuple[str, ...]
    demo: bool


def smoke_case(arm: str, utterance: Utterance, result: Trial | Fault) -> SmokeCase:
    tools = tuple(call.label for call in utterance.expected.required())
    common = {"arm": arm, "utterance_id": utterance.id, "tools": tools}
    if isinstance(result, Fault):
        fault = {"outcome": result.kind, "detail": result.detail}
        return SmokeCase.model_validate({**common, **fault, "status": "FAULT"})
    trial, status, detail = result, "FAIL", result.reason
    notes = [(step, note) for step in trial.steps for note in step.adaptations]
    guessed = [note.removeprefix(GUESSED) for _, note in notes if note.startswith(GUESSED)]
    absent = [(s, note.removeprefix(LEFT_OUT)) for s, note in notes if note.startswith(LEFT_OUT)]
    needed = [name for step, name in absent if not step.arguments or _names(detail, name)]
    if trial.outcome == "ok":
        checked = all(check.status == "held" for check in trial.checks)
        status = "PASS" if checked and all(step.executed for step in trial.steps) else "UNTESTED"
        common["tools"] = tuple(step.tool for step in trial.steps if step.tool)
    elif guessed:
        # The page is not to blame for a value that sweeper made up.
        status, detail = "UNTESTED", f"with made-up {', '.join(guessed)}: {detail}"
    elif needed and trial.outcome != "not_registered":
        status, detail = "UNTESTED", f"with no {', '.join(needed)}: {detail}"
    return SmokeCase.model_validate(
        {**common, "status": status, "outcome": trial.outcome, "detail": detail}
    )


def _names(text: str, argument: str) -> bool:
    return bool(re.search(rf"\b{re.escape(argument)}\b", text, re.IGNORECASE))


def conclude_smoke(cases: list[SmokeCase], *, demo: bool) -> Smoke:
    calls = [(case, tool) for case in cases for tool in case.tools]
    tested = {(case.arm, tool) for case, tool in calls if case.status in ("PASS", "FAIL")}
    untested = sorted({tool for case, tool in calls if (case.arm, tool) not in tested})
    statuses = {case.status for case in cases}
    unanswered = untested or "FAULT" in statuses or not cases
    return Smoke(
        exit_code=2 if unanswered else 1 if "FAIL" in statuses else 0,
        cases=tuple(cases),
        untested_tools=tuple(untested),
        demo=demo,
    )


def smoke_blocks(smoke: Smoke) -> Iterator[Block]:
    if smoke.demo:
        yield Line("This is the bundled demo, not your page.", "warn")
    several = len({case.arm for case in smoke.cases}) > 1
    rows: list[tuple[str, ...]] = [
        (
            f"{case.arm}/" * several + case.utterance_id,
            *(", ".join(case.tools), case.status, case.outcome, case.detail[:300]),
        )
        for case in smoke.cases
    ]
    yield Table(("Utterance", "Calls", "Status", "Outcome", "Detail"), rows)
    if smoke.untested_tools:
        tools = ", ".join(smoke.untested_tools)
        yield Line(
            f"Never really run: {tools}. Give one utterance for each its exact arguments.", "bad"
        )
    statuses = counted(Counter(case.status for case in smoke.cases)) or "no calls to make"
    yield Line(f"Smoke: {statuses} (exit {smoke.exit_code})", "bad" if smoke.exit_code else "good")
