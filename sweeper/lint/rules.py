"""The lint rules, and what breaking one produces."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sweeper.errors import SweeperError, did_you_mean
from sweeper.frozen import Frozen

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Rule:
    severity: Severity
    covers: tuple[str, ...] = ()
    """Rules that go unreported once this one is broken. The score counts them as broken too."""
    source: str | None = None
    """Whose limit or advice it is, and the date of the text that was read."""

    @property
    def weight(self) -> int:
        return 3 if self.severity == "error" else 1


_OF_WORDING = ("duplicate-description", "short-description", "similar-descriptions")
_OF_PROPERTIES = (
    *("required-undeclared", "required-undescribed", "provider-schema"),
    *("many-properties", "undescribed-property", "untyped-property"),
)

TOOL_RULES = {
    "invalid-name": Rule("error", ("provider-name",)),
    "duplicate-name": Rule("error", ("close-names",)),
    "missing-description": Rule("error", _OF_WORDING),
    "duplicate-description": Rule("error", ("similar-descriptions",)),
    "not-object-schema": Rule("error", _OF_PROPERTIES),
    "required-undeclared": Rule("error", ("required-undescribed", "undescribed-property")),
    "required-undescribed": Rule("error", ("undescribed-property",)),
    "provider-name": Rule("warning"),
    "provider-schema": Rule("warning"),
    "short-description": Rule("warning"),
    "similar-descriptions": Rule("warning"),
    "close-names": Rule("warning"),
    "many-properties": Rule("warning"),
    "undescribed-property": Rule("warning"),
    "untyped-property": Rule("warning"),
}
_CHROME = "Chrome's guide, developer.chrome.com/docs/ai/webmcp/secure-tools (July 2026)"
_CHROMIUM = "Chromium's own diagnostics, as Lighthouse 13.4 grades them (August 2026)"
_PEER = "After a rule of playwright-webmcp"
AGENT_RULES = {
    "unseen-by-agent": Rule(
        "warning", source="OpenAI's page, learn.chatgpt.com/docs/webmcp, from an undated copy"
    ),
    "past-agent-limit": Rule(
        "warning",
        source="Unofficial: third parties' ports of ChatGPT's client, and the WebMCP draft's "
        "tracker (September 2026)",
    ),
    "over-budget": Rule("warning", source=_CHROME),
    "null-in-schema": Rule("warning", source="playwright-webmcp's README, and Chromium's source"),
    "hidden-characters": Rule("error", source=_PEER),
    "instructs-the-agent": Rule("warning", source=_PEER),
    "asks-for-a-secret": Rule("warning", source=_PEER),
    "unmarked-consequential": Rule("warning", source=_PEER),
    "form-error": Rule("error", source=_CHROMIUM),
    "form-warning": Rule("warning", source=_CHROMIUM),
}
PROBE_RULES = {
    "rejects-valid-input": Rule("error"),
    "acts-on-invalid-input": Rule("error"),
    "read-only-writes": Rule("error"),
    "ignored-argument": Rule("warning"),
    "opaque-error": Rule("warning"),
    "large-result": Rule("warning", source=_CHROME),
    "slow-result": Rule("warning", source=_PEER),
    "unmarked-instructions": Rule("warning", source=_CHROME),
}
RULES = {
    **TOOL_RULES,
    **AGENT_RULES,
    **PROBE_RULES,
    "not-supported": Rule("error"),
    "no-tools": Rule("error"),
    "registration-failed": Rule("error"),
    "many-tools": Rule("warning", source="Lighthouse, pull request 17221 (September 2026)"),
    "undeclared-key": Rule("error"),
    "unknown-tool": Rule("error"),
    "impossible-expectation": Rule("error"),
    "names-tool": Rule("warning"),
    "duplicate-utterance": Rule("warning"),
    "uneven-tags": Rule("warning"),
    "no-controls": Rule("warning"),
    "untested-tool": Rule("warning"),
}
_ALWAYS_ON = ("not-supported", "no-tools")


class Finding(Frozen):
    rule: str
    severity: Severity
    place: str
    problem: str
    fix: str
    call: str | None = None
    """The smallest call that shows it, with its page and set-up."""
    source: str | None = None


def finding(rule: str, place: str, problem: str, fix: str, call: str | None = None) -> Finding:
    own = RULES[rule]
    told = {"place": place, "problem": problem, "fix": fix}
    return Finding(rule=rule, severity=own.severity, call=call, source=own.source, **told)


def rules_to_disable(names: Iterable[str]) -> tuple[str, ...]:
    rules = sorted({name.lower().replace("_", "-") for name in names})
    for rule in rules:
        if rule not in RULES:
            raise SweeperError(f'There is no lint rule "{rule}". {did_you_mean(rule, RULES)}')
        if rule in _ALWAYS_ON:
            raise SweeperError(
                f'The lint rule "{rule}" cannot be disabled: a page with nothing to check '
                "would be clean. Take it off the list."
            )
    return tuple(rules)
