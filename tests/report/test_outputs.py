"""What CI reads: junit.xml, the badge, the summary, the CSV and the metrics."""

import csv
import io
import json
import os
from xml.etree import ElementTree

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from prometheus_client.parser import text_string_to_metric_families

from sweeper.report.badge import badge_json, badge_svg
from sweeper.report.junit import junit_xml
from sweeper.report.metrics import metrics
from sweeper.report.summary_md import summary_markdown
from sweeper.verdicts.figures.summarise import summarise
from sweeper.verdicts.gate.notes import notes
from tests.support.runs import FakeRun, utterance

GREEN, RED, BLUE, GREY = "2e7d32", "c62828", "1565c0", "757575"


def as_is(run):
    pass


def two_misses(run):
    first, second, *_ = run.where(utterance_id="buy-0")
    run.miss(first, "search")
    run.miss(second)


def outage(run):
    run.fail(run.where(utterance_id="buy-0")[0])


def never_run(run):
    run.trials.remove(run.where(utterance_id="buy-0")[0])


def nothing_run(run):
    run.trials.clear()


def two_models(run):
    run.trials[0]["steps"][0]["model"] = "scripted-2"


def recovered(run):
    run.fail(run.trials[0], recovered=True)


def unexecuted(run):
    for trial in run.trials:
        trial["steps"][0]["executed"] = False


@pytest.fixture
def made(tmp_path):
    def make(change=as_is, **settings):
        fake = FakeRun(**settings)
        change(fake)
        data = fake.data(tmp_path / "run")
        return data, summarise(data)

    return make


def results(xml):
    return {case.name: case.result[0] for suite in xml for case in suite if case.result}


@pytest.mark.parametrize(
    ("change", "settings", "expected"),
    [
        (as_is, {"fail_under": 0.9}, {}),
        (recovered, {"fail_under": 0.9}, {}),
        (as_is, {}, {"gate": Skipped}),
        (two_misses, {"fail_under": 0.5}, {"buy-0": Failure}),
        (two_misses, {"fail_under": 0.95}, {"buy-0": Failure, "gate": Failure}),
        (outage, {}, {"buy-0": Error, "validity": Error, "gate": Error}),
        (never_run, {}, {"buy-0": Error, "validity": Error, "gate": Error}),
        (never_run, {"max_missing": 1, "fail_under": 0.9}, {"buy-0": Error}),
        (two_models, {}, {"validity": Error, "gate": Error}),
        (as_is, {"fail_under": 0.9, "min_runs": 5}, {"gate": Error}),
    ],
)
def test_junit_has_misses_as_failures_and_trouble_as_errors(made, change, settings, expected):
    xml = JUnitXml.fromstring(junit_xml(*made(change, **settings)).encode())
    assert {name: type(result) for name, result in results(xml).items()} == expected
    kinds = list(expected.values())
    counts = (14, kinds.count(Failure), kinds.count(Error), kinds.count(Skipped))
    assert (xml.tests, xml.failures, xml.errors, xml.skipped) == counts


def test_junit_says_what_went_wrong_in_each_arm(made):
    def change(run):
        run.miss(run.where(arm="a", utterance_id="chat")[0], "buy")
        first, second, third, _ = run.where(arm="b", utterance_id="buy-0")
        run.fail(first)
        run.trials.remove(second)
        run.miss(third)

    _, a, b = JUnitXml.fromstring(junit_xml(*made(change, arms={"a": {}, "b": {}})).encode())
    [called], [missing] = results([a]).values(), results([b]).values()
    assert called.message == "1 of 4 trials missed: wrong_tool (buy) ×1"
    assert missing.message == "2 of 4 trials are missing: judge_unavailable ×1, not run ×1"
    assert "Last failure: 504\n1 of 2 trials missed: not_selected ×1" in missing.text


