"""Finds the run to continue, and keeps a resume to the same experiment."""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.frozen import fingerprint
from sweeper.log import log
from sweeper.recording.file import recording_for
from sweeper.settings.arm import Arm
from sweeper.settings.declarations import (
    COMMAND_FIELDS,
    SECRET_FIELDS,
    Settings,
    Thresholds,
    is_program,
)
from sweeper.settings.experiment import as_demo
from sweeper.settings.layers import DEFAULT_CONFIG, Layer, from_environment, from_file, merge
from sweeper.settings.option import flag
from sweeper.settings.request import Request
from sweeper.settings.roles import roles_of, stamps_of, with_an_arm_a_judge
from sweeper.settings.served import changed_since, site_fingerprint
from sweeper.store.folder import RunFolder
from sweeper.store.identity import differences, identity
from sweeper.store.records import now
from sweeper.store.run_info import RunInfo
from sweeper.suite.formats.load import load_suite
from sweeper.suite.manifest import Manifest
from sweeper.suite.tool_list import load_tool_list
from sweeper.suite.types import Suite
from sweeper.text.addresses import HIDDEN, hidden_address
from sweeper.text.escaping import some
from sweeper.verdicts.rows import read_run
from sweeper_fixtures import SITE, SUITES

_OLDEST_RESUMED = timedelta(days=1)
_SERVED = "served files"
_STRICTER: dict[str, Callable[[Any, Any], bool]] = {
    "baseline": lambda asked, was: False,
    "by": lambda asked, was: asked == "utterance",
    **dict.fromkeys(("fail_under", "min_runs", "min_valid"), operator.gt),
    **dict.fromkeys(("max_false_positives", "max_missing", "min_effect"), operator.lt),
}


def describe_resumed_run(
    saved: RunInfo, request: Request, ignored: Collection[str] = ()
) -> RunInfo:
    """The saved run with what was said this time on top, but for the `ignored` settings."""
    *file, variables, flags = request.layers()
    layers = [_less_old_limits(layer, saved.configured) for layer in file]
    layers += (_less_old_limits(variables, saved.varied), flags)
    config = _own_config(saved, request)
    edited = _edited_keys(saved, config)
    if config:
        layers.insert(0, _still_read(from_file(config), saved, edited))
    layers = [layer.only(*(n for n in layer.values if n not in ignored)) for layer in layers]
    settings = merge(Settings, Layer(dict(saved.settings)), *layers)
    given = {name for layer in layers for name in layer.values}
    settings = _with_commands(settings, saved, request)
    suite = saved.suite
    if settings.suite and "suite" in given:
        suite = load_suite(settings.suite)
    elif settings.demo and given & {"demo_suite", "demo_variant"}:
        suite, settings = load_suite(SUITES[settings.demo_suite]), as_demo(settings)
    elif suite.hidden_from:
        suite = _suite_with_its_secrets(settings.suite)
    settings = _with_addresses(with_an_arm_a_judge(settings), config)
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
            **stamps_of(settings),
            "fingerprints": fingerprints_of(suite, settings, listed),
            "baseline_id": None if "baseline" in given else saved.baseline_id,
            "edited_since": tuple(_edits(saved, config, sorted(edited - given))),
        }
    )
    if difference := first_difference(saved, wanted):
        if settings.serve and difference == f"the {_SERVED} changed":
            newer = some(changed_since(settings.serve, saved.created_at)) or "none"
            difference += f" (newer than the run: {newer})"
        raise SweeperError(
            f"Cannot resume: {difference}. Leave that as it was, or start a new run."
        )
    for name in set(SECRET_FIELDS) - given:
        if missing := ", ".join(getattr(settings, name)):
            raise SweeperError(f"The value of {missing} is not saved. Give {flag(name)} again.")
    return wanted


def _suite_with_its_secrets(path: Path | None) -> Suite:
    if not (path and path.is_file()):
        raise SweeperError("The suite holds a secret, which is not saved. Name its file again.")
    return load_suite(path)


