"""The image, the CronJob and the systemd unit, checked against the real command."""

import json
import re
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from sweeper.cli.run import command
from sweeper.settings.declarations import Settings
from sweeper.settings.layers import from_environment, from_flags, merge
from sweeper_judge.config import resolve
from sweeper_judge.embedded import model
from tests.support.fakes import FakeLauncher, FakeTool

ROOT = Path(__file__).parents[2]


def read(name):
    return (ROOT / name).read_text().replace("\\\n", " ")


IMAGE = dict(re.findall(r"(?m)^([A-Z]+) (.*)", read("Dockerfile")))
KINDS = {d["kind"]: d for d in YAML(typ="safe").load_all(read("deploy/kubernetes/sweeper.yaml"))}
JOB = KINDS["CronJob"]["spec"]["jobTemplate"]["spec"]
POD = JOB["template"]["spec"]
(CONTAINER,) = POD["containers"]
UNIT = defaultdict(list)
for key, value in re.findall(r"(?m)^(\w+)=(.*)", read("deploy/systemd/sweeper.service")):
    UNIT[key] += value.split()

IMAGE_ENV = dict(pair.split("=") for pair in IMAGE["ENV"].split())
POD_ENV = IMAGE_ENV | {entry["name"]: entry.get("value", "") for entry in CONTAINER["env"]}
LAUNCHES = {
    "image": (json.loads(IMAGE["CMD"]), IMAGE_ENV),
    "kubernetes": (CONTAINER["args"], POD_ENV),
    "systemd": (UNIT["ExecStart"][1:], dict(pair.split("=") for pair in UNIT["Environment"])),
}


def settings_of(launch):
    (name, *arguments), environ = LAUNCHES[launch]
    assert name == command.name
    parsed = command.make_context(name, arguments).params
    flags = {k: v for k, v in parsed.items() if k in Settings.model_fields and v}
    return merge(Settings, from_environment(environ), from_flags(flags))


@pytest.mark.parametrize("launch", LAUNCHES)
def test_every_flag_and_variable_is_one_that_sweeper_reads(launch, monkeypatch):
    environ = LAUNCHES[launch][1]
    known = {f"SWEEPER_{name.upper()}" for name in Settings.model_fields} | {"SWEEPER_CACHE"}
    assert {name for name in environ if name.startswith("SWEEPER_")} <= known
    assert settings_of(launch).runs_dir == Path(environ["SWEEPER_RUNS_DIR"])
    monkeypatch.setenv("SWEEPER_CACHE", environ["SWEEPER_CACHE"])
    assert model.cached_path().is_relative_to(environ["SWEEPER_CACHE"])


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_lost_config_exits_2_instead_of_measuring_the_demo(launch, project):
    arguments, environ = LAUNCHES[launch]
    project.env |= {name: value for name, value in environ.items() if name.startswith("SWEEPER_")}
    here = [argument.replace("/etc/sweeper/", "") for argument in arguments]
    done = project.sweeper(*here, "--runs-dir", "runs", *project.judge.flags, expect=2)
    assert "sweeper.toml" in done.err
    assert project.judge.requests == []


def test_the_cronjob_asks_openai_over_the_api_that_takes_tools():
    config = tomllib.loads(KINDS["ConfigMap"]["data"]["sweeper.toml"])
    assert resolve(config["judge"]).provider == "openai-responses"


def test_the_cronjobs_own_config_fails_the_job_when_its_tool_is_not_called(project):
    for name, text in KINDS["ConfigMap"]["data"].items():
        (project.path / name).write_text(text)
    project.launcher = FakeLauncher([FakeTool("search_products")])
    local = ["--url", project.site.url, *project.judge.flags]
    quick = ["--sessions=1", "--repeats=2", "--settle=0.3"]
    done = project.sweeper(*CONTAINER["args"], *local, *quick, expect=1)
    assert kubernetes_action(done.returncode) == "FailJob"


def kubernetes_action(code, conditions=()):
    for rule in JOB["podFailurePolicy"]["rules"]:
        codes = rule.get("onExitCodes")
        if codes and (code in codes["values"]) == (codes["operator"] == "In"):
            assert codes["containerName"] == CONTAINER["name"]
            return rule["action"]
        if any(wanted["type"] in conditions for wanted in rule.get("onPodConditions", ())):
            return rule["action"]
    return "Count"


def test_kubernetes_retries_everything_but_a_verdict():
    assert POD["restartPolicy"] == "Never"
    assert KINDS["CronJob"]["spec"]["concurrencyPolicy"] == "Forbid"
    assert JOB["backoffLimit"] > 0
    assert kubernetes_action(1) == kubernetes_action(1, ["DisruptionTarget"]) == "FailJob"
    assert {kubernetes_action(code) for code in (2, 130, 137, 143)} == {"Count"}
    assert kubernetes_action(143, ["DisruptionTarget"]) == "Ignore"


def test_systemd_retries_everything_but_a_verdict_and_never_counts_a_failure_as_success():
    assert UNIT["Restart"] == ["on-failure"]
    assert UNIT["RestartPreventExitStatus"] == ["1"]
    assert UNIT["SuccessExitStatus"] == []
    assert UNIT["ExecStart"][0].startswith("/")  # A leading "-" ignores the exit code.


def test_every_attempt_of_a_night_fits_before_the_next_night():
    attempts = (JOB["backoffLimit"] + 1) * settings_of("kubernetes").max_duration
    assert attempts < JOB["activeDeadlineSeconds"] < 86400
    timeout, pause, window = (
        Settings(gap=UNIT[name][0]).gap
        for name in ("TimeoutStartSec", "RestartSec", "StartLimitIntervalSec")
    )
    assert settings_of("systemd").max_duration < timeout
    assert int(UNIT["StartLimitBurst"][0]) * (timeout + pause) < window < 86400


def test_what_the_image_writes_is_on_a_volume_of_its_user():
    written = {IMAGE_ENV["SWEEPER_RUNS_DIR"], IMAGE_ENV["SWEEPER_CACHE"]}
    assert written == set(json.loads(IMAGE["VOLUME"]))
    mounts = {mount["mountPath"] for mount in CONTAINER["volumeMounts"]}
    assert {*written, IMAGE_ENV["HOME"], IMAGE["WORKDIR"]} <= mounts
    assert IMAGE["USER"] == "{runAsUser}:{fsGroup}".format(**POD["securityContext"]) != "0:0"
