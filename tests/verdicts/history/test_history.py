import datetime
import json

import pytest
from playwright.sync_api import sync_playwright

from sweeper.api.history import history
from sweeper.errors import SweeperError
from sweeper.report.html.history import history_html
from sweeper_browser.locate import find_browser
from tests.support.runs import STARTED, FakeRun, manifest


def night(folder, day, change=None, *, model="scripted-1", version="156.0", misses=0, **settings):
    run = FakeRun(created_at=STARTED + datetime.timedelta(days=day), **settings)
    for trial in run.trials:
        trial["browser"], trial["steps"][0]["model"] = version, model
    for trial in run.where(expected_tool="buy")[:misses]:
        run.miss(trial)
    if change:
        change(run)
    # The names sort against the dates.
    return run.write(folder / f"run-{99 - day}")


def eventful(folder):
    """Lines join runs 1 to 2 and 5 to 6, and no others."""
    night(folder, 0)
    night(folder, 1, misses=5, manifests={"main": manifest(search="Does search.", buy="Stuff.")})
    night(folder, 2, lambda run: run.fail(run.trials[0]))
    night(folder, 3, misses=2)
    night(folder, 4, misses=10, model="scripted-2")
    night(folder, 5, misses=8, model="scripted-2", version="157.0")


@pytest.mark.parametrize(
    ("second", "changes", "comparable"),
    [
        ({"misses": 3, "sessions": 3}, {}, True),
        ({"model": "scripted-2"}, {"model": "served model scripted-1 → scripted-2"}, False),
        ({"model": None}, {"model": "served model scripted-1 → unnamed"}, False),
        ({"temperature": 0.5}, {"model": "temperature None → 0.5"}, False),
        ({"version": "157.0"}, {"browser": "version 156.0 → 157.0"}, True),
        ({"manifests": {"main": manifest(search="Does search.", buy="Buys.", pay="Pays.")}}, {"manifest": "added pay; edited buy"}, True),
        ({"each": 4}, {"suite": "removed buy-4, search-4"}, True),
        ({"locale": "de-DE"}, {"settings": "--locale None → de-DE"}, True),
    ],
)  # fmt: skip
def test_each_change_is_marked_on_the_run_that_brought_it(tmp_path, second, changes, comparable):
    night(tmp_path, 0)
    night(tmp_path, 1, **second)
    [series] = history(tmp_path).series
    before, after = series.points
    assert (before.changes, after.comparable) == ((), comparable)
    assert {change.kind: change.detail for change in after.changes} == changes


def test_a_model_change_is_seen_across_a_run_in_which_no_model_was_asked(tmp_path):
    def no_tools(run):
        for trial in run.trials:
            trial.update(outcome="not_supported", steps=[])

    night(tmp_path, 0)
    night(tmp_path, 1, no_tools)
    night(tmp_path, 2, model="scripted-2")
    points = history(tmp_path).series[0].points
    assert [(p.overall.rate, p.comparable) for p in points] == [(1, True), (0, True), (1, False)]


def test_a_suite_that_shares_only_its_name_is_not_joined(tmp_path):
    night(tmp_path, 0, no_controls=True, each=2)
    other = FakeRun(tools=("pay",), no_controls=True, created_at=STARTED.replace(day=2))
    other.write(tmp_path / "other")
    assert [p.comparable for p in history(tmp_path).series[0].points] == [True, False]


@pytest.mark.parametrize(
    "other",
    [{"url": "https://other.example/"}, {"suite": {"name": "blog"}}, {"no_execute": True}, {"demo": True}, {"arms": {"new": {}}}],
)  # fmt: skip
def test_other_pages_suites_and_arms_get_lines_of_their_own(tmp_path, other):
    night(tmp_path, 0)
    night(tmp_path, 1, **other)
    night(tmp_path, 2)
    assert [len(series.points) for series in history(tmp_path).series] == [2, 1]


