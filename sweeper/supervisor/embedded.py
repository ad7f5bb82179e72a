"""Loads the embedded model once, for all the sessions of a run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sweeper.model.errors import SweeperError
from sweeper.model.judging import judge_config, resolve_judge
from sweeper.model.progress import OnProgress, Progress
from sweeper.model.settings import Settings
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import JudgeError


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
