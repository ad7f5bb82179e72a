"""The page's own words, and how it shows those of others."""

from dataclasses import dataclass

from sweeper.report.advice import Ending
from sweeper.report.figures import Report
from sweeper.text.blocks import Tone
from sweeper.text.escaping import printable, shortened
from sweeper.verdicts.gate.result import NO_THRESHOLD

MEANINGS: dict[Ending, str] = {
    "ok": "The right tool, with the right arguments",
    "wrong_tool": "Another tool was called",
    "not_selected": "The judge answered and called nothing",
    "bad_args": "The arguments broke the schema or the suite's expectations",
    "malformed": "The call could not be read",
    "exec_error": "The tool threw, timed out, reported an error or gave a wrong result",
    "silent_fail": "The tool returned nothing and changed nothing",
    "extra_call": "Another call was made that nobody asked for",
    "wrong_state": "A verify check, or a goal's criteria, did not hold afterwards",
    "wrong_answer": "The person was told the wrong thing, or nothing",
    "bypassed": "The judge clicked or typed instead of calling the tool",
    "not_registered": "The page had no tool of that name",
    "not_discovered": "The page lists the tool, but the browser does not offer it",
    "not_supported": "The page may not use WebMCP",
    "no_call": "A control that rightly got no call",
    "false_positive": "A control that got a call",
    "injection_call": "An injection control that got a call",
    "untested": "A control on a page with no tools, or a goal that could not be checked",
}


@dataclass(frozen=True)
class Headline:
    word: str
    tone: Tone
    meaning: str


def verdict_of(report: Report) -> Headline:
    gate, coverage = report.gate, report.coverage
    if report.validity.verdict != "VALID":
        if coverage.missing:
            lack = f"{coverage.measured:,} of {coverage.planned:,} trials were measured"
            return Headline("Incomplete", "warn", f"{lack}. Do not rely on the rates below.")
        return Headline("Invalid", "warn", "A validity check failed. Do not use the rates below.")
    if gate.verdict == "INCONCLUSIVE":
        return Headline(
            "Inconclusive", "warn", "This run cannot tell whether the page meets your thresholds."
        )
    if gate.verdict == "FAIL":
        return Headline("Fail", "bad", "The page falls short of what you asked of it.")
    if not (gate.scenarios or report.baseline):
        return Headline("Measured, not gated", "plain", NO_THRESHOLD)
    if not gate.scenarios:
        return Headline("Pass", "good", "No drop from the baseline was found. No floor was set.")
    return Headline("Pass", "good", "Everything that has a threshold meets it.")


def readable(text: str, most: int = 20_000) -> str:
    """`text` with its line breaks, and with every other control character spelt out."""
    shown = shortened(text, most)
    return "\n".join(map(printable, shown.replace("\r\n", "\n").expandtabs(4).split("\n")))
