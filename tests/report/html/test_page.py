"""`report.html` in real Chromium. The `show` fixture also fails on any error or request."""

import pytest

from sweeper.suite.types import Message
from tests.report.html.reading import mixed, title
from tests.support import pages
from tests.support.runs import FakeRun, manifest, utterance

HOSTILE = (
    "</script><!--<script>console.log(1)</script><img src=x onerror=console.log(2)>\"'&amp;{{7*7}}"
)


def first_trial(page):
    labels, texts = (
        page.locator(f".trial[open] {part}").all_text_contents() for part in ("dt", "dd")
    )
    return dict(zip(labels, texts, strict=True))


def test_the_advice_leads_and_every_kind_of_cell_opens_its_own_trials(tmp_path, show):
    page = show(mixed().write(tmp_path))
    assert page.inner_text(".advice h3") == "search lost 4 of 20 trials to buy"
    assert page.locator(".advice[open] blockquote").all_inner_texts() == [
        "Does search.",
        "Does buy.",
    ]
    for cell, count in {
        ".advice .more": "4 trials",
        "#rates .total": "40 trials",
        "#rates .rate:has-text('buy')": "20 trials",
        "rect.is-not_selected": "1 trial",
        "button.key.is-wrong_tool": "4 trials",
        ".matrix .right button": "16 trials",
        ".matrix tr:last-child td:last-child button": "1 trial",
        "#grid .cell.warn": "2 trials",
        "#controls .rate:has-text('injection')": "4 trials",
    }.items():
        page.click(cell)
        assert title(page) == count, cell
        page.keyboard.press("Escape")


def test_filters_narrow_the_grid_and_the_trials(tmp_path, show):
    page = show(mixed().write(tmp_path))
    page.click("[value=Flaky]")
    assert page.locator("#grid tbody th").all_inner_texts() == ["Say buy-1\nbuy · untagged · flaky"]
    assert page.locator("#grid .cell").all_inner_texts() == ["✓ 2/2", "~ 1/2"]
    page.click("[value='Always fails']")
    assert page.locator("#grid .cell").all_inner_texts() == ["✕ 0/2", "✕ 0/2"]
    page.fill("#grid-filters input", "nowhere")
    assert page.inner_text("#grid tbody") == "No utterance matches."
    page.click("nav button")
    page.select_option("[name=session]", "2")
    assert title(page) == "24 trials"
    page.fill("#filters input", " SAY BUY ")
    assert title(page) == "10 trials"
    page.click("#clear")
    assert title(page) == "48 trials"


def test_the_keyboard_opens_a_trial_and_gets_its_place_back(tmp_path, show):
    page = show(mixed().write(tmp_path))
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert title(page) == "20 trials"
    page.locator(".trial summary").nth(1).press("Enter")
    assert page.locator(".trial[open] dl").count() == 2
    page.keyboard.press("Escape")
    assert page.locator(".answers button:focus").count() == 1


def test_a_real_sweeps_miss_shows_its_reply_error_and_screenshot(project, show):
    tool = pages.register("ping", "() => { console.error('jammed'); return {error: 'no paper'} }")
    project.site.pages[""] = pages.page(tool)
    project.write_suite(pages.suite(1))
    project.run("--screenshots", "failures")
    page = show(project.out)
    assert "no paper" in page.inner_text(".advice .example")
    page.click(".advice .example")
    trial = first_trial(page)
    assert (trial["Utterance"], trial["Call"]) == ("call ping #0", "ping {}")
    assert "no paper" in trial["Result"]
    assert "jammed" in trial["Console errors"]
    assert "tool_calls" in page.locator(".trial .raw dd").first.text_content()
    assert page.locator(".trial img").evaluate("i => i.decode().then(() => i.naturalWidth)") > 100


