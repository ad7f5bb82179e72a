"""The judge as the supervisor's process meets it; the embedded one is loaded once for a run."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.progress import OnProgress, Progress
from sweeper.settings.declarations import PageSettings, is_program
from sweeper.settings.judge import at_its_endpoint, environment_for
from sweeper.settings.roles import Role
from sweeper.settings.secrets import remember_secrets
from sweeper.supervisor.key_command import KeyCommand
from sweeper.worker.messages import KeyGiven, KeyWanted, Start
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint, ResolvedModel
from sweeper_judge.embedded.launch import serve_embedded
from sweeper_judge.protocol import Judge, JudgeError


def log_endpoints(roles: Iterable[Role]) -> None:
    models = (role.resolved for role in roles)
    for api, model, url in dict.fromkeys((m.provider, m.model, m.base_url) for m in models):
        if url:
            log.info("judge", api=api, model=model, endpoint=url)


def key_command_of(roles: Iterable[Role], environ: Mapping[str, str]) -> KeyCommand | None:
    """A run has one key command at most, which is for the run's own endpoint."""
    for role in roles:
        if role.key_command and (base_url := role.resolved.base_url):
            environ = environment_for(role, environ)
            return KeyCommand(role.key_command, environ, role.judge_timeout, base_url)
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
        for role in start.roles.values():
            if role.judge not in served and role.resolved.embedded:
                serving = _embedded_judge(role.resolved, on_progress)
                endpoint = await models.enter_async_context(serving)
                served[role.judge] = endpoint.base_url, endpoint.key or ""
        yield start.model_copy(update={"embedded": served})


@asynccontextmanager
async def _embedded_judge(model: ResolvedModel, on_progress: OnProgress) -> AsyncIterator[Endpoint]:
    def on_download(label: str, done: int, total: int | None) -> None:
        on_progress(Progress(label, done, total, "bytes"))

    try:
        async with serve_embedded(model, on_download) as endpoint:
            yield endpoint
    except JudgeError as error:
        raise SweeperError(str(error)) from None


@asynccontextmanager
async def judge_in_this_process(
    role: Role, environ: Mapping[str, str], on_progress: OnProgress
) -> AsyncIterator[Judge]:
    """Open a role's model without a worker, for a command that needs no browser."""
    if is_program(role.judge):
        raise SweeperError("A command: judge only works a page. Name a model here.")
    role, environ = at_its_endpoint(role, environ), environment_for(role, environ)
    role.check_key(environ)
    remember_secrets(PageSettings(), (), [role], environ)
    log_endpoints([role])
    model, keys = role.resolved, role.keys_in(environ)
    command = key_command_of([role], environ)
    async with _embedded_judge(model, on_progress) if model.embedded else nullcontext() as endpoint:
        try:
            async with open_judge(model, keys, endpoint, key_source=command) as judge:
                yield judge
        except JudgeError as error:
            raise SweeperError(str(error)) from None
