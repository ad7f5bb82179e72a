"""The judge as the supervisor's process meets it; the embedded one is loaded once for a run."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from sweeper.model.errors import SweeperError
from sweeper.model.judging import judge_config, resolve_judge
from sweeper.model.keys import check_key, environment_for
from sweeper.model.progress import OnProgress, Progress
from sweeper.model.settings import Settings
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import Judge, JudgeError


@asynccontextmanager
async def embedded_judge(
    settings: Settings, on_progress: OnProgress
) -> AsyncIterator[tuple[str, str] | None]:
    """Its address and key, or None if the judge is a hosted one."""
    if not resolve_judge(settings).embedded:
        yield None
        return

    def on_download(label: str, done: int, total: int | None) -> None:
        on_progress(Progress(label, done, total, "bytes"))

    try:
        async with serve_embedded(judge_config(settings), on_download) as endpoint:
            yield endpoint.base_url, endpoint.key or ""
    except JudgeError as error:
        raise SweeperError(str(error)) from None


@asynccontextmanager
async def judge_in_this_process(
    settings: Settings, environ: Mapping[str, str], on_progress: OnProgress
) -> AsyncIterator[Judge]:
    """For a command that asks a model and needs no browser."""
    environ = environment_for(settings, environ)
    check_key(settings, environ)
    async with embedded_judge(settings, on_progress) as embedded:
        endpoint = Endpoint(*embedded) if embedded else None
        try:
            async with open_judge(
                judge_config(settings, settings.date), environ, endpoint
            ) as judge:
                yield judge
        except JudgeError as error:
            raise SweeperError(str(error)) from None