def _with_addresses(settings: Settings, config: Path | None) -> Settings:
    """A secret in an address is not saved, so the address comes from a file that still has it."""
    urls = (settings.url, *(arm.url for arm in settings.arms.values()))
    if not any(HIDDEN in url for url in urls if url):
        return settings
    filed = merge(Settings, from_file(config).only("url", "arms") if config else Layer())
    known = [filed.url, *(arm.url for arm in filed.arms.values())]
    with suppress(SweeperError):
        known.append(load_suite(settings.suite).url if settings.suite else None)
    whole = {hidden_address(url): url for url in reversed(known) if url and HIDDEN not in url}

    def restored(url: str | None) -> str | None:
        if url and HIDDEN in url and url not in whole:
            raise SweeperError(f"The secret in {url} is not saved. Give --url again.")
        return whole[url] if url and HIDDEN in url else url

    arms = {
        n: arm.model_copy(update={"url": restored(arm.url)}) for n, arm in settings.arms.items()
    }
    return settings.model_copy(update={"url": restored(settings.url), "arms": arms})


def _with_commands(settings: Settings, saved: RunInfo, request: Request) -> Settings:
    """The settings with their commands, taken only from what the user says this time."""
    # A run folder may be a stranger's, so the file it names counts only if it is this folder's.
    if saved.config and Path(saved.config).resolve() == DEFAULT_CONFIG.resolve():
        request = request.with_default_config()
    commands = merge(Settings, *(layer.only(*COMMAND_FIELDS) for layer in request.layers()))
    had = {name: getattr(saved.settings, name) for name in COMMAND_FIELDS}
    had["key_command"] = any(role.uses_key_command for role in roles_of(saved.settings).values())
    for name in COMMAND_FIELDS:
        if had[name] and not getattr(commands, name) and request.flags.get(name) is None:
            again = "login in sweeper.toml" if name == "login" else flag(name)
            raise SweeperError(f"A command is not saved with its run. Give {again} again.")
    found = {name: getattr(commands, name) for name in COMMAND_FIELDS}
    if settings.serve or settings.manifest:
        found |= {"start": None} | ({"reset": None} if settings.manifest else {})
    return _with_programs(settings.model_copy(update=found), request)


def _with_programs(settings: Settings, request: Request) -> Settings:
    """Each `command:` judge comes from the request, whatever the run folder holds."""
    if not any(is_program(arm.judge or settings.judge) for arm in settings.arms.values()):
        return settings
    layers = (layer.only("judge", "judges", "arms") for layer in request.layers())
    given = with_an_arm_a_judge(merge(Settings, *layers))
    arms, judge = dict(settings.arms), given.judge if is_program(settings.judge) else settings.judge
    for name, arm in settings.arms.items():
        if is_program(arm.judge or settings.judge):
            own = given.arms.get(name, Arm()).judge if arm.judge else judge
            if not is_program(own):
                raise SweeperError(
                    "A command is not saved with its run. Give the command: judge again."
                )
            arms[name] = arm.model_copy(update={"judge": arm.judge and own})
    judges = given.judges if settings.judges else ()
    return settings.model_copy(update={"arms": arms, "judge": judge, "judges": judges})


def configured_values(config: Path | None) -> dict[str, str]:
    return _fingerprints(from_file(config) if config else Layer())


def varied_values(environ: Mapping[str, str]) -> dict[str, str]:
    return _fingerprints(from_environment(environ).only(*Thresholds.model_fields))


def _fingerprints(layer: Layer) -> dict[str, str]:
    kept = (name for name in layer.values if name not in SECRET_FIELDS + COMMAND_FIELDS)
    return {name: fingerprint(hidden_address(repr(layer.values[name]))) for name in kept}


def _less_old_limits(layer: Layer, at_the_start: Mapping[str, str]) -> Layer:
    """One that was there at the start is saved, unless a flag overruled it. That still holds."""
    old = dict(_fingerprints(layer).items() & at_the_start.items())
    return layer.only(*layer.values.keys() - (old.keys() & Thresholds.model_fields.keys()))


