"""The worker program: orders on stdin, events on stdout, its log on stderr."""

import os
import sys
from importlib import import_module
from pathlib import Path

import anyio

from sweeper.worker.lifetime import Lifetime


async def main() -> None:
    lifetime = Lifetime(scratch=Path(sys.argv[1]))
    # Anything that prints must not end up among the messages.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    driver = None
    if sys.argv[2] == "chromium":
        from sweeper_browser.chromium import start_driver

        driver = start_driver()
    # Importing the rest takes about as long as the driver does to boot.
    await anyio.to_thread.run_sync(import_module, "sweeper.worker.session")
    from sweeper.worker.session import serve_session

    await serve_session(lifetime, driver, events)


anyio.run(main)
