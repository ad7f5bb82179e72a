"""Chooses where a run's sessions are launched."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib import import_module

import anyio

from sweeper.model.errors import SweeperError
from sweeper.model.settings import Settings
from sweeper.supervisor.launcher import SessionLauncher
from sweeper.supervisor.local import LocalLauncher


@asynccontextmanager
async def open_launcher(
    settings: Settings, environ: Mapping[str, str]
) -> AsyncIterator[SessionLauncher]:
    if not settings.scheduler:
        yield LocalLauncher(environ)
        return
    try:
        await anyio.to_thread.run_sync(import_module, "distributed", abandon_on_cancel=True)
    except ImportError as error:
        raise SweeperError(
            f"--scheduler needs Dask, which cannot be imported ({error}). Install sweeper with "
            "its `dask` extra, as in `pip install '.[dask]'`."
        ) from None
    from sweeper.supervisor.cluster.launcher import open_cluster

    async with open_cluster(settings) as launcher:
        yield launcher
