"""Times `sweeper --help`, and `report`, its page, a resume and a reuse over large finished runs.

python -m benchmarks.scale [--trials 10000 50000 100000]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

from sweeper.store.folder import RunFolder
from sweeper_browser.locate import find_browser
from tests.support.project import SWEEPER, Project

SESSIONS = 5


def measure(*arguments: object, prepare: Callable[[], None] = lambda: None) -> str:
    """The best of three: wall seconds, CPU seconds and peak resident MB."""
    readings = []
    for _ in range(3):
        prepare()
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*SWEEPER, *map(str, arguments)], **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, arguments
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        readings.append((time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak))
    return "{:.2f} s ({:.2f} s of CPU), {:.0f} MB".format(*min(readings))


def measure_page(report: Path) -> str:
    """The best of three, in a new tab, until the grid is drawn and then until the list is."""
    readings = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(None))
        for _ in range(3):
            page = browser.new_page()
            started = time.perf_counter()
            page.goto(report.as_uri())
            page.wait_for_selector("#grid .cell")
            opened = time.perf_counter()
            page.click("text=All trials")
            page.wait_for_selector(".trial[open]")
            readings.append((opened - started, time.perf_counter() - opened))
    return "{:.2f} s, and {:.2f} s more to list every trial".format(*min(readings))


def measure_resume(folder: RunFolder) -> str:
    """Of a run that was killed before its verdict, since one that has passed is refused."""

    def take_the_verdict_back() -> None:
        folder.write("state.json", folder.state().model_copy(update={"concluded": False}))

    return measure("run", "--resume", "--out", folder.path, prepare=take_the_verdict_back)


def enlarge(project: Project, originals: list[dict], trials: int) -> None:
    """Repeat a real run's records, each with a key and a response id of its own."""
    info = json.loads((project.out / "run.json").read_text())
    repeats = trials // SESSIONS // len(originals)
    info["settings"] |= {"sessions": SESSIONS, "repeats": repeats}
    (project.out / "run.json").write_text(json.dumps(info))
    with (project.out / "trials.jsonl").open("w") as journal:
        for number in range(SESSIONS * repeats):
            for trial in originals:
                trial |= {"session": number // repeats + 1, "repeat": number % repeats + 1}
                trial["steps"][0]["response_id"] = random.randbytes(16).hex()
                journal.write(json.dumps(trial, separators=(",", ":")) + "\n")


def main(sizes: list[int]) -> None:
    print("sweeper --help:", measure("--help"))
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        said = [f"call ping #{n}" if n % 5 else f"chat #{n}" for n in range(90)]
        controls = [f"chat #{n}" for n in range(10)]
        project.write_suite({"tools": [{"name": "ping", "utterances": said}], "controls": controls})
        project.run()
        originals = project.trials()
        for trials in sizes:
            enlarge(project, originals, trials)
            print(f"report, {trials} trials:", measure("report", project.out))
            print(f"report.html, {trials} trials:", measure_page(project.out / "report.html"))
            print(f"resume, {trials} trials:", measure_resume(RunFolder(project.out)))
            plan = ("--sessions", SESSIONS, "--repeats", trials // SESSIONS // len(originals))
            reusing = ("run", project.path / "suite.json", "--url", project.site.url, *plan)
            reusing += (*project.judge.flags, "--reuse", project.out, "--dry-run")
            print(f"opening a source of {trials} trials:", measure(*reusing))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[10_000, 50_000, 100_000])
    main(parser.parse_args().trials)
