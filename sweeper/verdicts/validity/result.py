"""The result of the validity checks, and how it is shown."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sweeper.frozen import Frozen
from sweeper.text.blocks import Block, Line, Table
from sweeper.verdicts.findings import Finding, finding, note

CheckStatus = Literal["PASS", "WARN", "FAIL", "N/A", "UNCHECKED"]


class CheckResult(NamedTuple):
    status: CheckStatus
    detail: str


class Check(Frozen):
    name: str
    status: CheckStatus
    detail: str

    @property
    def invalidates(self) -> bool:
        return self.status in ("FAIL", "UNCHECKED")

    def __str__(self) -> str:
        return f"{self.name}: {self.detail}"


class Validity(Frozen):
    verdict: Literal["VALID", "INVALID"]
    checks: tuple[Check, ...]

    def findings(self, *, incomplete: bool) -> Iterator[Finding]:
        for check in self.checks:
            if check.invalidates:
                yield finding("incomplete" if incomplete else "invalid", "unusable", str(check))
            elif check.status == "WARN":
                yield note(f"validity_{check.name}", str(check))

    def objections(self) -> list[str]:
        """Why the run is INVALID."""
        return [str(check) for check in self.checks if check.invalidates]


def validity_table(validity: Validity) -> Iterator[Block]:
    yield Table(
        ("Check", "Status", "Detail"), [(c.name, c.status, c.detail) for c in validity.checks]
    )
    yield Line(f"Validity: {validity.verdict}", "good" if validity.verdict == "VALID" else "bad")
