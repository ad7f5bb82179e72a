"""The changelog's steps bring a project that passed with the last release back to a pass."""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CHANGELOG = (HERE.parents[1] / "CHANGELOG.md").read_text()


@pytest.mark.slow
def test_the_upgrade_steps_mend_a_project_of_the_last_release(project):
    shutil.copytree(HERE / "project-2", project.path, dirs_exist_ok=True)
    shutil.copytree(HERE / "2", project.path / "old")
    suite, flags = project.path / "suite.yaml", [*project.judge.flags]
    project.env["SWEEPER_TOOL_FLOOR"] = ""

    def told(*more, expect):
        done = project.sweeper("run", *flags, *more, expect=expect)
        return " ".join((done.out + done.err).split())

    def follow(step, old="", new=""):
        assert step in CHANGELOG.partition("### Upgrading")[2]
        assert old in suite.read_text()
        suite.write_text(suite.read_text().replace(old, new) if old else suite.read_text())

    assert "SWEEPER_TOOL_FLOOR" in told(expect=2)
    follow("Leave it unset")
    del project.env["SWEEPER_TOOL_FLOOR"]

    assert "includes" in told(expect=2)
    follow("Correct or remove the key", "includes: []\n")

    first = told(expect=1)
    for sign in ("#saved", "includeHidden", "injection", "--allow-consequential", "execute: false"):
        assert sign in first
    follow("Add `includeHidden: true`", "text: Milk}", "text: Milk, includeHidden: true}")
    follow("Set `--max-false-positives`, or pass `--no-controls`")
    flags.append("--no-controls")

    told(expect=2)
    follow("Pass `--allow-consequential`")
    flags.append("--allow-consequential")
    follow("say `execute: false`", "name: notify\n", "name: notify\n    execute: false\n")

    assert "other rules" in told("--baseline", "old", expect=2)
    follow("Measure each baseline again")
    told("--out", "new", expect=0)
    told("--baseline", "new", expect=0)

    assert "sweeper gate" in told("--resume", "--out", "new", expect=2)
    follow("Use `sweeper gate RUN`")
    project.sweeper("gate", "new")

    project.sweeper("compare", "new", "new", expect=2)
    follow("with `--reuse OLD_RUN` that costs no judge calls")
    project.judge.requests.clear()
    told("--out", "newer", "--reuse", "new", expect=0)
    assert not project.judge.requests
    follow("Compare two runs")
    project.sweeper("compare", "new", "newer")

    assert "embedded:smollm3-3b" in project.sweeper("tune", expect=2).err
    follow("Pass `--judge`, such as `embedded:smollm3-3b`")
