"""Finds the tools, examines each, and says what that amounts to."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.exploring.attempts import open_attempts
from sweeper.exploring.found import Findings, FoundTool, Place, why_not
from sweeper.exploring.search import LINKS, SECONDS, Limits, Search
from sweeper.lint.rules import Finding, finding, rules_to_disable
from sweeper.lint.verdict import Lint, finding_blocks, summary_of, verdict_of
from sweeper.probing.examine import Examination, told_call
from sweeper.probing.rules import refused_by_its_schema
from sweeper.probing.starts import start_from
from sweeper.progress import OnProgress, Progress
from sweeper.report.one_pass import ReportFolder
from sweeper.report.opening import Cause, Opening
from sweeper.settings.experiment import Experiment, resolve_request
from sweeper.settings.request import Request, StrPath, refuse_empty
from sweeper.text.blocks import Block, Line
from sweeper.text.escaping import some

_ANSWERS = {
    "CLEAN": "No bug was found",
    "WARN": "The tools work, and could be better",
    "FAIL": "The tools have bugs",
    "INCONCLUSIVE": "Too little could be tried",
}
_RAN = ("completed", "failed", "overran")


class Probing(Lint):
    tried: tuple[str, ...]
    not_tried: dict[str, str]
    """By tool, the cause."""
    calls: int
    folder: str | None = None
    """Where the reports are."""

    @property
    def summary(self) -> str:
        return summary_of(self, tool=len(self.tried), call=self.calls)


async def probe(
    url: str | None = None,
    *,
    suite: StrPath | None = None,
    config: StrPath | None = None,
    out: StrPath | None = None,
    on_progress: OnProgress = lambda _: None,
    **flags: Any,
) -> Probing:
    """As `sweeper probe` does. Raises SweeperError if it cannot start."""
    refuse_empty(out)
    with naming_file_errors():
        request = Request.of(suite, config, flags | {"url": url})
        folder = ReportFolder("probe", Path(out or request.runs_dir() / "probe"), bool(out))
        folder.clear()
        named = request.with_default_config().settings()
        if not (named.has_page or named.suite or named.demo):
            raise SweeperError("There is no page. Give its address, or pass --serve DIR.")
        experiment = resolve_request(request, suite_needed=False)
        result = await _probe(experiment, on_progress)
        opening = _opening(result, experiment.settings.page_label)
        written = folder.write(result, opening, [Line(note, "warn") for note in result.notes])
    return result.model_copy(update={"folder": written})


async def _probe(experiment: Experiment, on_progress: OnProgress) -> Probing:
    flags = experiment.request.flags
    settings, findings = experiment.settings, Findings()
    disabled, absent = rules_to_disable(settings.lint_disable), dict[str, str]()
    seconds = (flags.get("max_duration") and settings.max_duration) or SECONDS
    async with open_attempts(experiment) as attempts:
        attempts.on_each = lambda made: on_progress(Progress("tries", made, None))
        search = Search(attempts, findings, Limits(LINKS, seconds, for_a_suite=False))
        if experiment.suite:
            absent = await start_from(experiment.suite, search.finder)
        else:
            await search.run(None)
        tools = {
            name: f for name, f in findings.tools.items() if name in (settings.tools or [name])
        }
        ready = (f for f in tools.values() if f.cases and f.cases[0].attempted.status in _RAN)
        examined = [Examination(found, search.finder) for found in ready]
        # With no reset, what a tool reads is not to be spoilt by the others' invalid input.
        for reads in (True, False):
            await asyncio.gather(*(e.run() for e in examined if e.found.tool.is_read_only == reads))
    found = [each for own in tools.values() for each in _of_the_schema(own)]
    found += (each for own in examined for each in own.findings.values())
    tried = [e.found.label for e in examined if e.has_tried_it]
    unfinished = {
        e.found.label: f"It could not be finished: {e.obstacle}." for e in examined if e.obstacle
    }
    unknown = (name for name in settings.tools if name not in tools and name not in absent)
    unfinished |= dict.fromkeys(unknown, "No page that was seen offers it.")
    if experiment.suite:
        unfinished |= {
            page: f"It did not load: {why}" for page, why in findings.links.failed.items()
        }
    not_tried = (
        absent | {name: why_not(f) for name, f in tools.items() if name not in tried} | unfinished
    )
    notes = [
        f"Not tried, {some(name for name in not_tried if not_tried[name] == cause)}: {cause}"
        for cause in dict.fromkeys(not_tried.values())
    ]
    if findings.limit:
        notes.append(f"The search for tools ended after {findings.limit}. Raise --max-duration.")
    verdict = verdict_of(found, disabled, settings.fail_on)
    if not tried or (unfinished and not verdict["exit_code"]):
        verdict |= {"verdict": "INCONCLUSIVE", "exit_code": 2}
        notes += [] if tried else ["No tool could be tried."]
    return Probing(
        **verdict,
        form_scores={},
        utterances=len(experiment.suite.utterances) if experiment.suite else 0,
        notes=tuple(notes),
        tried=tuple(tried),
        not_tried=not_tried,
        calls=attempts.made,
    )


def _of_the_schema(found: FoundTool) -> Iterator[Finding]:
    for flaw, value in refused_by_its_schema(found.tool):
        call = told_call(found.label, {flaw.parameter: value}, Place(found.state.place.url))
        yield finding(flaw.rule, f"{found.label}.{flaw.parameter}", flaw.problem, flaw.fix, call)


def _opening(probing: Probing, page: str) -> Opening:
    causes = tuple(
        Cause(
            f"{f.place}: {f.problem}. The call: {f.call}", f.fix, (f.severity.capitalize(), f.rule)
        )
        for f in probing.findings
    )
    answer = _ANSWERS[probing.verdict]
    untried = f" Not tried: {some(probing.not_tried)}." if probing.not_tried else ""
    headline = f"{probing.summary}.{untried}"
    return Opening("probe", (page,), probing.verdict, answer, probing.tone, headline, causes)


def probe_blocks(probing: Probing) -> Iterator[Block]:
    yield from finding_blocks(probing)
    if probing.folder:
        yield Line(f"The report is {probing.folder}/report.html")
    yield Line(
        f"Probe: {probing.verdict} (exit {probing.exit_code}), {probing.summary}", probing.tone
    )
