"""How version 1 of the scoring rules reads a result. Runs made under it keep to it."""

from typing import Any

from sweeper.suite.matching import mismatches
from sweeper.suite.types import ExpectedCall
from sweeper.trial.evidence.results import is_nothing


def is_empty_v1(result: Any) -> bool:
    return result == {} or is_nothing(result)


def error_v1(result: Any, *, expected: bool) -> str | None:
    """How `result` says that the call failed. A suite that expects a result judges it itself."""
    if not isinstance(result, dict):
        return None
    if result.get("isError"):
        return "it returned isError"
    if expected:
        return None
    error = result.get("error")
    if error.strip() if isinstance(error, str) else error:
        return f"it returned an error: {error}"
    if result.get("success") is False:
        return "it returned success: false"
    if str(result.get("status")).strip().lower() == "error":
        return 'it returned status: "error"'
    return None


def faults_v1(call: ExpectedCall, result: Any) -> list[str]:
    if error := error_v1(result, expected=call.result is not None):
        return [error]
    return mismatches(call.result.value, result, "result") if call.result else []
