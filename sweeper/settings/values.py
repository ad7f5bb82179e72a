"""The kinds of value that settings take, read from text as people type it."""

import json
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue

_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(-?\d*\.?\d+)\s*([a-z]*)\s*", value.lower())
    if not match or match[2] not in _UNITS:
        raise ValueError("write a time such as 30, 90s, 15m or 2h")
    return float(match[1]) * _UNITS[match[2]]


def _share(value: Any) -> float:
    text = str(value).strip()
    try:
        # Shifting the exponent keeps 57% equal to 57/100, which dividing a float may not.
        share = float(text[:-1].strip() + "e-2" if text.endswith("%") else text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise ValueError("write a share such as 0.9 or 90%")
    return share


def _names(value: Any) -> Any:
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list | tuple):
        return value
    return sorted({name.strip() for entry in entries for name in str(entry).split(",")} - {""})


def models(value: Any) -> Any:
    """In order. A comma counts only before a provider, since a command may hold others."""
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list | tuple):
        return value
    parts = (
        p
        for e in entries
        for p in re.split(r",(?=\s*(?:[\w-]+:|embedded|,|$))", str(e), flags=re.I)
    )
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _pairs(separator: str, example: str) -> BeforeValidator:
    def read(value: Any) -> Any:
        if isinstance(value, str):
            value = value.splitlines()
        if not isinstance(value, list | tuple):
            return value
        pairs = [str(entry).partition(separator) for entry in value if str(entry).strip()]
        if not all(name.strip() and found for name, found, _ in pairs):
            raise ValueError(f'write each as "{example}"')
        return {name.strip(): rest.strip() for name, _, rest in pairs}

    return BeforeValidator(read)


def _json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('write a JSON object such as {"top_p": 0.9}') from None


def _viewport(value: Any) -> str:
    text = str(value).strip().lower()
    if not re.fullmatch(r"[1-9]\d{0,3}x[1-9]\d{0,3}", text):
        raise ValueError("write a size such as 1280x720, each side from 1 to 9999")
    return text


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, allow_inf_nan=False)]
Timeout = Annotated[Seconds, Field(gt=0)]
Share = Annotated[float, BeforeValidator(_share)]
Count = Annotated[int, Field(ge=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Models = Annotated[tuple[str, ...], BeforeValidator(models)]
Headers = Annotated[dict[str, str], _pairs(":", "Name: value")]
Floors = Annotated[dict[str, Share], _pairs("=", "tool=90%")]
JsonObject = Annotated[dict[str, JsonValue], BeforeValidator(_json)]
Viewport = Annotated[str, BeforeValidator(_viewport)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
