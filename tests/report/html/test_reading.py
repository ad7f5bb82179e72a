"""The report as its owner meets it: the first screen, links, Back, a phone and paper."""

import pytest
from playwright.sync_api import expect

from tests.report.html.reading import mixed, printed, title
from tests.support.runs import FakeRun

TWO_ARMS = {"main": {}, "reworded": {}}
PHONE = {"width": 390, "height": 800}


def answers(page):
    parts = (page.locator(f".answers {part}").all_inner_texts() for part in ("dt", "dd"))
    return dict(zip(*parts, strict=True))


def much_better():
    run = FakeRun(arms=TWO_ARMS, each=10)
    for trial in run.where(arm="main", expected_tool="search")[:24]:
        run.miss(trial, "buy")
    return run


def test_the_first_screen_answers_in_plain_words_and_never_says_pass(tmp_path, show):
    page = show(mixed().write(tmp_path))
    said = answers(page)
    assert (page.inner_text("#answer"), page.inner_text(".figures b")) == ("No verdict", "87.5%")
    assert said["Weakest"].startswith("The tool search, which worked 16 of 20 times.")
    assert said["What to edit"].startswith("The description of search and that of buy.")
    assert "10 different requests" in said["How far to believe it"]
    assert "pass" not in page.inner_text(".summary").lower()


def test_bad_figures_look_bad_and_sound_ones_do_not(tmp_path, show):
    run = FakeRun()
    for trial in run.where(utterance_id="chat"):
        run.miss(trial, "buy")
    page = show(run.write(tmp_path))
    assert page.locator(".figures button.bad b").all_inner_texts() == ["4"]
    assert answers(page)["Unasked calls"].startswith("A tool was called on 4 of 8 requests")


def test_an_invalid_run_gives_no_answers(tmp_path, show):
    run = mixed()
    run.trials.append(run.trials[0])
    page = show(run.write(tmp_path))
    assert (page.inner_text("#verdict"), answers(page)) == ("INCONCLUSIVE (invalid)", {})


@pytest.mark.parametrize(
    ("part", "edit", "shown"),
    [("bad_args", "The input schema of buy", "pre"), ("exec_error", "The execute function", None)],
)
def test_the_advice_shows_the_part_that_is_to_be_edited(tmp_path, show, part, edit, shown):
    run = FakeRun()
    for trial in run.where(expected_tool="buy"):
        trial |= {"outcome": part, "reason": "no"}
        trial["steps"][0] |= {"executed": part == "exec_error", "violations": ["no"] * bool(shown)}
    page = show(run.write(tmp_path))
    assert answers(page)["What to edit"].startswith(edit)
    assert page.locator(".advice blockquote").count() == 0
    assert page.locator(".advice pre").count() == bool(shown)


def test_an_address_reopens_a_trial_a_finding_a_filter_and_an_arm(tmp_path, show):
    page = show(mixed(arms=TWO_ARMS).write(tmp_path))
    report = page.url

    def reopen():
        address = page.url
        page.goto("about:blank")
        page.goto(address)

    page.click("text=All trials")
    page.select_option("[name=subject]", "buy")
    page.locator(".trial summary").nth(7).click()
    key = page.locator(".trial").nth(7).get_attribute("data-key")
    reopen()
    assert title(page) == "20 trials"
    assert [t.get_attribute("data-key") for t in page.locator(".trial[open]").all()] == [key]

    page.goto(report)
    page.click("#finding-2 summary")
    reopen()
    expect(page.locator("#finding-2 .body")).to_be_in_viewport()

    page.click("[value=Flaky]")
    reopen()
    assert page.locator("#grid tbody th").count() == 1
    page.select_option("#arm", index=1)
    reopen()
    assert page.inner_text("#rates .total:visible .value") == "100.0%"
    assert page.inner_text("#grid tbody") == "No utterance matches."


def test_an_address_from_another_report_says_so(tmp_path, show):
    page = show(mixed().write(tmp_path))
    page.goto(page.url + "#trials&trial=main/9/9/gone&shown=nobody&page=x")
    expect(page.locator("#trial-list")).to_contain_text("no such trial")


