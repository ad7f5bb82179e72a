"""What a scheduler uses: --auto-resume, --max-duration, --keep, --gap, JSON logs and metrics."""

import json
from datetime import datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import pages
from tests.support.project import lines_of
from tests.support.servers import obey, said


def scheduled(project, *flags, expect=0):
    page = ["--url", project.site.url, "--settle", 0.2, "--sessions", 1, "--max-attempts", 1]
    done = project.sweeper(
        "run", "suite.json", *project.judge.flags, *page, "--auto-resume", *flags, expect=expect
    )
    done.runs = sorted((project.path / "checkpoints").iterdir())
    return done


def refuse(project, *endings):
    refusal = (400, {"error": {"message": "no"}})
    project.judge.script = lambda body: refusal if said(body).endswith(endings) else obey(body)


def test_auto_resume_continues_while_it_makes_progress_and_else_starts_again(project):
    refuse(project, "#0", "#1")
    [first] = scheduled(project, expect=2).runs
    refuse(project, "#0")
    assert scheduled(project, expect=2).runs == [first]
    assert scheduled(project, expect=2).runs == [first]
    assert len(lines_of(first / "trials.jsonl")) == 3
    refuse(project)
    assert len(scheduled(project).runs) == 2
    assert len(scheduled(project).runs) == 3


@pytest.mark.parametrize("change", ["older", "another experiment"])
def test_auto_resume_leaves_an_old_or_different_run_alone(project, change):
    refuse(project, "#0")
    [first] = scheduled(project, expect=2).runs
    refuse(project)
    if change == "older":
        info = json.loads((first / "run.json").read_text())
        (first / "run.json").write_text(json.dumps(info | {"created_at": "2020-01-01T00:00:00Z"}))
    flags = [] if change == "older" else ["--tool-timeout", 7]
    assert len(scheduled(project, *flags).runs) == 2


def test_keep_removes_an_older_run_and_one_that_never_began(project):
    project.site.down = True
    [never_began] = scheduled(project, "--tool-timeout", 7, expect=2).runs
    project.site.down = False
    [older] = set(scheduled(project).runs) - {never_began}
    done = scheduled(project, "--keep", 1)
    assert len(done.runs) == 1
    assert not {never_began, older} & set(done.runs)
    assert f"old run removed folder=checkpoints/{older.name}" in done.err


def test_max_duration_stops_the_run_resumable(project):
    project.judge.script = lambda body: project.judge.hang if "#0" in said(body) else obey(body)
    assert "--max-duration" in project.run("--max-duration", "5s", expect=2).err
    project.judge.script = obey
    project.resume("--max-duration", "1h")
    project.assert_each_key_once(4)


def test_json_logs_name_run_session_and_trial_and_metrics_parse(project):
    name = 'odd "suite"\\\n'
    project.write_suite(pages.suite(utterances=1) | {"subject": {"name": name + "x"}})
    done = project.run(
        "--log-format", "json", "--sessions", 2, "--gap", 2, "--metrics-file", "m/s.prom"
    )
    log = [json.loads(line) for line in done.err.splitlines()]
    measured = [line for line in log if line["event"] == "trial measured"]
    run_id = project.report()["run"]["id"]
    assert [(m["run"], m["session"], m["trial"]) for m in measured] == [
        (run_id, 1, "main/1/1/u0"),
        (run_id, 2, "main/2/1/u0"),
    ]
    second_start = [line for line in log if line["event"] == "session started"][1]
    times = [datetime.fromisoformat(line["timestamp"]) for line in (measured[0], second_start)]
    assert (times[1] - times[0]).total_seconds() >= 2
    text = (project.path / "m/s.prom").read_text()
    assert text == (project.out / "metrics.prom").read_text()
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    [rate] = families["sweeper_invocation_rate"]
    assert (rate.labels["tool"], rate.value) == ("ping", 1)
