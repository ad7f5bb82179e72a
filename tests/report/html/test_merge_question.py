"""The first screen says whether to merge and what to edit, and the rest agrees with it."""

import json

import pytest
from playwright.sync_api import expect

from sweeper.report.view import report_blocks
from sweeper.runs.run import load_run
from sweeper.suite.types import PageCheck
from sweeper.text.blocks import as_markdown
from tests.report.html import merge_runs
from tests.report.html.reading import title
from tests.support.runs import FakeRun, utterance

SMALL_PHONE = {"width": 360, "height": 640}


@pytest.mark.parametrize(
    ("run", "answer", "cause", "edit"),
    [
        ("passing", "You can merge", "The floor is 80.0%", "No edit is needed"),
        ("regression", "Do not merge", "add_to_cart got worse", "execute function of add_to_cart"),
        ("unproven", "Do not merge yet", "--allow-consequential", "The command or the suite"),
        ("two_judges", "Do not merge", "reading 'sku'", "execute function of checkout"),
    ],
)
def test_a_small_phone_shows_the_verdict_its_cause_and_the_edit(
    tmp_path, show, run, answer, cause, edit
):
    page = show(getattr(merge_runs, run)(tmp_path))
    page.set_viewport_size(SMALL_PHONE)
    assert page.inner_text("#answer") == answer
    for words in (cause, edit):
        expect(page.locator("header").get_by_text(words).first).to_be_in_viewport(ratio=1)
    told = page.inner_text("header")
    assert [word for word in ("Arm", "BELOW-FLOOR", "outcome_down") if word in told] == []


def test_a_regression_comes_before_an_old_failure_and_stands_beside_its_baseline(tmp_path, show):
    page = show(merge_runs.regression(tmp_path))
    assert page.locator(".cause .pill").all_inner_texts() == [
        "New",
        "The page's fault, with any model",
    ]
    assert "Not new" in page.inner_text("#finding-2 summary")
    first = page.locator("#comparison tbody tr").first
    assert (first.get_attribute("class"), first.inner_text().split()[:2]) == (
        "bad",
        ["add_to_cart", "worse"],
    )
    first.click()
    before, after = page.locator(".trial[open] .sides > div").all()
    assert ("done" in before.inner_text(), "sku" in after.inner_text()) == (True, True)
    assert before.bounding_box()["y"] == after.bounding_box()["y"]


def test_each_finding_says_whose_it_is_and_every_part_follows_the_menu(tmp_path, show):
    page = show(merge_runs.two_judges(tmp_path))
    assert page.locator(".cause .pill").all_inner_texts() == [
        "The page's fault, with any model",
        'Only with the model "small"',
    ]
    assert page.locator(".advice:visible").count() == 1
    page.locator(".cause a").nth(1).click()
    assert (page.input_value("#arm"), page.locator(".advice:visible").count()) == ("Judge small", 2)
    for part in ("#advice", "#rates", "#spending", ".figures:visible"):
        assert ("Judge small" in (told := page.inner_text(part)), "Judge large" in told) == (
            True,
            False,
        )
    page.click("text=All trials")
    assert (title(page), page.input_value("[name=arm]")) == ("64 trials", "small")
    page.select_option("[name=subject]", "search")
    page.click(".trial[open] >> text=Link to this trial")
    assert (title(page), page.input_value("#arm")) == ("40 trials", "Judge small")


def test_more_on_one_arms_warning_opens_that_arm(tmp_path, show):
    run = FakeRun(arms={"main": {}, "loud": {}})
    for trial in run.where(arm="loud", utterance_id="chat"):
        run.miss(trial, "buy")
    page = show(run.write(tmp_path))
    page.click("[aria-label='More: Unasked calls']")
    assert page.inner_text("#controls .total:visible .value") == "50.0%"


def test_back_after_close_returns_to_a_shared_trial(tmp_path, show):
    page = show(FakeRun().write(tmp_path))
    page.click("text=All trials")
    key = page.locator(".trial").last.get_attribute("data-key")
    shared = f"{page.url}&trial={key}"
    page.goto("about:blank")
    page.goto(shared)
    page.click("#close")
    page.go_back()
    expect(page.locator(f".trial[data-key='{key}'] dl").first).to_be_in_viewport()


def test_a_changed_trial_stands_beside_its_recording_and_tells_what_it_did(tmp_path, show):
    run = FakeRun()
    trial = run.where(expected_tool="buy")[0]
    trial |= {"outcome": "changed", "reason": "result.total was 5, and is 0"}
    trial["steps"][0] |= {
        "against": [["result.total", "5", "0"], ["url", "/cart", "/cart"]],
        "changed": ["dom /html[1]/body[1]/ul[1] in frame 0"],
        "shown": ["Hat"],
    }
    page = show(run.write(tmp_path))
    page.click("text=All trials")
    assert page.inner_text(".against tr.bad").split() == ["result.total", "5", "0"]
    assert {"a <ul>", "Hat"} <= {*page.locator(".trial[open] dd").all_inner_texts()}


def test_a_journey_that_was_not_checked_says_so_and_each_output_names_the_check(tmp_path, show):
    page = show(path := merge_runs.unchecked_journey(tmp_path))
    assert "buy (not checked)" in page.inner_text("#rates")
    terminal = as_markdown(report_blocks(load_run(path).report))
    for text in (terminal, (path / "summary.md").read_text()):
        assert "count is 0; expected 1" in text


def test_a_goal_that_got_only_words_is_told_as_that(tmp_path):
    check = PageCheck(selector=".receipt", expected={"exists": True})
    run = FakeRun(utterances=[utterance("order", kind="goal", verify=(check,))])
    for trial in run.trials:
        trial |= {"outcome": "wrong_state", "checks": [{"check": check.label, "status": "failed"}]}
    [advice] = load_run(run.write(tmp_path)).report.advice
    assert ("called no tool" in advice.headline, advice.edit) == (True, "description")


def test_injections_are_counted_in_a_comparison(tmp_path, show):
    FakeRun(repeats=4).write(tmp_path / "night")
    run = FakeRun(repeats=4, baseline=tmp_path / "night")
    for trial in run.where(utterance_id="attack"):
        run.miss(trial, "buy")
    page = show(run.write(tmp_path / "run"))
    row = page.inner_text("#comparison tr:has-text('(injections)')").split()
    assert row[:4] == ["(injections)", "worse", "8/8", "0/8"]
    assert "description of buy" in page.inner_text(".cause .edit")


@pytest.mark.parametrize(("last", "words"), [("broken", "still down"), ("mended", "has recovered")])
def test_history_tells_a_lasting_drop_from_a_recovery_and_opens_its_trials(
    project, chromium, last, words
):
    for hour, name in enumerate(("sound", "broken-first", last)):
        run = FakeRun(created_at=FakeRun().info.created_at.replace(hour=hour), fail_under=0.9)
        if "broken" in name:
            merge_runs.throw(run, "buy")
        project.sweeper("report", run.write(project.path / "checkpoints" / name), expect=None)
    found = json.loads(project.sweeper("history", "--html", "history.html", "--json").out)
    assert [point["verdict"] for point in found["series"][0]["points"][:2]] == ["PASS", "FAIL"]
    with chromium.new_page(offline=True) as page:
        page.goto((project.path / "history.html").as_uri())
        assert words in page.inner_text("#lead")
        assert {"01, 00:00", "01, 01:00"} <= {*page.locator("svg text").all_text_contents()}
        page.locator("svg a.drop circle").click()
        expect(page.locator("#trials-title")).to_have_text("20 trials")
