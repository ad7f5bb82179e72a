"""The Action's own scripts, run by bash as a runner runs them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from junitparser import JUnitXml
from ruamel.yaml import YAML

from tests.support import pages

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]


def run_action(project, python=sys.executable, **inputs):
    given = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    given |= {"suite": "suite.json", "url": project.site.url, "judge": "openai-chat:scripted"}
    given |= {name.replace("_", "-"): value for name, value in inputs.items()}
    context = {f"inputs.{name}": value for name, value in given.items()}
    context |= {"steps.install.outputs.python": python, "steps.install.outputs.model": "absent"}
    outputs, summary = project.path / "outputs", project.path / "summary"
    env = project.env | {
        **{name: context[value.strip("${} ")] for name, value in STEPS["run"]["env"].items()},
        "RUNNER_TEMP": str(project.path),
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": str(summary),
        "SWEEPER_BASE_URL": f"{project.judge.url}v1",
        "SWEEPER_SESSIONS": "1",
        "SWEEPER_REPEATS": "2",
        "SWEEPER_SETTLE": "0.3",
    }
    done = subprocess.run(
        [*BASH, STEPS["run"]["run"]], cwd=project.path, env=env, capture_output=True, text=True
    )
    # What the runner obeys: everything outside the stretch in which commands are stopped.
    obeyed = re.sub(r"(?s)::stop-commands::(\w{32})\n.*\n?::\1::\n", "", done.stdout) + done.stderr
    return SimpleNamespace(
        code=done.returncode,
        log=done.stdout,
        annotations=[line.split("::")[1] for line in obeyed.splitlines()],
        outputs=dict(line.split("=", 1) for line in outputs.read_text().splitlines()),
        summary=summary.read_text(),
    )


@pytest.mark.parametrize(
    ("said", "code", "verdict", "annotations"),
    [("call ping", 0, "PASS", []), ("hello", 1, "FAIL", ["error title=sweeper - below a threshold"])],
)  # fmt: skip
def test_a_measured_page_passes_or_fails_the_step(project, said, code, verdict, annotations):
    project.write_suite({"tools": [{"name": "ping", "utterances": [said]}]})
    done = run_action(project, fail_under="90%")
    assert (done.code, done.annotations) == (code, annotations), done.log
    assert (done.outputs["exit-code"], done.outputs["verdict"]) == (str(code), verdict)
    assert done.summary.startswith(f"# {verdict}: ")
    xml = JUnitXml.fromfile(f"{done.outputs['run-folder']}/junit.xml")
    assert (xml.tests, xml.failures, xml.errors) == (3, 2 * code, 0)


def test_the_smoke_command_compares_with_the_recording_and_asks_no_model(project):
    project.sweeper("record", "suite.json", "--url", project.site.url, "--settle", 0.3)
    project.site.pages[""] = project.site.pages[""].replace("pong", "pang")
    done = run_action(project, command="smoke", judge="")
    assert (done.code, project.judge.requests) == (1, []), done.log
    assert "pang" in done.summary


def test_a_pull_request_reuses_the_night(project):
    project.write_suite(pages.suite(2))
    project.run("--repeats", 2, "--out", "night")
    project.judge.requests.clear()
    project.site.pages[""] = pages.page(pages.register("ping", "() => missing.index"))
    assert run_action(project, reuse="night", baseline="night").code == 1
    assert project.judge.requests == []


def assert_cannot_answer(done):
    assert (done.code, done.annotations) == (2, ["error title=sweeper - cannot answer"]), done.log
    assert (done.outputs["exit-code"], done.outputs["verdict"]) == ("2", "INCONCLUSIVE")
    assert done.summary.startswith("# INCONCLUSIVE")


def test_an_incomplete_run_cannot_answer(project):
    project.write_suite(pages.suite(2))
    project.env |= {"SWEEPER_MAX_TOKENS_TOTAL": "200", "SWEEPER_CONCURRENCY": "1"}
    _, project.env["SWEEPER_MANIFEST"] = project.listing("ping")
    done = run_action(project, url="", fail_under="90%")
    assert_cannot_answer(done)
    assert "(incomplete)" in done.summary


@pytest.mark.parametrize("suite", ["", "--help", "$(touch ran) `touch ran`; touch ran"])
def test_an_input_is_only_ever_a_value(project, suite):
    done = run_action(project, suite=suite, url="")
    assert_cannot_answer(done)
    assert (suite or "sweeper.toml") in done.log
    assert not (project.path / "ran").exists()


def test_a_python_that_exits_1_is_not_blamed_on_the_page(project):
    assert_cannot_answer(run_action(project, python=shutil.which("false")))


def test_python_finds_its_libraries_in_every_step_and_the_job_is_left_alone(tmp_path):
    python = tmp_path / "tool cache/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(
        f"""#!/bin/sh
        [ "${{LD_LIBRARY_PATH%%:*}}" = "{tmp_path}/tool cache/lib" ] || exit 127
        if [ "$2" = venv ]; then mkdir -p "$3/bin" && cp "$0" "$3/bin/python"; else echo "$1"; fi
        """
    )
    python.chmod(0o755)
    outputs, env = tmp_path / "outputs", {"PATH": os.environ["PATH"]}
    given = {"PYTHON": python, "RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": outputs}
    subprocess.run([*BASH, STEPS["install"]["run"]], env=env | given, check=True)
    later = dict(line.split("=", 1) for line in outputs.read_text().splitlines())["python"]
    assert subprocess.check_output([later, "a b"], env=env) == b"a b\n"
    assert "GITHUB_ENV" not in STEPS["install"]["run"]


def test_no_action_that_is_used_or_advised_runs_on_node_20():
    first_on_24 = {"setup-python": 6, "cache": 5, "checkout": 5, "upload-artifact": 6}
    text = (ROOT / "action.yml").read_text() + (ROOT / "docs/ci.md").read_text()
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", text)
    assert used
    assert [name for name, major in used if int(major) < first_on_24[name]] == []


def test_no_expression_is_pasted_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@pytest.mark.parametrize(
    ("restricted", "runner", "lifted", "noticed"),
    [(1, "github-hosted", True, False), (1, "self-hosted", False, True), (0, "github-hosted", False, False)],
)  # fmt: skip
def test_user_namespaces_are_allowed_on_a_hosted_runner_only(restricted, runner, lifted, noticed):
    stand_ins = f'sysctl() {{ echo {restricted}; }}; sudo() {{ echo "sudo $*"; }}\n'
    script = f"RUNNER_ENVIRONMENT={runner}\n{stand_ins}{STEPS['sandbox']['run']}"
    log = subprocess.check_output([*BASH, script], text=True)
    assert ("sudo -n sysctl -w" in log, "::notice" in log) == (lifted, noticed)
