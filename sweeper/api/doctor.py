"""Checks everything that a run needs, one thing at a time."""

import shutil
import tempfile
from pathlib import Path
from typing import Any, Literal

from sweeper.model.base import Frozen
from sweeper.model.errors import SweeperError
from sweeper.model.manifest import Manifest
from sweeper.model.messages import Probed
from sweeper.model.progress import OnProgress
from sweeper.model.settings import Settings
from sweeper.model.suite import Suite
from sweeper.supervisor.checks import check_page
from sweeper.supervisor.judges import judge_in_this_process
from sweeper.supervisor.lone import lone_session
from sweeper.supervisor.request import Request, StrPath, settings_and_suite
from sweeper.trial.offer import specs_of
from sweeper.trial.probe import NEUTRAL_MESSAGE
from sweeper_browser.locate import find_browser
from sweeper_browser.protocol import BrowserUnusable
from sweeper_judge.protocol import JudgeError, Question, Said

_LEAST_FREE_MB = 200


class Symptom(Frozen):
    name: str
    status: Literal["PASS", "WARN", "FAIL", "SKIPPED"]
    detail: str
    """With the fix, unless it passes."""


class Diagnosis(Frozen):
    exit_code: Literal[0, 2]
    checks: tuple[Symptom, ...]


class _Chart:
    def __init__(self) -> None:
        self.checks = {
            name: Symptom(name=name, status="SKIPPED", detail="Mend what failed above first.")
            for name in ("settings", "browser", "webmcp", "page", "judge", "disk")
        }

    def note(self, name: str, status: Literal["PASS", "WARN", "FAIL"], detail: object) -> None:
        self.checks[name] = Symptom(name=name, status=status, detail=str(detail))


async def doctor(
    suite: StrPath | None = None,
    *,
    config: StrPath | None = None,
    on_progress: OnProgress,
    **flags: Any,
) -> Diagnosis:
    request, chart = Request.of(suite, config, flags), _Chart()
    try:
        settings, loaded = settings_and_suite(request, suite_needed=False)
        check_page(settings)
    except SweeperError as error:
        chart.note("settings", "FAIL", error)
    else:
        about = f"{loaded.name}, {len(loaded.utterances)} utterances" if loaded else "no suite"
        chart.note("settings", "PASS", about + (" (the bundled demo)" if settings.demo else ""))
        manifest = await _check_page(chart, settings, loaded, request)
        await _check_judge(chart, settings, manifest, request, on_progress)
        _check_disk(chart, settings.runs_dir)
    failed = any(check.status == "FAIL" for check in chart.checks.values())
    return Diagnosis(exit_code=2 if failed else 0, checks=tuple(chart.checks.values()))


async def _check_page(
    chart: _Chart, settings: Settings, suite: Suite | None, request: Request
) -> Manifest:
    """The page's tools; none if it could not be read."""
    current = "browser"
    try:
        unneeded = "not needed with --manifest" if settings.manifest else None
        chart.note(
            current, "PASS", unneeded or find_browser(settings.browser, headed=settings.headed)
        )
        current = "webmcp"
        async with lone_session(settings, suite, request.environ, judged=False) as session:
            probed = await session.read_page(suite.utterances[0].url if suite else None)
        if not (probed.fault and probed.fault.kind == "browser_crashed"):
            chart.note(current, "PASS", unneeded or f"native in Chromium {session.browser}")
            current = "page"
        chart.note(current, *_judge_page(probed, suite))
    except (BrowserUnusable, SweeperError) as error:
        chart.note(current, "FAIL", error)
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


async def _check_judge(
    chart: _Chart, settings: Settings, manifest: Manifest, request: Request, on_progress: OnProgress
) -> None:
    question = Question([Said(NEUTRAL_MESSAGE.content)], specs_of(manifest))
    try:
        async with judge_in_this_process(settings, request.environ, on_progress) as judge:
            try:
                reply = await judge.choose(question)
            except JudgeError as error:
                cut_off = error.kind == "truncated"
                fix = "Raise --max-output-tokens." if cut_off else "Check --judge and --base-url."
                chart.note(
                    "judge", "WARN" if cut_off else "FAIL", f"{str(error).rstrip('.')}. {fix}"
                )
            else:
                chart.note("judge", "PASS", f"{reply.model or settings.judge} answered")
    except SweeperError as error:
        chart.note("judge", "FAIL", error)


def _check_disk(chart: _Chart, runs_dir: Path) -> None:
    nearest = next(
        path for path in (runs_dir.absolute(), *runs_dir.absolute().parents) if path.exists()
    )
    free = {}
    for path, setting in ((nearest, "--runs-dir"), (Path(tempfile.gettempdir()), "TMPDIR")):
        try:
            with tempfile.TemporaryFile(dir=path):
                free[path] = shutil.disk_usage(path).free // 10**6
        except OSError as error:
            chart.note(
                "disk", "FAIL", f"{path}: {error.strerror}. Make it writable, or set {setting}."
            )
            return
        if free[path] < _LEAST_FREE_MB:
            chart.note(
                "disk", "FAIL", f"{path} has {free[path]} MB free. Free some, or set {setting}."
            )
            return
    chart.note("disk", "PASS", f"{free[nearest]:,} MB free for runs")
