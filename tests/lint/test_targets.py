"""What `sweeper lint` reads: files, sweeper.toml, and live pages in Chromium."""

import json
from pathlib import Path

import pytest

from sweeper.api.lint import lint
from sweeper.errors import SweeperError
from sweeper.suite.formats.load import load_suite
from sweeper_fixtures import SUITES
from tests.support import pages
from tests.support.servers import Site

PING = {"name": "ping", "description": "Pings."}
EVALS = [{"messages": [{"role": "user", "content": "Hi"}], "expectedCall": None}]


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
        return name

    return write


def rules(result):
    return {finding.rule for finding in result.findings}


@pytest.mark.parametrize(
    ("content", "tools", "utterances"),
    [([PING], 1, 0), ({"tools": [PING]}, 1, 0), (pages.suite(2), 0, 2), (EVALS, 0, 1)],
)
async def test_a_file_is_known_by_its_content(write, content, tools, utterances):
    result = await lint(write("file.json", content))
    assert (len(result.form_scores), result.utterances) == (tools, utterances)


async def test_warnings_fail_only_when_asked_and_can_be_disabled(write):
    write("t.json", [PING])
    assert (await lint("t.json")).verdict == "WARN"
    assert (await lint("t.json", fail_on="warning")).exit_code == 1
    assert (
        await lint("t.json", fail_on="warning", lint_disable=" Short_Description,")
    ).exit_code == 0


async def test_the_failing_level_is_also_a_variable(write, monkeypatch):
    monkeypatch.setenv("SWEEPER_FAIL_ON", " Warning")
    assert (await lint(write("t.json", [PING]))).exit_code == 1


async def test_sweeper_toml_brings_its_suite_and_gives_way_on_the_page(write):
    write("suite.json", pages.suite())
    write("sweeper.toml", 'suite = "suite.json"\nserve = "."\nlint_disable = ["names-tool"]')
    assert rules(await lint(write("t.json", [PING]))) == {"short-description", "no-controls"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to lint"),
        ({"target": "localhost:3000"}, "start with http://"),
        ({"target": "."}, "--serve"),
        ({"target": "t.json", "manifest": "t.json"}, "Keep one"),
        ({"target": "t.json", "lint_disable": "close-name"}, 'Did you mean "close-names"'),
        ({"target": "t.json", "lint_disable": "no-tools"}, "cannot be disabled"),
    ],
)
async def test_a_request_that_could_go_green_unchecked_is_refused(write, arguments, message):
    write("t.json", [PING])
    with pytest.raises(SweeperError, match=message):
        await lint(**arguments)


def test_the_command_prints_rule_place_and_fix(project):
    (project.path / "t.json").write_text(json.dumps([{"name": "a\x1b[31m"}]))
    shown = project.sweeper("lint", "t.json", expect=1).out
    for part in ("error [invalid-name] a\\x1b[31m:", "Fix: Rename", "form only", "3 errors"):
        assert part in shown


async def test_the_demo_is_clean_but_for_two_warnings_and_its_bad_variant_is_not():
    own = {"unseen-by-agent", "unmarked-consequential"}
    for name in SUITES:
        result = await lint(demo=True, demo_suite=name, settle=0.3)
        assert (rules(result), result.notes, len(result.form_scores)) == (
            own,
            (),
            6,
        )
        assert result.utterances == len(load_suite(SUITES[name]).utterances)
    bad = await lint(demo_variant="bad", settle=0.3)
    assert rules(bad) == {"short-description", "similar-descriptions", *own}


async def test_each_start_page_is_linted_and_one_with_nothing_to_offer_fails(write):
    ping = pages.register("ping", description="x" * 60)
    policy = {"Permissions-Policy": "tools=()"}
    site = {
        "threw": pages.page(ping, pages.register("bad name")),
        "twins": pages.page(ping, body="<iframe src=frame></iframe>"),
        "frame": pages.page(ping),
        "empty": pages.page(),
        "barred": lambda request: request.reply(pages.page(ping), headers=policy),
    }
    said = [{"text": "Hi", "url": url} for url in ("threw", "twins", "empty", "barred")]
    write("suite.json", {"tools": [{"name": "ping", "utterances": said}]})
    with Site(site) as served:
        result = await lint(served.url, suite="suite.json", settle=0.3)
        with pytest.raises(SweeperError, match="404"):
            await lint(served.url + "gone", settle=0.3)
    errors = [finding for finding in result.findings if finding.severity == "error"]
    assert [(finding.rule, finding.place) for finding in errors] == [
        ("registration-failed", "page threw"),
        ("duplicate-name", "ping"),
        ("no-tools", "page empty"),
        ("not-supported", "page barred"),
    ]
    assert "bad name" in errors[0].problem
    assert result.exit_code == 1
