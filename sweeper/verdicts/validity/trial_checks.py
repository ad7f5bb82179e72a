"""The validity checks on a run's trials, whatever their arm."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator

from sweeper.stats.exact import Stratum
from sweeper.store.records import is_declared
from sweeper.text.escaping import shortened, some
from sweeper.verdicts.rows import RunData, grouped
from sweeper.verdicts.split import Split, tell_apart
from sweeper.verdicts.trial_row import Row
from sweeper.verdicts.validity.result import CheckResult

_SMALLEST_CLUSTER = 3
_FEWEST_ALIKE = 5
_FEWEST_TESTED = 3
"""A rarer denial, such as an advert's one-off path, does not count toward the correction."""


def complete(run: RunData, max_missing: int) -> CheckResult:
    if run.info.suite.fingerprint() != run.info.fingerprints.get("suite"):
        return CheckResult("FAIL", "the suite in run.json is not the one that the run began with")
    if len(run.rows) > len(run.measured):
        extra = (row.key for row in run.rows if run.measured.get(row.key) is not row)
        return CheckResult("FAIL", f"recorded twice, or not in the plan: {some(extra)}")
    if run.skipped and not run.missing:
        return CheckResult(
            "PASS",
            f"{len(run.measured)} trials are measured; --stop-early skipped {len(run.skipped)}",
        )
    if not run.missing:
        return CheckResult("PASS", f"all {run.plan.size} trials are measured")
    detail = f"partial: {run.missing} of {run.plan.size} trials are missing; the run can be resumed"
    if run.missing > max_missing or not run.measured:
        return CheckResult("FAIL", detail)
    if unmeasured := _unmeasured(run):
        return CheckResult(
            "FAIL", f"{detail}. --max-missing cannot excuse all of {some(unmeasured)}"
        )
    return CheckResult("WARN", detail)


def _unmeasured(run: RunData) -> list[str]:
    """The tools, journeys and controls of which some arm has not one trial."""
    subject = {u.id: (u.kind, u.subject) for u in run.plan.utterances.values()}
    found = {(key.arm, subject[key.utterance_id]) for key in run.measured}
    lost = (s for s in subject.values() if any((arm, s) not in found for arm in run.plan.arms))
    return list(dict.fromkeys(name for _, name in lost))


def failures(run: RunData, max_missing: int) -> CheckResult:
    if run.outstanding:
        kinds = Counter(failure.kind for failure in run.outstanding.values())
        key, last = next(iter(run.outstanding.items()))
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        detail = f"outstanding: {counts}. For {key}: {last.detail[:300]}"
        return CheckResult("WARN" if len(run.outstanding) <= max_missing else "FAIL", detail)
    recovered = Counter(row.subject for f in run.failures if (row := run.measured.get(f.key)))
    if not recovered:
        return CheckResult("PASS", "none")
    detail = f"failed attempts that were recovered: {recovered.total()}"
    [(subject, count)] = recovered.most_common(1)
    fair_share = sum(row.subject == subject for row in run.rows) / len(run.rows)
    share = count / recovered.total()
    if count >= _SMALLEST_CLUSTER and share > max(0.5, min(2 * fair_share, (1 + fair_share) / 2)):
        detail += f"; {count} cluster on {subject}, whose rate the retries may flatter"
    return CheckResult("WARN", detail)


def started(run: RunData) -> CheckResult:
    """Goes by the record alone, so work done in an iframe or a new document counts like any."""
    if not run.measured:
        return CheckResult("N/A", "no trial is measured")
    if unfounded := [row.key for row in run.measured.values() if not row.borne_out]:
        return CheckResult("FAIL", f"the steps do not bear out the outcome of {some(unfounded)}")
    return CheckResult("PASS", "each outcome is borne out by its steps")


def set_up(run: RunData) -> CheckResult:
    declared = {u.id: len(u.setup) for u in run.plan.utterances.values() if u.setup}
    if not declared:
        return CheckResult("N/A", "the suite declares no set-up calls")
    if not run.info.settings.executes:
        return CheckResult("WARN", "the set-up calls did not run, since nothing is executed")
    skipped = [
        row.key
        for row in run.measured.values()
        if row.setup < declared.get(row.utterance_id, 0) and row.outcome != "not_supported"
    ]
    if skipped:
        return CheckResult("FAIL", f"a declared set-up call did not run in {some(skipped)}")
    return CheckResult("PASS", "every declared set-up call ran")


def verify(run: RunData) -> CheckResult:
    declared = {u.id: u.verify for u in run.plan.utterances.values() if u.verify}
    if not declared:
        return CheckResult("N/A", "the suite has no checks")
    before: defaultdict[tuple[str, int], set[bool]] = defaultdict(set)
    for row in run.measured.values():
        for at, (_, held_before) in enumerate(
            row.notes.checks[: len(declared.get(row.utterance_id, ()))]
        ):
            if held_before is not None:
                before[row.utterance_id, at].add(held_before)
    # A tool's check is shared by its utterances, and says something if any of them needs it.
    by_place: defaultdict[str, set[bool]] = defaultdict(set)
    for (name, at), held in before.items():
        by_place[f"{declared[name][at].label} at {declared[name][at].place}"] |= held
    if idle := sorted(place for place, held in by_place.items() if held == {True}):
        detail = "already true before the first call, so it cannot show that the call worked"
        return CheckResult("WARN", f"{detail}: {some(idle)}")
    if unchecked := sum(
        row.passed and any(status == "not_run" for status, _ in row.notes.checks)
        for row in run.measured.values()
    ):
        return CheckResult("WARN", f"the checks of {unchecked} passing trials were not run")
    return CheckResult("PASS", "no check was always true beforehand")


