"""Chooses where a run's sessions are launched."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from sweeper.model.settings import Settings
from sweeper.supervisor.launcher import SessionLauncher
from sweeper.supervisor.local import LocalLauncher


@asynccontextmanager
async def open_launcher(
    settings: Settings, environ: Mapping[str, str]
) -> AsyncIterator[SessionLauncher]:
    yield LocalLauncher(environ)
