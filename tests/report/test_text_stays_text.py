"""Markup, escapes and formulas in a page's or a suite's words, followed into each output."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from sweeper.suite.types import Message
from tests.support.runs import STARTED, FakeRun, manifest, utterance

MARKUP = '=1+1<script>x</script>**b**[l](u)`c`|"]]>&amp;'
ODD = MARKUP + "![i](u)~~s~~;@SUM(1)\\\x1b[2J\x1b]0;t\x07\x9b\x00\x0b\uffff\u202e\r\n# h\n- i"
RAW = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\uffff]")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def odd_run(description, model, **more):
    said = {"messages": (Message(kind="user", content=ODD + "text"),)}
    run = FakeRun(
        utterances=[
            utterance(ODD + "id", ODD, tag=ODD + "tag", **said),
            utterance(ODD + "journey", ODD, ODD),
            utterance(ODD + "control", tag="injection", **said),
        ],
        manifests={"main": manifest(**{ODD: description})},
        suite={"name": ODD + "suite"},
        fail_under=0.9,
        **more,
    )
    for trial in run.trials:
        trial["steps"][0] |= {"model": model, "text": ODD, "result": ODD + "result"}
    for kind in ("tool", "control"):
        run.miss(run.where(kind=kind)[0], ODD)
    return run


@pytest.fixture(scope="module")
def outputs(shared_project):
    runs = shared_project.path / "runs"
    before = odd_run(ODD, ODD).write(runs / "before")
    later = {"created_at": STARTED.replace(day=2), "baseline": before}
    folder = odd_run(ODD + "edited", ODD, **later).write(runs / "after")
    broken = odd_run(ODD, ODD + "new", created_at=STARTED.replace(day=3))
    broken.trials[0]["steps"][0]["model"] = ODD
    broken.write(runs / f"{MARKUP.replace('/', '')}\x1b[2J")

    def printed(*arguments, expect):
        done = shared_project.sweeper(*arguments, expect=None)
        assert done.returncode in expect, done.err
        return done.out

    found = {
        "terminal": printed("report", folder, expect=(1, 2)),
        "csv": printed("report", folder, "--csv", expect=(1, 2)),
        "history": printed("history", runs, "--html", folder / "history.html", expect=(0,)),
    }
    names = ("report.md", "summary.md", "junit.xml", "badge.svg", "badge.json", "metrics.prom")
    return found | {
        name: (folder / name).read_bytes().decode() for name in (*names, "history.html")
    }


def test_no_output_holds_a_raw_control_character(outputs):
    assert {name for name, text in outputs.items() if RAW.search(text)} == set()


@pytest.mark.parametrize("name", ["terminal", "history"])
def test_the_terminal_spells_escapes_out(outputs, name):
    assert MARKUP in outputs[name]
    assert r"\x1b[2J" in outputs[name]


@pytest.mark.parametrize("name", ["report.md", "summary.md"])
def test_markdown_renders_as_the_words_themselves(outputs, name):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(outputs[name])
    page = Page(html)
    assert page.tags <= {"h1", "h2", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert (html.count("<h1>"), "<strong>b</strong>" in html) == (1, False)
    assert page.text.count(MARKUP) == page.text.count("=1+1") > 2


def test_junit_parses_and_keeps_the_words(outputs):
    _, arm = JUnitXml.fromstring(outputs["junit.xml"].encode())
    case = next(iter(arm))
    assert all(MARKUP in text for text in (case.name, case.classname, case.result[0].text))


def test_the_badge_carries_none_of_it(outputs):
    assert "n=4" in "".join(ElementTree.fromstring(outputs["badge.svg"]).itertext())
    assert "n=4" in json.loads(outputs["badge.json"])["message"]
    assert "script" not in outputs["badge.svg"] + outputs["badge.json"]


@pytest.mark.parametrize("delimiter", ",;")
def test_no_csv_cell_starts_a_formula(outputs, delimiter):
    rows = list(csv.reader(io.StringIO(outputs["csv"]), delimiter=delimiter))
    assert len(rows) == 1 + 12
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)


def test_csv_keeps_the_words(outputs):
    rows = csv.DictReader(io.StringIO(outputs["csv"]))
    row = next(row for row in rows if (row["kind"], row["outcome"]) == ("tool", "ok"))
    for column in ("utterance_id", "utterance", "tag", "calls", "result", "reply"):
        assert row[column].startswith("'" + MARKUP)


def test_metrics_parse_and_keep_the_words(outputs):
    families = {f.name: f for f in text_string_to_metric_families(outputs["metrics.prom"])}
    labels = families["sweeper_invocation_rate"].samples[0].labels
    assert labels.keys() == {"suite", "arm", "tool"}
    assert labels["tool"].startswith(MARKUP)


def test_the_history_plot_shows_the_words_themselves(outputs):
    page = Page(outputs["history.html"])
    assert "script" not in page.tags
    assert f"manifest changed: edited {MARKUP}" in page.text
    assert f"more than one model answered: {MARKUP}" in page.text
