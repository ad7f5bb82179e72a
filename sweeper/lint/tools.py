"""The rules for one tool, and the score that sums them up."""

import re
from collections.abc import Iterable, Iterator

from sweeper.lint.pairs import pair_findings, text_of
from sweeper.lint.rules import TOOL_RULES, Finding, finding
from sweeper.lint.schemas import schema_findings
from sweeper.suite.manifest import Manifest, Tool

SHORTEST_DESCRIPTION = 60
_WEBMCP_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_PROVIDER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def form_score(manifest: Manifest, tool: Tool) -> float:
    """The share of weighted rules that one of the manifest's tools passes. It is form only."""
    return score_of([*_own_findings(tool), *pair_findings(manifest)[text_of(tool)]])


def findings_by_tool(manifest: Manifest) -> Iterator[tuple[Tool, list[Finding]]]:
    pairs = pair_findings(manifest)
    for tool in manifest.tools:
        yield tool, [*_own_findings(tool), *pairs[text_of(tool)]]


def score_of(findings: Iterable[Finding]) -> float:
    broken = {rule for each in findings for rule in (each.rule, *TOOL_RULES[each.rule].covers)}
    lost = sum(TOOL_RULES[rule].weight for rule in broken)
    return 1 - lost / sum(rule.weight for rule in TOOL_RULES.values())


def _own_findings(tool: Tool) -> Iterator[Finding]:
    name = tool.name
    fix = "Rename it with up to 64 ASCII letters, digits, _ and -, starting with a letter."
    if not _WEBMCP_NAME.fullmatch(name):
        yield finding("invalid-name", name, "WebMCP rejects this name", fix)
    elif not _PROVIDER_NAME.fullmatch(name):
        yield finding("provider-name", name, "a major provider rejects this name", fix)
    length = len(" ".join(tool.description.split()))
    fix = "Say what the tool does, when to choose it and what it returns."
    if not length:
        yield finding("missing-description", name, "it has no description", fix)
    elif length < SHORTEST_DESCRIPTION:
        problem = f"the description has {length} characters, under {SHORTEST_DESCRIPTION}"
        yield finding("short-description", name, problem, fix)
    yield from schema_findings(name, tool.input_schema)
