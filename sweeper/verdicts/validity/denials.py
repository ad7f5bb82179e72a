"""The validity check on what the environment refused the page."""

from collections import defaultdict

from sweeper.stats.exact import Stratum
from sweeper.store.records import is_declared
from sweeper.text.escaping import some
from sweeper.verdicts.rows import Row, RunData
from sweeper.verdicts.split import Split, tell_apart
from sweeper.verdicts.validity.result import CheckResult

_FEWEST_TESTED = 3
"""A rarer denial, such as an advert's one-off path, does not count toward the correction."""


def denials(run: RunData) -> CheckResult:
    denied: defaultdict[str, list[Row]] = defaultdict(list)
    excused: dict[str, str] = {}
    for row in run.measured.values():
        for denial in row.denials:
            identity = f"{denial.kind} {denial.target}"
            if is_declared(denial.target, run.info.suite.expected_denials):
                excused[identity] = "declared"
            elif denial.after_call:
                excused[identity] = "after the graded call"
            else:
                denied[identity].append(row)
    if not (denied or excused):
        return CheckResult("PASS", "nothing was refused")
    split = Split(run.measured.values())
    strata = {identity: split.strata(rows) for identity, rows in denied.items()}
    tests = sum(sum(s[3] for s in each) >= _FEWEST_TESTED for each in strata.values())
    moved = []
    for identity, each in strata.items():
        if excuse := _excuse(each, max(tests, 1)):
            excused[identity] = excuse
        else:
            clean_ok, clean, denied_ok, count = map(sum, zip(*each, strict=True))
            moved.append(
                f"{identity} ({denied_ok}/{count} passed with it, {clean_ok}/{clean} without)"
            )
    if moved:
        advice = "Allow it, or declare it in expectedDenials"
        return CheckResult("FAIL", f"a denial moved the result: {some(moved, '; ')}. {advice}")
    return CheckResult("WARN", some((f"{what} ({why})" for what, why in excused.items()), "; "))


def _excuse(strata: list[Stratum], tests: int) -> str | None:
    if not strata:
        return "in every trial of its utterances"
    if all(clean_ok * n == ok * clean for clean_ok, clean, ok, n in strata):
        return "denied trials scored the same as the others"
    return None if tell_apart(strata, tests) else "denied and clean trials cannot be told apart"
