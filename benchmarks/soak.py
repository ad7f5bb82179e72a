"""Samples the memory and file descriptors of each process over one long session.

python -m benchmarks.soak [--trials 5000]
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import pages
from tests.support.project import Project

PARTS = 5


def main(trials: int) -> None:
    samples = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        project.write_suite(pages.suite(utterances=50))
        running = project.start(
            *project.arguments("--repeats", trials // 50), stderr=subprocess.DEVNULL
        )
        journal = project.out / "trials.jsonl"
        while running.poll() is None:
            time.sleep(2)
            measured = journal.read_bytes().count(b"\n") if journal.exists() else 0
            roles = {role: project.find(role) for role in ("worker", "driver", "browser")}
            with suppress(psutil.Error):
                for role, found in {"supervisor": [psutil.Process(running.pid)], **roles}.items():
                    if found and 0 < measured < trials:
                        reading = (found[0].memory_info().rss / 1e6, found[0].num_fds())
                        samples[role, measured * PARTS // trials].append(reading)
        project.finish(running)
        assert {trial["launch"] for trial in project.trials()} == {1}
    print(f"Median resident MB / descriptors in each fifth of {trials} trials")
    for role in ("supervisor", "worker", "driver", "browser"):
        medians = (
            map(statistics.median, zip(*samples[role, part], strict=True)) for part in range(PARTS)
        )
        print(f"| {role} |", " | ".join("{:.0f} / {:.0f}".format(*pair) for pair in medians), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    main(parser.parse_args().trials)
