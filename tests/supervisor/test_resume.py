"""Damaged journals, folders that cannot be written, and resumes of something else."""

import json
import os
import shutil

import pytest

from tests.support import pages
from tests.support.fakes import FakeLauncher


@pytest.fixture(scope="module")
def finished(shared_project):
    (shared_project.path / "site").mkdir()
    (shared_project.path / "site/index.html").write_text(shared_project.site.pages[""])
    shared_project.launcher = FakeLauncher()
    shared_project.run("--serve", "site", "--repeats", 2)
    shutil.copytree(shared_project.path, shared_project.path.with_name("pristine"))
    return shared_project


@pytest.fixture
def project(finished):
    """The finished run, put back as it was."""
    shutil.rmtree(finished.path)
    shutil.copytree(finished.path.with_name("pristine"), finished.path)
    return finished


def test_a_torn_line_is_left_by_readers_and_set_aside_by_a_resume(project):
    journal = project.out / "trials.jsonl"
    torn = journal.read_bytes()[:-40]
    journal.write_bytes(torn)
    project.sweeper("status", "run")
    project.sweeper("report", "run", expect=2)
    assert journal.read_bytes() == torn
    project.resume()
    project.assert_each_key_once(8)
    assert (project.out / "trials.torn").read_bytes() == torn.rpartition(b"\n")[2] + b"\n"


def test_damage_in_mid_file_is_refused_with_its_line_and_the_advice_works(project):
    journal = project.out / "trials.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    damaged = b"".join([*lines[:2], b"\0\0" + lines[2], *lines[3:]])
    journal.write_bytes(damaged)
    for refused in (project.resume(expect=2), project.sweeper("report", "run", expect=2)):
        assert "line 3 is damaged" in refused.err
    assert journal.read_bytes() == damaged
    journal.write_bytes(b"".join(lines[:2] + lines[3:]))
    project.resume()
    project.assert_each_key_once(8)


@pytest.mark.parametrize(
    ("flags", "field"),
    [
        (["other.json"], "the suite changed"),
        (["--url", "other.html"], "--url"),
        (["--judge", "openai-chat:another"], "the judge's model"),
        (["--temperature", "1"], "the judge's temperature"),
        (["--tool-timeout", "1"], "--tool-timeout"),
        (["--isolation", "tab"], "--isolation"),
        (["--no-controls"], "--no-controls"),
        (["--repeats", "1"], "--repeats was 2"),
    ],
)
def test_a_resume_of_another_experiment_is_refused_naming_the_field(project, flags, field):
    (project.path / "other.json").write_text(json.dumps(pages.suite(utterances=5)))
    saved = (project.out / "run.json").read_text()
    assert field in project.resume(*flags, expect=2).err
    assert (project.out / "run.json").read_text() == saved


def test_a_resume_after_an_edit_of_the_served_page_is_refused(project):
    (project.path / "site/index.html").write_text("edited")
    assert (
        "the served files changed (newer than the run: index.html)" in project.resume(expect=2).err
    )


def test_a_resume_accepts_another_pace_and_a_larger_plan(project):
    project.resume(
        "suite.json", "--sessions", 2, "--repeats", 3, "--concurrency", 2, "--judge-timeout", 9
    )
    project.assert_each_key_once(24)
    assert len({trial["manifest"] for trial in project.trials()}) == 1


def test_a_folder_that_is_not_writable_is_named(project):
    project.out.chmod(0o555)
    # Root writes anywhere unless it gives that power up.
    plain = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = project.sweeper(
        "run", "--resume", "--out", "run", "--repeats", 3, prefix=plain, expect=2
    )
    project.out.chmod(0o755)
    assert "Permission denied" in done.err
    project.assert_each_key_once(8)
