"""The judge as the supervisor's process meets it; the embedded one is loaded once for a run."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.progress import OnProgress, Progress
from sweeper.settings.cast import Speaker
from sweeper.settings.declarations import JudgeSettings, PageSettings, is_program
from sweeper.settings.judge import (
    at_its_endpoint,
    environment_for,
    judge_config,
    resolve_judge,
)
from sweeper.settings.secrets import remember_secrets
from sweeper.supervisor.key_command import KeyCommand
from sweeper.worker.messages import KeyGiven, KeyWanted, Start
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import Judge, JudgeError


def log_endpoints(speakers: Iterable[JudgeSettings]) -> None:
    for api, model, url in dict.fromkeys(
        (r.provider, r.model, r.base_url) for r in map(resolve_judge, speakers)
    ):
        if url:
            log.info("judge", api=api, model=model, endpoint=url)


def key_command_of(
    speakers: Iterable[JudgeSettings], environ: Mapping[str, str]
) -> KeyCommand | None:
    """There is one at most: the run's, for its own endpoint."""
    for speaker in speakers:
        if speaker.key_command and (base_url := resolve_judge(speaker).base_url):
            environ = environment_for(speaker, environ)
            return KeyCommand(speaker.key_command, environ, speaker.judge_timeout, base_url)
    return None


async def give_key(command: KeyCommand | None, wanted: KeyWanted) -> KeyGiven:
    assert command
    try:
        return KeyGiven(key=await command(wanted.refused))
    except JudgeError as error:
        return KeyGiven(failure=str(error))


@asynccontextmanager
async def with_embedded(start: Start, on_progress: OnProgress) -> AsyncIterator[Start]:
    """`start`, told where each embedded model that it needs listens."""
    served: dict[str, tuple[str, str]] = {}
    async with AsyncExitStack() as models:
        for speaker in start.cast.values():
            if speaker.judge not in served and resolve_judge(speaker).embedded:
                endpoint = await models.enter_async_context(_embedded_judge(speaker, on_progress))
                served[speaker.judge] = endpoint.base_url, endpoint.key or ""
        yield start.model_copy(update={"embedded": served})


@asynccontextmanager
async def _embedded_judge(
    settings: JudgeSettings, on_progress: OnProgress
) -> AsyncIterator[Endpoint]:
    def on_download(label: str, done: int, total: int | None) -> None:
        on_progress(Progress(label, done, total, "bytes"))

    try:
        async with serve_embedded(judge_config(settings), on_download) as endpoint:
            yield endpoint
    except JudgeError as error:
        raise SweeperError(str(error)) from None


@asynccontextmanager
async def judge_in_this_process(
    speaker: Speaker, environ: Mapping[str, str], on_progress: OnProgress
) -> AsyncIterator[Judge]:
    """For a command that asks a model and needs no browser."""
    if is_program(speaker.judge):
        raise SweeperError("A command: judge only works a page. Name a model here.")
    speaker, environ = at_its_endpoint(speaker, environ), environment_for(speaker, environ)
    speaker.check_key(environ)
    remember_secrets(PageSettings(), (), [speaker], environ)
    log_endpoints([speaker])
    config, command = judge_config(speaker), key_command_of([speaker], environ)
    keys, embedded = speaker.keys_in(environ), resolve_judge(speaker).embedded
    async with _embedded_judge(speaker, on_progress) if embedded else nullcontext() as endpoint:
        try:
            async with open_judge(config, keys, endpoint, key_source=command) as judge:
                yield judge
        except JudgeError as error:
            raise SweeperError(str(error)) from None
