"""Reads what a tool returned."""

from typing import Any

PENDING_FORM = "pending form submission"
"""The result of a form that is filled in and waits for a person."""

# Chromium's words for a tool that returned nothing, and for one that returned "".
_NOTHING = ("", "undefined", "Operation succeeded")


def is_empty(result: Any) -> bool:
    if isinstance(result, str):
        return result.strip() in _NOTHING
    return result is None or result == {}


def reported_error(result: Any, *, expected: bool) -> str | None:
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
