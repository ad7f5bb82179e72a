"""Turns what the user asked for into a run's description, and keeps a resume to the same one."""

import hashlib
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sweeper.model.arm import MAIN, Arm
from sweeper.model.base import fingerprint
from sweeper.model.config import (
    DEFAULT_CONFIG,
    Layer,
    from_environment,
    from_file,
    from_flags,
    merge,
)
from sweeper.model.errors import SweeperError
from sweeper.model.judging import resolve_judge
from sweeper.model.manifest import Manifest
from sweeper.model.records import now
from sweeper.model.run import RunInfo
from sweeper.model.settings import SECRET_FIELDS, Settings, flag, options
from sweeper.model.suite import Suite
from sweeper.model.suite_file import load_suite
from sweeper.model.tool_list import load_tool_list
from sweeper_browser.static import is_published
from sweeper_fixtures import BAD_NAMES, BAD_URL, SITE, SUITES

StrPath = str | os.PathLike[str]

_BAD_ARM = Arm(url=BAD_URL, page_names=BAD_NAMES)
_DEMO_ARMS = {
    "clean": {MAIN: Arm()},
    "bad": {MAIN: _BAD_ARM},
    "both": {"clean": Arm(), "bad": _BAD_ARM},
}
_ADDRESS = re.compile(r"https?:/|localhost(/|$)|[\w.-]+:\d+(/|$)", re.IGNORECASE)
_NOT_PART_OF_A_SITE = ("*.log", "nohup.out", "sweeper.toml", "*.prom")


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
        return _as_demo(settings), load_suite(SUITES[settings.demo_suite])
    suite = load_suite(settings.suite)
    return settings if has_page else settings.model_copy(update={"url": suite.url}), suite


def _refuse_below_a_project() -> None:
    for folder in Path.cwd().parents:
        if (folder / DEFAULT_CONFIG).is_file():
            raise SweeperError(
                f"There is no {DEFAULT_CONFIG} here, but {folder} has one. Run sweeper there, or "
                "pass --demo to measure the bundled demo."
            )


def describe_new_run(request: Request, *, scheduled: bool = False) -> RunInfo:
    request = request.with_default_config()
    settings, suite = settings_and_suite(request, scheduled=scheduled)
    assert suite
    listed = load_tool_list(settings.manifest) if settings.manifest else None
    created = now()
    return RunInfo(
        id=secrets.token_hex(4),
        created_at=created,
        sweeper_version=version("webmcp-sweeper"),
        date=settings.date or created.astimezone().date(),
        config=str(request.config.absolute()) if request.config else None,
        settings=settings,
        suite=suite,
        listed=listed,
        judge=resolve_judge(settings).stamp,
        fingerprints=_fingerprints(suite, settings, listed),
    )


def describe_resumed_run(saved: RunInfo, request: Request) -> RunInfo:
    """The saved run with what was said this time on top."""
    layers = request.layers()
    if saved.config and Path(saved.config).exists():
        layers.insert(0, from_file(Path(saved.config)).only(*SECRET_FIELDS))
    settings = merge(Settings, Layer(dict(saved.settings)), *layers)
    given = {name for layer in layers for name in layer.values}
    suite = saved.suite
    if settings.suite and "suite" in given:
        suite = load_suite(settings.suite)
    elif settings.demo and given & {"demo_suite", "demo_variant"}:
        suite, settings = load_suite(SUITES[settings.demo_suite]), _as_demo(settings)
    if settings.demo and settings.serve and not settings.serve.exists():
        settings = settings.model_copy(update={"serve": SITE})
    listed = saved.listed
    if settings.manifest and "manifest" in given:
        listed = load_tool_list(settings.manifest)
    wanted = saved.model_copy(
        update={
            "settings": settings,
            "suite": suite,
            "date": settings.date or saved.date,
            "judge": resolve_judge(settings).stamp,
            "fingerprints": _fingerprints(suite, settings, listed),
        }
    )
    if difference := first_difference(saved, wanted):
        raise SweeperError(
            f"Cannot resume: {difference}. Leave that as it was, or start a new run."
        )
    for name in set(SECRET_FIELDS) - given:
        if missing := ", ".join(getattr(settings, name)):
            raise SweeperError(f"The value of {missing} is not saved. Give {flag(name)} again.")
    return wanted


def first_difference(saved: RunInfo, wanted: RunInfo) -> str | None:
    """How `wanted` is another experiment than `saved`, or a smaller one."""
    was, asked = _experiment(saved), _experiment(wanted)
    for name in was | asked:
        if was.get(name) != asked.get(name):
            if name in saved.fingerprints | wanted.fingerprints:
                return f"the {name} changed"
            return f"{name} was {was.get(name)!r} and is now {asked.get(name)!r}"
    if wanted.settings.date not in (None, saved.date):
        return f"--date was {saved.date} and is now {wanted.settings.date}"
    for name in ("sessions", "repeats"):
        if getattr(wanted.settings, name) < (before := getattr(saved.settings, name)):
            return f"{flag(name)} was {before} and can only grow"
    return None


def _experiment(info: RunInfo) -> dict[str, Any]:
    """Whatever can change an outcome."""
    settings = info.settings.model_dump(mode="json")
    return {
        **info.fingerprints,
        **{flag(name): settings[name] for name, option in options().items() if option.experiment},
        **{flag(name): sorted(map(str.lower, settings[name])) for name in SECRET_FIELDS},
        **{f"the judge's {name}": value for name, value in info.judge.items()},
        "arms": list(settings["arms"].items()),
    }


def _as_demo(settings: Settings) -> Settings:
    elsewhere = settings.serve or settings.manifest or "://" in (settings.url or "")
    changes: dict[str, Any] = {"demo": True} if elsewhere else {"demo": True, "serve": SITE}
    if settings.demo_variant != "clean":
        changes["arms"] = _DEMO_ARMS[settings.demo_variant]
    return settings.model_copy(update=changes)


def _fingerprints(suite: Suite, settings: Settings, listed: Manifest | None) -> dict[str, str]:
    found = {"suite": suite.fingerprint()}
    if listed:
        found["tool list"] = listed.hash
    if settings.serve:
        found["served files"] = _fingerprint_site(settings.serve)
    return found


def _fingerprint_site(folder: Path) -> str:
    root, digests = folder.resolve(), {}
    for directory, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        # With `--serve .` the run's own folder is inside the site.
        if "run.lock" in names or {"run.json", "trials.jsonl"} <= set(names):
            subfolders.clear()
            continue
        for path in (Path(directory, name) for name in names):
            wanted = path.is_file() and not any(map(path.match, _NOT_PART_OF_A_SITE))
            if wanted and is_published(root, path):
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                digests[str(path.relative_to(root))] = digest
    return fingerprint(digests)
