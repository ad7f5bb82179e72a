"""The worker program: orders on stdin, events on stdout, its log on stderr."""

import os
import sys
from pathlib import Path

import anyio

from sweeper.worker.lifetime import Lifetime
from sweeper.worker.session import serve_session


def main() -> None:
    lifetime = Lifetime(scratch=Path(sys.argv[1]))
    # Anything that prints must not end up among the messages.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    anyio.run(serve_session, lifetime, events)


main()
