"""The files that travel with a session: the `--serve` folder, a login and certificates."""

import pickle
import ssl
import sys
import tempfile
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from sweeper.errors import SweeperError
from sweeper.settings.certificates import load_certificates
from sweeper.settings.declarations import PageSettings, Settings
from sweeper.settings.served import site_files

_MOST_BYTES = 100 * 10**6
_MOST_FILES = 20_000
_SITE, _STATE, _TRUSTED = "site", "state.json", "trusted.pem"
_JANITOR = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


def pack(settings: Settings) -> bytes:
    """The files as one archive. It is made once, so that every host measures the same files."""
    files = {}
    if settings.serve:
        root = settings.serve.resolve()
        for path in _files_to_send(root, settings.env_file):
            files[f"{_SITE}/{path.relative_to(root)}"] = path.read_bytes()
    if settings.storage_state:
        files[_STATE] = settings.storage_state.read_bytes()
    if settings.ca_file:
        certificates = map(ssl.DER_cert_to_PEM_cert, load_certificates(settings.ca_file))
        files[_TRUSTED] = "".join(certificates).encode()
    return zlib.compress(pickle.dumps(files), level=1)


def _files_to_send(root: Path, env_file: Path | None) -> list[Path]:
    found, size = [], 0
    for path in site_files(root):
        if env_file and path.samefile(env_file):
            continue
        found.append(path)
        size += path.stat().st_size
        if size > _MOST_BYTES or len(found) > _MOST_FILES:
            raise SweeperError(
                f"--serve: {root} is too large to send to a cluster. The limit is "
                f"{_MOST_BYTES // 10**6} MB in {_MOST_FILES:,} files. Serve only the built page, "
                "or publish it and use --url."
            )
    return found


@asynccontextmanager
async def unpacked(archive: bytes, settings: PageSettings) -> AsyncIterator[PageSettings]:
    """The settings, with their paths pointing at this host's copies."""
    if not (settings.serve or settings.storage_state or settings.ca_file):
        yield settings
        return
    folder = Path(tempfile.mkdtemp(prefix="sweeper-files-"))
    # A process of its own removes the folder, so that it goes even if this one is killed.
    with anyio.CancelScope(shield=True):
        janitor = await anyio.open_process(
            [sys.executable, "-I", "-S", "-c", _JANITOR, folder], start_new_session=True
        )
    try:
        await anyio.to_thread.run_sync(_write, archive, folder)
        copies = {
            "serve": settings.serve and folder / _SITE,
            "storage_state": settings.storage_state and folder / _STATE,
            "ca_file": settings.ca_file and folder / _TRUSTED,
        }
        yield settings.model_copy(update=copies)
    finally:
        with anyio.CancelScope(shield=True):
            await janitor.aclose()


def _write(archive: bytes, folder: Path) -> None:
    for name, content in pickle.loads(zlib.decompress(archive)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
