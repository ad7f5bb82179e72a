"""Runs the trials that the supervisor hands out, each as soon as it arrives."""

import asyncio
import math
import os
import sys
import traceback
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO, NoReturn, TypeVar

import anyio

from sweeper.commands.strays import descendants_of
from sweeper.errors import SweeperError
from sweeper.settings.secrets import remember_keys
from sweeper.store.records import Key
from sweeper.text.secrets import passwords
from sweeper.text.storable import storable
from sweeper.trial.attempt import Attempted, play_attempt
from sweeper.trial.play import SessionResources, run_trial
from sweeper.trial.record import Measurement
from sweeper.trial.stages import FailureCause, LoginLost, Stages, TrialFailed
from sweeper.worker.equipment import equip
from sweeper.worker.lifetime import Lifetime
from sweeper.worker.messages import (
    ORDERS,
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
    encode,
)
from sweeper.worker.probe import run_probe
from sweeper.worker.staging import staged_trial
from sweeper_browser.protocol import BrowserLost, BrowserUnusable
from sweeper_judge.protocol import JudgeError

if TYPE_CHECKING:
    from sweeper.worker.chromium import SessionBrowser
    from sweeper_browser.chromium import Driver

Result = TypeVar("Result")


async def serve_session(lifetime: Lifetime, driver: "Driver | None", events: BinaryIO) -> None:
    orders = lifetime.orders()
    start = Start.model_validate_json(await orders.get())
    channel = _Channel(lifetime, events)
    permit = channel.await_permit if start.rate_limited else None
    try:
        async with equip(start, driver, lifetime.scratch, permit, channel.await_key) as (
            session,
            browser,
        ):
            channel.send(
                Ready(browser=session.stamp.browser, processes=descendants_of(os.getpid()))
            )
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_TrialRunner(channel, session, browser, start).obey, orders)
                try:
                    await (browser.site.browser.watch() if browser else anyio.sleep_forever())
                except BrowserLost as loss:
                    channel.give_up(
                        FailureCause(kind="browser_crashed", stage="open", detail=str(loss))
                    )
    except (BrowserUnusable, JudgeError, SweeperError) as error:
        channel.give_up(
            FailureCause(kind="browser_crashed", stage="launch", detail=str(error), fatal=True)
        )
    except Exception as error:
        traceback.print_exc()
        channel.give_up(
            FailureCause(kind="session_died", stage="launch", detail=ascii(error)[:2000])
        )


class _Channel:
    """The worker's end of its line to the supervisor."""

    def __init__(self, lifetime: Lifetime, events: BinaryIO) -> None:
        self.in_flight: dict[Key, Stages] = {}
        self._lifetime = lifetime
        self._events = events
        self._passwords_sent = 0
        self._awaiting_permit: deque[asyncio.Future[float]] = deque()
        self._awaiting_key: deque[asyncio.Future[KeyGiven]] = deque()

    def send(self, event: Event) -> None:
        try:
            if new := passwords()[self._passwords_sent :]:
                self._passwords_sent += len(new)
                self._events.write(encode(Passwords(values=new)))
            self._events.write(encode(event))
            self._events.flush()
        except BrokenPipeError:
            self._lifetime.end()

    def give_up(self, fault: FailureCause) -> NoReturn:
        stages = tuple((key, stages.current) for key, stages in self.in_flight.items())
        fault = fault.model_copy(update={"detail": storable(fault.detail)})
        self.send(Lost(fault=fault, stages=stages))
        self._lifetime.end()

    async def await_permit(self, connection: str) -> None:
        waiter = asyncio.Future[float]()
        self._awaiting_permit.append(waiter)
        self.send(PermitWanted(connection=connection))
        await anyio.sleep(await waiter)

    def grant_permit(self, delay: float) -> None:
        if not (waiter := self._awaiting_permit.popleft()).cancelled():
            waiter.set_result(delay)

    async def await_key(self, refused: str | None) -> str:
        waiter = asyncio.Future[KeyGiven]()
        self._awaiting_key.append(waiter)
        self.send(KeyWanted(refused=refused))
        given = await waiter
        if given.failure:
            raise JudgeError("fatal", given.failure)
        remember_keys([given.key])
        return given.key

    def grant_key(self, given: KeyGiven) -> None:
        if not (waiter := self._awaiting_key.popleft()).cancelled():
            waiter.set_result(given)


