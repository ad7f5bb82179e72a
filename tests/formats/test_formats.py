"""Every command opens the sample of every released format. Never regenerate a sample."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

import sweeper
from sweeper.store.run_info import FORMAT
from tests.support.pages import page, register
from tests.support.project import lines_of

SAMPLES = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request, project):
    project.out = project.path / "checkpoints/sample"
    shutil.copytree(SAMPLES / str(request.param), project.out)
    return project


def test_a_sample_gives_the_numbers_that_it_was_written_with(sample):
    run = sweeper.load_run(sample.out)
    arm = run.report.arms["current"]
    assert (arm.overall.ok, arm.overall.trials, arm.journeys.ok, arm.controls.trials) == (
        4,
        6,
        2,
        2,
    )
    assert (run.report.validity.verdict, run.report.gate.verdict) == ("VALID", "PASS")
    assert [failure.kind for failure in run.failures()] == ["judge_truncated"]
    written = [json.loads(line) for line in (sample.out / "trials.jsonl").read_text().splitlines()]
    for line, trial in zip(written, run.trials(), strict=True):
        assert trial.model_dump(mode="json", exclude_unset=True) == line


@pytest.mark.parametrize(
    ("command", "code", "shown"),
    [
        ("status", 0, "finished"),
        ("report", 0, "4/6"),
        ("report --csv", 0, "cleared"),
        ("validate", 0, "VALID"),
        ("gate checkpoints/sample --floor 0.6", 1, "BELOW-FLOOR"),
        ("compare current reworded", 2, "insufficient_data"),
        ("history", 0, "search"),
        ("run --resume", 0, "Measured 20 of 20"),
    ],
)
def test_every_command_opens_a_sample(sample, command, code, shown):
    assert shown in sample.sweeper(*command.split(), expect=code).out


def test_a_later_format_is_refused_by_name(sample):
    info = json.loads((sample.out / "run.json").read_text())
    (sample.out / "run.json").write_text(json.dumps(info | {"format": FORMAT + 1}))
    assert "Upgrade sweeper" in sample.sweeper("report", expect=2).err


def test_a_run_of_format_1_resumes_under_its_own_rules(project):
    shutil.copytree(SAMPLES / "1", project.out)
    info = json.loads((project.out / "run.json").read_text())
    info["settings"] |= {"url": project.site.url, "base_url": f"{project.judge.url}v1"}
    (project.out / "run.json").write_text(json.dumps(info))
    search = register("search", "() => 'Error: no index'", properties={"q": {"type": "string"}})
    project.site.pages[""] = page(search, register("clear", "() => ({ok: false})"))
    project.resume("--sessions", 3, "--concurrency", 4)
    report = project.report()
    overall = report["arms"]["current"]["overall"]
    assert (overall["ok"], overall["trials"], report["run"]["rules"]) == (6, 9, 1)
    assert json.loads((project.out / "run.json").read_text())["format"] == 1


def test_a_sample_with_checks_a_goal_reuse_and_early_stops_opens_whole(project):
    shutil.copytree(SAMPLES / "2-every-record", project.out)
    run = sweeper.load_run(project.out)
    report, arm = run.report, run.report.arms["main"]
    assert (report.validity.verdict, report.gate.verdict) == ("VALID", "FAIL")
    assert (report.coverage.measured, report.coverage.skipped) == (44, 16)
    assert {name: (rate.ok, rate.trials) for name, rate in (arm.tools | arm.by_goal).items()} == {
        "add": (15, 15),
        "clear": (0, 6),
        "read": (0, 12),
        "hat": (5, 5),
    }
    # The controls were not stopped, so all of them count.
    assert (arm.controls.trials, len(arm.controls.injections)) == (6, 6)
    written = lines_of(project.out / "trials.jsonl")
    assert [t.model_dump(mode="json", exclude_unset=True) for t in run.trials()] == written
    assert "Reused 76 of 76" in project.sweeper("report", "run", expect=None).out
    assert "Stopped early" in project.resume(expect=1).out


def test_a_script_written_against_the_first_release_still_works(faked, monkeypatch):
    monkeypatch.chdir(faked.path)
    faked.listing("ping")
    settings = {
        "manifest": "tools.json",
        "judge": "openai-chat:scripted",
        "base_url": f"{faked.judge.url}v1",
    }
    steps = []
    run = asyncio.run(
        sweeper.run("suite.json", sessions=2, fail_under=0.5, on_progress=steps.append, **settings)
    )
    rate = run.report.arms["main"].tools["ping"]
    assert (rate.ok, rate.trials, round(rate.wilson.low, 2)) == (8, 8, 0.68)
    assert ({trial.outcome for trial in run.trials()}, list(run.failures())) == ({"ok"}, [])
    assert (steps[-1].done, steps[-1].total) == (8, 8)
    assert sweeper.gate(run, fail_under=0.9).verdict == "PASS"
    assert sweeper.compare(run.path, sweeper.load_run()).verdict == "no_detectable_change"


def test_a_report_of_the_first_release_is_still_a_report():
    report = sweeper.Report.model_validate_json((SAMPLES / "report-1.json").read_text())
    assert (report.arms["current"].overall.ok, report.gate.verdict) == (4, "PASS")
