"""`run.json` and `state.json`."""

import datetime
from typing import Any

from pydantic import model_validator

from sweeper.frozen import Frozen
from sweeper.settings.declarations import Settings, is_embedded
from sweeper.store.migrate import migrated_info
from sweeper.store.records import Usage
from sweeper.suite.manifest import Manifest
from sweeper.suite.passwords import storable_suite
from sweeper.suite.types import Suite

FORMAT = 3


class RunInfo(Frozen):
    """`run.json`."""

    format: int = FORMAT
    rules: int
    """The version of the scoring rules that decided its outcomes."""
    id: str
    created_at: datetime.datetime
    sweeper_version: str
    date: datetime.date
    """Today, as told to the judge."""
    config: str | None = None
    settings: Settings
    suite: Suite
    listed: Manifest | None = None
    """The tools of `--manifest`."""
    judge: dict[str, Any]
    """The first arm's judge as resolved: everything about it that changes answers."""
    default_judge: bool = False
    """Nobody named the run's judge."""
    cast: dict[str, dict[str, Any]] = {}
    """The resolved model of each other arm with another judge, and of `(user)` and `(grader)`."""
    fingerprints: dict[str, str]
    baseline_id: str | None = None
    """The run that was at `--baseline`, whose folder may be replaced later."""
    reuse_id: str | None = None
    """The run that was at `--reuse`."""
    configured: dict[str, str] = {}
    """A fingerprint of each value that the configuration file had at the start."""
    varied: dict[str, str] = {}
    """A fingerprint of each threshold that the `SWEEPER_*` variables had at the start."""
    edited_since: tuple[str, ...] = ()
    """What the last resume found changed, and did not take in."""

    @model_validator(mode="before")
    @classmethod
    def _in_todays_shape(cls, document: Any) -> Any:
        return migrated_info(document) if isinstance(document, dict) else document

    def as_saved(self) -> "RunInfo":
        saved = {"settings": self.settings.as_saved(), "suite": storable_suite(self.suite)}
        return self.model_copy(update=saved)

    def has_default_judge(self, arm: str) -> bool:
        own = self.settings.arms.get(arm)
        return self.default_judge and not (own and own.judge)

    @property
    def has_weak_grader(self) -> bool:
        return is_embedded(self.settings.grader)

    def judge_of(self, arm: str) -> dict[str, Any]:
        return self.cast.get(arm, self.judge)

    @property
    def helpers(self) -> dict[str, dict[str, Any]]:
        return {name: stamp for name, stamp in self.cast.items() if name not in self.settings.arms}


class Invocation(Frozen):
    """One `sweeper run` on a folder; a line of `state.json`."""

    pid: int
    host: str
    started_at: datetime.datetime
    measured_before: int
    ended_at: datetime.datetime | None = None
    stopped: str | None = None
    """Why it ended before the plan did."""
    usage: Usage | None = None
    """What no journal holds: its probes, and trials that a stop or an earlier kill cut short."""
    writer: str | None = None
    """A token in the names of its unfinished files, and in the environment of its commands."""
    processes: tuple[tuple[int, float], ...] = ()
    """The pid and start time of each that `--start` had once the site was ready."""


class State(Frozen):
    invocations: tuple[Invocation, ...] = ()
    finished: bool = False
    concluded: bool = False
    """An invocation lived to give the finished run's verdict."""
    without_webmcp: dict[str, str] = {}
    """By address: why a visitor's browser, which lacks sweeper's flag, gives the page no WebMCP."""
