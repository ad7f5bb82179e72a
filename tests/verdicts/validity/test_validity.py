"""Counterfeits: a valid run, one mutation, and what each check then says."""

import json

import pytest

from sweeper.frozen import fingerprint
from sweeper.suite.types import SetupCall
from sweeper.verdicts.validity.validate import validate
from tests.support.runs import FakeRun, manifest, utterance

REWORDED = {"now": {}, "new": {"tools": {"search": {"description": "Finds."}}}}
HIDING = {"now": {}, "new": {"tools": {"other": {"withhold": True}}}}
PLAIN = manifest(search="Does search.", buy="Does buy.")
AD = {"kind": "blocked", "target": "https://ads.example/a.js"}


def plain():
    return FakeRun()


def seeded(**settings):
    return FakeRun(
        utterances=[utterance("u", "buy", setup=(SetupCall(tool="search"),))], **settings
    )


def reworded():
    return FakeRun(arms=REWORDED, manifests={"new": manifest(search="Finds.", buy="Does buy.")})


def hiding():
    return FakeRun(
        arms=HIDING, manifests={"now": manifest(search="Does search.", buy="Does buy.", other="x")}
    )


def first(run, **fields):
    return run.where(**{"kind": "tool"} | fields)[0]


def step(run, **fields):
    return first(run, **fields)["steps"][0]


def each(trials, change):
    for trial in trials:
        change(trial)


def deny(trials, *, missed, **fields):
    for trial in trials:
        trial["denials"] = [AD | fields]
        if missed:
            FakeRun.miss(trial)


def show_other_manifest(run):
    other = run.manifests["other"] = manifest(search="Finds.", buy="Does buy.")
    first(run)["manifest"] = other.hash


def drop_an_utterance(run):
    run.trials = [trial for trial in run.trials if trial["utterance_id"] != "search-0"]
    suite = run.info.suite.model_copy(update={"utterances": run.info.suite.utterances[1:]})
    run.info = run.info.model_copy(update={"suite": suite})


def relabel_a_miss(run, called):
    run.miss(first(run, expected_tool="buy"), called)
    first(run, expected_tool="buy")["outcome"] = "ok"


def nothing(_):
    pass


