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
RULES = TOOL_RULES | {
    "not-supported": Rule("error"),
    "no-tools": Rule("error"),
    "registration-failed": Rule("error"),
    "many-tools": Rule("warning"),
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


def finding(rule: str, place: str, problem: str, fix: str) -> Finding:
    return Finding(rule=rule, severity=RULES[rule].severity, place=place, problem=problem, fix=fix)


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
