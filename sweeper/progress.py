"""How far a run has come."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Progress:
    label: str
    done: int
    total: int | None
    unit: Literal["trials", "bytes"] = "trials"
    folder: Path | None = None


OnProgress = Callable[[Progress], None]