def test_back_and_forward_keep_the_list_the_arm_and_its_figures_together(tmp_path, show):
    page = show(mixed(arms=TWO_ARMS).write(tmp_path))
    rate, trials = page.locator("#rates .total:visible .value"), page.locator("dialog")
    page.select_option("#arm", index=1)
    page.click("#rates .total:visible")
    page.locator("#filters input").press_sequentially("buy")
    page.go_back()
    expect(trials).to_be_hidden()
    expect(rate).to_have_text("100.0%")
    page.go_back()
    expect(rate).to_have_text("87.5%")
    assert page.input_value("#arm") == "Variant main"
    page.go_forward()
    page.go_forward()
    expect(trials).to_be_visible()
    assert (title(page), page.input_value("#arm")) == ("20 trials", "Variant reworded")


def test_search_finds_reasons_errors_replies_and_the_tool_called(tmp_path, show):
    run = FakeRun()
    first, second, third, fourth = run.where(expected_tool="buy")[:4]
    first |= {"outcome": "exec_error", "reason": "out of stock"}
    second["console_errors"] = ["TypeError: cart"]
    third["steps"][0]["text"] = "Certainly, madam"
    run.miss(fourth, "refund")
    page = show(run.write(tmp_path))
    page.click("text=All trials")
    for words in ("OF STOCK", "typeerror", "madam", "refund"):
        page.fill("#filters input", words)
        assert title(page) == "1 trial", words


def test_selecting_text_keeps_the_list_open_and_next_keeps_the_focus(tmp_path, show):
    page = show(FakeRun(each=10).write(tmp_path))
    page.click("text=All trials")
    text = page.locator(".trial[open] dd").first.bounding_box()
    page.mouse.move(text["x"] + 40, text["y"] + 5)
    page.mouse.down()
    page.mouse.move(5, text["y"] + 5, steps=4)
    page.mouse.up()
    assert page.is_visible("dialog")
    page.locator("#trial-pager >> text=Next").press("Enter")
    assert page.inner_text("#trial-pager small") == "Trials 51–88 of 88"
    assert page.inner_text(":focus") == "Next"
    page.mouse.click(5, 300)
    assert not page.is_visible("dialog")


def test_a_comparison_leads_with_its_conclusion_and_opens_what_moved(tmp_path, show):
    page = show(much_better().write(tmp_path))
    assert "is better on search" in page.locator("#comparison p").first.inner_text()
    assert answers(page)["Against main"].startswith("reworded is better on search")
    page.click("#comparison tr:has-text('Say search-0')")
    assert title(page) == "8 trials"


def test_the_arm_menu_and_the_comparison_fit_a_phone(tmp_path, show):
    page = show(much_better().write(tmp_path))
    page.set_viewport_size(PHONE)
    parts = page.locator("#arm, nav button, #comparison td:visible")
    edges = parts.evaluate_all("all => all.map(e => e.getBoundingClientRect().right)")
    assert len(edges) > 10
    assert max(edges) <= PHONE["width"] == page.evaluate("document.documentElement.scrollWidth")


def test_paper_has_every_finding_and_arm_and_an_open_trial_once(tmp_path, show):
    run = mixed(arms=TWO_ARMS, fail_under=0.9)
    [opened] = run.where(arm="main", utterance_id="search-0", session=1, repeat=1)
    opened["steps"][0]["text"] = "Only here"
    page = show(run.write(tmp_path))
    fixes = page.locator(".advice .body > p:first-child").all_text_contents()
    page.click("text=All trials")
    sheets = printed(page)
    whole = "".join(sheets)
    assert len(fixes) == 2
    for wanted in (
        *fixes,
        "worked in 16 of 20",
        "Variant reworded: 0 with a miss",
        "0 of 4 passed",
    ):
        assert "".join(wanted.split()) in whole
    assert whole.count("Alltools100.0%") + whole.count("Alltools87.5%") >= 2
    assert whole.count("Onlyhere") == 1
    assert len(set(sheets)) == len(sheets)
    assert page.locator("dialog:modal").count() == 1
