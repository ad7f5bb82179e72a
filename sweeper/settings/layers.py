"""Merges settings: flag, then `SWEEPER_*` variable, then `sweeper.toml`, then what was saved."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from sweeper.errors import SweeperError, did_you_mean
from sweeper.files.documents import read_toml
from sweeper.settings.arm import Arm, Override
from sweeper.settings.declarations import (
    COMMAND_FIELDS,
    PATH_FIELDS,
    SECRET_FIELDS,
    Settings,
    Thresholds,
)
from sweeper.settings.option import flag
from sweeper.settings.values import models
from sweeper_judge.embedded.model import named

DEFAULT_CONFIG = Path("sweeper.toml")
_SYNONYMS = {"floor": "fail_under"}
_PREFIX = "SWEEPER_"
_FLAGS_ONLY = ("out", "config", "resume", "auto_resume", "dry_run", "json", "log_format")
_SETTABLE = {
    name: kept
    for name, kept in Settings.model_fields.items()
    if name not in ("missed_ids", "endpoints")
}
_DECISIVE = (*Thresholds.model_fields, "suite", "url", "serve", "manifest", "judge")
"""Taken as absent, a blank one of these would drop a gate or measure something else."""
_NEVER_BLANK = (*PATH_FIELDS, *_DECISIVE)
_NOT_WITH = {"url": ("spa",), "serve": ("start",), "manifest": ("url", "spa", "start", "reset")}
_ADVICE = {
    "int": "write a whole number",
    "float": "write a number",
    "bool": "write true or false",
    "date": "write a date such as 2026-03-01",
    "tuple": "write a list",
    "path": "write one path, in quotes",
}

Model = TypeVar("Model", bound=Thresholds)


@dataclass
class Layer:
    """Values from one source, each with the place to name if it is wrong."""

    values: dict[str, Any] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)

    def put(self, name: str, value: Any, place: str, home: Path = Path()) -> None:
        if name in _NEVER_BLANK and isinstance(value, str) and not value.strip():
            raise SweeperError(f"{place} is empty, as an unset variable would leave it. Give one.")
        if name in self.values:
            raise SweeperError(f"{place}: also set as {self.places[name]}. Keep one of them.")
        if name in PATH_FIELDS and isinstance(value, str | os.PathLike):
            value = _absolute(os.fspath(value), home)
        if name == "browser" and isinstance(value, str) and "/" in value:
            value = str(_absolute(value, home))
        if name in ("judge", "user_model", "grader"):
            value = _located(value, home)
        if name == "judges" and isinstance(specs := models(value), list):
            value = [_located(spec, home) for spec in specs]
        if name == "arms" and isinstance(value, dict):
            for arm in (arm for arm in value.values() if isinstance(arm, dict) and "judge" in arm):
                arm["judge"] = _located(arm["judge"], home)
        # An empty command switches off that of an earlier layer.
        blank = name in COMMAND_FIELDS and isinstance(value, str) and not value.strip()
        self.values[name] = None if blank else value
        self.places[name] = place

    def only(self, *names: str) -> "Layer":
        return Layer({k: v for k, v in self.values.items() if k in names}, self.places)


def _located(model: Any, home: Path) -> Any:
    own = re.fullmatch(r"\s*embedded\s*:(.*\S)\s*", str(model), re.IGNORECASE)
    if own and named(own[0]):
        # A run starts one server for each spelling.
        return f"embedded:{own[1].strip().lower()}"
    return f"embedded:{_absolute(own[1], home)}" if own else model


def _absolute(path: str, home: Path) -> Path:
    """A resume may be typed in another folder."""
    return (home / Path(path.strip()).expanduser()).absolute()


def from_flags(flags: Mapping[str, Any]) -> Layer:
    layer = Layer()
    for key, value in flags.items():
        if value is not None:
            name = _known(key, _SETTABLE, "settings")
            layer.put(name, value, flag(name))
    return layer


def _is_absent(name: str, value: Any) -> bool:
    return isinstance(value, str) and not value.strip() and name not in _DECISIVE


def from_environment(environ: Mapping[str, str]) -> Layer:
    layer = Layer()
    for variable, value in environ.items():
        name = variable.removeprefix(_PREFIX).lower()
        name = _SYNONYMS.get(name, name)
        if not variable.startswith(_PREFIX) or _is_absent(name, value):
            continue
        if name in _SETTABLE:
            layer.put(name, value.strip(), variable)
        # Kubernetes sets SWEEPER_PORT and its kin, so only a near miss is an error.
        elif near := get_close_matches(name, _SETTABLE, n=1, cutoff=0.85):
            raise SweeperError(
                f"{variable} is not a setting. Did you mean {_PREFIX}{near[0].upper()}?"
            )
    return layer


def from_file(path: Path) -> Layer:
    layer = Layer()
    for key, value in read_toml(path).items():
        if (spelt := key.strip().lower().replace("-", "_")) in _FLAGS_ONLY:
            raise SweeperError(f"{path}: {key} cannot be set in this file. Pass {flag(spelt)}.")
        name = _known(key, _SETTABLE, str(path))
        if name == "arms":
            value = _read_arms(value, f"{path}: arms")
        if not _is_absent(name, value):
            layer.put(name, value, f"{path}: {key}", path.parent)
    return layer


def merge(model: type[Model], *layers: Layer) -> Model:
    """Validate the layers as one set of settings. A later layer wins."""
    merged = Layer()
    for layer in layers:
        known = layer.only(*model.model_fields)
        if ways := _ways_to_a_page(known):
            # A later layer's page replaces an earlier one's, however that was given.
            for name in _ways_to_a_page(merged) - ways:
                del merged.values[name]
            for name in (name for way in ways for name in _NOT_WITH[way]):
                merged.values.pop(name, None)
        if {"judge", "judges"} <= known.values.keys() and known.values["judges"]:
            if layer.places:
                raise SweeperError(
                    f"{layer.places['judge']} and judges both name the judge. Keep one."
                )
        elif "judge" in known.values:
            merged.values.pop("judges", None)
        merged.values |= known.values
        merged.places |= {name: layer.places.get(name, name) for name in known.values}
    floors = [own for layer in layers if (own := layer.only("tool_floor")).values]
    if len(floors) > 1:
        # A floor for one tool leaves those of the others standing.
        each = (merge(Thresholds, layer).tool_floor for layer in floors)
        merged.values["tool_floor"] = {name: rate for own in each for name, rate in own.items()}
    try:
        return model.model_validate(merged.values)
    except ValidationError as error:
        problem = error.errors()[0]
        name, *inner = map(str, problem["loc"])
        place = ".".join([merged.places[name], *inner])
        kind = problem["type"].partition("_")[0]
        cause = _ADVICE.get(kind) or problem["msg"].removeprefix("Value error, ").rstrip(".")
        shown = (
            "the value" if name in SECRET_FIELDS + COMMAND_FIELDS else repr(problem["input"])[:100]
        )
        raise SweeperError(f"{place}: cannot use {shown}: {cause[0].lower()}{cause[1:]}.") from None


def _ways_to_a_page(layer: Layer) -> set[str]:
    """A `url` that is only a path goes with `serve`, and is no way by itself."""
    given = {name for name in ("serve", "manifest") if layer.values.get(name)}
    return given | {"url"} if "://" in str(layer.values.get("url")) else given


def _known(key: str, names: Mapping[str, object], place: str) -> str:
    name = key.strip().lower().replace("-", "_")
    name = _SYNONYMS.get(name, name)
    for known in names:
        if known.replace("_", "") == name.replace("_", ""):
            return known
    raise SweeperError(f'{place}: unknown key "{key}". {did_you_mean(name, names)}')


def _table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SweeperError(f"{place}: write a table, such as [arms.reworded.tools.search].")
    return {key.strip(): item for key, item in value.items()}


def _read_arms(arms: Any, place: str) -> dict[str, Any]:
    def spelt(table: Any, names: Mapping[str, object], at: str) -> dict[str, Any]:
        for key in _table(table, at).keys() & _SETTABLE.keys() - names.keys():
            raise SweeperError(
                f'{at}: unknown key "{key}". It is a setting of the whole run, so move it above '
                "the first [arms] table."
            )
        return {_known(key, names, at): item for key, item in _table(table, at).items()}

    read = {
        name: spelt(arm, Arm.model_fields, f"{place}.{name}")
        for name, arm in _table(arms, place).items()
    }
    if not read:
        raise SweeperError(f"{place}: there is no arm. Add one, such as [arms.current].")
    for name, arm in read.items():
        at = f"{place}.{name}.tools"
        arm["tools"] = {
            tool: spelt(override, Override.model_fields, f"{at}.{tool}")
            for tool, override in _table(arm.get("tools", {}), at).items()
        }
    return read
