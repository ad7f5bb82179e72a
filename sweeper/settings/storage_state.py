"""Reads Playwright's storage state. No message here repeats any of its contents."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from sweeper.errors import SweeperError
from sweeper.files.text import read_text


class _Item(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    value: str


class _Origin(BaseModel):
    model_config = ConfigDict(extra="allow")

    origin: str
    localStorage: list[_Item] = []
    indexedDB: list[Any] | None = None


class StorageState(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cookies: list[_Item] = []
    origins: list[_Origin] = []
    credentials: list[Any] | None = None

    def values(self) -> list[tuple[str, str]]:
        """Each stored text, with the name that it is under."""
        items = (*self.cookies, *(item for origin in self.origins for item in origin.localStorage))
        found = [text for item in items for text in _texts(item.name, item.value)]
        for origin in self.origins:
            stores = (s for base in origin.indexedDB or () for s in _field(base, "stores") or ())
            for record in (each for store in stores for each in _field(store, "records") or ()):
                value = _field(record, "value") or _field(record, "valueEncoded")
                found += _texts(str(_field(record, "key") or ""), value)
        return [*found, *_texts("credential", self.credentials)]


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _texts(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        # Playwright writes an object that holds a date as a list of `{k, v}`.
        pairs = [(str(value["k"]), value["v"])] if value.keys() == {"k", "v"} else value.items()
        yield from (text for key, item in pairs for text in _texts(key, item))
    elif isinstance(value, list):
        yield from (text for item in value for text in _texts(name, item))
    elif isinstance(value, str):
        yield name, value
        with suppress(ValueError, RecursionError):
            # Of a stored object's texts, a short one is a setting or a title.
            inner = _texts(name, json.loads(value)) if value.startswith(("{", "[", '"')) else ()
            yield from (text for text in inner if " " not in text[1] and not text[1].isalpha())


def load_storage_state(path: Path) -> StorageState:
    try:
        return StorageState.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
    raise SweeperError(
        f"{path} is not a Playwright storage state ({cause}). "
        "Save it with `playwright codegen --save-storage FILE URL`."
    )
