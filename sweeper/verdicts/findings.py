"""Everything that bears on a verdict is a finding, and one function makes the verdict of them."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field

from sweeper.frozen import Frozen
from sweeper.text.blocks import Line, Tone
from sweeper.text.escaping import shortened, some

Effect = Literal["unusable", "fail", "unproven", "note"]
"""Strongest first. `unusable` spoils the whole measurement, and `fail` is evidence against the
page. `unproven` is a lack of evidence either way, and a `note` changes no verdict."""

NO_THRESHOLD = "No threshold was set, so no rate could fail. Set one with --fail-under."

_EFFECTS: tuple[Effect, ...] = ("unusable", "fail", "unproven", "note")
_IN_THE_HEADLINE = ("unmeasured_tools", "unproven_passes")
"""Notes without which a pass would be read as more than it is."""
_LONGEST_NAME = 60


class Finding(Frozen):
    code: str
    effect: Effect
    subject: str | None = None
    """The tool, journey or goal that it is about, if it is about one."""
    text: str
    plain: str = Field("", exclude=True)
    """The same for a first screen, where `text` has a code that programs look for."""


def finding(
    code: str, effect: Effect, text: str, subject: str | None = None, plain: str = ""
) -> Finding:
    return Finding(code=code, effect=effect, subject=subject, text=text, plain=plain)


def note(code: str, text: str) -> Finding:
    return finding(code, "note", text)


class Verdict(Frozen):
    verdict: Literal["PASS", "FAIL", "INCONCLUSIVE"]
    exit_code: Literal[0, 1, 2]
    title: str = ""
    """The verdict as a heading has it, such as `INCONCLUSIVE (incomplete)`."""
    headline: str = ""
    gated: bool = True
    """False if nothing was asked of the page."""
    findings: tuple[Finding, ...] = ()
    """Strongest first."""
    reasons: tuple[str, ...] = ()
    """The text of each finding that is no note."""
    warnings: tuple[str, ...] = ()
    """The text of each note."""

    @property
    def tone(self) -> Tone:
        return ("good" if self.gated else "plain", "bad", "warn")[self.exit_code]

    @property
    def deciding(self) -> tuple[Finding, ...]:
        """The strongest findings, if they stand against a pass."""
        return tuple(f for f in self.findings if f.effect == self.findings[0].effect != "note")

    @property
    def notes(self) -> tuple[str, ...]:
        """The warnings that the headline does not hold."""
        shown = (f for f in self.findings if f.code not in _IN_THE_HEADLINE)
        return tuple(each.text for each in shown if each.effect == "note")

    def lines(self) -> Iterator[Line]:
        yield Line(self.headline, self.tone)
        yield from (Line(reason, "bad") for reason in self.reasons)
        yield from (Line(text, "warn") for text in self.notes)


def conclude(
    findings: Iterable[Finding],
    *,
    gated: bool = True,
    passed: str = "Everything that has a threshold meets it.",
) -> Verdict:
    """`passed` is the headline if nothing stands against a pass."""
    found = sorted(dict.fromkeys(findings), key=lambda each: _EFFECTS.index(each.effect))
    effect = found[0].effect if found else "note"
    deciding = [each for each in found if each.effect == effect]
    names = some(dict.fromkeys(shortened(f.subject, _LONGEST_NAME) for f in deciding if f.subject))
    codes = {each.code for each in deciding}
    exit_code: Literal[0, 1, 2] = 0 if effect == "note" else 1 if effect == "fail" else 2
    verdict = title = ("PASS", "FAIL", "INCONCLUSIVE")[exit_code]
    if effect == "note":
        title, headline = (
            (title, passed) if gated else ("MEASURED (no threshold was set)", NO_THRESHOLD)
        )
    elif effect == "fail":
        headline = f"The page falls short{names and ' on '}{names}."
    elif effect == "unproven":
        headline = f"There is no evidence either way{names and ' on '}{names}."
    elif "incomplete" in codes:
        title, headline = f"{title} (incomplete)", "Trials are missing. Do not rely on the rates."
    elif "invalid" in codes:
        title, headline = f"{title} (invalid)", "A validity check failed. Do not use the rates."
    else:
        headline = "This measurement cannot answer what was asked of it."
    limits = (each.text for each in found if each.code in _IN_THE_HEADLINE)
    return Verdict(
        verdict=verdict,
        exit_code=exit_code,
        title=title,
        headline=" ".join((headline, *limits)),
        gated=gated,
        findings=tuple(found),
        reasons=tuple(each.text for each in found if each.effect != "note"),
        warnings=tuple(each.text for each in found if each.effect == "note"),
    )


def unmeasured_tools(offered: set[str], measured: set[str]) -> Iterator[Finding]:
    if lacking := sorted(offered - measured):
        count = f"{len(measured)} of {len(offered | measured)} tools measured"
        names = some(shortened(name, _LONGEST_NAME) for name in lacking)
        yield note("unmeasured_tools", f"{count}; nothing tests {names}.")
