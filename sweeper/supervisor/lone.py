"""One session with no run folder, for the commands that look at a page or try one trial."""

import datetime
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

import anyio

from sweeper.model.errors import SweeperError
from sweeper.model.keys import check_key, environment_for
from sweeper.model.messages import (
    Assign,
    Event,
    Failed,
    Lost,
    Measured,
    Permit,
    PermitWanted,
    Probe,
    Probed,
    Ready,
    Start,
)
from sweeper.model.progress import OnProgress
from sweeper.model.settings import Settings
from sweeper.model.suite import Suite
from sweeper.model.tool_list import load_tool_list
from sweeper.supervisor.checks import check_page
from sweeper.supervisor.judges import embedded_judge
from sweeper.supervisor.launcher import Worker, WorkerGone, first_cause
from sweeper.supervisor.local import LocalLauncher
from sweeper.supervisor.pacing import Pacing


class LoneSession:
    def __init__(self, worker: Worker, settings: Settings) -> None:
        self.browser: str | None = None
        self._worker = worker
        self._settings = settings
        self._pacing = Pacing(settings.requests_per_minute)

    async def read_page(self, url: str | None = None, arm: str | None = None) -> Probed:
        page = (self._settings.arm_named(arm), url)
        event = await self._exchange(Probe(pages=(page,), ask_judge=False))
        assert isinstance(event, Probed)
        return event

    async def measure(self, assign: Assign) -> Measured | Failed:
        event = await self._exchange(assign)
        assert isinstance(event, Measured | Failed)
        return event

    async def _exchange(self, order: Assign | Probe | Permit | None) -> Event:
        with anyio.move_on_after(self._settings.silence + self._pacing.backlog) as scope:
            try:
                if order:
                    await self._worker.send(order)
                event = await self._worker.receive()
            except WorkerGone as gone:
                raise SweeperError(f"The session was lost: {gone}. Try again.") from None
        if scope.cancelled_caught:
            raise SweeperError("The session stopped answering. Try again.")
        match event:
            case Lost(fault=fault):
                raise SweeperError(fault.explained)
            case PermitWanted():
                return await self._exchange(Permit(delay=self._pacing.book()))
            case Ready(browser=browser):
                self.browser = browser
        return event


@asynccontextmanager
async def lone_session(
    settings: Settings,
    suite: Suite | None,
    environ: Mapping[str, str],
    on_progress: OnProgress = lambda _: None,
    *,
    judged: bool,
) -> AsyncIterator[LoneSession]:
    check_page(settings)
    environ = environment_for(settings, environ)
    if judged:
        check_key(settings, environ)
    with first_cause():
        async with AsyncExitStack() as stack:
            model = embedded_judge(settings, on_progress)
            start = Start(
                run_id=secrets.token_hex(4),
                session=1,
                launch=1,
                settings=settings,
                date=settings.date or datetime.date.today(),
                expected_denials=suite.expected_denials if suite else (),
                listed=load_tool_list(settings.manifest) if settings.manifest else None,
                judged=judged,
                embedded=await stack.enter_async_context(model) if judged else None,
            )
            worker = LocalLauncher(environ).launch(start, lambda _: None)
            session = LoneSession(await stack.enter_async_context(worker), settings)
            await session._exchange(None)
            yield session
