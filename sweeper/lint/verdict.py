"""Lints pages and a suite together, and decides what the findings amount to."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from sweeper.frozen import Frozen
from sweeper.lint.agents import agent_findings, form_finding, unseen_by_agents
from sweeper.lint.rules import Finding, Severity, finding
from sweeper.lint.suites import absent_tools, suite_findings
from sweeper.lint.tools import findings_by_tool, score_of
from sweeper.stats.rates import percent
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import Suite
from sweeper.text.blocks import Block, Line, Tone
from sweeper.text.escaping import plural

MANY_TOOLS = 40
_TONES: dict[str, Tone] = {"CLEAN": "good", "WARN": "warn", "FAIL": "bad", "INCONCLUSIVE": "warn"}


@dataclass(frozen=True)
class LintedPage:
    """What one start page, or a tool list, offers."""

    manifest: Manifest
    url: str | None = None
    failed_registrations: tuple[str, ...] = ()
    unsupported: str | None = None
    form_issues: tuple[tuple[str, str], ...] = ()


class Lint(Frozen):
    verdict: Literal["CLEAN", "WARN", "FAIL", "INCONCLUSIVE"]
    """WARN: there are findings, and all are below the level that fails."""
    exit_code: Literal[0, 1, 2]
    findings: tuple[Finding, ...]
    form_scores: dict[str, float]
    """For each tool, the share of weighted rules passed. It does not predict the rate."""
    utterances: int
    disabled: tuple[str, ...]
    notes: tuple[str, ...]
    """What was not checked."""

    @property
    def tone(self) -> Tone:
        return _TONES[self.verdict]


def lint(
    pages: Sequence[LintedPage],
    suite: Suite | None = None,
    disabled: tuple[str, ...] = (),
    fail_on: Severity = "error",
    withheld: Collection[str] = (),
) -> Lint:
    found: list[Finding] = []
    scores: dict[str, float] = {}
    for page in pages:
        found += _page_findings(page)
        for tool, broken in findings_by_tool(page.manifest):
            found += (*broken, *agent_findings(tool))
            scores[tool.name] = min(score_of(broken), scores.get(tool.name, 1))
    manifests = {page.url: page.manifest for page in pages}
    notes = []
    if suite:
        found += suite_findings(suite, manifests, withheld)
        if not pages:
            notes.append("Only the suite was checked. For its tools, pass --url or --manifest.")
        elif absent := ", ".join(absent_tools(suite, manifests)):
            notes.append(f"Expected by the suite, not offered at first, and unchecked: {absent}.")
    return Lint(
        **verdict_of(found, disabled, fail_on),
        form_scores=scores,
        utterances=len(suite.utterances) if suite else 0,
        notes=tuple(notes),
    )


def verdict_of(
    found: Iterable[Finding], disabled: tuple[str, ...], fail_on: Severity
) -> dict[str, Any]:
    """The fields of a Lint that follow from its findings."""
    kept = (each for each in dict.fromkeys(found) if each.rule not in disabled)
    findings = sorted(kept, key=lambda each: each.severity != "error")
    fails = any(each.severity in ("error", fail_on) for each in findings)
    return {
        "verdict": "FAIL" if fails else "WARN" if findings else "CLEAN",
        "exit_code": 1 if fails else 0,
        "findings": tuple(findings),
        "disabled": disabled,
    }


def _page_findings(page: LintedPage) -> Iterator[Finding]:
    place = f"page {page.url}" if page.url else "page"
    if page.unsupported:
        fix = 'Serve it over https or from localhost, and allow "tools" in its Permissions-Policy.'
        yield finding("not-supported", place, page.unsupported, fix)
        return
    for failure in page.failed_registrations:
        fix = "Give each tool a description and a name of its own, of letters, digits, _ and -."
        yield finding("registration-failed", place, f"registerTool threw for {failure}", fix)
    yield from (form_finding(*issue) for issue in page.form_issues)
    yield from unseen_by_agents(page.manifest, place)
    count = len(page.manifest.tools)
    if not count:
        fix = "Call document.modelContext.registerTool. If the page does so late, raise --settle."
        yield finding("no-tools", place, "it offers no tools", fix)
    elif count > MANY_TOOLS:
        fix = f"Offer at most {MANY_TOOLS}: register only those that the current view needs."
        yield finding("many-tools", place, f"it offers {count} tools", fix)


def finding_blocks(lint: Lint) -> Iterator[Block]:
    for each in lint.findings:
        tone: Tone = "bad" if each.severity == "error" else "warn"
        yield Line(f"{each.severity} [{each.rule}] {each.place}: {each.problem}", tone)
        own = {"Call": each.call, "Fix": each.fix}
        yield from (Line(f"  {label}: {text}") for label, text in own.items() if text)
    sources = {each.rule: each.source for each in lint.findings if each.source}
    yield from (Line(f"Source of {rule}: {source}.") for rule, source in sources.items())
    yield from (Line(note, "warn") for note in lint.notes)
    if lint.disabled:
        yield Line(f"Disabled: {', '.join(lint.disabled)}")


def summary_of(lint: Lint, **scope: int) -> str:
    """Such as `1 error and 0 warnings in 3 tools and 40 calls`."""
    errors = sum(each.severity == "error" for each in lint.findings)
    counts = {"error": errors, "warning": len(lint.findings) - errors, **scope}
    return "{} and {} in {} and {}".format(*(plural(count, noun) for noun, count in counts.items()))


def lint_blocks(lint: Lint) -> Iterator[Block]:
    yield from finding_blocks(lint)
    if lint.form_scores:
        score = percent(fmean(lint.form_scores.values()))
        yield Line(f"Form score: {score}. It measures form only; `sweeper run` measures the rate.")
    summary = summary_of(lint, tool=len(lint.form_scores), utterance=lint.utterances)
    yield Line(f"Lint: {lint.verdict} (exit {lint.exit_code}), {summary}", lint.tone)
