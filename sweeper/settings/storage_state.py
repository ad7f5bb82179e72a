"""Reads Playwright's storage state. No message here repeats any of its contents."""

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


class StorageState(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cookies: list[_Item] = []
    origins: list[_Origin] = []
    credentials: list[Any] | None = None

    def values(self) -> list[str]:
        stored = [item for origin in self.origins for item in origin.localStorage]
        return [item.value for item in (*self.cookies, *stored)]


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
