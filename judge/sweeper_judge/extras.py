"""The user's own headers and body fields."""

import json
import re
from collections.abc import Mapping
from typing import Any

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_FRAMING = {"host", "content-length", "content-type", "transfer-encoding"}
_CREDENTIAL = re.compile(r"auth|key|token|secret|password|credential|cookie|jwt", re.IGNORECASE)
_RESERVED = {
    "the model": {"model", "models"},
    "the conversation": {
        *("messages", "input", "system", "instructions"),
        *("prompt", "conversation", "previous_response_id"),
    },
    "the tools or the choice among them": {"tools", "functions", "tool_choice", "function_call"},
    "the way the reply arrives": {"stream", "stream_options", "background"},
}


def is_credential(header: str) -> bool:
    return bool(_CREDENTIAL.search(header))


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
        for name, value in body.items():
            unstreamed = name == "stream" and (value is False or value is None)
            if name.strip().lower() in names and not unstreamed:
                raise ValueError(f'--judge-body sets "{name}", which replaces {what}. Remove it.')
    try:
        return dict(json.loads(json.dumps(dict(body), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise ValueError(f"--judge-body is not plain JSON: {error}.") from None


def with_extra_fields(body: dict[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """`null` removes a field. An object is merged, so that it keeps what a flag put there."""
    merged = dict(body)
    for name, value in extra.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict):
            ours = body.get(name)
            merged[name] = with_extra_fields(ours if isinstance(ours, dict) else {}, value)
        else:
            merged[name] = value
    return merged