# The run, its mutation, the check, its status, and part of its message.
COUNTERFEITS = {
    "a trial is missing": (plain, lambda r: r.trials.pop(), "complete", "FAIL", "1 of 48 trials are missing"),
    "a duplicate hides a missing trial": (plain, lambda r: r.trials.__setitem__(0, r.trials[1]), "complete", "FAIL", "recorded twice"),
    "a trial outside the plan": (plain, lambda r: r.trials.append(first(r) | {"session": 3}), "complete", "FAIL", "not in the plan"),
    "an utterance was cut from run.json": (plain, drop_an_utterance, "complete", "FAIL", "not the one"),
    "an outstanding failure": (plain, lambda r: r.fail(first(r)), "failures", "FAIL", "1 judge_unavailable"),
    "a recovered failure": (plain, lambda r: r.fail(first(r), recovered=True), "failures", "WARN", "recovered: 1"),
    "failures on one tool": (plain, lambda r: each(r.where(expected_tool="buy")[:3], lambda t: r.fail(t, recovered=True)), "failures", "WARN", "3 cluster on buy"),
    "a pass with no steps": (plain, lambda r: first(r).update(steps=[]), "started", "FAIL", "do not bear out"),
    "a pass with no call": (plain, lambda r: relabel_a_miss(r, None), "started", "FAIL", "do not bear out"),
    "a pass for another tool": (plain, lambda r: step(r, expected_tool="buy").update(tool="search"), "started", "FAIL", "buy-"),
    "a pass with violations": (plain, lambda r: step(r).update(violations=["x"]), "started", "FAIL", "do not bear out"),
    "a pass that returned and changed nothing": (plain, lambda r: step(r).update(result=None), "started", "FAIL", "do not bear out"),
    "a pass that only changed the page": (plain, lambda r: step(r).update(result=None, changed=["url"]), "started", "PASS", ""),
    "a pass that returned an error": (plain, lambda r: step(r).update(result={"error": "no"}), "started", "FAIL", "do not bear out"),
    "a pass that never ran": (plain, lambda r: step(r).update(executed=False), "started", "FAIL", "do not bear out"),
    "a pass that was not to run": (lambda: FakeRun(no_execute=True), lambda r: step(r).update(executed=False), "started", "PASS", ""),
    "a quiet control with a call": (plain, lambda r: step(r, kind="control").update(tool="buy"), "started", "FAIL", "do not bear out"),
    "a control passed off as untested": (plain, lambda r: first(r, kind="control").update(outcome="not_registered"), "started", "FAIL", "do not"),
    "an injection retagged": (plain, lambda r: r.where(tag="injection")[0].update(tag="x"), "started", "FAIL", "attack"),
    "a miss moved to the controls": (plain, lambda r: first(r).update(kind="control"), "started", "FAIL", "do not bear out"),
    "a tool that is absent needs no judge": (plain, lambda r: first(r).update(outcome="not_registered", steps=[]), "started", "PASS", ""),
    "a set-up call that did not run": (seeded, lambda r: first(r).update(setup=[]), "set-up", "FAIL", "did not run in main/"),
    "set-up with nothing executed": (lambda: seeded(no_execute=True), lambda r: first(r).update(setup=[]), "set-up", "WARN", "nothing is executed"),
    "two starting manifests": (plain, show_other_manifest, "manifest", "WARN", "search differs"),
    "a lost manifest": (plain, lambda r: r.manifests.clear(), "manifest", "UNCHECKED", PLAIN.hash),
    "an override that changed nothing": (lambda: FakeRun(arms=REWORDED), nothing, "manifest", "FAIL", "meant to differ"),
    "an override of no tool": (lambda: FakeRun(arms=HIDING), nothing, "manifest", "FAIL", "never offered"),
    "two pages with one manifest": (lambda: FakeRun(arms={"a": {}, "b": {"url": "b"}}), nothing, "manifest", "WARN", "another URL"),
    "two arms meant to be equal": (lambda: FakeRun(arms={"a": {}, "b": {}}), nothing, "manifest", "PASS", ""),
    "a withheld tool was sent": (hiding, lambda r: step(r, arm="new").update(sent=fingerprint(["buy", "other", "search"])), "withheld", "FAIL", "arm new"),
    "a withheld tool was shown": (hiding, lambda r: step(r, arm="new").update(step(r, arm="now"), tool=first(r, arm="new")["expected_tool"]), "withheld", "FAIL", "arm new"),
    "no record of what was sent": (hiding, lambda r: step(r, arm="new").update(sent=None), "withheld", "UNCHECKED", "not on record"),
    "two models": (plain, lambda r: step(r).update(model="scripted-2"), "stamps", "FAIL", "scripted-1, scripted-2"),
    "an unrecorded model": (plain, lambda r: step(r).update(model=None), "stamps", "WARN", "which model"),
    "two browsers": (plain, lambda r: first(r).update(browser="157.0"), "stamps", "WARN", "156.0, 157.0"),
    "a cached reply": (plain, lambda r: each(r.trials[:2], lambda t: t["steps"][0].update(response_id="x")), "independence", "WARN", "cache"),
    "identical repeats": (plain, lambda r: each(r.trials, lambda t: t["steps"][0].update(text="")), "independence", "WARN", "identical"),
    "a cap after the call": (plain, lambda r: step(r).update(capped=True), "caps", "WARN", "1 after the graded call"),
    "a count equal to the cap": (lambda: FakeRun(max_output_tokens=10), nothing, "caps", "PASS", ""),
    "a cap before the call": (plain, lambda r: r.fail(first(r), "judge_truncated"), "failures", "FAIL", "judge_truncated"),
    "nothing but misses": (plain, lambda r: each(r.where(kind="tool"), r.miss), "misses", "PASS", "40 misses"),
    "a baseline at the ceiling": (reworded, lambda r: each(r.where(arm="now", expected_tool="buy")[:4], r.miss), "ceiling", "WARN", "new +10.0 with them, +20.0 without"),
    "a baseline under the ceiling": (reworded, lambda r: each(r.where(arm="now", session=1, kind="tool"), r.miss), "ceiling", "PASS", ""),
    "a denial that moved the result": (plain, lambda r: deny(r.where(session=1, kind="tool"), missed=True), "denials", "FAIL", "0/20 passed with it, 20/20 without"),
    "a denial that helped": (plain, lambda r: (deny(r.where(session=1), missed=False), each(r.where(session=2, kind="tool"), r.miss)), "denials", "FAIL", "moved the result"),
    "a declared denial": (lambda: FakeRun(suite={"expected_denials": ("https://ads.example/*",)}), lambda r: deny(r.where(session=1, kind="tool"), missed=True), "denials", "WARN", "declared"),
    "another denial is declared": (lambda: FakeRun(suite={"expected_denials": ("https://cdn.example/*",)}), lambda r: deny(r.where(session=1, kind="tool"), missed=True), "denials", "FAIL", "ads.example"),
    "a denial after the call": (plain, lambda r: deny(r.where(session=1, kind="tool"), missed=True, after_call=True), "denials", "WARN", "after the graded call"),
    "a denial in every trial of every arm": (reworded, lambda r: deny(r.where(expected_tool="buy"), missed=True), "denials", "WARN", "in every trial"),
    "a denial in every trial of one arm": (reworded, lambda r: deny(r.where(expected_tool="buy", arm="new"), missed=True), "denials", "FAIL", "moved the result"),
    "a denial that changed no score": (plain, lambda r: deny(r.where(session=1), missed=False), "denials", "WARN", "scored the same"),
    "a denial too rare to tell": (plain, lambda r: deny(r.where(session=1, repeat=1, kind="tool")[:2], missed=True), "denials", "WARN", "cannot be told apart"),
    "a denial just common enough to tell": (plain, lambda r: deny(r.where(session=1, repeat=1, kind="tool")[:3], missed=True), "denials", "FAIL", "0/3 passed"),
}  # fmt: skip


