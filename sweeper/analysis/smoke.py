"""Says whether a suite's expected calls work on the page."""

from typing import Literal

from sweeper.model.base import Frozen
from sweeper.model.messages import GUESSED, Failed, Measured
from sweeper.model.suite import Utterance


class SmokeCase(Frozen):
    utterance_id: str
    tools: tuple[str, ...]
    status: Literal["PASS", "FAIL", "FAULT", "UNTESTED"]
    outcome: str
    detail: str


class Smoke(Frozen):
    exit_code: Literal[0, 1, 2]
    cases: tuple[SmokeCase, ...]
    untested_tools: tuple[str, ...]


def smoke_case(utterance: Utterance, result: Measured | Failed) -> SmokeCase:
    tools = tuple(call.label for call in utterance.expected.required())
    common = {"utterance_id": utterance.id, "tools": tools}
    if isinstance(result, Failed):
        fault = {"outcome": result.fault.kind, "detail": result.fault.detail}
        return SmokeCase.model_validate({**common, **fault, "status": "FAULT"})
    trial, status, detail = result.trial, "FAIL", result.trial.reason
    guessed = [a.removeprefix(GUESSED) for step in trial.steps for a in step.adaptations]
    if trial.outcome == "ok":
        status = "PASS" if all(step.executed for step in trial.steps) else "UNTESTED"
    elif guessed:
        # The page is not to blame for a value that sweeper made up.
        status, detail = "UNTESTED", f"with made-up {', '.join(guessed)}: {detail}"
    return SmokeCase.model_validate(
        {**common, "status": status, "outcome": trial.outcome, "detail": detail}
    )


def conclude_smoke(cases: list[SmokeCase]) -> Smoke:
    tested = {tool for case in cases if case.status in ("PASS", "FAIL") for tool in case.tools}
    untested = sorted({tool for case in cases for tool in case.tools} - tested)
    statuses = {case.status for case in cases}
    unanswered = untested or "FAULT" in statuses or not cases
    return Smoke(
        exit_code=2 if unanswered else 1 if "FAIL" in statuses else 0,
        cases=tuple(cases),
        untested_tools=tuple(untested),
    )
