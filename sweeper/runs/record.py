"""Writes down what each of the suite's calls does."""

import datetime
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.progress import OnProgress
from sweeper.recording.agreement import agreed
from sweeper.recording.definitions import recorded_tools, with_unvisited
from sweeper.recording.file import place_of_recording, read_recording, write_recording
from sweeper.recording.lookup import Lookup, page_of
from sweeper.recording.model import CallKey, RecordedCall, Recording, call_text
from sweeper.runs.cases import Pass, cases_of, play_cases
from sweeper.runs.smoke import case_of, compare_with
from sweeper.settings.experiment import Experiment, resolve_request
from sweeper.settings.layers import from_file
from sweeper.settings.request import Request, StrPath
from sweeper.store.config_file import add_lines
from sweeper.suite.operators import has_operators
from sweeper.verdicts.recorded import Recorded, can_be_repeated, conclude_recording
from sweeper.verdicts.smoke import SmokeCase
from sweeper.worker.messages import Assign, Measured

_MADE_UP_DATES_LAST = datetime.timedelta(days=180)
_OTHER_DAY = datetime.timedelta(days=-9)
_FAR_EAST, _FAR_WEST = "Pacific/Chatham", "Pacific/Pago_Pago"
_MOST_READERS_TRIED = 12
_MORE_PLAYS = 8


