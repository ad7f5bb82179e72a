"""Every setting, in the part that uses it. Flags, `SWEEPER_*` variables and keys follow them."""

import datetime
import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urljoin

from pydantic import Field

from sweeper.errors import SweeperError, did_you_mean
from sweeper.files.text import Lowered
from sweeper.settings.arm import MAIN, Arm
from sweeper.settings.option import (
    SettingsPart,
    budget,
    common,
    gating,
    judging,
    pace,
    page,
    safety,
    service,
    subset,
)
from sweeper.settings.values import (
    Amount,
    Count,
    Floors,
    Headers,
    JsonObject,
    Models,
    Names,
    Seconds,
    Share,
    Timeout,
    Viewport,
)
from sweeper.suite.formats.steps import LoginStepPart
from sweeper.suite.manifest import View
from sweeper.text.addresses import hidden_address
from sweeper_judge.embedded.model import named

MIN_EFFECT = 0.02
_BUILT = ("dist", "build", "out", "public", "www", "_site", "browser")
LIMITS = ("fail_under", "tool_floor", "max_false_positives", "baseline")
COMMAND_FIELDS = ("start", "reset", "key_command", "login")
SECRET_FIELDS = ("header", "judge_header")
UNSAVED_COMMAND = "# not saved"
"""Stands for a command wherever it is only known that there is one."""
UNSAVED_PROGRAM = f"command:{UNSAVED_COMMAND}"
_PRICES = {"price_input", "price_cached", "price_output"}
PATH_FIELDS = (
    "suite",
    "serve",
    "manifest",
    "storage_state",
    "runs_dir",
    "metrics_file",
    "env_file",
    "baseline",
    "ca_file",
    "misses_of",
    "reuse",
    "recording",
)


class Thresholds(SettingsPart):
    """What a gate asks of a run."""

    fail_under: Annotated[
        Share | None, gating("Exit 1 if a tool's rate is under this.", "RATE")
    ] = None
    tool_floor: Annotated[
        Floors, gating("A floor for one tool or journey.", "NAME=RATE", repeatable=True)
    ] = {}
    max_false_positives: Annotated[
        Share | None, gating("Exit 1 if more controls than this get a call.", "RATE")
    ] = None
    by: Annotated[
        Literal["tool", "utterance"], Lowered, gating("What a floor applies to.", "tool|utterance")
    ] = "tool"
    min_runs: Annotated[Count, gating("Runs that a gated utterance needs.", "N")] = 2
    min_valid: Annotated[Count, gating("Scored trials that a gated scenario needs.", "N")] = 2
    max_missing: Annotated[
        int, Field(ge=0), gating("Trials that may be missing. Default: 0.", "N")
    ] = 0
    baseline: Annotated[
        Path | None, gating("Exit 1 if a tool is worse than in this run.", "RUN")
    ] = None
    min_effect: Annotated[
        Share, Field(lt=1), gating("The smallest change that counts.", "RATE")
    ] = MIN_EFFECT

    @property
    def gated(self) -> bool:
        """Whether any rate has a limit of its own. A baseline is none."""
        limits = (self.fail_under, self.max_false_positives)
        return bool(self.tool_floor) or any(limit is not None for limit in limits)

    @property
    def has_threshold(self) -> bool:
        """Whether the run has a limit or a baseline."""
        return self.gated or bool(self.baseline)


class Scope(SettingsPart):
    """Which trials a run consists of."""

    arms: dict[str, Arm] = {MAIN: Arm()}
    sessions: Annotated[Count, common("Processes, each with a cold browser.", "N")] = 3
    repeats: Annotated[Count, common("Runs of each utterance a session.", "N")] = 1
    tools: Annotated[
        Names, subset("Measure only these tools.", "A,B", fixed="subject", repeatable=True)
    ] = ()
    no_controls: Annotated[bool, subset("Leave out the controls.", fixed="subject")] = False
    ids: Annotated[
        Names, subset("Measure only these utterances.", "A,B", fixed="subject", repeatable=True)
    ] = ()
    tags: Annotated[
        Names, subset("Only utterances with these tags.", "A,B", fixed="subject", repeatable=True)
    ] = ()
    misses_of: Annotated[
        Path | None, subset("Only what missed in that run. Never gated.", "RUN", fixed="subject")
    ] = None
    missed_ids: tuple[str, ...] = ()
    """What `misses_of` came to when the run began. Nobody sets it."""

    def arm_named(self, name: str | None = None) -> str:
        """The arm's name, checked; by default the first arm's."""
        if name and name not in self.arms:
            raise SweeperError(f'--arm: there is no "{name}". {did_you_mean(name, self.arms)}')
        return name or next(iter(self.arms))


