"""A GGUF file of the user's own."""

import functools
import hashlib
from pathlib import Path

SERVED_NAME = "own-gguf"
# The file may be a model that reasons before it answers.
MAX_OUTPUT_TOKENS = 2048


def find(text: str) -> Path:
    """The file's absolute path, or a ValueError with a message for the user."""
    advice = "Write it as embedded:PATH.gguf, embedded:smollm3-3b, or embedded for the small model."
    try:
        path = Path(text).expanduser().absolute()
        if not path.is_file():
            raise ValueError(f"--judge embedded: there is no file at {path}. {advice}")
        with path.open("rb") as file:
            magic = file.read(4)
    except (OSError, RuntimeError) as error:
        raise ValueError(f"--judge embedded: cannot read {text}: {error}. {advice}") from None
    if magic != b"GGUF":
        raise ValueError(
            f"--judge embedded: {path} is not a GGUF file. Download the model in that format; "
            "a very small file may be a Git LFS pointer."
        )
    return path


def digest(path: Path) -> str:
    status = path.stat()
    return _digest(path, status.st_size, status.st_ctime_ns)


@functools.cache
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