def _own_config(saved: RunInfo, request: Request) -> Path | None:
    """The run's file, or one that has been written here for its suite since."""
    if saved.config:
        return Path(saved.config) if Path(saved.config).exists() else None
    if request.config or saved.settings.demo or not DEFAULT_CONFIG.exists():
        return None
    suite = from_file(DEFAULT_CONFIG).values.get("suite", saved.settings.suite)
    return DEFAULT_CONFIG if suite == saved.settings.suite else None


def _edited_keys(saved: RunInfo, config: Path | None) -> set[str]:
    if not config:
        return set()
    return {name for name, _ in saved.configured.items() ^ configured_values(config).items()}


def _still_read(file: Layer, info: RunInfo, edited: set[str]) -> Layer:
    """What is never saved, and each limit that was added or tightened. None is ever loosened."""
    saved, layer = info.settings, file.only(*SECRET_FIELDS)
    wanted = merge(Thresholds, file.only(*edited))
    for name in wanted.model_fields_set - {"tool_floor"}:
        was, asked = getattr(saved, name), getattr(wanted, name)
        if was is None or _STRICTER[name](asked, was):
            layer.values[name] = asked
    floors = {name: saved.tool_floor.get(name, saved.fail_under or 0) for name in wanted.tool_floor}
    if raised := {name: rate for name, rate in wanted.tool_floor.items() if rate > floors[name]}:
        layer.values["tool_floor"] = raised
    return layer


def _edits(saved: RunInfo, config: Path | None, keys: list[str]) -> Iterator[str]:
    """A resume goes on with what the run began with, which its reader must be told."""
    ending = "after this run began, and these numbers do not reflect that. Start a new run."
    for name, path in (("suite", saved.settings.suite), ("tool list", saved.settings.manifest)):
        if path and path.is_file():
            found = None
            with suppress(SweeperError):
                found = (
                    load_suite(path).fingerprint() if name == "suite" else load_tool_list(path).hash
                )
            if found != saved.fingerprints.get(name):
                yield f"The {name} {path.name} was edited {ending}"
    if config and keys:
        yield f"{config.name} was edited ({some(keys)}) {ending}"


def first_difference(saved: RunInfo, wanted: RunInfo) -> str | None:
    """How `wanted` is another experiment than `saved`, or a smaller one."""
    if (arms := list(saved.settings.arms)) != list(wanted.settings.arms):
        return f"the arms were {some(arms)} and are now {some(wanted.settings.arms)}"
    for arm in arms:
        for difference in differences(identity(saved, arm), identity(wanted, arm)):
            is_own = len(arms) > 1 and difference.aspect in ("view", "judge", "wording", "arm")
            return f"in the arm {arm}, {difference}" if is_own else str(difference)
    was, asked = (info.settings.reuse and (info.reuse_id or "a run") for info in (saved, wanted))
    if was != asked:
        return f"--reuse was {was!r} and is now {asked!r}"
    if wanted.settings.date not in (None, saved.date):
        return f"--date was {saved.date} and is now {wanted.settings.date}"
    for name in ("sessions", "repeats"):
        if getattr(wanted.settings, name) < (before := getattr(saved.settings, name)):
            return f"{flag(name)} was {before} and can only grow"
    return None


def fingerprints_of(suite: Suite, settings: Settings, listed: Manifest | None) -> dict[str, str]:
    found = {"suite": suite.fingerprint()}
    if listed:
        found["tool list"] = listed.hash
    if recording := recording_for(settings):
        found["recording"] = fingerprint(recording.model_dump(mode="json"))
    if settings.serve:
        found[_SERVED] = site_fingerprint(settings.serve)
    return found


def unfinished_run(wanted: RunInfo, candidates: list[RunFolder]) -> RunFolder | None:
    """The newest run of the same experiment, if continuing it is better than starting again."""
    for folder in reversed(candidates):
        try:
            saved = folder.info()
            if first_difference(saved, wanted):
                continue
            if folder.is_running():
                return folder
            run = read_run(folder)
        except SweeperError as error:
            log.warning("run passed over", cause=str(error))
            continue
        resumes = run.state.invocations[1:]
        stuck = bool(resumes) and resumes[-1].measured_before >= len(run.measured)
        fresh = now() - saved.created_at < _OLDEST_RESUMED
        return folder if run.missing and fresh and not stuck else None
    return None
