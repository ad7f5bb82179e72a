"""What a supervisor and a host agree on.

The supervisor sends every request, through the scheduler, to a handler on the Dask worker. So the
scheduler stores nothing, and no host needs a route to the supervisor. `push` carries the archive's
size, the archive, and then the orders. `pull` fetches events and the log, and is the heartbeat in
both directions. `stop` ends the session.
"""

from importlib.metadata import version
from typing import Literal, TypedDict

VERSION = version("webmcp-sweeper")
HANDLER = "sweeper_relay"

BEAT_SECONDS = 1
"""A pull with nothing to fetch is answered after this long."""
SILENCE_SECONDS = 10
"""After this long, either side takes the other for dead."""
LARGEST_PIECE = 2**19
"""Small enough that a slow network is not taken for silence."""
SIZE_BYTES = 8

Verb = Literal["push", "pull", "stop"]
Phase = Literal["absent", "preparing", "running", "ended"]


class Pulled(TypedDict):
    phase: Phase
    events: bytes
    log: bytes


def take_piece(buffer: bytearray) -> bytes:
    piece = bytes(buffer[:LARGEST_PIECE])
    del buffer[:LARGEST_PIECE]
    return piece
