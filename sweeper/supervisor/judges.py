"""The judge as the supervisor's process meets it; the embedded one is loaded once for a run."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext

from sweeper.errors import SweeperError
from sweeper.progress import OnProgress, Progress
from sweeper.settings.declarations import JudgeSettings
from sweeper.settings.judge import check_key, environment_for, judge_config, resolve_judge
from sweeper.worker.messages import Start
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import Judge, JudgeError


@asynccontextmanager
async def with_embedded(start: Start, on_progress: OnProgress) -> AsyncIterator[Start]:
    """`start`, told where the embedded model listens if it needs one."""
    model = _embedded_judge(start.judge, on_progress) if start.judge else nullcontext()
    async with model as embedded:
        yield start.model_copy(update={"embedded": embedded})


@asynccontextmanager
async def _embedded_judge(
    settings: JudgeSettings, on_progress: OnProgress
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
    settings: JudgeSettings, environ: Mapping[str, str], on_progress: OnProgress
) -> AsyncIterator[Judge]:
    """For a command that asks a model and needs no browser."""
    environ = environment_for(settings, environ)
    check_key(settings, environ)
    async with _embedded_judge(settings, on_progress) as embedded:
        endpoint = Endpoint(*embedded) if embedded else None
        try:
            async with open_judge(judge_config(settings), environ, endpoint) as judge:
                yield judge
        except JudgeError as error:
            raise SweeperError(str(error)) from None
