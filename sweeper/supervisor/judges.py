"""The judge as the supervisor's process meets it; the embedded one is loaded once for a run."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.progress import OnProgress, Progress
from sweeper.settings.declarations import JudgeSettings
from sweeper.settings.judge import (
    at_its_endpoint,
    check_key,
    environment_for,
    judge_config,
    resolve_judge,
)
from sweeper.worker.messages import KeyGiven, KeyWanted, Start
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.key_command import KeyCommand
from sweeper_judge.protocol import Judge, JudgeError


def log_endpoint(settings: JudgeSettings) -> None:
    resolved = resolve_judge(settings)
    if resolved.base_url:
        log.info("judge", api=resolved.provider, model=resolved.model, endpoint=resolved.base_url)


def key_command_of(settings: JudgeSettings, environ: Mapping[str, str]) -> KeyCommand | None:
    base_url = resolve_judge(settings).base_url
    if not (settings.key_command and base_url):
        return None
    environ = environment_for(settings, environ)
    return KeyCommand(settings.key_command, environ, settings.judge_timeout, base_url)


async def give_key(command: KeyCommand | None, wanted: KeyWanted) -> KeyGiven:
    assert command
    try:
        return KeyGiven(key=await command(wanted.refused))
    except JudgeError as error:
        return KeyGiven(failure=str(error))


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
    settings, environ = at_its_endpoint(settings, environ), environment_for(settings, environ)
    check_key(settings, environ)
    log_endpoint(settings)
    config, command = judge_config(settings), key_command_of(settings, environ)
    async with _embedded_judge(settings, on_progress) as embedded:
        endpoint = Endpoint(*embedded) if embedded else None
        try:
            async with open_judge(config, environ, endpoint, key_source=command) as judge:
                yield judge
        except JudgeError as error:
            raise SweeperError(str(error)) from None