class PageSettings(SettingsPart):
    """Where the page is, and the browser that opens it."""

    url: Annotated[
        str | None, common("The page. Default: the suite's.", "URL", fixed="subject")
    ] = None
    serve: Annotated[
        Path | None, common("Publish this folder. --url is then a path in it.", "DIR")
    ] = None
    spa: Annotated[
        bool, page("With --serve, an unknown route gets index.html.", fixed="condition")
    ] = False
    browser: Annotated[
        str | None, page("Default: a headless shell, else Chromium or Chrome.", "PATH")
    ] = None
    isolation: Annotated[
        Literal["context", "tab"],
        Lowered,
        page("With tab, a session's trials share storage.", "context|tab", fixed="condition"),
    ] = "context"
    manifest: Annotated[
        Path | None, page("Measure selection against a tool list, with no browser.", "FILE")
    ] = None
    storage_state: Annotated[
        Path | None, page("Playwright's saved cookies and storage.", "FILE", fixed="condition")
    ] = None
    header: Annotated[
        Headers, page("Sent to the page's own origin only.", "'NAME: VALUE'", repeatable=True)
    ] = {}
    locale: Annotated[str | None, page("Such as de-DE.", "LOCALE", fixed="condition")] = None
    timezone: Annotated[str | None, page("Such as Asia/Tokyo.", "ZONE", fixed="condition")] = None
    viewport: Annotated[Viewport, page("In CSS pixels.", "WxH", fixed="condition")] = "1280x720"
    clock: Annotated[bool, page("Start the page's clock on --date.", fixed="condition")] = False
    ca_file: Annotated[Path | None, page("Trust this certificate for the page.", "FILE")] = None
    headed: Annotated[bool, page("Show the browser's window.")] = False
    allow_host: Annotated[
        Names,
        safety("Block hosts but these and the page's.", "HOST", fixed="condition", repeatable=True),
    ] = ()
    no_sandbox: Annotated[bool, safety("Turn Chromium's sandbox off.")] = False

    @property
    def has_page(self) -> bool:
        return bool(self.url or self.serve or self.manifest)

    @property
    def page_address(self) -> str:
        """With a made-up host for `--serve`, whose port differs each time."""
        return urljoin("http://served.invalid/" if self.serve else "", self.url or "")

    @property
    def page_label(self) -> str:
        """What the reports call the page."""
        if self.manifest:
            return self.manifest.name
        url = hidden_address(self.url or "")
        if not self.serve:
            return url
        folder = Path(os.path.normpath(self.serve))
        owner = f"{folder.parent.name}/" if folder.name in _BUILT and folder.parent.name else ""
        return f"{owner}{folder.name}/{url}"


class SiteCommands(SettingsPart):
    """What is run for the site. No run folder holds these, so none can make sweeper run one."""

    start: Annotated[str | None, common("Start the site, and end it afterwards.", "COMMAND")] = None
    reset: Annotated[
        str | None,
        page(
            "POST or run this before each trial, one at a time.", "URL|COMMAND", fixed="condition"
        ),
    ] = None
    login: tuple[LoginStepPart, ...] | None = None


