"""Download one of a model's files from the hub, going on from whatever is on disk.

The hub's own client begins again in each process, which loses gigabytes.
"""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

import httpx
from huggingface_hub import constants, hf_hub_url
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from sweeper_judge.embedded.model import Model, PinnedFile
from sweeper_judge.protocol import JudgeError

_WAITS = (0, 1, 2, 4, 8, 16)
"""Seconds before each further try. A try that gets further than any before it starts them over."""


class _Interrupted(Exception):
    """Another try may get further."""


def download(model: Model, source: PinnedFile, path: Path, on_bytes: Callable[[int], None]) -> None:
    """Leave exactly the pinned bytes at `path`, or raise a JudgeError or the disk's OSError."""
    for _ in range(2):
        _complete(model, source, path, on_bytes)
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == source.sha256:
                return
        path.unlink()
    raise _failure(model, f"{source.name} arrived damaged twice (its SHA-256 is another)")


def size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _complete(
    model: Model, source: PinnedFile, path: Path, on_bytes: Callable[[int], None]
) -> None:
    waits, furthest = list(_WAITS), size_of(path)
    while size_of(path) < source.size:
        try:
            _receive(model, source, path, on_bytes)
        except _Interrupted as cause:
            if size_of(path) > furthest:
                waits, furthest = list(_WAITS), size_of(path)
            if not waits:
                raise _failure(model, str(cause)) from None
            time.sleep(waits.pop(0))


def _receive(model: Model, source: PinnedFile, path: Path, on_bytes: Callable[[int], None]) -> None:
    if constants.HF_HUB_OFFLINE:
        raise _failure(model, "HF_HUB_OFFLINE is set")
    url = hf_hub_url(model.repository, source.name, revision=model.revision)
    headers = build_hf_headers() | {"accept-encoding": "identity"}
    if have := size_of(path):
        headers["range"] = f"bytes={have}-"
    # The errors' own texts are left out: they can hold signed addresses and proxy passwords.
    try:
        # httpx drops the token when a redirect leaves the hub.
        http = httpx.Client(timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT, follow_redirects=True)
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        cause = f"the proxy or certificate variables are unusable ({type(error).__name__})"
        raise _failure(model, cause) from None
    try:
        with http, http.stream("GET", url, headers=headers) as response:
            status = response.status_code
            if status in (408, 429) or status >= 500:
                raise _Interrupted(f"the model hub failed (HTTP {status})")
            if status not in (200, 206):
                raise _failure(model, f"the model hub refused it (HTTP {status})")
            # A server may ignore the range, and send the whole file.
            with path.open("ab" if status == 206 else "wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    file.flush()
                    on_bytes(min(file.tell(), source.size))
                    if file.tell() >= source.size:
                        return
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _Interrupted(f"the model hub cannot be reached ({type(error).__name__})") from None
    raise _Interrupted(f"the model hub sent only a part of {source.name}")


def _failure(model: Model, cause: str) -> JudgeError:
    return JudgeError(
        "fatal",
        f"Cannot download the embedded judge, {model.repository}: {cause}. Check the network, "
        "HF_ENDPOINT, HF_TOKEN and HF_HUB_OFFLINE, or choose another --judge. "
        "The next run goes on from what has arrived.",
    )
