"""What the user asked for. The commands and the Python API all read it here."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.settings.layers import (
    DEFAULT_CONFIG,
    Layer,
    from_environment,
    from_file,
    from_flags,
    merge,
)
from sweeper.settings.secrets import remember_addresses

StrPath = str | os.PathLike[str]

_ADDRESS = re.compile(r"https?:/|localhost(/|$)|[\w.-]+:\d+(/|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    """What the user said this time."""

    flags: Mapping[str, Any]
    environ: Mapping[str, str]
    config: Path | None = None

    @classmethod
    def of(
        cls,
        suite: StrPath | None = None,
        config: StrPath | None = None,
        flags: Mapping[str, Any] | None = None,
    ) -> "Request":
        refuse_empty(suite)
        if suite and _ADDRESS.match(str(suite).strip()) and not Path(suite).exists():
            raise SweeperError(
                "An address was given where the suite's file goes. Pass the page with --url, "
                "or write a suite for it with `sweeper init URL`."
            )
        if suite and Path(suite).suffix.lower() == ".toml":
            if config and Path(config).resolve() != Path(suite).resolve():
                raise SweeperError(f"{suite} and --config both name a configuration. Keep one.")
            suite, config = None, suite
        given = {**(flags or {}), "suite": Path(suite) if suite else None}
        return cls(given, dict(os.environ), path_or_variable(config, "SWEEPER_CONFIG"))

    def layers(self) -> list[Layer]:
        given = [from_environment(self.environ), from_flags(self.flags)]
        return [from_file(self.config), *given] if self.config else given

    def with_default_config(self) -> "Request":
        """`--demo` must measure the demo wherever it is typed, so it reads no `sweeper.toml`."""
        if self.config or not os.path.lexists(DEFAULT_CONFIG) or self.settings().demo:
            return self
        return replace(self, config=DEFAULT_CONFIG)

    def settings(self) -> Settings:
        settings = merge(Settings, *self.layers())
        remember_addresses([settings.url, settings.reset, *(a.url for a in settings.arms.values())])
        return settings

    def runs_dir(self) -> Path:
        layers = self.with_default_config().layers()
        return merge(Settings, *(layer.only("runs_dir") for layer in layers)).runs_dir


def refuse_empty(path: StrPath | None) -> None:
    if path is not None and not str(path).strip():
        raise SweeperError("A path is empty, as an unset variable would leave it. Give one.")


def path_or_variable(given: StrPath | None, variable: str) -> Path | None:
    refuse_empty(given)
    path = given or os.environ.get(variable, "").strip()
    return Path(path) if path else None


def switch_or_variable(given: bool | None, variable: str) -> bool:
    value = os.environ.get(variable, "").strip() or False if given is None else given
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise SweeperError(f"{variable}: cannot use {value!r}: write true or false.") from None