def test_runs_with_no_usable_rate_are_named_and_do_not_stop_the_rest(tmp_path):
    night(tmp_path, 0, lambda run: run.trials.pop(), max_missing=1)
    night(tmp_path, 1, lambda run: run.trials.append(run.trials[0]))
    (night(tmp_path, 2) / "trials.jsonl").write_text("{}\n")
    (night(tmp_path, 3) / "run.json").write_text("{")
    (night(tmp_path, 4) / "run.json").unlink()
    night(tmp_path, 5, misses=5)
    (tmp_path / "notes.txt").write_text("Not a run.")
    found = history(tmp_path)
    *unrated, last = found.series[0].points
    assert [point.status for point in unrated] == ["incomplete", "invalid", "damaged"]
    assert not any(point.overall or point.tools for point in unrated)
    assert {name: score.rate for name, score in last.tools.items()} == {"buy": 0.75, "search": 1}
    assert [run.run for run in found.unreadable] == ["run-95", "run-96"]


@pytest.mark.parametrize("name", ["", "absent"])
def test_a_folder_with_no_runs_is_an_error(tmp_path, name):
    with pytest.raises(SweeperError, match="There is no run in"):
        history(tmp_path / name)


def test_the_command_reads_the_configured_folder_and_breaks_the_trend_at_a_new_model(project):
    eventful(project.path / "nightly")
    (project.path / "sweeper.toml").write_text('runs_dir = "nightly"')
    assert "█▆·▇│▄▅" in project.sweeper("history").out
    done = project.sweeper("history", "--json", "--html", "site/plot.html")
    assert json.loads(done.out)["series"][0]["points"][1]["tools"]["buy"]["ok"] == 15
    assert "<svg" in (project.path / "site/plot.html").read_text()


def test_the_plot_draws_no_line_across_a_model_change_and_fits_a_phone(tmp_path):
    eventful(tmp_path)
    (file := tmp_path / "plot.html").write_text(
        history_html(history(tmp_path), {}), encoding="utf-8"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(None))
        page, events = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(file.as_uri())
        buy = page.locator("figure", has_text="buy latest")
        centres = [dot.get_attribute("cx") for dot in buy.locator("circle").all()]
        joins = [(j.get_attribute("x1"), j.get_attribute("x2")) for j in buy.locator(".join").all()]
        assert joins == [(centres[0], centres[1]), (centres[3], centres[4])]
        assert buy.locator(".change text").all_text_contents() == ["T", "T", "M", "B"]
        assert (buy.locator(".interval").count(), buy.locator(".unrated").count()) == (5, 1)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert events == [file.as_uri()]


def test_a_drop_is_flagged_against_the_last_valid_run_and_chance_is_not(tmp_path):
    night(tmp_path, 0)
    night(tmp_path, 1, misses=1)
    night(tmp_path, 2, lambda run: run.fail(run.trials[0]))
    night(tmp_path, 3, misses=15)
    night(tmp_path, 4, model="scripted-2")
    night(tmp_path, 5, misses=20, model="scripted-3")
    [series] = history(tmp_path).series
    drops = [[(d.name, d.before, d.after) for d in point.drops] for point in series.points]
    assert drops == [[], [], [], [("buy", 0.95, 0.25)], [], []]


def test_the_page_shows_a_drop_with_dates_and_figures_and_links_to_each_report(project):
    runs = project.path / "all runs"
    for day, misses in enumerate((0, 15)):
        (night(runs, day, misses=misses) / "report.html").write_text("<h1>Night</h1>")
    done = project.sweeper("history", "all runs", "--html", "site/plot.html")
    assert "dropped: buy from 100.0% to 25.0%" in done.out
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_browser(None)).new_page()
        page.goto((project.path / "site/plot.html").as_uri())
        labels = page.locator("figure", has_text="buy latest").locator("text").all_text_contents()
        assert {"Mar 01", "Mar 02", "▼ 25%"} <= set(labels)
        page.locator(".run h3 a").first.click()
        assert page.inner_text("h1") == "Night"
        assert "run-98" in page.url


def test_a_run_of_a_subset_does_not_hide_a_drop_in_the_rest(tmp_path):
    night(tmp_path, 0)
    night(tmp_path, 1, subset=("search",))
    night(tmp_path, 2, misses=15)
    assert [drop.name for drop in history(tmp_path).series[0].points[-1].drops] == ["buy"]
