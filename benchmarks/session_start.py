"""Times a session from its launch to its first trial's end, less `--settle`.

python -m benchmarks.session_start [--browser PATH]
"""

import argparse
import json
import statistics
import tempfile
from datetime import datetime
from pathlib import Path

from sweeper_browser.locate import find_browser
from tests.support import pages
from tests.support.project import Project

SETTLE = 0.5


def main(browser: str) -> None:
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        project.write_suite(pages.suite(utterances=1))
        flags = ["--sessions", 7, "--settle", SETTLE, "--browser", browser, "--log-format", "json"]
        log = [json.loads(line) for line in project.run(*flags).err.splitlines()]
        begun = [datetime.fromisoformat(trial["started_at"]) for trial in project.trials()]

    def times(event: str) -> list[datetime]:
        return [datetime.fromisoformat(line["timestamp"]) for line in log if line["event"] == event]

    launched = times("session started")
    # The first session's first trial waits for the preflight, which is where its settling goes.
    to_start = [(b - a).total_seconds() for a, b in zip(launched, begun, strict=True)][1:]
    to_end = [
        (b - a).total_seconds() - SETTLE
        for a, b in zip(launched, times("trial measured"), strict=True)
    ]
    print(f"to the first trial's start: {statistics.median(to_start):.2f} s")
    print(f"to its record, less --settle: {statistics.median(to_end):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browser", default=find_browser(None))
    main(parser.parse_args().browser)
