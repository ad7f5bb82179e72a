"""What `--keep` must leave alone."""

from datetime import timedelta
from pathlib import Path

import pytest

from sweeper.runs.start import _is_valid
from sweeper.store.folder import RunFolder, own_names
from sweeper.store.retention import remove_old_runs
from tests.support.runs import STARTED, FakeRun, utterance


@pytest.fixture
def write(tmp_path):
    def write(day, suffix="", **settings):
        tools = settings.pop("tools", ())
        run = FakeRun(
            created_at=STARTED + timedelta(day), runs_dir=tmp_path, subset=tools, **settings
        )
        return run.write(tmp_path / (own_names(run.info)[0] + suffix))

    return write


def left_by(newest):
    remove_old_runs(RunFolder(newest).info(), RunFolder(newest), _is_valid)
    return set(newest.parent.iterdir())


def test_the_newest_finished_runs_stay(write):
    paths = [write(day, keep=2) for day in range(4)]
    assert left_by(paths[-1]) == set(paths[-2:])


def test_a_run_that_is_renamed_unfinished_damaged_or_another_jobs_stays(write, tmp_path):
    write(0)
    unfinished, damaged, link = write(1), write(2), write(3)
    (unfinished / "state.json").unlink()
    (damaged / "run.json").write_text("{")
    moved = link.rename(tmp_path / "moved")
    link.symlink_to(moved)
    others = [
        write(4, "-before-the-redesign"),
        write(5, suite={"name": "blog"}),
        write(6, url="https://staging.example/"),
    ]
    newest = write(9, keep=1)
    assert left_by(newest) == {unfinished, damaged, link, moved, *others, newest}


def test_the_baseline_of_any_run_that_stays_stays_too(write):
    first, second = write(0), write(1)
    write(2, baseline=first)
    kept, newest = write(3, baseline=second), write(4, keep=2)
    assert left_by(newest) == {second, kept, newest}


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"serve": Path("/shop/dist"), "url": None}, {"serve": Path("/admin/dist"), "url": None}),
        ({}, {"tools": ["buy"]}),
        ({"tools": ["search"]}, {"tools": ["buy"]}),
        ({}, {"no_controls": True}),
        ({}, {"utterances": [utterance("buy-0", "buy")]}),
        ({}, {"sessions": 1}),
        ({}, {"no_execute": True}),
        ({}, {"judge": "openai-chat:another"}),
        ({"arms": {"main": {}, "other": {}}}, {}),
    ],
)
def test_a_run_of_another_project_or_of_less_evicts_nothing(write, older, newer):
    paths = [write(0, **older), write(1, keep=1, **newer)]
    assert left_by(paths[-1]) == set(paths)


def test_a_full_run_evicts_a_subset_and_an_invalid_one_evicts_nothing(write):
    write(0, tools=["buy"])
    valid, invalid = write(1), write(2, keep=1)
    journal = invalid / "trials.jsonl"
    journal.write_text(journal.read_text().replace("scripted-1", "scripted-2", 1))
    assert left_by(invalid) == {valid, invalid}
    newest = write(3, keep=1)
    assert left_by(newest) == {newest}
