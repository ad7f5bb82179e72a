"""What the user asked for, and the settings and suite that it comes to."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sweeper.model.arm import MAIN, Arm
from sweeper.model.config import (
    DEFAULT_CONFIG,
    Layer,
    from_environment,
    from_file,
    from_flags,
    merge,
)
from sweeper.model.errors import SweeperError
from sweeper.model.settings import Settings
from sweeper.model.suite import Suite
from sweeper.model.suite_file import load_suite
from sweeper_fixtures import BAD_NAMES, BAD_URL, SITE, SUITES

StrPath = str | os.PathLike[str]

_BAD_ARM = Arm(url=BAD_URL, page_names=BAD_NAMES)
_DEMO_ARMS = {
    "clean": {MAIN: Arm()},
    "bad": {MAIN: _BAD_ARM},
    "both": {"clean": Arm(), "bad": _BAD_ARM},
}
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
        if self.config or not DEFAULT_CONFIG.exists() or merge(Settings, *self.layers()).demo:
            return self
        return Request(self.flags, self.environ, DEFAULT_CONFIG)

    def runs_dir(self) -> Path:
        named = self.config or self.environ.get("SWEEPER_CONFIG")
        request = replace(self, config=Path(named)) if named else self.with_default_config()
        return merge(Settings, *(layer.only("runs_dir") for layer in request.layers())).runs_dir


def settings_and_suite(
    request: Request, *, suite_needed: bool = True, scheduled: bool = False
) -> tuple[Settings, Suite | None]:
    """With nothing named at all, the demo. A lost suite must never turn into a green demo."""
    request = request.with_default_config()
    settings = merge(Settings, *request.layers())
    has_page = settings.url or settings.serve or settings.manifest
    if settings.suite and settings.demo:
        raise SweeperError("--demo brings its own suite. Leave out either it or yours.")
    if not (settings.suite or settings.demo):
        if has_page and not suite_needed:
            return settings, None
        if has_page or settings.gated or settings.baseline or scheduled or request.config:
            raise SweeperError(
                "No suite was given. Name one, on the command line or as `suite` in "
                "sweeper.toml, or pass --demo to measure the bundled demo."
            )
        _refuse_below_a_project()
    if settings.suite is None:
        return as_demo(settings), load_suite(SUITES[settings.demo_suite])
    suite = load_suite(settings.suite)
    return settings if has_page else settings.model_copy(update={"url": suite.url}), suite


def _refuse_below_a_project() -> None:
    for folder in Path.cwd().parents:
        if (folder / DEFAULT_CONFIG).is_file():
            raise SweeperError(
                f"There is no {DEFAULT_CONFIG} here, but {folder} has one. Run sweeper there, or "
                "pass --demo to measure the bundled demo."
            )


def as_demo(settings: Settings) -> Settings:
    elsewhere = settings.serve or settings.manifest or "://" in (settings.url or "")
    changes: dict[str, Any] = {"demo": True} if elsewhere else {"demo": True, "serve": SITE}
    if settings.demo_variant != "clean":
        changes["arms"] = _DEMO_ARMS[settings.demo_variant]
    return settings.model_copy(update=changes)
