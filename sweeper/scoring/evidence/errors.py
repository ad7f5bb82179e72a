"""The one rule by which a result reports that its call failed."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sweeper.files.places import shown
from sweeper.scoring.evidence.error_text import is_log, reads_as_error
from sweeper.scoring.evidence.language import says_success
from sweeper.scoring.evidence.results import is_nothing, parsed, unwrapped
from sweeper.suite.operators import json_type

SUCCESS_FLAGS = ("ok", "success", "succeeded", "successful", "issuccess", "isok")
_FAILURE_FLAGS = ("iserror", "haserror", "failed", "failure")
_ERROR_KEYS = ("error", "err", "errormessage", "errormsg", "errmsg", "errorcode", "exception")
_STATUS_KEYS = ("status", "state", "result", "outcome", "type", "code", "statuscode", "httpstatus")
_MESSAGE_KEYS = ("message", "msg", "reason", "detail", "details", "text")
_WRAPPERS = ("result", "data", "response", "output", "body")
_ABOUT_THE_CALL = {
    *(*SUCCESS_FLAGS, *_FAILURE_FLAGS, *_ERROR_KEYS, *_STATUS_KEYS, *_MESSAGE_KEYS),
    *("errors", "hint", "title", "stack", "statustext", "timestamp", "requestid", "jsonrpc"),
}
_FAILED = re.compile(
    r"err(or|ored)?|fail(ed|ure)?|ko|rejected|denied|declined|invalid|notfound|timeout|timedout"
    r"|unauthori[sz]ed|unauthenticated|forbidden|(auth|login)required|\w+(error|failed)"
)
_NO_ERROR = ("", "0", "ok", "none", "null", "false", "noerror", "success")
DONE = (
    *("added", "applied", "booked", "created", "deleted", "ordered", "placed", "removed"),
    *("reserved", "saved", "sent", "submitted", "updated"),
)
_FIELD_ERRORS = ("usererrors", "customerusererrors", "validationerrors", "fielderrors")
_FINE_CODES = (0, *range(200, 300), 1000, 2000, 10000, 20000)
_OF_A_BATCH = (*DONE, "succeeded", "successful", "success", "imported", "processed", "ok", "done")
_OF_A_PROBLEM = {"description", "path", "instance", "traceid", "name", "field", "documentationurl"}
"""What a server adds to an error's status and message."""
_RECORD_FIELDS = 2
"""Beside its id, a record of something else has at least this many."""


class Sign(NamedTuple):
    """One thing in a result that says that the call failed."""

    key: str
    """Empty for a text."""
    value: Any
    told: str


def reported_error(result: Any, *, read_only: bool = False) -> str | None:
    """What in `result` says that the call failed."""
    sign = next(signs_of_failure(result, read_only=read_only, wrote=False), None)
    return sign and f"it returned {sign.told}"


def signs_of_failure(result: Any, *, read_only: bool, wrote: bool) -> Iterator[Sign]:
    result = parsed(result)
    said = unwrapped(result)
    if isinstance(result, dict) and _is_set(result.get("isError")):
        text = next((value for value in said if value), None)
        text = (isinstance(text, dict) and _message(_fields(text))) or text
        yield Sign("isError", text, "isError" + (f": {shown(text)}" if text else ""))
    # Of several texts only the first speaks for the call. The others may be a log's lines.
    last = len(said) - 2
    for at, value in enumerate(said):
        if not at or (at >= last and isinstance(value, dict)):
            yield from _signs(value, read_only, wrote)


def has_data(result: Any) -> bool:
    """Whether it holds more than a flag, a message, a zero or an empty list."""
    return any(not isinstance(value, str) and _is_data(value) for value in unwrapped(result))


def is_hollow(result: Any) -> bool:
    """It has no data, and does not say that it succeeded either."""
    return not has_data(result) and not any(
        _says_done(_fields(value)) if isinstance(value, dict) else value and not is_nothing(value)
        for value in unwrapped(result)
    )


def _signs(value: Any, read_only: bool, wrote: bool, depth: int = 2) -> Iterator[Sign]:
    if isinstance(value, str) and reads_as_error(value) and not (read_only and is_log(value)):
        yield Sign("", value, f"the text {shown(value)}")
    elif isinstance(value, list) and value and all(map(_is_field_error, value)):
        yield Sign("field", value, f"refused fields: {shown(value)}")
    elif isinstance(value, list):
        yield from _failed_batch(value, read_only, wrote)
    elif isinstance(value, dict):
        yield from _signs_in_fields(value, read_only, wrote, depth)


