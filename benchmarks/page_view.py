"""Times the snapshot of `--view page` on tables of several lengths.

python -m benchmarks.page_view [--rows 3000 30000]
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from sweeper.trial.agents.views import MOST_SNAPSHOT
from sweeper_browser.chromium import launch, start_driver
from sweeper_browser.protocol import BrowserConfig
from tests.support.pages import page, register
from tests.support.servers import Site

ROUNDS = 3


def table(rows: int) -> str:
    cells = (f"<tr><td>Order {n}<td>{n % 97}.50<td><a href=#{n}>Open</a>" for n in range(rows))
    return page(register("ping"), body=f"<table>{''.join(cells)}</table>")


async def main(lengths: list[int]) -> None:
    with Site({str(n): table(n) for n in lengths}) as site, tempfile.TemporaryDirectory() as folder:
        driver = start_driver()
        browser = await launch(driver, BrowserConfig(), Path(folder))
        # A page's clock runs only while its browser is seen to answer.
        watching = asyncio.create_task(browser.watch())
        for rows in lengths:
            seconds = []
            for _ in range(ROUNDS):
                async with browser.fresh_tab() as tab:
                    await tab.load(f"{site.url}{rows}")
                    await tab.settle(0.3)
                    began = time.monotonic()
                    await tab.actions.snapshot(MOST_SNAPSHOT)
                    await tab.inspector.password_fields()
                    seconds.append(time.monotonic() - began)
            print(f"{rows:,} rows: {1000 * statistics.median(seconds):.0f} ms")
        watching.cancel()
        await browser.close()
        await (await driver).stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[3000, 30000])
    asyncio.run(main(parser.parse_args().rows))
