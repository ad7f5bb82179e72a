"""`badge.svg` and `badge.json`. They carry no text from the page, the suite or the judge."""

import json

from sweeper.stats.rates import percent
from sweeper.suite.types import CONTROLS, PLACEHOLDER
from sweeper.verdicts.figures.result import Report, prefix_of, totals_of

_GREEN, _RED, _BLUE, _GREY = "2e7d32", "c62828", "1565c0", "757575"
_PADDING = 6


def badge_json(report: Report) -> str:
    """For shields.io's endpoint badge."""
    label, message, colour = _content(report)
    badge = {"schemaVersion": 1, "label": label, "message": message, "color": colour}
    return json.dumps(badge) + "\n"


def badge_svg(report: Report) -> str:
    label, message, colour = _content(report)
    left, right = _width(label), _width(message)
    # textLength makes the words fit whichever font the viewer has.
    texts = "".join(
        f'<text x="{start + _PADDING}" y="14" textLength="{width - 2 * _PADDING}">{text}</text>'
        for text, start, width in ((label, 0, left), (message, left, right))
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">'
        f"<title>{label}: {message}</title>"
        f'<rect width="{left}" height="20" fill="#444"/>'
        f'<rect x="{left}" width="{right}" height="20" fill="#{colour}"/>'
        f'<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">{texts}</g>'
        "</svg>\n"
    )


def _width(text: str) -> int:
    return sum(10 if c.isupper() or c == "%" else 6 for c in text) + 2 * _PADDING


def _content(report: Report) -> tuple[str, str, str]:
    marks = {
        "demo": report.run.demo,
        "not executed": any(arm.not_executed for arm in report.arms.values()),
        "unproven": any(each.code == "unproven_passes" for each in report.gate.findings),
        "placeholders": any(PLACEHOLDER in arm.tags for arm in report.arms.values()),
        "first arm": len(report.arms) > 1,
    }
    marked = ", ".join(mark for mark, applies in marks.items() if applies)
    label = f"WebMCP ({marked})" if marked else "WebMCP"
    coverage = report.coverage
    if coverage.missing:
        return label, f"incomplete, n={coverage.measured} of {coverage.planned}", _GREY
    if report.validity.verdict != "VALID":
        return label, f"invalid, n={coverage.measured}", _GREY
    verdict = ("", ", failed", ", inconclusive")[report.gate.exit_code]
    return label, _rate(report) + verdict, _colour(report)


def _rate(report: Report) -> str:
    arm = next(iter(report.arms.values()))
    for kind, rate in totals_of(arm).items():
        if rate.trials:
            of = "" if kind == "tool" else f" of {kind}s"
            return f"{percent(rate.rate)}{of}, n={rate.trials}"
    return f"{percent(arm.controls.rate)} false positives, n={arm.controls.trials}"


def _colour(report: Report) -> str:
    """Green says that a rate met its floor, which a limit on the controls alone does not."""
    gate = report.gate
    if gate.exit_code:
        return _RED if gate.exit_code == 1 else _GREY
    controls = {prefix_of(report, arm) + CONTROLS for arm in report.arms}
    floored = any(scenario.name not in controls for scenario in gate.scenarios)
    return _GREEN if floored and not report.run.demo else _BLUE
