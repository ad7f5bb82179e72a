"""One session with no run folder, for the commands that look at a page or try one trial."""

import datetime
import secrets
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import count

import anyio

from sweeper.errors import SweeperError
from sweeper.progress import OnProgress
from sweeper.settings.declarations import Settings
from sweeper.settings.experiment import Experiment
from sweeper.settings.judge import environment_for
from sweeper.settings.roles import Role, at_their_endpoints, roles_of
from sweeper.settings.secrets import remember_secrets_of
from sweeper.store.records import Key
from sweeper.suite.types import PageStep
from sweeper.supervisor.checks import check_measurable
from sweeper.supervisor.judges import give_key, key_command_of, log_endpoints, with_embedded
from sweeper.supervisor.key_command import KeyCommand
from sweeper.supervisor.launcher import Worker, WorkerGone, first_cause
from sweeper.supervisor.local import LocalLauncher
from sweeper.supervisor.rate_limit import RateLimit
from sweeper.supervisor.site.reset import Reset
from sweeper.supervisor.site.server import started_site
from sweeper.text.secrets import remember_passwords
from sweeper.trial.attempt import Attempt, Attempted
from sweeper.trial.stages import FailureCause
from sweeper.worker.messages import (
    Assign,
    Event,
    Failed,
    KeyGiven,
    KeyWanted,
    Lost,
    Measured,
    Passwords,
    Permit,
    PermitWanted,
    Probe,
    Probed,
    Ready,
    Spent,
    Start,
    Tried,
    Try,
)

AT_ONCE = 8


class UnsavedSession:
    def __init__(
        self,
        worker: Worker,
        settings: Settings,
        roles: dict[str, Role],
        key_command: KeyCommand | None,
    ) -> None:
        self.browser: str | None = None
        self._worker = worker
        self._settings = settings
        self._silence = settings.silence
        self._key_command = key_command
        self._reset = Reset(settings)
        self.writes: dict[str, bool] = {}
        """By tool: whether it has been seen to write to a server."""
        self._numbers, self._receiving = count(), anyio.Lock()
        self._tried: dict[int, Attempted | FailureCause] = {}
        self._rate_limit = RateLimit(settings.requests_per_minute, roles)

    async def read_page(
        self,
        url: str | None = None,
        arm: str | None = None,
        *,
        as_visitor: bool = False,
        forms: bool = False,
    ) -> Probed:
        page = (self._settings.arm_named(arm), url)
        event = await self._exchange(
            Probe(pages=(page,), ask_judge=False, as_visitor=as_visitor, forms=forms)
        )
        assert isinstance(event, Probed)
        return event

    async def attempt(self, attempt: Attempt, *, after_a_reset: bool) -> Attempted | FailureCause:
        """Several may be under way at once."""
        number = next(self._numbers)
        await self._worker.send(Try(number=number, attempt=attempt, after_a_reset=after_a_reset))
        while number not in self._tried:
            async with self._receiving:
                if number not in self._tried:
                    event = await self._exchange(None)
                    assert isinstance(event, Tried)
                    self._tried[event.number] = event.result
        return self._tried.pop(number)

    async def measure(self, assign: Assign) -> Measured | Failed:
        [(_, event)] = [each async for each in self.measure_all([assign])]
        return event

    async def measure_all(
        self, assigns: Iterable[Assign]
    ) -> AsyncIterator[tuple[Assign, Measured | Failed]]:
        """Started in this order. Those known to write to no server run side by side."""
        waiting, running = deque(assigns), dict[Key, Assign]()
        is_shared = self._settings.reset or self._settings.isolation == "tab"
        slots = 1 if is_shared else self._settings.concurrency or AT_ONCE
        while waiting or running:
            while waiting and len(running) < slots:
                if running and not all(map(self._writes_nothing, (waiting[0], *running.values()))):
                    break
                await self.reset()
                running[waiting[0].key] = waiting[0]
                await self._worker.send(waiting.popleft())
            own_time = max(assign.utterance.max_seconds or 0 for assign in running.values())
            self._silence = self._settings.silence + own_time
            event = await self._exchange(None)
            assert isinstance(event, Measured | Failed)
            if isinstance(event, Measured):
                self._note_writes(event)
            yield running.pop(event.trial.key if isinstance(event, Measured) else event.key), event

    async def reset(self) -> None:
        if fault := await self._reset():
            raise SweeperError(fault.detail)

    def _note_writes(self, measured: Measured) -> None:
        tools = (tool for shown in measured.manifests for tool in shown.tools)
        self.writes |= {t.suite_name: False for t in tools if t.is_read_only}
        for step in measured.trial.steps:
            if step.tool and step.executed and not step.error:
                name = step.tool.partition("@")[0]
                self.writes[name] = self.writes.get(name, False) or step.wrote

    def _writes_nothing(self, assign: Assign) -> bool:
        clicks = any(isinstance(s, PageStep) and s.action != "goto" for s in assign.utterance.setup)
        return not (clicks or any(self.writes.get(t, True) for t in assign.utterance.tools()))

    async def _exchange(self, order: Assign | Probe | Permit | KeyGiven | None) -> Event:
        with anyio.move_on_after(self._silence + self._rate_limit.backlog) as scope:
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
            case PermitWanted(connection=connection):
                return await self._exchange(Permit(delay=self._rate_limit.book(connection)))
            case Passwords(values=values):
                remember_passwords(values)
                return await self._exchange(None)
            case Spent():
                return await self._exchange(None)
            case KeyWanted():
                return await self._exchange(await give_key(self._key_command, event))
            case Ready(browser=browser):
                self.browser = browser
        return event


@asynccontextmanager
async def unsaved_session(
    experiment: Experiment,
    on_progress: OnProgress = lambda _: None,
    *,
    judged: bool,
    trusts_loopback: bool = True,
) -> AsyncIterator[UnsavedSession]:
    settings = experiment.settings
    suite = experiment.suite
    check_measurable(settings, suite.utterances if suite else (), suite.url if suite else None)
    environ = environment_for(settings, experiment.request.environ)
    remember_secrets_of(settings, environ)
    key_command = None
    if judged:
        settings = at_their_endpoints(settings, environ)
        roles = roles_of(settings).values()
        for role in roles:
            role.check_key(environ)
        log_endpoints(roles)
        key_command = key_command_of(roles, environ)
    date = settings.date or datetime.date.today()
    start = Start.of(
        secrets.token_hex(4), settings, date, experiment.suite, experiment.listed, judged=judged
    ).model_copy(update={"trusts_loopback": trusts_loopback})
    with first_cause():
        async with (
            started_site(settings),
            with_embedded(start, on_progress) as start,
            LocalLauncher(environ).launch(start, lambda _: None) as worker,
        ):
            session = UnsavedSession(worker, settings, start.roles, key_command)
            try:
                await session._exchange(None)
                yield session
            finally:
                await session._reset.end()
