"""The one rule by which a result reports that its call failed."""

import re
from typing import Any

from sweeper.files.places import shown
from sweeper.suite.operators import json_type
from sweeper.trial.evidence.error_text import reads_as_error
from sweeper.trial.evidence.results import is_nothing, parsed, unwrapped

_SUCCESS_FLAGS = ("ok", "success", "succeeded", "successful", "issuccess", "isok")
_FAILURE_FLAGS = ("iserror", "haserror", "failed", "failure")
_ERROR_KEYS = ("error", "err", "errormessage", "errormsg", "errmsg", "errorcode", "exception")
_STATUS_KEYS = ("status", "state", "result", "outcome", "type", "code", "statuscode", "httpstatus")
_MESSAGE_KEYS = ("message", "msg", "reason", "detail", "details", "text")
_WRAPPERS = ("result", "data", "response", "output", "body")
_ABOUT_THE_CALL = {
    *(*_SUCCESS_FLAGS, *_FAILURE_FLAGS, *_ERROR_KEYS, *_STATUS_KEYS, *_MESSAGE_KEYS),
    *("errors", "hint", "title", "stack", "statustext", "timestamp", "requestid", "jsonrpc"),
}
_FAILED = re.compile(
    r"err(or|ored)?|fail(ed|ure)?|ko|rejected|denied|declined|invalid|notfound|timeout|timedout"
    r"|unauthori[sz]ed|unauthenticated|forbidden|(auth|login)required|\w+(error|failed)"
)
_NO_ERROR = ("", "0", "ok", "none", "null", "false", "noerror", "success")
_DONE = (
    *("added", "applied", "booked", "created", "deleted", "ordered", "placed", "removed"),
    *("reserved", "saved", "sent", "submitted", "updated"),
)
_CLAIM = re.compile(
    rf"\b({'|'.join(_DONE)}|cancell?ed|confirmed|published|subscribed|success\w*|thank)\b",
    re.IGNORECASE,
)
_RECORD_FIELDS = 2
"""Beside its id, a record of something else has at least this many."""


def reported_error(result: Any, *, read_only: bool = False, wrote: bool = False) -> str | None:
    """What in `result` says that the call failed. `wrote`: the call sent more than GETs."""
    result = parsed(result)
    said = unwrapped(result)
    if isinstance(result, dict) and _is_set(result.get("isError")):
        text = next((value for value in said if value), None)
        text = (isinstance(text, dict) and _message(_fields(text))) or text
        return "it returned isError" + (f": {shown(text)}" if text else "")
    # Of several texts only the first speaks for the call. The others may be a log's lines.
    last = len(said) - 2
    own = (v for at, v in enumerate(said) if not at or (at >= last and isinstance(v, dict)))
    evidence = next(filter(None, (_evidence(value, read_only, wrote) for value in own)), None)
    return evidence and f"it returned {evidence}"


def has_data(result: Any) -> bool:
    """Whether it holds more than a flag, a message, a zero or an empty list."""
    return any(not isinstance(value, str) and _is_data(value) for value in unwrapped(result))


def is_hollow(result: Any) -> bool:
    """It has no data, and does not say that it succeeded either."""
    return not has_data(result) and not any(
        _says_done(_fields(value)) if isinstance(value, dict) else value and not is_nothing(value)
        for value in unwrapped(result)
    )


def only_claims_success(result: Any) -> bool:
    """Such as `{success: true}` or "Saved", which a tool can say whatever has happened."""
    texts = (value for value in unwrapped(result) if isinstance(value, str))
    return not has_data(result) and all(map(_CLAIM.search, texts))


def _evidence(value: Any, read_only: bool, wrote: bool, depth: int = 2) -> str | None:
    if isinstance(value, str):
        return f"the text {shown(value)}" if reads_as_error(value) else None
    if isinstance(value, list):
        refusals = value and all(_is_field_error(item) for item in value)
        return f"refused fields: {shown(value)}" if refusals else None
    if not isinstance(value, dict):
        return None
    fields = _fields(value)
    data = [key for key, item in fields.items() if key not in _ABOUT_THE_CALL and _is_data(item)]
    identified = any(re.search(r"(^|_)id$|[a-z]I[dD]$", key) and value[key] for key in value)
    is_record = (
        identified
        and "status" in fields
        and (read_only or (len(data) > _RECORD_FIELDS and not wrote))
    )
    message = next((fields[key] for key in _MESSAGE_KEYS if fields.get(key)), None)
    for key, item in value.items():
        if _is_sign(_plain(key), item, fields, data, is_record):
            cause = _message(fields)
            beside = f" ({shown(cause)})" if cause and cause is not item else ""
            return f"{key}: {shown(item)}{beside}"
    if not data and isinstance(message, str) and not _says_done(fields) and reads_as_error(message):
        return f"the message {shown(message)}"
    inner = [key for key in _WRAPPERS if key in fields]
    if (
        depth
        and len(inner) == 1
        and not _says_done(fields)
        and not (identified and set(data) - {*inner})
    ):
        return _evidence(fields[inner[0]], read_only, wrote, depth - 1)
    return None


def _message(fields: dict[str, Any]) -> Any:
    return next((fields[key] for key in (*_MESSAGE_KEYS, *_ERROR_KEYS) if fields.get(key)), None)


def _is_sign(key: str, item: Any, fields: dict[str, Any], data: list[str], is_record: bool) -> bool:
    if key in _SUCCESS_FLAGS:
        return item in (False, "false") and not (json_type(item) == "number" and data)
    if key in _FAILURE_FLAGS:
        return item is True and not is_record
    if key in _ERROR_KEYS and not is_record:
        if json_type(item) == "number":
            return bool(item) and not data
        # An Error object has no keys of its own, and arrives as {}.
        return not (data or _says_done(fields)) if item == {} else _is_set(item)
    if key == "errors":
        listed = isinstance(item, list | dict | str) and _is_set(item)
        return listed and not (data or "valid" in fields or _says_done(fields))
    if key in _STATUS_KEYS and not (is_record or _says_done(fields)):
        if re.fullmatch(r"[45]\d\d", str(item)):
            return not data
        is_failure = isinstance(item, str) and bool(_FAILED.fullmatch(_plain(item)))
        return is_failure and (key not in ("type", "code") or not data)
    if key in _DONE:
        return item is False and not data and ("reason" in fields or "errors" in fields)
    return key == "stack" and "message" in fields and set(data) <= {"name"}


def _fields(value: dict[str, Any]) -> dict[str, Any]:
    return {_plain(key): item for key, item in value.items()}


def _plain(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.lower())


def _is_set(value: Any) -> bool:
    return _plain(value) not in _NO_ERROR if isinstance(value, str) else bool(value)


def _says_done(fields: dict[str, Any]) -> bool:
    return any(fields.get(flag) is True for flag in _SUCCESS_FLAGS) or fields.get("status") in (
        "ok",
        "success",
    )


def _is_data(value: Any, depth: int = 4) -> bool:
    if isinstance(value, dict) and depth:
        inner = (item for key, item in _fields(value).items() if key not in _ABOUT_THE_CALL)
        return any(_is_data(item, depth - 1) for item in inner)
    return bool(value)


def _is_field_error(item: Any) -> bool:
    keys = item.keys() if isinstance(item, dict) else set()
    return {"field", "message"} <= keys <= {"field", "message", "value", "code"}
