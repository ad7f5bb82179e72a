"""Runs one plan undisturbed and under seeded kills, freezes and outages, and compares the two.

python -m benchmarks.chaos [--trials 2000] [--faults 100] [--seed 1] [--kills 6]

Then it kills sweeper or a worker during `--reset`, `--key-command` and a `command:` judge.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from sweeper.store.folder import RunFolder
from tests.support.pages import page, register, suite
from tests.support.project import Project, wait_for

PAGE = page(
    register("ping", "() => fetch('api').then(answer => answer.text())"),
    register("draw", "() => { document.body.append('x') }"),
    register("fail", "() => { throw Error('no') }"),
)
UTTERANCES = {
    "ping": ["call ping"] * 9 + ["call draw", "chat", 'call ping {"x": 1}'],
    "draw": ["call draw"] * 3,
    "fail": ["call fail"],
    "absent": ["call ping"],
}
CONTROLS = ["chat", "chat", "call ping"]
SESSIONS = 2
FAULTS = [
    *(("kill", role) for role in ("supervisor", "worker", "browser", "driver", "renderer")),
    *(("freeze", role) for role in ("worker", "browser", "driver", "renderer")),
    ("pause", "browser"),
    ("terminate", "supervisor"),
    ("outage", "site"),
    ("outage", "judge"),
]
SIGNALS = {"kill": signal.SIGKILL, "terminate": signal.SIGTERM, "hang up": signal.SIGHUP}
HANG = "if rm trap 2>/dev/null; then trap '' TERM HUP; setsid sleep 600 & sleep 600; fi"
COMMANDS = {
    "--reset": ("{}", "ok"),
    "--key-command": ("{}; echo a-key-for-the-scripted-judge", "ok"),
    "--judge": ('command:true; {}; echo "$TRIAL_UTTERANCE"', "not_selected"),
}
LIMITS = [
    *("--trial-timeout", 8, "--stall-timeout", 12, "--load-timeout", 4),
    *("--tool-timeout", 4, "--judge-timeout", 3),
]


def prepare(project: Project, trials: int) -> list[str]:
    def numbered(texts: list[str]) -> list[str]:
        return [f"{text} #{number}" for number, text in enumerate(texts)]

    project.site.pages |= {"": PAGE, "api": "pong"}
    tools = [{"name": name, "utterances": numbered(texts)} for name, texts in UTTERANCES.items()]
    project.write_suite({"tools": tools, "controls": numbered(CONTROLS)})
    each = SESSIONS * (sum(map(len, UTTERANCES.values())) + len(CONTROLS))
    return project.arguments(
        "--sessions", SESSIONS, "--repeats", trials // each, "--concurrency", 4, *LIMITS
    )


def inflict(project: Project, supervisor: subprocess.Popen, action: str, target: str) -> bool:
    """False if there was nothing to hit."""
    if action == "outage":
        getattr(project, target).down = True
        time.sleep(2)
        getattr(project, target).down = False
        return True
    victims = [psutil.Process(supervisor.pid)] if target == "supervisor" else project.find(target)
    number = SIGNALS.get(action, signal.SIGSTOP)
    for victim in victims:
        with suppress(psutil.Error):
            victim.send_signal(number)
            if action == "pause":
                time.sleep(2)
                victim.resume()
    return bool(victims)


def run_disturbed(
    project: Project, arguments: list[str], trials: int, faults: int, seed: int
) -> tuple[Counter, int]:
    """Each fault waits for a seeded count of measured trials, so all of them fall in the run."""
    chance = random.Random(seed)
    due = sorted(chance.randrange(1, trials - trials // 10) for _ in range(faults))
    schedule = [(count, chance.choice(FAULTS)) for count in due]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    supervisor, inflicted, resumes = project.start(*arguments, **quiet), Counter(), 0
    journal = project.out / "trials.jsonl"
    while supervisor.poll() != 0:
        if supervisor.returncode is not None:
            assert supervisor.returncode != 1, "a fault was blamed on the page"
            # A signal may land just after the verdict is given, and a resume would refuse that run.
            if RunFolder(project.out).state().concluded:
                assert project.report()["gate"]["exit_code"] == 0, "a fault changed the verdict"
                break
            resumes += 1
            assert resumes <= 3 * faults + 3, "the resumes make no progress"
            supervisor = project.start("run", "--resume", "--out", "run", **quiet)
        measured = journal.read_bytes().count(b"\n") if journal.exists() else 0
        if (
            schedule
            and measured >= schedule[0][0]
            and inflict(project, supervisor, *schedule[0][1])
        ):
            inflicted[" ".join(schedule.pop(0)[1])] += 1
        time.sleep(0.05)
    return inflicted, resumes


def outcomes(project: Project) -> list[tuple[tuple, str]]:
    return [
        ((t["session"], t["repeat"], t["utterance_id"]), t["outcome"]) for t in project.trials()
    ]


def chaos(trials: int, faults: int, seed: int) -> dict:
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as other,
        Project(Path(one)) as calm,
        Project(Path(other)) as project,
    ):
        # The disturbed run mostly waits, so the two go side by side.
        undisturbed = calm.start(*prepare(calm, trials))
        inflicted, resumes = run_disturbed(project, prepare(project, trials), trials, faults, seed)
        calm.finish(undisturbed, seconds=3600)
        expected, expected_rates = dict(outcomes(calm)), calm.report()["arms"]
        found = outcomes(project)
        return {
            "trials": len(expected),
            "faults": dict(inflicted),
            "resumes": resumes,
            "failures": dict(Counter(failure["kind"] for failure in project.failures())),
            "differing": [
                (key, expected[key], trial["outcome"], trial["reason"])
                for (key, outcome), trial in zip(found, project.trials(), strict=True)
                if expected[key] != outcome
            ],
            "harm": {
                "lost": len(expected.keys() - dict(found).keys()),
                "recorded_twice": len(found) - len(dict(found)),
                "other_outcome": sum(expected.get(key) != outcome for key, outcome in found),
                "other_rates": int(project.report()["arms"] != expected_rates),
                "processes_left": len(project.processes()),
                "profiles_left": len(list(project.tmp.iterdir())),
            },
        }


def kill_during_commands(kills: int, seed: int) -> dict:
    """Each command hangs when it finds the file `trap`, and is killed from above while it does."""
    chance, harm, inflicted = random.Random(seed), Counter(), Counter()
    for flag, (command, outcome) in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
            again, trap = [flag, command.format(HANG)], project.path / "trap"
            project.write_suite(suite(4 * kills))
            judge = ["--allow-consequential"] if flag == "--judge" else project.judge.flags
            words = [
                "suite.json",
                "--url",
                project.site.url,
                "--sessions",
                1,
                "--settle",
                0.3,
                *judge,
            ]
            quiet, supervisor = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}, None
            for _ in range(kills):
                trap.touch()
                if not supervisor:
                    supervisor = project.start("run", *words, *again, "--out", "run", **quiet)
                    words = ["--resume"]
                wait_for(lambda: not trap.exists())  # noqa: B023
                hung = wait_for(lambda: [p for p in project.processes() if is_hung(p)])
                target = chance.choice(["supervisor", *["worker"] * (flag == "--judge")])
                action = chance.choice(["kill", "hang up"])
                inflicted[f"{action} {target} in {flag}"] += inflict(
                    project, supervisor, action, target
                )
                harm["commands_left"] += len(psutil.wait_procs(hung, timeout=2)[1])
                if target == "supervisor":
                    supervisor.wait()
                    supervisor = None
            supervisor = supervisor or project.start("run", *words, *again, "--out", "run", **quiet)
            harm["unfinished"] += supervisor.wait() != 0
            found = outcomes(project)
            harm["lost"] += 4 * kills - len(dict(found))
            harm["recorded_twice"] += len(found) - len(dict(found))
            harm["other_outcome"] += sum(each != outcome for _, each in found)
            harm["processes_left"] += len(project.processes())
    return {"faults": dict(inflicted), "harm": dict(harm)}


def is_hung(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.cmdline() == ["sleep", "600"]
    return False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=6, help="during each of the three commands")
    asked = parser.parse_args()
    result = chaos(asked.trials, asked.faults, asked.seed)
    result["commands"] = kill_during_commands(asked.kills, asked.seed)
    print(json.dumps(result, indent=1))
    sys.exit(any([*result["harm"].values(), *result["commands"]["harm"].values()]))
