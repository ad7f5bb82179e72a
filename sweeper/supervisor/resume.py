"""Finds the run to continue, and keeps a resume to the same experiment."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.declarations import SECRET_FIELDS, Settings
from sweeper.settings.experiment import as_demo
from sweeper.settings.judge import resolve_judge
from sweeper.settings.layers import Layer, from_file, merge
from sweeper.settings.option import flag
from sweeper.settings.request import Request
from sweeper.settings.served import changed_since, site_fingerprint
from sweeper.store.folder import RunFolder
from sweeper.store.records import now
from sweeper.store.run_info import RunInfo
from sweeper.suite.formats.load import load_suite
from sweeper.suite.manifest import Manifest
from sweeper.suite.tool_list import load_tool_list
from sweeper.suite.types import Suite
from sweeper.text.escaping import some
from sweeper.verdicts.rows import read_run
from sweeper_fixtures import SITE, SUITES

_OLDEST_RESUMED = timedelta(days=1)
_SERVED = "served files"
_LIMITS = ("fail_under", "tool_floor", "max_false_positives", "baseline")


def describe_resumed_run(saved: RunInfo, request: Request) -> RunInfo:
    """The saved run with what was said this time on top."""
    layers = request.layers()
    if saved.config and Path(saved.config).exists():
        # A limit that was added to the file since must not be passed over. None is ever loosened.
        unset = [name for name in _LIMITS if getattr(saved.settings, name) in (None, {})]
        layers.insert(0, from_file(Path(saved.config)).only(*SECRET_FIELDS, *unset))
    settings = merge(Settings, Layer(dict(saved.settings)), *layers)
    given = {name for layer in layers for name in layer.values}
    suite = saved.suite
    if settings.suite and "suite" in given:
        suite = load_suite(settings.suite)
    elif settings.demo and given & {"demo_suite", "demo_variant"}:
        suite, settings = load_suite(SUITES[settings.demo_suite]), as_demo(settings)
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
            "fingerprints": fingerprints_of(suite, settings, listed),
            "baseline_id": None if "baseline" in given else saved.baseline_id,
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
    fixed = info.settings.held_fixed("subject", "condition")
    # A login that has expired is saved again, perhaps under another name.
    fixed["storage_state"] = fixed["storage_state"] and "a file"
    return {
        **info.fingerprints,
        **{flag(name): value for name, value in fixed.items()},
        **{flag(name): sorted(map(str.lower, settings[name])) for name in SECRET_FIELDS},
        **{f"the judge's {name}": value for name, value in info.judge.items()},
        "arms": list(settings["arms"].items()),
    }


def fingerprints_of(suite: Suite, settings: Settings, listed: Manifest | None) -> dict[str, str]:
    found = {"suite": suite.fingerprint()}
    if listed:
        found["tool list"] = listed.hash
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
