"""Makes each call that the suite expects, and compares it with its recording."""

from pathlib import Path
from typing import Any

from sweeper.errors import naming_file_errors
from sweeper.progress import OnProgress
from sweeper.recording.definitions import changed_tools
from sweeper.recording.file import recording_for
from sweeper.recording.lookup import Lookup
from sweeper.recording.model import Recording, Watch, call_text
from sweeper.report.junit import smoke_junit_xml
from sweeper.report.one_pass import ReportFolder, smoke_opening, smoke_report_blocks
from sweeper.runs.cases import Pass, cases_of, play_cases
from sweeper.settings.experiment import Experiment, resolve_request
from sweeper.settings.request import Request, StrPath, refuse_empty
from sweeper.verdicts.smoke import Smoke, SmokeCase, conclude_smoke, smoke_case
from sweeper.worker.messages import Assign, Failed, Measured


async def smoke(
    suite: StrPath | None = None,
    *,
    config: StrPath | None = None,
    out: StrPath | None = None,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Smoke:
    """As `sweeper smoke` does. Raises SweeperError if it cannot start."""
    refuse_empty(out)
    request = Request.of(suite, config, settings)
    with naming_file_errors():
        folder = ReportFolder("smoke", Path(out or request.runs_dir() / "smoke"), bool(out))
        folder.clear()
        experiment = resolve_request(request)
        recording = recording_for(experiment.settings)
        result = await compare_with(recording, experiment, on_progress)
        result = result.model_copy(update={"page": experiment.settings.page_label})
        if not (out or recording):
            return result
        blocks = list(smoke_report_blocks(result))
        written = folder.write(result, smoke_opening(result), blocks, smoke_junit_xml(result))
    return result.model_copy(update={"folder": written})


async def compare_with(
    recording: Recording | None, experiment: Experiment, on_progress: OnProgress
) -> Smoke:
    experiment, cases = cases_of(experiment)
    settings = experiment.settings
    if recording:
        lookup = Lookup(recording)
        watches = (
            lookup.watch(settings.arms[c.key.arm], c.utterance, patient=False) for c in cases
        )
        cases = [
            _watched(case, watch, resets=bool(settings.reset))
            for case, watch in zip(cases, watches, strict=True)
        ]

    writes = dict[str, bool]()
    for call in recording.calls if recording else ():
        name = call.tool.partition("@")[0]
        writes[name] = writes.get(name, False) or call.has("writes")
    played = await play_cases(experiment, cases, on_progress, writes=writes)
    changes = [c for r in played.results.values() if isinstance(r, Measured) for c in r.changes]
    ended = [case_of(case, played, compared=bool(recording)) for case in cases]
    passed = (case for case, own in zip(cases, ended, strict=True) if own.status == "PASS")
    made = {call.key for case in passed if case.watch for call in case.watch.recorded}
    known = recording or Recording()
    is_whole = made == {call.key for call in known.calls}
    return conclude_smoke(
        ended,
        choice_only={case.utterance.id for case in cases if not case.utterance.execute},
        offered=set(played.offered.definitions),
        demo=settings.demo,
        recording=recording,
        call_changes=sorted(changes, key=lambda change: change.subject),
        tool_changes=list(changed_tools(known.tools, played.offered, is_whole=is_whole)),
    )


def _watched(case: Assign, watch: Watch, *, resets: bool) -> Assign:
    """A write that no reset undoes cannot be played again, so its first look is the patient one."""
    writes = not resets and any(call.has("writes") for call in watch.recorded)
    return case.model_copy(update={"watch": watch.model_copy(update={"patient": writes})})


def case_of(case: Assign, played: Pass, *, compared: bool = False) -> SmokeCase:
    result = played.results[case.key]
    if isinstance(result, Failed):
        return smoke_case(case.key.arm, case.utterance, result.fault)
    made = sum(step.executed for step in result.trial.steps)
    known = {call.call for call in case.watch.recorded} if case.watch else set()
    tried = [
        call_text(s.tool, s.arguments)
        for s in result.trial.steps
        if s.tool and isinstance(s.arguments, dict)
    ]
    has_worked = bool(tried) and known.issuperset(tried)
    found = smoke_case(case.key.arm, case.utterance, result.trial, has_worked=has_worked)
    return found.model_copy(
        update={"recorded": len(result.calls) >= made > 0 if compared else None}
    )