@pytest.mark.parametrize(
    ("change", "settings", "words", "colour"),
    [
        (as_is, {"fail_under": 0.9}, "WebMCP: 100.0%, n=40", GREEN),
        (as_is, {}, "WebMCP: 100.0%, n=40", BLUE),
        (two_misses, {"max_false_positives": 0.1}, "WebMCP: 95.0%, n=40", BLUE),
        (two_misses, {"fail_under": 0.95}, "WebMCP: 95.0%, n=40, failed", RED),
        (as_is, {"fail_under": 0.9, "min_runs": 5}, "WebMCP: 100.0%, n=40, inconclusive", GREY),
        (outage, {"max_missing": 1, "fail_under": 0.5}, "WebMCP: incomplete, n=47 of 48", GREY),
        (nothing_run, {}, "WebMCP: incomplete, n=0 of 48", GREY),
        (two_models, {}, "WebMCP: invalid, n=48", GREY),
        (as_is, {"demo": True, "fail_under": 0.9}, "WebMCP (demo): 100.0%, n=40", BLUE),
        (unexecuted, {"no_execute": True}, "WebMCP (not executed): 100.0%, n=40", BLUE),
        (as_is, {"utterances": [utterance("j", "search", "buy")]}, "WebMCP: 100.0% of journeys, n=4", BLUE),
        (as_is, {"utterances": [utterance("chat")]}, "WebMCP: 0.0% false positives, n=4", BLUE),
    ],
)  # fmt: skip
def test_the_badge_is_green_only_for_a_rate_that_met_a_floor(made, change, settings, words, colour):
    _, report = made(change, **settings)
    label, message = words.split(": ")
    expected = {"schemaVersion": 1, "label": label, "message": message, "color": colour}
    assert json.loads(badge_json(report)) == expected
    svg = ElementTree.fromstring(badge_svg(report))
    assert [text.text for text in svg.findall(".//{*}text")] == [label, message]
    assert svg.findall("{*}rect")[1].get("fill") == f"#{colour}"


@pytest.mark.parametrize(
    ("change", "settings", "verdict", "has_rates"),
    [
        (as_is, {"fail_under": 0.9}, "PASS", True),
        (as_is, {"demo": True}, "MEASURED (no threshold was set) (demo)", True),
        (two_misses, {"fail_under": 0.95}, "FAIL", True),
        (outage, {}, "INCONCLUSIVE (incomplete)", False),
        (two_models, {}, "INCONCLUSIVE (invalid)", False),
    ],
)
def test_the_summary_opens_with_the_verdict(made, change, settings, verdict, has_rates):
    text = summary_markdown(made(change, **settings)[1])
    assert text.startswith(f"# {verdict}: sweeper on shop\n")
    assert ("%" in text) == has_rates


def test_the_summary_of_many_long_names_fits_a_comment_and_keeps_the_weakest(made):
    tools = [f"{n:03}" + "\u202e" * 400 for n in range(100)]

    def change(run):
        for trial in run.where(expected_tool=tools[77]):
            run.miss(trial)

    text = summary_markdown(made(change, tools=tools, each=1, fail_under=0.9)[1])
    rows = [line for line in text.splitlines() if line.startswith("| 0")]
    assert (len(rows), rows[0][:5]) == (10, "| 077")
    assert "And 90 more" in text
    assert len(text.encode()) < 65_536


@pytest.mark.parametrize(
    ("change", "rates"), [(two_misses, {"search": 1, "buy": 0.9}), (outage, {})]
)
def test_prometheus_reads_the_rates_of_a_valid_run_only(made, change, rates):
    families = text_string_to_metric_families(metrics(made(change)[1]))
    samples = [sample for family in families for sample in family.samples]
    found = {s.labels["tool"]: s.value for s in samples if s.name == "sweeper_invocation_rate"}
    assert found == rates
    assert [s.value for s in samples if s.name == "sweeper_run_valid"] == [bool(rates)]


def test_csv_has_one_row_a_trial_and_exits_as_the_run_did(project):
    run = FakeRun(fail_under=0.95)
    two_misses(run)
    run.write(project.out)
    rows = list(
        csv.DictReader(io.StringIO(project.sweeper("report", "run", "--csv", expect=1).out))
    )
    missed = [(r["utterance"], r["outcome"], r["calls"]) for r in rows if r["passed"] == "0"]
    assert missed == [("Say buy-0", "wrong_tool", "search"), ("Say buy-0", "not_selected", "")]
    assert len(rows) == 48
    assert not (project.out / "report.json").exists()


def test_report_prints_a_run_that_it_may_not_write_to(project):
    FakeRun().write(project.out).chmod(0o555)
    # Root writes anywhere unless it gives that power up.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = project.sweeper("report", "run", prefix=plain)
    project.out.chmod(0o755)
    assert "40/40" in done.out
    assert "read-only" in done.err


@pytest.mark.parametrize(("judge", "pointed"), [("embedded", True), ("embedded:smollm3-3b", False)])
def test_only_the_small_models_report_points_to_the_larger(tmp_path, judge, pointed):
    found = notes(FakeRun(judge=judge).data(tmp_path))
    assert any("--judge embedded:smollm3-3b" in note.text for note in found) == pointed
