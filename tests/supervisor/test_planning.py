"""What a scheduler uses: --auto-resume, --max-duration, --keep, --gap, JSON logs and metrics."""

import json
import subprocess
import sys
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


def test_auto_resume_continues_while_it_makes_progress_and_else_starts_again(faked):
    refuse(faked, "#0", "#1")
    [first] = scheduled(faked, expect=2).runs
    refuse(faked, "#0")
    assert scheduled(faked, expect=2).runs == [first]
    assert scheduled(faked, expect=2).runs == [first]
    assert len(lines_of(first / "trials.jsonl")) == 3
    refuse(faked)
    assert len(scheduled(faked).runs) == 2
    assert len(scheduled(faked).runs) == 3


@pytest.mark.parametrize("change", ["older", "another experiment"])
def test_auto_resume_leaves_an_old_or_different_run_alone(faked, change):
    refuse(faked, "#0")
    [first] = scheduled(faked, expect=2).runs
    refuse(faked)
    if change == "older":
        info = json.loads((first / "run.json").read_text())
        (first / "run.json").write_text(json.dumps(info | {"created_at": "2020-01-01T00:00:00Z"}))
    flags = [] if change == "older" else ["--tool-timeout", 7]
    assert len(scheduled(faked, *flags).runs) == 2


def test_keep_removes_an_older_run_and_one_that_never_began(faked):
    faked.judge.script = lambda _: (401, {"error": {"message": "no"}})
    [never_began] = scheduled(faked, "--tool-timeout", 7, expect=2).runs
    refuse(faked)
    [older] = set(scheduled(faked).runs) - {never_began}
    done = scheduled(faked, "--keep", 1)
    assert len(done.runs) == 1
    assert not {never_began, older} & set(done.runs)
    assert f"old run removed folder=checkpoints/{older.name}" in done.err


def test_max_duration_stops_the_run_resumable(faked):
    faked.judge.script = lambda body: faked.judge.hang if "#0" in said(body) else obey(body)
    assert "--max-duration" in faked.run("--max-duration", "2s", expect=2).err
    faked.judge.script = obey
    faked.resume("--max-duration", "1h")
    faked.assert_each_key_once(4)


def test_json_logs_name_run_session_and_trial_and_metrics_parse(faked):
    name = 'odd "suite"\\\n'
    faked.write_suite(pages.suite(utterances=1) | {"subject": {"name": name + "x"}})
    done = faked.run(
        "--log-format", "json", "--sessions", 2, "--gap", 2, "--metrics-file", "m/s.prom"
    )
    log = [json.loads(line) for line in done.err.splitlines()]
    measured = [line for line in log if line["event"] == "trial measured"]
    run_id = faked.report()["run"]["id"]
    assert [(m["run"], m["session"], m["trial"]) for m in measured] == [
        (run_id, 1, "main/1/1/u0"),
        (run_id, 2, "main/2/1/u0"),
    ]
    second_start = [line for line in log if line["event"] == "session started"][1]
    times = [datetime.fromisoformat(line["timestamp"]) for line in (measured[0], second_start)]
    assert (times[1] - times[0]).total_seconds() >= 2
    text = (faked.path / "m/s.prom").read_text()
    assert text == (faked.out / "metrics.prom").read_text()
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    [rate] = families["sweeper_invocation_rate"]
    assert (rate.labels["tool"], rate.value) == ("ping", 1)


def test_dask_is_not_imported_without_a_scheduler():
    check = (
        "import sys, sweeper.cli.run; sys.exit(bool({'dask', 'distributed'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
