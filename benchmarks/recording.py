"""Records two small apps, changes them, and counts the changes that `sweeper smoke` fails.

python -m benchmarks.recording [--only NAME ...] [--repeats 2] [--jobs 2] [--busy 2]
"""

import argparse
import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.apps.changes import BREAKING, CHANGES, Change
from tests.support.project import SWEEPER

APPS = Path(__file__).parent / "apps"
RECORDED_IN = "UTC"
# At any hour, one of the two is on another day than UTC.
ZONES = ["Pacific/Kiritimati", "Pacific/Pago_Pago"]
SESSION = {
    "name": "sid",
    "value": "test-session-of-ann",
    "domain": "127.0.0.1",
    "path": "/",
    "expires": -1,
    "httpOnly": True,
    "secure": False,
    "sameSite": "Lax",
}
ROWS = {
    "breaking": "Breaking changes caught",
    "harmless": "Harmless changes that went red",
    "unchanged": "Reds on the unchanged app",
}


class Result(NamedTuple):
    app: str
    name: str
    kind: str
    exit_code: int
    output: str

    @property
    def red(self) -> bool:
        """A breaking change is caught only by exit 1, and a crash catches nothing."""
        if self.kind == "breaking":
            return self.exit_code == 1 and "Traceback" not in self.output
        return self.exit_code != 0

    @property
    def wrong(self) -> bool:
        return self.red != (self.kind == "breaking")

    @property
    def reason(self) -> str:
        """The first line that tells of trouble, or else the last."""
        lines = [" ".join(line.split()) for line in self.output.splitlines() if line.strip()]
        trouble = re.compile(r"\bchanged|fail|error|unproven|cannot|lacks", re.IGNORECASE)
        return next(filter(trouble.search, lines), lines[-1] if lines else "")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def page_flags(app: str, folder: Path, days: int) -> list[str]:
    if app == "notes":
        return ["--serve", "."]
    (folder / "state.json").write_text(json.dumps({"cookies": [SESSION], "origins": []}))
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    return [
        *("--url", url, "--reset", f"{url}reset", "--storage-state", "state.json"),
        *("--start", shlex.join([sys.executable, "server.py", str(port), str(days)])),
    ]


def sweeper(command: str, app: str, folder: Path, zone: str) -> subprocess.CompletedProcess:
    """In another zone it is also a week later, for the page and for the server."""
    days = 0 if zone == RECORDED_IN else 7
    flags = [*page_flags(app, folder, days), "--settle", "0.5", "--timezone", zone]
    flags += ["--clock", "--date", str(date.today() + timedelta(days))] if days else []
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run([*SWEEPER, command, "suite.yaml", *flags], cwd=folder, **merged)


def record(app: str, root: Path) -> None:
    shutil.copytree(APPS / app, root / app)
    done = sweeper("record", app, root / app, RECORDED_IN)
    if done.returncode:
        raise RuntimeError(f"Recording {app} gave exit {done.returncode}:\n{done.stdout}")


def smoke(app: str, root: Path, name: str, zone: str, change: Change | None = None) -> Result:
    folder = root / f"{app}-{name}"
    shutil.copytree(root / app, folder, ignore=shutil.ignore_patterns("checkpoints"))
    kind = "unchanged"
    if change:
        (folder / change.file).write_text(change.applied(folder))
        kind = "breaking" if change in BREAKING else "harmless"
    done = sweeper("smoke", app, folder, zone)
    return Result(app, name, kind, done.returncode, done.stdout)


def measure(names: list[str], repeats: int = 2, jobs: int = 2) -> list[Result]:
    """Tries the named changes, and each app that they touch `repeats` times unchanged."""
    changes = [CHANGES[name] for name in dict.fromkeys(names)]
    apps = sorted({change.app for change in changes})
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        root = Path(folder)
        list(pool.map(lambda app: record(app, root), apps))
        runs = [
            (app, root, f"unchanged-{number + 1}", ZONES[number % len(ZONES)])
            for app in apps
            for number in range(repeats)
        ]
        runs += [(change.app, root, change.name, RECORDED_IN, change) for change in changes]
        return list(pool.map(lambda run: smoke(*run), runs))


def report(results: list[Result]) -> str:
    apps = sorted({result.app for result in results})
    lines = [f"| | {' | '.join(apps)} | All |", "|---|" + "--:|" * (len(apps) + 1)]
    for kind, label in ROWS.items():
        of_kind = [result for result in results if result.kind == kind]
        groups = [*([r for r in of_kind if r.app == app] for app in apps), of_kind]
        cells = [f"{sum(r.red for r in group)} of {len(group)}" for group in groups]
        lines.append(f"| {label} | {' | '.join(cells)} |")
    wrong = [f"- {r.app} {r.name}: exit {r.exit_code}. {r.reason}" for r in results if r.wrong]
    return "\n".join([*lines, "", *wrong]).rstrip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CHANGES, default=[*CHANGES], metavar="NAME")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each unchanged app")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--busy", type=int, default=0, help="loops that spin beside it")
    asked = parser.parse_args()
    loops = [subprocess.Popen([sys.executable, "-c", "while 1: pass"]) for _ in range(asked.busy)]
    try:
        print(report(measure(asked.only, asked.repeats, asked.jobs)))
    finally:
        for loop in loops:
            loop.kill()
