import json
import re

import pytest

from sweeper.report.html import details
from tests.support.runs import FakeRun

JPEG = b"\xff\xd8\xff and so on"


def embedded(report):
    return json.loads(re.search('id="data">(.*?)</script>', report.read_text())[1])


def fields(data, place):
    return {
        data["texts"][label]: data["texts"][text] for label, text, _ in data["details"][str(place)]
    }


def test_each_detail_belongs_to_its_trial_in_a_journal_that_was_edited(tmp_path, render):
    run = FakeRun()
    run.trials[0]["steps"][0]["text"] = "two\u2028lines"
    lines = [json.dumps(trial, ensure_ascii=False) for trial in [run.trials[0], *run.trials]]
    journal = "\ufeff" + "\r\n \r\n".join(lines) + '\r\n{"torn'
    (run.write(tmp_path) / "trials.jsonl").write_bytes(journal.encode())
    data = embedded(render(tmp_path))
    assert data["columns"]["place"] == [0, *range(2, len(lines))]
    assert fields(data, 0)["Reply"] == "two\\u2028lines"
    for place, trial in enumerate(run.trials[1:], 2):
        assert fields(data, place)["Reply"] == trial["steps"][0]["text"]


def test_the_budget_goes_to_misses_and_to_each_utterance_before_any_repeat(
    tmp_path, render, monkeypatch
):
    monkeypatch.setattr(details, "MOST_TRIALS", 5)
    run = FakeRun()
    for trial in run.where(expected_tool="buy"):
        run.miss(trial)
    run.trials.sort(key=lambda trial: trial["utterance_id"])
    data = embedded(render(run.write(tmp_path)))
    kept = [run.trials[int(place)]["utterance_id"] for place in data["details"]]
    assert sorted(kept) == [f"buy-{n}" for n in range(5)]


def test_long_results_and_screenshots_stop_at_their_budgets(tmp_path, render, monkeypatch):
    monkeypatch.setattr(details, "MOST_TEXT", 50_000)
    monkeypatch.setattr(details, "MOST_PICTURES", 50)
    run = FakeRun()
    (tmp_path / "screenshots").mkdir()
    for n, trial in enumerate(run.trials):
        trial["steps"][0]["text"] = f"{n} " + "x" * 10_000
        trial["screenshot"] = f"screenshots/{n}.jpg"
        (tmp_path / trial["screenshot"]).write_bytes(JPEG + bytes([n]))
    data = embedded(render(run.write(tmp_path)))
    assert (len(data["details"]), len(data["pictures"])) == (5, 2)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("screenshots/real.jpg", True),
        ("../private.jpg", False),
        ("screenshots/../../private.jpg", False),
        ("{outside}", False),
        ("screenshots/link.jpg", False),
        ("screenshots/text.jpg", False),
        ("screenshots/gone.jpg", False),
        ("screenshots/\0.jpg", False),
    ],
)
def test_only_a_picture_inside_the_screenshots_folder_is_embedded(tmp_path, render, name, shown):
    outside, pictures = tmp_path / "private.jpg", tmp_path / "run/screenshots"
    pictures.mkdir(parents=True)
    outside.write_bytes(JPEG)
    (pictures / "real.jpg").write_bytes(JPEG)
    (pictures / "text.jpg").write_text("<svg/>")
    (pictures / "link.jpg").symlink_to(outside)
    run = FakeRun(each=1)
    run.trials[0]["screenshot"] = name.format(outside=outside)
    data = embedded(render(run.write(tmp_path / "run")))
    assert (len(data["pictures"]), data["pictureOf"]) == (shown, {"0": 0 if shown else None})
