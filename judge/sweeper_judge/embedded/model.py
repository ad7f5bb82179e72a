"""Which model the embedded judge is, how it samples, and where it is kept."""

import os
from pathlib import Path

REPOSITORY = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
NAME = "granite-4.0-350m-q8_0"
CONTEXT_TOKENS = 16384
TEMPERATURE = 0.7
MAX_OUTPUT_TOKENS = 256


def cached_path() -> Path:
    if chosen := os.environ.get("SWEEPER_CACHE", "").strip():
        folder = Path(chosen)
    else:
        folder = Path(os.environ.get("XDG_CACHE_HOME", "").strip() or "~/.cache") / "sweeper"
    return folder.expanduser() / f"{NAME}-{REVISION[:12]}.gguf"