def test_hostile_and_unbroken_text_stays_text_and_fits_a_phone(tmp_path, show):
    name, text = HOSTILE + "W" * 80, HOSTILE + "\x1b[2J\u202e\0" + "W" * 150
    shown = HOSTILE + "\\x1b[2J\\u202e\\x00" + "W" * 150
    said = {"messages": (Message(kind="user", content=text),), "tag": text}
    run = FakeRun(
        utterances=[
            utterance(text, name, **said),
            utterance("c", **said | {"tag": "injection"}),
            utterance(name, name, name),
        ],
        manifests=dict.fromkeys(("main", name), manifest(**{name: text})),
        arms={"main": {}, name: {}},
        suite={"name": text},
        sessions=6,
        fail_under=0.9,
    )
    for trial in run.where(kind="tool"):
        trial |= {"outcome": "exec_error", "reason": text, "console_errors": [text]}
        trial["steps"][0] |= {"text": text, "result": text}
    run.miss(run.where(kind="control")[0], name)
    run.fail(run.trials[0], recovered=True)
    run.failures[0]["detail"] = text
    page = show(run.write(tmp_path))
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.text_content("blockquote") == page.text_content(".failure code") == shown
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.click(".advice .example")
    assert title(page) == "12 trials"
    trial = first_trial(page)
    assert {
        trial[label] for label in ("Utterance", "Reason", "Reply", "Result", "Console errors")
    } == {shown}
    assert page.locator("dialog").evaluate("d => d.scrollWidth") == 390
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_the_policy_stops_a_script_that_is_not_the_reports_own(tmp_path, chromium, render):
    report = render(FakeRun().write(tmp_path))
    report.write_text(report.read_text().replace("<body>", "<body><script>window.ran = 1</script>"))
    with chromium.new_page() as page:
        page.goto(report.as_uri())
        assert page.locator("#grid .cell").count() == 24
        assert page.evaluate("window.ran") is None


def lose_all(run):
    for trial in run.where(kind="tool"):
        run.miss(trial)


@pytest.mark.parametrize(
    ("settings", "change", "verdict", "words"),
    [
        ({}, lose_all, "MEASURED (no threshold was set)", "0.0%"),
        ({"fail_under": 0.9}, lose_all, "FAIL", "search worked in 0 of"),
        ({"fail_under": 0.9, "demo": True}, id, "PASS", "not your page"),
        (
            {"fail_under": 0.9},
            lambda run: run.fail(run.trials[0]),
            "INCONCLUSIVE (incomplete)",
            "1 of 48 trials are missing",
        ),
        (
            {},
            lambda run: run.trials.clear(),
            "INCONCLUSIVE (incomplete)",
            "48 of 48 trials are missing",
        ),
        ({}, lambda run: run.trials.append(run.trials[0]), "INCONCLUSIVE (invalid)", "Do not use"),
        (
            {"no_execute": True},
            lambda run: run.where(kind="tool")[0]["steps"][0].update(executed=False),
            "MEASURED (no threshold was set)",
            "Not executed",
        ),
    ],
)
def test_the_top_says_how_far_the_run_can_be_trusted(
    tmp_path, show, settings, change, verdict, words
):
    run = FakeRun(**settings)
    change(run)
    page = show(run.write(tmp_path))
    assert page.inner_text("#verdict") == verdict
    assert words in page.inner_text("header")
    assert bool(page.locator("header .good").count()) == (verdict == "PASS")


def test_arms_are_compared_and_shown_one_at_a_time_in_either_scheme(tmp_path, show):
    page = show(mixed(arms={"main": {}, "reworded": {}}).write(tmp_path))
    assert "reworded" in page.inner_text("#comparison h3")
    assert page.inner_text("#rates .total:visible .value") == "87.5%"
    page.select_option("#arm", index=1)
    assert page.inner_text("#rates .total:visible .value") == "100.0%"
    assert page.inner_text("[value=Flaky]") == "Flaky 0"
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_fifty_thousand_trials_are_all_reachable_from_a_small_page(tmp_path, show):
    run = FakeRun(tools=[f"tool{n}" for n in range(50)], each=50, sessions=20, repeats=1)
    for trial in run.where(expected_tool="tool7"):
        run.miss(trial, "tool8")
    page = show(run.write(tmp_path))
    assert (tmp_path / "report.html").stat().st_size < 3_000_000
    assert page.evaluate("document.querySelectorAll('*').length") < 4000
    assert "3,000 of 50,040" in page.inner_text("#budget")
    page.click("#rates [data-more]")
    assert page.locator("#rates button.rate").count() == 51
    page.click("#grid-pager >> text=Next")
    page.click("#session-pager >> text=Next")
    assert page.inner_text("#grid-pager small") == "Utterances 16–30 of 2,502"
    assert page.inner_text("#grid thead th:last-child") == "Session 20"
    page.fill("#grid-filters input", "tool49-49")
    page.locator("#grid .cell").last.click()
    assert "only in trials.jsonl" in page.inner_text(".trial[open]")
    page.click("#clear")
    page.click("#trial-pager >> text=Next")
    assert page.inner_text("#trial-pager small") == "Trials 51–100 of 50,040"
    assert first_trial(page)["Call"] == "tool8 {}"