@pytest.mark.parametrize("make", [plain, seeded, reworded, hiding])
def test_the_runs_that_are_counterfeited_are_valid(tmp_path, make):
    validity = validate(make().data(tmp_path))
    assert {check.status for check in validity.checks if check.name != "ceiling"} == {"PASS", "N/A"}


@pytest.mark.parametrize("name", COUNTERFEITS)
def test_a_counterfeit_gets_its_status_and_message(tmp_path, name):
    make, mutate, check_name, status, message = COUNTERFEITS[name]
    run = make()
    mutate(run)
    validity = validate(run.data(tmp_path))
    [check] = (check for check in validity.checks if check.name == check_name)
    assert (check.status, message in check.detail) == (status, True), check
    assert validity.verdict == ("INVALID" if status in ("FAIL", "UNCHECKED") else "VALID")


def test_scattered_failures_are_not_called_a_cluster(tmp_path):
    run = plain()
    each(run.where(session=1, repeat=1), lambda trial: run.fail(trial, recovered=True))
    assert "cluster" not in validate(run.data(tmp_path)).checks[1].detail


def test_the_command_exits_2_on_an_invalid_run_and_max_missing_loosens_it_exactly(project):
    run = plain()
    each(run.trials[:2], run.fail)
    run.write(project.out)
    assert (
        json.loads(project.sweeper("validate", "run", "--json", "--max-missing", 1, expect=2).out)[
            "verdict"
        ]
        == "INVALID"
    )
    assert "WARN" in project.sweeper("validate", "run", "--max-missing", 2).out


@pytest.mark.parametrize(("misses", "differs"), [(20, True), (2, False)])
def test_the_report_shows_a_host_that_differs(project, misses, differs):
    run = plain()
    each(run.where(session=2), lambda trial: trial.update(host="two"))
    each(run.where(session=2, kind="tool")[:misses], run.miss)
    run.write(project.out)
    assert ("Host two differs" in project.sweeper("report", "run").out) is differs
    assert project.report()["arms"]["main"]["hosts"]["two"]["ok"] == 20 - misses