def _signs_in_fields(
    value: dict[str, Any], read_only: bool, wrote: bool, depth: int
) -> Iterator[Sign]:
    fields = _fields(value)
    data = [key for key, item in fields.items() if key not in _ABOUT_THE_CALL and _is_data(item)]
    identified = any(re.search(r"(^|_)id$|[a-z]I[dD]$", key) and value[key] for key in value)
    is_record = (
        identified
        and "status" in fields
        and (read_only or (len(data) > _RECORD_FIELDS and not wrote))
    )
    cause = _message(fields)
    for key, item in value.items():
        if _is_sign(plain(key), item, fields, data, is_record):
            beside = f" ({shown(cause)})" if cause and cause is not item else ""
            yield Sign(key, cause or item, f"{key}: {shown(item)}{beside}")
    message = next((fields[key] for key in _MESSAGE_KEYS if fields.get(key)), None)
    if not data and isinstance(message, str) and not _says_done(fields) and reads_as_error(message):
        yield Sign("", message, f"the message {shown(message)}")
    yield from _refused_fields(value)
    if not read_only:
        yield from _failed_batch_in(value, wrote)
    inner = [key for key in _WRAPPERS if key in fields]
    if (
        depth
        and len(inner) == 1
        and not (_says_done(fields) or (identified and set(data) - {*inner}))
    ):
        yield from _signs(fields[inner[0]], read_only, wrote, depth - 1)


def _refused_fields(value: dict[str, Any], depth: int = 3) -> Iterator[Sign]:
    """A GraphQL mutation keeps them in its payload, some levels down."""
    for key, item in value.items():
        in_place_of_data = (
            plain(key) in ("errors", "problems") and depth < 3 and None in value.values()
        )
        if (
            (plain(key) in _FIELD_ERRORS or in_place_of_data)
            and isinstance(item, list | dict)
            and item
        ):
            if "valid" not in value:
                yield Sign(key, item, f"{key}: {shown(item)}")
        elif isinstance(item, dict) and depth:
            yield from _refused_fields(item, depth - 1)


def _failed_batch(items: list[Any], read_only: bool, wrote: bool) -> Iterator[Sign]:
    """A list of things that once failed is no failure, unless they are this call's own."""
    if not (items and all(isinstance(item, dict) for item in items)):
        return
    firsts = [next(_signs(item, False, True, 0), None) for item in items]
    only_errors = all(_fields(item).keys() <= {"error", "id", "jsonrpc"} for item in items)
    flagged = all(_fields(item).keys() & {*SUCCESS_FLAGS, *DONE} for item in items)
    if firsts[0] and all(firsts) and (only_errors or (not read_only and (flagged or wrote))):
        yield firsts[0]._replace(
            told=f"a batch in which every item failed, as with {firsts[0].told}"
        )


def _failed_batch_in(value: dict[str, Any], wrote: bool) -> Iterator[Sign]:
    fields = _fields(value)
    done = [fields[key] for key in _OF_A_BATCH if isinstance(fields.get(key), list | int)]
    done = [each for each in done if not isinstance(each, bool)]
    for key, item in value.items():
        if (
            plain(key) in ("failed", "failures", "errors", "rejected")
            and item
            and done
            and not any(done)
        ):
            yield Sign(key, item, f"a batch in which every item failed: {shown(value)}")
        elif plain(key) in ("results", "items", "outcomes", "details") and isinstance(item, list):
            yield from _failed_batch(item, False, wrote)


def _message(fields: dict[str, Any]) -> Any:
    return next((fields[key] for key in (*_MESSAGE_KEYS, *_ERROR_KEYS) if fields.get(key)), None)


def _is_sign(key: str, item: Any, fields: dict[str, Any], data: list[str], is_record: bool) -> bool:
    if key in SUCCESS_FLAGS:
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
    if key in ("code", "errcode", "errno", "ret") and json_type(item) == "number" and not data:
        # Many APIs number their own errors, beside a message and no data.
        message = fields.get("msg") or fields.get("errmsg") or fields.get("message")
        if isinstance(message, str) and item not in _FINE_CODES and not says_success(message):
            return not _says_done(fields)
    if key in _STATUS_KEYS and not (is_record or _says_done(fields)):
        if re.fullmatch(r"[45]\d\d", str(item)):
            return set(data) <= _OF_A_PROBLEM
        is_failure = isinstance(item, str) and bool(_FAILED.fullmatch(plain(item)))
        return is_failure and (key not in ("type", "code") or not data)
    if key in DONE:
        return item is False and not data and ("reason" in fields or "errors" in fields)
    return key == "stack" and "message" in fields and set(data) <= {"name"}


def _fields(value: dict[str, Any]) -> dict[str, Any]:
    return {plain(key): item for key, item in value.items()}


def plain(word: str) -> str:
    return re.sub(r"[\s_-]", "", word.lower())


def _is_set(value: Any) -> bool:
    return plain(value) not in _NO_ERROR if isinstance(value, str) else bool(value)


def _says_done(fields: dict[str, Any]) -> bool:
    return any(fields.get(flag) is True for flag in SUCCESS_FLAGS) or fields.get("status") in (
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
