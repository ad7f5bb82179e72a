"""The validity checks on what each arm showed the judge."""

from collections import defaultdict
from collections.abc import Iterator

from sweeper.frozen import fingerprint
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import EVERY_TOOL
from sweeper.text.escaping import some
from sweeper.trial.agents.views import offered_in
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.trial_row import Row
from sweeper.verdicts.validity.result import CheckResult


def manifest(run: RunData) -> CheckResult:
    if not run.measured:
        return CheckResult("N/A", "no trial is measured")
    shown = _shown(run)
    stored = {name for name, kept in run.manifests.items() if kept.hash == name}
    if lost := sorted(set().union(*shown.values()) - stored):
        return CheckResult("UNCHECKED", f"missing or changed in manifests/: {some(lost)}")
    if idle := list(_idle_overrides(run, shown)):
        return CheckResult("FAIL", some(idle, "; "))
    if remarks := [*_varying_starts(run), *_indistinct_pages(run, shown)]:
        return CheckResult("WARN", some(remarks, "; "))
    return CheckResult("PASS", "one starting manifest for each arm and start")


def _shown(run: RunData) -> dict[str, set[str]]:
    """For each arm that has trials, every manifest that it met."""
    shown: defaultdict[str, set[str]] = defaultdict(set)
    for row in run.measured.values():
        shown[row.arm].add(row.manifest)
        shown[row.arm].update(name for _, name, _ in row.requests if name)
    return dict(shown)


def _idle_overrides(run: RunData, shown: dict[str, set[str]]) -> Iterator[str]:
    arms, first = run.info.settings.arms, run.plan.arms[0]
    seen = {tool.suite_name for kept in run.manifests.values() for tool in kept.tools}
    for name in shown:
        arm = arms[name]
        # A withheld tool shows only in another arm's manifest, if there is another.
        unseen = arm.tools.keys() - seen - (arm.withheld if len(arms) == 1 else {EVERY_TOOL})
        if unseen and not run.missing:
            yield f"arm {name} overrides {some(sorted(unseen))}, which the page never offered"
        elif arm.tools != arms[first].tools and shown[name] == shown.get(first):
            yield f"arm {name} is meant to differ from {first}, and the judge saw the same tools"


def _indistinct_pages(run: RunData, shown: dict[str, set[str]]) -> Iterator[str]:
    """Only a warning: two pages may describe their tools alike and still behave differently."""
    arms, first = run.info.settings.arms, run.plan.arms[0]
    for name in shown:
        if arms[name].url != arms[first].url and shown[name] == shown.get(first):
            yield f"arm {name} has another URL than {first}, and the same manifest"


def _varying_starts(run: RunData) -> Iterator[str]:
    start_of = {u.id: repr((u.url, u.setup)) for u in run.plan.utterances.values()}
    starts: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row in run.measured.values():
        starts[row.arm, start_of[row.utterance_id]][row.manifest] = None
    for (arm, _), names in starts.items():
        if len(names) > 1:
            one, other, *_ = (run.manifests[name] for name in names)
            yield f"arm {arm} started with {len(names)} manifests ({_difference(one, other)})"


def _difference(one: Manifest, other: Manifest) -> str:
    tools, others = ({tool.name: tool for tool in each.tools} for each in (one, other))
    return some(
        f"{name} {'differs' if name in tools and name in others else 'is in only some'}"
        for name in tools | others
        if tools.get(name) != others.get(name)
    )


def withheld(run: RunData) -> CheckResult:
    hiding = {name: arm.withheld for name, arm in run.info.settings.arms.items() if arm.withheld}
    if not hiding:
        return CheckResult("N/A", "no arm withholds a tool")
    requests = {
        (row.arm, shown, sent)
        for row in run.measured.values()
        if row.arm in hiding
        for _, shown, sent in row.answered
    }
    for arm, shown, sent in requests:
        if sent is None or shown not in run.manifests:
            return CheckResult("UNCHECKED", f"what was sent in arm {arm} is not on record")
        own = run.info.settings.arms[arm]
        kept = Manifest(
            tools=tuple(t for t in run.manifests[shown].tools if not own.withholds(t.suite_name))
        )
        allowed = offered_in(own.view or run.info.settings.view, kept).tools
        if sent != fingerprint(sorted(tool.name for tool in allowed)):
            return CheckResult(
                "FAIL", f"arm {arm} sent other tools than those it does not withhold"
            )
    return CheckResult("PASS", "no withheld tool was in a request")


def ceiling(run: RunData) -> CheckResult:
    first, *others = run.plan.arms
    if not others:
        return CheckResult("N/A", "there is one arm")
    rows = {
        arm: [row for row in run.evenly(run.of_arm(arm)) if row.kind != "control" and row.tested]
        for arm in run.plan.arms
    }
    perfect = {row.subject for row in rows[first]} - {
        r.subject for r in rows[first] if not r.passed
    }
    if not perfect:
        return CheckResult("PASS", f"nothing is at 100% in arm {first}")
    rest = {arm: [row for row in rows[arm] if row.subject not in perfect] for arm in rows}
    deltas = (
        f"{arm} {_delta(rows[first], rows[arm])} with them, "
        f"{_delta(rest[first], rest[arm])} without"
        for arm in others
    )
    at_top = f"at 100% in arm {first}, so no gain can show: {some(sorted(perfect))}"
    return CheckResult("WARN", f"{at_top}. Change in points: {'; '.join(deltas)}")


def _delta(before: list[Row], after: list[Row]) -> str:
    if not before or not after:
        return "n/a"
    was, now = (sum(row.passed for row in rows) / len(rows) for rows in (before, after))
    return f"{100 * (now - was):+.1f}"