class TrialSettings(SettingsPart):
    """What one trial may do, and how long it may take."""

    settle: Annotated[
        Seconds, page("How long the tools must stay unchanged.", "TIME", fixed="condition")
    ] = 2
    max_steps: Annotated[
        Count,
        page(
            "Calls beyond the expected ones; in a goal, for each message.", "N", fixed="condition"
        ),
    ] = 8
    view: Annotated[
        View, Lowered, judging("What the judge is shown.", "tools|brief|page", fixed="condition")
    ] = "tools"
    finish: Annotated[
        bool, page("Let the judge answer the person after the last call.", fixed="condition")
    ] = False
    extra_calls: Annotated[
        Literal["fail", "allow"],
        Lowered,
        page("With allow, an unasked call is only counted.", "fail|allow", fixed="condition"),
    ] = "fail"
    screenshots: Annotated[
        Literal["none", "failures"], Lowered, page("Keep a picture of each miss.", "none|failures")
    ] = "none"
    allow_writes: Annotated[
        bool, safety("Off loopback, also run tools that are not read-only.", fixed="condition")
    ] = False
    allow_consequential: Annotated[
        bool, safety("Run every tool, and approve what it asks.", fixed="condition")
    ] = False
    no_execute: Annotated[bool, safety("Score the calls; run none.", fixed="subject")] = False
    trial_timeout: Annotated[Timeout, pace("The deadline of a whole trial.", "TIME")] = 180
    load_timeout: Annotated[Timeout, pace("The deadline of a page load.", "TIME")] = 30
    tool_timeout: Annotated[
        Timeout, pace("A slower tool is an exec_error.", "TIME", fixed="condition")
    ] = 30

    @property
    def rubric_terms(self) -> dict[str, Any]:
        """What the scorer needs to know."""
        allowed = self.extra_calls == "allow"
        return {"max_steps": self.max_steps, "finish": self.finish, "allow_extra_calls": allowed}

    def flag_lacking(self, annotations: Collection[str], *, on_loopback: bool) -> str | None:
        """The flag without which such a tool is not run."""
        if self.allow_consequential:
            return None
        if "consequential" in annotations:
            return "--allow-consequential"
        return (
            None
            if on_loopback or self.allow_writes or "readOnly" in annotations
            else "--allow-writes"
        )


class JudgeSettings(SettingsPart):
    judge: Annotated[str, common("The model that picks tools.", "PROVIDER:MODEL")] = "embedded"
    base_url: Annotated[str | None, judging("The judge's endpoint.", "URL")] = None
    env_file: Annotated[Path | None, judging("Read keys from this file.", "FILE")] = None
    key_command: Annotated[
        str | None, judging("Prints the key; run again when that has expired.", "COMMAND")
    ] = None
    tool_mode: Annotated[
        Literal["native", "prompt"],
        Lowered,
        judging("Use prompt for a model without tool calling.", "native|prompt"),
    ] = "native"
    reasoning_effort: Annotated[
        str | None, Lowered, judging("Such as low. Default: the provider's.", "LEVEL")
    ] = None
    temperature: Annotated[
        float | None, Field(ge=0, le=2), judging("Default: the provider's.", "T")
    ] = None
    max_output_tokens: Annotated[Count | None, judging("The cap on one reply.", "N")] = None
    system_prompt: Annotated[str | None, judging("Replaces the built-in one.", "TEXT")] = None
    date: Annotated[
        datetime.date | None,
        judging("Today, as told to the judge. Default: the run's first day.", "YYYY-MM-DD"),
    ] = None
    judge_header: Annotated[
        Headers, judging("Sent with each request.", "'NAME: VALUE'", repeatable=True)
    ] = {}
    judge_body: Annotated[JsonObject, judging("Extra fields for each request.", "JSON")] = {}
    judge_timeout: Annotated[Timeout, pace("The deadline of an answer, with retries.", "TIME")] = 60


class Budget(SettingsPart):
    price_input: Annotated[Amount | None, budget("For a million tokens.", "PRICE")] = None
    price_cached: Annotated[Amount | None, budget("Default: the input price.", "PRICE")] = None
    price_output: Annotated[Amount | None, budget("For a million tokens.", "PRICE")] = None
    max_tokens_total: Annotated[Count | None, budget("Stop, resumable, at this many.", "N")] = None
    max_cost: Annotated[Amount | None, budget("Stop, resumable, at this cost.", "COST")] = None


class Pace(SettingsPart):
    """Where and how fast sessions run, and when the supervisor gives up."""

    requests_per_minute: Annotated[
        Amount | None, Field(gt=0), budget("A cap on the whole run's requests.", "N")
    ] = None
    concurrency: Annotated[
        Count | None, pace("Trials in flight in a session. Default: 8; 1 for a local model.", "N")
    ] = None
    parallel_sessions: Annotated[
        Count | None, pace("Sessions at once. Default: 1, or one for each Dask worker.", "N")
    ] = None
    scheduler: Annotated[
        str | None, pace("Place the sessions on this Dask cluster.", "tcp://HOST:PORT")
    ] = None
    gap: Annotated[Seconds, pace("A pause between sessions.", "TIME")] = 0
    stall_timeout: Annotated[
        Timeout | None, pace("Kill a silent worker. Default: the trial's + 60 s.", "TIME")
    ] = None
    max_attempts: Annotated[Count, pace("Tries for a trial in this invocation.", "N")] = 3
    max_restarts: Annotated[
        int, Field(ge=0), service("Restarts of a session with no trial measured between.", "N")
    ] = 10
    max_outage: Annotated[Seconds, service("How long to wait out an outage.", "TIME")] = 900
    max_duration: Annotated[Timeout | None, service("Stop, resumable, after this.", "TIME")] = None


