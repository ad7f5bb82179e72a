"""What the user asked for."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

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
        if suite and _ADDRESS.match(str(suite).strip()) and not Path(suite).exists():
            raise SweeperError(
                "An address was given where the suite's file goes. Pass the page with --url, "
                "or write a suite for it with `sweeper init URL`."
            )
        if suite and Path(suite).suffix.lower() == ".toml":
            suite, config = None, suite
        given = {**(flags or {}), "suite": Path(suite) if suite else None}
        return cls(given, dict(os.environ), Path(config) if config else None)

    def layers(self) -> list[Layer]:
        given = [from_environment(self.environ), from_flags(self.flags)]
        return [from_file(self.config), *given] if self.config else given

    def with_default_config(self) -> "Request":
        """`--demo` must measure the demo wherever it is typed, so it reads no `sweeper.toml`."""
        if self.config or not DEFAULT_CONFIG.exists() or self.settings().demo:
            return self
        return Request(self.flags, self.environ, DEFAULT_CONFIG)

    def settings(self) -> Settings:
        return merge(Settings, *self.layers())

    def runs_dir(self) -> Path:
        named = self.config or self.environ.get("SWEEPER_CONFIG")
        request = replace(self, config=Path(named)) if named else self.with_default_config()
        return merge(Settings, *(layer.only("runs_dir") for layer in request.layers())).runs_dir