async def record(
    suite: StrPath | None = None,
    *,
    config: StrPath | None = None,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Recorded:
    """As `sweeper record` does. Raises SweeperError if it cannot start."""
    with naming_file_errors():
        asked = resolve_request(Request.of(suite, config, settings))
        if not (path := place_of_recording(asked.settings)):
            raise SweeperError("The demo has no folder of yours. Name a file with --recording.")
        if not asked.settings.executes:
            raise SweeperError(
                "A recording is of real calls. Leave out --no-execute and --manifest."
            )
        old = read_recording(path) if path.exists() else Recording()
        experiment, cases = cases_of(asked)
        cases = _to_be_recorded(experiment, cases, old)
        passes = await _three_passes(experiment, cases, on_progress)
        new = _renewed(old, experiment, cases, passes)
        if new.calls or old.calls:
            write_recording(path, new)
            _name_in_config(path, asked.settings.suite, asked.request.config)
        trial = await compare_with(new, asked, on_progress) if _worked(cases, passes) else None
        # Three plays may agree by chance on a value that has few choices.
        if trial and can_be_repeated(new, asked.settings):
            differ = {(c.arm, c.utterance_id) for c in trial.cases if c.outcome == "changed"}
            lucky = [c for c in _worked(cases, passes) if (c.key.arm, c.utterance.id) in differ]
            for number in range(1, _MORE_PLAYS + 1) if lucky else ():
                label = f"further play {number} of {_MORE_PLAYS}"
                passes.append(await play_cases(experiment, lucky, on_progress, label))
            if lucky and (wider := _renewed(old, experiment, cases, passes)) != new:
                write_recording(path, new := wider)
                trial = await compare_with(new, asked, on_progress)
    ended = [_plays_of(case, passes) for case in cases]
    return conclude_recording(os.path.relpath(path), old, new, ended, trial, asked.settings)


def _plays_of(case: Assign, passes: Sequence[Pass]) -> list[SmokeCase]:
    return [case_of(case, each) for each in passes if case.key in each.results]


def _worked(cases: list[Assign], passes: Sequence[Pass]) -> list[Assign]:
    return [case for case in cases if all(p.status == "PASS" for p in _plays_of(case, passes))]


def _to_be_recorded(experiment: Experiment, cases: list[Assign], old: Recording) -> list[Assign]:
    """The readers come from the whole suite, so that renewing a part gives the same facts."""
    settings, lookup = experiment.settings, Lookup(old)
    everything = settings.model_copy(update={"tools": (), "ids": (), "tags": ()})
    readers: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for case in cases_of(replace(experiment, settings=everything))[1]:
        utterance, call = case.utterance, next(case.utterance.expected.calls())
        is_exact = not (call.cells or call.required_keys or _has_operators(call.arguments))
        if utterance.kind == "tool" and utterance.execute and is_exact and not utterance.setup:
            own = readers[page_of(settings.arms[case.key.arm], utterance)]
            text = call_text(call.tool, call.arguments)
            # Of a tool's calls, the one with the fewest arguments shows the most.
            own[call.tool] = min(own.get(call.tool, text), text, key=lambda t: (len(t), t))
    today = (settings.date or datetime.date.today()) + _MADE_UP_DATES_LAST
    found = []
    for case in cases:
        watch = lookup.watch(settings.arms[case.key.arm], case.utterance, is_recording=True)
        tried = sorted(readers[watch.page].values(), key=lambda text: ("{" in text, text))
        watch = watch.model_copy(update={"readers": tuple(tried[:_MOST_READERS_TRIED])})
        found.append(case.model_copy(update={"watch": watch, "today": today}))
    return found


def _has_operators(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return has_operators(value) or any(map(_has_operators, inner))


async def _three_passes(
    experiment: Experiment, cases: list[Assign], on_progress: OnProgress
) -> list[Pass]:
    """Far east on another day, and far west, to learn what follows the page's clock."""
    settings = experiment.settings
    east: dict[str, Any] = {"timezone": settings.timezone or _FAR_EAST}
    if not (settings.clock and settings.date):
        east |= {"clock": True, "date": datetime.date.today() + _OTHER_DAY}
    passes = [await play_cases(experiment, cases, on_progress, "play 1 of 3")]
    working = _worked(cases, passes)
    for number, moved in enumerate((east, {"timezone": settings.timezone or _FAR_WEST}), 2):
        elsewhere = replace(experiment, settings=settings.model_copy(update=moved))
        label, writes = f"play {number} of 3", passes[-1].writes
        passes.append(own := await play_cases(elsewhere, cases, on_progress, label, writes=writes))
        # A call may rightly refuse a date on that other day.
        if refused := [case for case in working if case_of(case, own).status != "PASS"]:
            own.results |= (await play_cases(experiment, refused, on_progress, "again")).results
    return passes


def _renewed(
    old: Recording,
    experiment: Experiment,
    cases: list[Assign],
    passes: Sequence[Pass],
) -> Recording:
    """A case that did not work keeps what it had, and so does all that is outside a subset."""
    plays: defaultdict[CallKey, list[RecordedCall]] = defaultdict(list)
    worked = _worked(cases, passes)
    for result in (each.results.get(case.key) for case in worked for each in passes):
        for call in result.calls if isinstance(result, Measured) else ():
            plays[call.key].append(call)
    calls = {call.key: call for call in old.calls}
    tools = recorded_tools([each.offered for each in passes[:3]])
    if experiment.settings.tools or experiment.settings.ids or experiment.settings.tags:
        visited = passes[0].offered.on_load.keys()
        named = {tool for case in cases for tool in case.utterance.tools()}
        for name, was in old.tools.items():
            if name in named and name in tools:
                tools[name] = with_unvisited(tools[name], was, visited)
            else:
                tools[name] = was
    else:
        keys = {case.key for case in worked}
        unsettled = (case for case in cases if case.key not in keys and case.utterance.execute)
        calls = {call.key: call for case in unsettled if case.watch for call in case.watch.recorded}
    failed = {tool for case in cases if case.utterance.execute for tool in case.utterance.tools()}
    failed -= {tool for case in worked for tool in case.utterance.tools()}
    recorded = {call.tool for call in old.calls}
    tools |= {name: old.tools[name] for name in failed & recorded & old.tools.keys()}
    calls |= {key: _agreed_call(own) for key, own in plays.items()}
    return Recording(tools=tools, calls=tuple(calls.values()))


def _agreed_call(plays: list[RecordedCall]) -> RecordedCall:
    """A call that is also a step of a journey has its `kept` only from where it wrote last."""
    last = [play for play in plays if play.has("kept")] or plays
    at_once = agreed(
        [{p: v for p, v in play.does.items() if not p.startswith("kept")} for play in plays]
    )
    kept = agreed([{p: v for p, v in play.does.items() if p.startswith("kept")} for play in last])
    return last[0].model_copy(update={"does": at_once | kept})


def _name_in_config(path: Path, suite: Path | None, config: Path | None) -> None:
    """So that a lost file exits 2. A configuration that names another suite is left alone."""
    filed = from_file(config).values if config else {}
    own = filed.get("suite", suite)
    if (
        not config
        or "recording" in filed
        or not (suite and own and suite.resolve() == own.resolve())
    ):
        return
    name = json.dumps(os.path.relpath(path, config.parent), ensure_ascii=False)
    add_lines(config, [f"recording = {name}"])
