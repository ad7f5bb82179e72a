"""The validity checks on a run's trials, whatever their arm."""

from collections import Counter
from collections.abc import Callable

from sweeper.analysis.check import Finding, some
from sweeper.model.run import Row, RunData
from sweeper.model.suite import Utterance

_NEEDS_NO_JUDGE = ("not_supported", "not_registered", "not_discovered")
_SMALLEST_CLUSTER = 3


def complete(run: RunData, max_missing: int) -> Finding:
    if run.info.suite.fingerprint() != run.info.fingerprints.get("suite"):
        return Finding("FAIL", "the suite in run.json is not the one that the run began with")
    if len(run.rows) > len(run.measured):
        extra = (row.key for row in run.rows if run.measured.get(row.key) is not row)
        return Finding("FAIL", f"recorded twice, or not in the plan: {some(extra)}")
    if not run.missing:
        return Finding("PASS", f"all {run.plan.size} trials are measured")
    detail = f"partial: {run.missing} of {run.plan.size} trials are missing; the run can be resumed"
    if run.missing > max_missing or not run.measured:
        return Finding("FAIL", detail)
    if unmeasured := _unmeasured(run):
        return Finding("FAIL", f"{detail}. --max-missing cannot excuse all of {some(unmeasured)}")
    return Finding("WARN", detail)


def _unmeasured(run: RunData) -> list[str]:
    """The tools, journeys and controls of which some arm has not one trial."""
    subject = {u.id: (u.kind, u.subject) for u in run.plan.utterances.values()}
    found = {(key.arm, subject[key.utterance_id]) for key in run.measured}
    lost = (s for s in subject.values() if any((arm, s) not in found for arm in run.plan.arms))
    return list(dict.fromkeys(name for _, name in lost))


def failures(run: RunData, max_missing: int) -> Finding:
    if run.outstanding:
        kinds = Counter(failure.kind for failure in run.outstanding.values())
        key, last = next(iter(run.outstanding.items()))
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        detail = f"outstanding: {counts}. For {key}: {last.detail[:300]}"
        return Finding("WARN" if len(run.outstanding) <= max_missing else "FAIL", detail)
    recovered = Counter(row.subject for f in run.failures if (row := run.measured.get(f.key)))
    if not recovered:
        return Finding("PASS", "none")
    detail = f"failed attempts that were recovered: {recovered.total()}"
    [(subject, count)] = recovered.most_common(1)
    fair_share = sum(row.subject == subject for row in run.rows) / len(run.rows)
    share = count / recovered.total()
    if count >= _SMALLEST_CLUSTER and share > max(0.5, min(2 * fair_share, (1 + fair_share) / 2)):
        detail += f"; {count} cluster on {subject}, whose rate the retries may flatter"
    return Finding("WARN", detail)


def holds_back(run: RunData) -> Callable[[Row], bool]:
    """Tells whether a trial made a call that this run does not execute."""
    consequential = {
        tool.suite_name
        for manifest in run.manifests.values()
        for tool in manifest.tools
        if "consequential" in tool.annotations and not run.info.settings.allow_consequential
    }

    def held_back(row: Row) -> bool:
        called = {call.partition("@")[0] for call in row.calls}
        return bool(called & consequential if run.info.settings.executes else called)

    return held_back


def started(run: RunData) -> Finding:
    """Goes by the record alone, so work done in an iframe or a new document counts like any."""
    if not run.measured:
        return Finding("N/A", "no trial is measured")
    held_back = holds_back(run)
    required = {
        utterance.id: Counter(call.label for call in utterance.expected.required())
        for utterance in run.plan.utterances.values()
    }
    labels = {u.id: (u.kind, u.tool, u.tag) for u in run.plan.utterances.values()}
    unfounded = [
        row.key
        for row in run.measured.values()
        if (row.kind, row.expected_tool, row.tag) != labels[row.utterance_id]
        or not _bears_out(row, run.plan.utterances[row.utterance_id], required[row.utterance_id])
        or (row.unexecuted and not held_back(row))
    ]
    if unfounded:
        return Finding("FAIL", f"the steps do not bear out the outcome of {some(unfounded)}")
    return Finding("PASS", "each outcome is borne out by its steps")


def _bears_out(row: Row, utterance: Utterance, required: Counter[str]) -> bool:
    if row.outcome in _NEEDS_NO_JUDGE:
        return row.kind != "control" or not row.requests
    if not row.requests:
        return False
    if row.kind == "control":
        return row.tested and bool(row.calls) == (row.outcome == "wrong_tool")
    made = len(row.calls) >= required.total() and required.keys() <= set(row.calls)
    erred = row.erred and not any(call.result for call in utterance.expected.calls())
    return not row.passed or (made and not (row.violations or row.fruitless or erred))


def set_up(run: RunData) -> Finding:
    declared = {u.id: len(u.setup) for u in run.plan.utterances.values() if u.setup}
    if not declared:
        return Finding("N/A", "the suite declares no set-up calls")
    if not run.info.settings.executes:
        return Finding("WARN", "the set-up calls did not run, since nothing is executed")
    skipped = [
        row.key
        for row in run.measured.values()
        if row.setup < declared.get(row.utterance_id, 0) and row.outcome != "not_supported"
    ]
    if skipped:
        return Finding("FAIL", f"a declared set-up call did not run in {some(skipped)}")
    return Finding("PASS", "every declared set-up call ran")


def stamps(run: RunData) -> Finding:
    models = {model for row in run.measured.values() for model, _, _ in row.answered}
    browsers = sorted({row.browser for row in run.measured.values() if row.browser})
    named = sorted(model for model in models if model)
    if len(named) > 1:
        return Finding("FAIL", f"more than one model answered: {some(named)}")
    if len(named) < len(models):
        return Finding("WARN", "the provider did not always say which model answered")
    if len(browsers) > 1:
        return Finding("WARN", f"the browser's build changed: {some(browsers)}")
    return Finding("PASS", f"one model: {named[0]}") if named else Finding("N/A", "no replies")


def independence(run: RunData) -> Finding:
    rows = run.measured.values()
    ids = [response_id for row in rows for response_id in row.response_ids]
    if repeated := len(ids) - len(set(ids)):
        return Finding("WARN", f"{repeated} replies repeat a response id, as a cache's would")
    asked = [row for row in rows if row.requests]
    cells = {(row.arm, row.utterance_id) for row in asked}
    if len(asked) == len(cells):
        return Finding("N/A", "no utterance is repeated")
    if len({(row.arm, row.utterance_id, row.answer) for row in asked}) == len(cells):
        detail = "every repeat is identical, so the general interval is the one to read"
        return Finding("WARN", detail)
    return Finding("PASS", "repeats differ, and no response id recurs")


def caps(run: RunData) -> Finding:
    after = sum(row.capped for row in run.measured.values())
    before = {failure.key for failure in run.failures if failure.kind == "judge_truncated"}
    if not (after or before):
        return Finding("PASS", "no reply met the output cap")
    return Finding(
        "WARN",
        f"trials that met the output cap: {after} after the graded call, {len(before)} before it",
    )


def misses(run: RunData) -> Finding:
    count = sum(row.tested and not row.passed for row in run.measured.values())
    return Finding("PASS", f"{count} misses; they are what is measured, and never invalidate")
