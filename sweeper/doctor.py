"""Checks everything that a run needs, one thing at a time."""

import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.progress import OnProgress
from sweeper.settings.declarations import Settings, is_program
from sweeper.settings.experiment import Experiment, check_page, resolve_request
from sweeper.settings.judge import at_its_endpoint
from sweeper.settings.request import Request, StrPath
from sweeper.settings.roles import Role, at_their_endpoints, connections_of, roles_of
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import Suite
from sweeper.supervisor.judges import judge_in_this_process
from sweeper.supervisor.unsaved import unsaved_session
from sweeper.text.storable import storable
from sweeper.trial.agents.asking import GREETING, specs_of
from sweeper.verdicts.gate.notes import visitors
from sweeper.worker.messages import Probed
from sweeper_browser.locate import find_browser
from sweeper_browser.protocol import BrowserUnusable
from sweeper_judge.protocol import JudgeError, Question

_LEAST_FREE_MB = 200


class DoctorCheck(Frozen):
    name: str
    status: Literal["PASS", "WARN", "FAIL", "SKIPPED"]
    detail: str
    """With the fix, unless it passes."""


class Diagnosis(Frozen):
    exit_code: Literal[0, 2]
    checks: tuple[DoctorCheck, ...]


class _Checklist:
    def __init__(self) -> None:
        self.checks = {
            name: DoctorCheck(name=name, status="SKIPPED", detail="Mend what failed above first.")
            for name in ("settings", "browser", "webmcp", "page", "judge", "disk")
        }

    def note(self, name: str, status: Literal["PASS", "WARN", "FAIL"], detail: object) -> None:
        self.checks[name] = DoctorCheck(name=name, status=status, detail=str(detail))


async def doctor(
    suite: StrPath | None = None,
    *,
    config: StrPath | None = None,
    on_progress: OnProgress,
    **flags: Any,
) -> Diagnosis:
    request, checklist = Request.of(suite, config, flags), _Checklist()
    try:
        experiment = resolve_request(request, suite_needed=False, demo_by_default=True)
        settings, loaded = experiment.settings, experiment.suite
        check_page(settings)
    except SweeperError as error:
        checklist.note("settings", "FAIL", error)
    else:
        about = f"{loaded.name}, {len(loaded.utterances)} utterances" if loaded else "no suite"
        checklist.note("settings", "PASS", about + (" (the bundled demo)" if settings.demo else ""))
        manifest = await _check_page(checklist, experiment)
        await _check_judges(checklist, settings, manifest, request, on_progress)
        _check_disk(checklist, settings.runs_dir)
    failed = any(check.status == "FAIL" for check in checklist.checks.values())
    return Diagnosis(exit_code=2 if failed else 0, checks=tuple(checklist.checks.values()))


async def _check_page(checklist: _Checklist, experiment: Experiment) -> Manifest:
    """The page's tools; none if it could not be read."""
    settings, suite = experiment.settings, experiment.suite
    url = suite.utterances[0].url if suite else None
    current = "browser"
    try:
        unneeded = "not needed with --manifest" if settings.manifest else None
        checklist.note(
            current, "PASS", unneeded or find_browser(settings.browser, headed=settings.headed)
        )
        current = "webmcp"
        async with unsaved_session(experiment, judged=False) as session:
            probed = await session.read_page(url, as_visitor=not settings.demo)
        if not (probed.fault and probed.fault.kind == "browser_crashed"):
            checklist.note(current, "PASS", unneeded or f"native in Chromium {session.browser}")
            if remark := " ".join(f.text for f in visitors(probed.without_webmcp, gated=False)):
                checklist.note(current, "WARN", remark)
            current = "page"
        checklist.note(current, *_judge_page(probed, suite))
    except (BrowserUnusable, SweeperError) as error:
        checklist.note(current, "FAIL", error)
        return Manifest(tools=())
    return probed.manifests[0]


def _judge_page(probed: Probed, suite: Suite | None) -> tuple[Literal["PASS", "WARN"], str]:
    manifest = probed.tools_or_error()
    if probed.failed_registrations:
        return (
            "WARN",
            f"A registration threw. Mend it in the page: {probed.failed_registrations[0]}",
        )
    at_the_start = [u for u in suite.utterances if not (u.setup or u.url)] if suite else []
    if absent := sorted(
        {u.tool for u in at_the_start if u.tool and not manifest.find(u.tool.partition("@")[0])}
    ):
        return "WARN", f"It lacks {', '.join(absent)}. Check the suite's names, or raise --settle."
    return "PASS", f"{len(manifest.tools)} tools"


async def _check_judges(
    checklist: _Checklist,
    settings: Settings,
    manifest: Manifest,
    request: Request,
    on_progress: OnProgress,
) -> None:
    """The first that fails speaks for them all."""
    try:
        roles = roles_of(at_their_endpoints(settings, request.environ))
    except SweeperError as error:
        checklist.note("judge", "FAIL", error)
        return
    told = []
    for name in dict.fromkeys(connections_of(roles).values()):
        if is_program(roles[name].judge):
            checklist.note(
                "judge", "WARN", "A command: judge is not tried here. Use `sweeper trial`."
            )
        else:
            tools = manifest if name in settings.arms else Manifest(tools=())
            await _check_judge(checklist, roles[name], tools, request, on_progress)
        if checklist.checks["judge"].status != "PASS":
            return
        told.append(checklist.checks["judge"].detail)
    checklist.note("judge", "PASS", "; ".join(told))


async def _check_judge(
    checklist: _Checklist,
    settings: Role,
    manifest: Manifest,
    request: Request,
    on_progress: OnProgress,
) -> None:
    question = Question(GREETING, specs_of(manifest))
    try:
        settings = at_its_endpoint(settings, request.environ)
        async with judge_in_this_process(settings, request.environ, on_progress) as judge:
            try:
                reply = await judge.choose(question)
            except JudgeError as error:
                cut_off = error.kind == "truncated"
                fix = "Raise --max-output-tokens." if cut_off else "Check --judge and --base-url."
                checklist.note(
                    "judge", "WARN" if cut_off else "FAIL", f"{str(error).rstrip('.')}. {fix}"
                )
            else:
                model = storable(reply.model or settings.judge, 200)
                endpoint = settings.resolved.base_url
                checklist.note(
                    "judge", "PASS", f"{model} answered" + (f" at {endpoint}" if endpoint else "")
                )
    except SweeperError as error:
        checklist.note("judge", "FAIL", error)


def _check_disk(checklist: _Checklist, runs_dir: Path) -> None:
    nearest = next(
        path for path in (runs_dir.absolute(), *runs_dir.absolute().parents) if path.exists()
    )
    free = {}
    for path, setting in ((nearest, "--runs-dir"), (Path(tempfile.gettempdir()), "TMPDIR")):
        try:
            with tempfile.TemporaryFile(dir=path):
                free[path] = shutil.disk_usage(path).free // 10**6
        except OSError as error:
            checklist.note(
                "disk", "FAIL", f"{path}: {error.strerror}. Make it writable, or set {setting}."
            )
            return
        if free[path] < _LEAST_FREE_MB:
            checklist.note(
                "disk", "FAIL", f"{path} has {free[path]} MB free. Free some, or set {setting}."
            )
            return
    checklist.note("disk", "PASS", f"{free[nearest]:,} MB free for runs")
