"""sweeper removes and replaces only what it wrote."""

import json
import os
import random
import signal

import pytest

from sweeper.runs.run import Run, rebuild_reports
from sweeper.store.folder import DERIVED, RunFolder
from tests.support.project import wait_for
from tests.support.runs import FakeRun

AWKWARD = [
    *(".video.partial", "dl/.video.partial", ".report.json.123.partial", "notes.md", "-rf", "*"),
    *("manifests/deployment.json", "manifests/.a.partial", "logs/app.log", "screenshots/me.jpg"),
    *("trials.jsonl.bak", "run.json~", "a b/ü\n.txt", "report", ".DS_Store", "sub/run.lock"),
]
TAKEN = [
    *("run.lock", "reports.lock", "trials.jsonl", "failures.torn", "state.json", "spent.json"),
    *("report.md", "logs", "logs/session-1.log.1", "manifests/0123456789abcdef.json"),
]


def scatter(folder, names, rng, outside):
    """Files, links to files, links to folders and links to nothing."""
    planted = {}
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        target = rng.choice([None, None, outside / "mine", outside, outside / "gone"])
        path.symlink_to(target) if target else path.write_bytes(rng.randbytes(20))
        planted[path] = content(path)
    return planted


def content(path):
    return path.readlink() if path.is_symlink() else path.read_bytes()


@pytest.fixture
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    (folder / "mine").write_text("mine")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"mine": "mine"}


@pytest.mark.parametrize("seed", range(3))
def test_a_users_files_outlast_runs_resumes_reports_and_pruning(faked, outside, seed):
    rng, runs = random.Random(seed), faked.path / "checkpoints"
    unnamed = [*faked.arguments()[:-2], "--keep", "1"]
    faked.sweeper(*unnamed)
    faked.sweeper(*unnamed[:-2])
    annotated, plain = rng.sample(sorted(runs.iterdir()), 2)
    planted = scatter(annotated, rng.sample(AWKWARD, rng.randint(1, 3)), rng, outside)
    for folder in (faked.path, faked.out, runs, runs / "20200101T000000Z-suite"):
        planted |= scatter(folder, rng.sample(AWKWARD, 12), rng, outside)
    out = rng.choice([".", "run"])
    faked.run("--out", out, "--max-tokens-total", 300, "--concurrency", 1, expect=2)
    faked.resume("--out", out, "--max-tokens-total", 10**6)
    faked.sweeper("report", out)
    faked.sweeper(*unnamed)
    assert {path: content(path) for path in planted} == planted
    assert not plain.exists()
    assert Run(annotated).report.gate.exit_code == 0


@pytest.mark.parametrize("seed", range(2))
def test_a_folder_with_a_users_file_under_one_of_sweepers_names_is_refused(faked, outside, seed):
    rng = random.Random(seed)
    for number, name in enumerate(TAKEN[seed::2]):
        folder = faked.path / f"out{number}"
        planted = scatter(folder, [name], rng, outside)
        assert f"holds a {name} of yours" in faked.run("--out", folder, expect=2).err
        assert {path: content(path) for path in planted} == planted


def test_a_flag_that_names_a_users_file_replaces_nothing(faked):
    suite = (faked.path / "suite.json").read_text()
    assert "did not write" in faked.run("--metrics-file", "suite.json", expect=2).err
    (faked.path / "link.prom").symlink_to("real.prom")
    faked.run("--metrics-file", "link.prom")
    faked.resume("--repeats", 2)
    assert (faked.path / "link.prom").is_symlink()
    assert "did not write" in faked.sweeper("history", ".", "--html", "suite.json", expect=2).err
    for _ in range(2):
        faked.sweeper("history", ".", "--html", "history.html")
    assert (faked.path / "suite.json").read_text() == suite


def test_a_resume_removes_the_unfinished_files_of_a_killed_invocation(faked):
    faked.run()
    [invocation] = json.loads((faked.out / "state.json").read_text())["invocations"]
    leftover = faked.out / f".report.html.{invocation['writer']}.partial"
    leftover.touch()
    faked.resume("--repeats", 2)
    assert not leftover.exists()


def test_a_report_that_was_read_before_the_run_ended_is_not_written_after_it(tmp_path):
    finished = FakeRun()
    unfinished = FakeRun()
    del unfinished.trials[5:]
    RunFolder(unfinished.write(tmp_path)).write("state.json", "{}")
    early = Run(tmp_path)
    assert early.report.coverage.missing
    rebuild_reports(Run(finished.write(tmp_path)))
    final = {name: (tmp_path / name).read_bytes() for name in DERIVED}
    rebuild_reports(early)
    assert {name: (tmp_path / name).read_bytes() for name in DERIVED} == final


def test_a_worker_that_is_killed_while_its_browser_starts_leaves_no_profile(project):
    browser = project.path / "slow-browser"
    browser.write_text(
        "#!/bin/sh\nfor a; do case $a in --user-data-dir=*) d=${a#*=};; esac; done\n"
        'touch started; while :; do mkdir -p "$d"; sleep 0.02; done\n'
    )
    browser.chmod(0o755)
    process = project.start(*project.arguments("--browser", browser, "--max-restarts", 0))
    wait_for((project.path / "started").exists)
    os.killpg(project.find("worker")[0].pid, signal.SIGKILL)
    project.finish(process, 2)
    project.assert_nothing_left()
