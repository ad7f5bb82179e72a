"""Times `sweeper probe` on ten tools of three arguments, against the bare loop.

    python -m benchmarks.probe_cost [--rounds 3]

The bare loop makes as many calls as probe did, each on a fresh page.
Both times include the start of the browser, and probe's also that of sweeper.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.trial_cost import PAGE, bare_loop
from sweeper_browser.locate import find_browser
from tests.support import pages
from tests.support.project import Project

PROPERTIES = {
    "query": {"type": "string", "maxLength": 40, "description": "Words to look for"},
    "limit": {"type": "integer", "minimum": 1, "maximum": 20, "description": "How many"},
    "order": {"type": "string", "enum": ["new", "old"], "description": "Which come first"},
}
TOOLS = pages.page(
    *(
        pages.register(
            f"find_{number}",
            "given => ({found: given})",
            properties=PROPERTIES,
            annotations={"readOnlyHint": True},
        )
        for number in range(10)
    )
)


def main(rounds: int) -> None:
    ratios = []
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        project.site.pages |= {"": PAGE, "tools": TOOLS}
        for _ in range(rounds):
            began = time.perf_counter()
            done = project.sweeper("probe", f"{project.site.url}tools", "--json", expect=None)
            probed = time.perf_counter()
            calls = json.loads(done.out)["calls"]
            asyncio.run(bare_loop(find_browser(None), project.site.url, calls, 8))
            own, bare = probed - began, time.perf_counter() - probed
            ratios.append(own / bare)
            print(
                f"{calls} calls: {1000 * own / calls:.0f} ms each, bare {1000 * bare / calls:.0f}"
            )
    print(f"{statistics.median(ratios):.2f} times the bare loop")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    main(parser.parse_args().rounds)
