"""The user's own headers and body fields."""

import json
import re
from collections.abc import Mapping
from typing import Any

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_FRAMING = {"host", "content-length", "content-type", "transfer-encoding"}
_RESERVED = {
    "the model": {"model", "models"},
    "the conversation": {
        *("messages", "input", "system", "instructions"),
        *("prompt", "conversation", "previous_response_id"),
    },
    "the tools or the choice among them": {"tools", "functions", "tool_choice", "function_call"},
    "the way the reply arrives": {"stream", "stream_options", "background"},
}


def clean_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Raises ValueError. A value is a secret, and a bad name may be a misplaced one."""
    clean = {name.strip(): value.strip() for name, value in headers.items()}
    for name, value in clean.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("--judge-header has an invalid name. Write it as 'Name: value'.")
        if name.lower() in _FRAMING:
            raise ValueError(f"--judge-header sets {name}, which sweeper sets itself. Remove it.")
        if not re.fullmatch(r"[ -~]*", value):
            raise ValueError(
                f"--judge-header {name} holds a line break or a non-ASCII character. Remove it."
            )
    return clean


def clean_body(body: Mapping[str, Any]) -> dict[str, Any]:
    """A copy as plain JSON. Raises ValueError for a field that would replace the question."""
    for what, names in _RESERVED.items():
        for name in body:
            if name.strip().lower() in names:
                raise ValueError(f'--judge-body sets "{name}", which replaces {what}. Remove it.')
    try:
        return dict(json.loads(json.dumps(dict(body), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise ValueError(f"--judge-body is not plain JSON: {error}.") from None


def with_extra_fields(body: dict[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """An object such as `reasoning` is merged, so that it keeps what a flag put there."""
    return body | {
        name: body[name] | value
        if isinstance(value, dict) and isinstance(body.get(name), dict)
        else value
        for name, value in extra.items()
    }