@dataclass
class _TrialRunner:
    channel: _Channel
    session: SessionResources
    browser: "SessionBrowser | None"
    start: Start
    manifests_sent: set[str] = field(default_factory=set)

    async def obey(self, orders: "asyncio.Queue[bytes]") -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                match ORDERS.validate_json(await orders.get()):
                    case Assign() as assign:
                        tasks.start_soon(self._measure, assign)
                    case Probe() as probe:
                        tasks.start_soon(self._probe, probe)
                    case Try() as order:
                        tasks.start_soon(self._try, order)
                    case Permit(delay=delay):
                        self.channel.grant_permit(delay)
                    case KeyGiven() as given:
                        self.channel.grant_key(given)

    async def _measure(self, assign: Assign) -> None:
        key = assign.key
        stages = self.channel.in_flight[key] = Stages()
        stages.on_reply = lambda: self.channel.send(Spent(key=key, usage=stages.usage))
        if self.browser and self.start.resets:
            self.browser.note_a_reset()

        async def work() -> Measurement:
            staged = staged_trial(assign, self.start, self.session.judges, stages)
            return await run_trial(key, *staged, self.session, stages, assign.watch)

        result = await self._attempt(work, stages)
        del self.channel.in_flight[key]
        if isinstance(result, FailureCause):
            self.channel.send(Failed(key=key, fault=result))
            return
        unsent = tuple(m for m in result.manifests if m.hash not in self.manifests_sent)
        self.manifests_sent.update(manifest.hash for manifest in unsent)
        self.channel.send(Measured(**dict(result) | {"manifests": unsent}))

    async def _try(self, order: Try) -> None:
        stages = Stages()
        if self.browser and order.after_a_reset:
            self.browser.note_a_reset()

        async def work() -> Attempted:
            async with self.session.fresh_page(next(iter(self.start.arms)), stages) as page:
                with stages.deadline(self.start.trial.trial_timeout):
                    return await play_attempt(order.attempt, page)

        self.channel.send(Tried(number=order.number, result=await self._attempt(work, stages)))

    async def _probe(self, probe: Probe) -> None:
        await anyio.sleep(probe.delay)
        stages = Stages()

        async def work() -> Probed:
            if self.browser and probe.pages:
                await self.browser.site.browser.confirm_webmcp()
            # Side by side, since the probe mostly waits for the page to settle.
            visiting = asyncio.create_task(self._visit(probe))
            try:
                probed = await run_probe(probe, self.start, self.session, stages)
                return probed.model_copy(update={"without_webmcp": await visiting})
            finally:
                visiting.cancel()

        result = await self._attempt(work, stages)
        if isinstance(result, FailureCause):
            result = Probed(fault=result, usage=stages.usage)
        self.channel.send(result.model_copy(update={"connection": probe.connection}))

    async def _visit(self, probe: Probe) -> dict[str, str]:
        """Its trouble is no evidence against the page, and stops nothing."""
        if probe.as_visitor and self.browser:
            try:
                with anyio.fail_after(self.start.trial.load_timeout + self.start.trial.settle):
                    return await self.browser.without_webmcp(probe.pages)
            except Exception as error:
                print(f"The page was not seen as a visitor sees it: {error!a}", file=sys.stderr)  # noqa: T201
        return {}

    async def _attempt(
        self, work: Callable[[], Awaitable[Result]], stages: Stages
    ) -> Result | FailureCause:
        try:
            try:
                return await work()
            except LoginLost as lost:
                if lost.fatal:
                    raise
            stages.is_replay = True
            return await work()
        except TrialFailed as error:
            failure = error
        except BrowserUnusable as error:
            failure = TrialFailed("browser_crashed", str(error), fatal=True)
        except Exception as error:
            trace = storable(traceback.format_exc(), math.inf)
            print(trace, file=sys.stderr)  # noqa: T201
            failure = TrialFailed("trial_threw", f"{type(error).__name__}: {error}")
        if self.browser:
            # Whatever went wrong may be the first sign of a lost browser, which is the real cause.
            await self.browser.site.browser.confirm_alive()
        return stages.fault(failure, storable(str(failure), 2000))
