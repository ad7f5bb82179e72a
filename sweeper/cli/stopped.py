"""How a command ends on SIGINT or SIGTERM."""

from pathlib import Path


class Stopped(Exception):
    def __init__(self, signal_number: int, folder: Path | None) -> None:
        super().__init__()
        self.exit_code = 128 + signal_number
        self.folder = folder