def stamps(run: RunData) -> CheckResult:
    models = {model for row in run.measured.values() for model, _, _ in row.answered}
    browsers = sorted({row.browser for row in run.measured.values() if row.browser})
    named = sorted(model for model in models if model)
    judges = {arm: repr(run.info.judge_of(arm)) for arm in run.plan.arms}
    by_role: defaultdict[str, set[str | None]] = defaultdict(set)
    for row in run.measured.values():
        by_role[judges[row.arm]].update(model for model, _, _ in row.answered)
        if row.goal:
            by_role["grader"].update(row.goal.graders)
            by_role["user"].update(row.goal.users)
    for served in by_role.values():
        if len(names := sorted(filter(None, served))) > 1:
            return CheckResult("FAIL", f"more than one model answered: {some(names)}")
    uncounted = [row.key for row in run.measured.values() if row.notes.uncounted]
    if uncounted and any(any(row.tokens) for row in run.measured.values()):
        cause = "a reply used no tokens while others did, so a gateway may have written it"
        return CheckResult("WARN", f"{cause}. Read {some(uncounted)}")
    if len(named) < len(models):
        return CheckResult("WARN", "the provider did not always say which model answered")
    if len(browsers) > 1:
        return CheckResult("WARN", f"the browser's build changed: {some(browsers)}")
    return (
        CheckResult("PASS", f"one model{' a judge' if len(named) > 1 else ''}: {some(named)}")
        if named
        else CheckResult("N/A", "no replies")
    )


def replies(run: RunData) -> CheckResult:
    """A gateway may send its quota message as a model's answer, with tokens counted."""
    asked = (row for row in run.measured.values() if row.requests)
    by_judge = grouped(asked, lambda row: run.info.judge_of(row.arm)["model"])
    for model, rows in by_judge.items():
        utterances = {row.utterance_id for row in rows}
        words = {row.words for row in rows}
        if len(utterances) >= _FEWEST_ALIKE and len(words) == 1 and None not in words:
            return CheckResult(
                "FAIL",
                f"{model} gave one and the same reply to all {len(utterances)} utterances and "
                f"called nothing, which measures nothing. Read it with `sweeper trial "
                f"{shlex.quote(min(utterances))}`: it may be a quota message",
            )
    return CheckResult("PASS", "they differ") if by_judge else CheckResult("N/A", "no replies")


def independence(run: RunData) -> CheckResult:
    rows = run.measured.values()
    ids = [response_id for row in rows for response_id in row.response_ids]
    if repeated := len(ids) - len(set(ids)):
        return CheckResult("WARN", f"{repeated} replies repeat a response id, as a cache's would")
    asked = [row for row in rows if row.requests]
    cells = {(row.arm, row.utterance_id) for row in asked}
    if len(asked) == len(cells):
        return CheckResult("N/A", "no utterance is repeated")
    if len({(row.arm, row.utterance_id, row.answer) for row in asked}) == len(cells):
        detail = "every repeat is identical, so the general interval is the one to read"
        return CheckResult("WARN", detail)
    return CheckResult("PASS", "repeats differ, and no response id recurs")


def caps(run: RunData) -> CheckResult:
    after = sum(row.capped for row in run.measured.values())
    before = {failure.key for failure in run.failures if failure.kind == "judge_truncated"}
    if not (after or before):
        return CheckResult("PASS", "no reply met the output cap")
    return CheckResult(
        "WARN",
        f"trials that met the output cap: {after} after the graded call, {len(before)} before it",
    )


def misses(run: RunData) -> CheckResult:
    count = sum(row.tested and not row.passed for row in run.measured.values())
    return CheckResult("PASS", f"{count} misses; they are what is measured, and never invalidate")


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
    return CheckResult("WARN", some(_by_host(excused), "; "))


def _by_host(excused: dict[str, str]) -> Iterator[str]:
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for identity, why in excused.items():
        groups["/".join(identity.split("/")[:3]), why].append(identity)
    for (host, why), (first, *others) in groups.items():
        what = f"{host}, {len(others) + 1} addresses" if others else shortened(first, 80)
        yield f"{what} ({why})"


def _excuse(strata: list[Stratum], tests: int) -> str | None:
    if not strata:
        return "in every trial of its utterances"
    if all(clean_ok * n == ok * clean for clean_ok, clean, ok, n in strata):
        return "denied trials scored the same as the others"
    return None if tell_apart(strata, tests) else "denied and clean trials cannot be told apart"