class Settings(
    Pace, Budget, JudgeSettings, TrialSettings, SiteCommands, PageSettings, Scope, Thresholds
):
    """Every setting, flat, as users write them and as `run.json` stores them."""

    suite: Path | None = None
    recording: Annotated[
        Path | None, page("What each call did. Default: NAME.recording.yaml by the suite.", "FILE")
    ] = None
    judges: Annotated[Models, judging("One arm for each.", "A,B", repeatable=True)] = ()
    user_model: Annotated[str | None, judging("Plays a goal's scenario.", "PROVIDER:MODEL")] = None
    grader: Annotated[str | None, judging("Reads a goal's criteria.", "PROVIDER:MODEL")] = None
    endpoints: dict[str, str] = {}
    """What the SDKs' address variables held when the run began. Nobody sets it."""
    lint_disable: Names = ()
    fail_on: Annotated[Literal["error", "warning"], Lowered] = "error"
    demo: Annotated[bool, common("Measure the bundled demo.", fixed="subject")] = False
    demo_suite: Annotated[
        Literal["quick", "full"], Lowered, page("The demo's suite.", "quick|full")
    ] = "quick"
    demo_variant: Annotated[
        Literal["clean", "bad", "both"], Lowered, page("The demo's wording.", "clean|bad|both")
    ] = "clean"
    reuse: Annotated[
        Path | None,
        budget("Take the judge's reply from that run where the request is the same.", "RUN"),
    ] = None
    stop_early: Annotated[bool, budget("End a tool once its verdict is all but certain.")] = False
    allow_author_judge: Annotated[bool, judging("Allow the model that wrote the suite.")] = False
    runs_dir: Annotated[Path, service("Where run folders go.", "DIR")] = Path("checkpoints")
    keep: Annotated[
        Count | None, service("Keep the newest N finished runs of this suite and page.", "N")
    ] = None
    metrics_file: Annotated[
        Path | None, service("A copy of metrics.prom, for a textfile collector.", "FILE")
    ] = None

    @property
    def executes(self) -> bool:
        return not (self.no_execute or self.manifest)

    @property
    def silence(self) -> float:
        """How long a worker may say nothing."""
        judges = (arm.judge or self.judge for arm in self.arms.values())
        models = (named(spec or "") for spec in (*judges, self.user_model, self.grader))
        allowed = sum(model.allowance() for model in set(models) if model)
        return self.stall_timeout or self.trial_timeout + max(60, 2 * self.load_timeout) + allowed

    def for_arm(self, name: str) -> "Settings":
        """The settings with that arm's view and prices. For its judge, see `roles_of`."""
        own = self.arms[name].own_settings
        # One price of an arm's own must not be completed by another model's.
        unpriced = dict.fromkeys(_PRICES) if own.keys() & _PRICES else {}
        return self.model_copy(update=unpriced | own)

    def as_saved(self) -> "Settings":
        """For `run.json`. Secrets are hidden, and a resume chooses its own place to run."""
        blanked = {name: dict.fromkeys(getattr(self, name), "") for name in SECRET_FIELDS}
        unsaved = {"login": (LoginStepPart(goto=UNSAVED_COMMAND),)}
        commands = {n: unsaved.get(n, UNSAVED_COMMAND) for n in COMMAND_FIELDS if getattr(self, n)}
        arms = {
            name: arm.model_copy(update={"judge": _unsaved(arm.judge), "url": _hidden(arm.url)})
            for name, arm in self.arms.items()
        }
        judges = {"judge": _unsaved(self.judge), "judges": tuple(map(_unsaved, self.judges))}
        others = {"url": _hidden(self.url), "arms": arms, "scheduler": None}
        return self.model_copy(update=blanked | commands | judges | others)


def provider_of(judge: str) -> str:
    return judge.partition(":")[0].strip().lower()


def is_embedded(model: str | None) -> bool:
    return provider_of(model or "") == "embedded"


def is_program(judge: str | None) -> bool:
    return provider_of(judge or "") == "command"


def _hidden(url: str | None) -> str | None:
    return url and hidden_address(url)


def _unsaved(judge: str | None) -> str | None:
    return UNSAVED_PROGRAM if is_program(judge) else judge
