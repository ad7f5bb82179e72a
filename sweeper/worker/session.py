"""Runs the trials that the supervisor hands out, each as soon as it arrives."""

import asyncio
import traceback
from collections import deque
from collections.abc import Awaitable, Callable
from typing import BinaryIO, NoReturn, TypeVar

import anyio

from sweeper.model.errors import SweeperError
from sweeper.model.messages import (
    ORDERS,
    Assign,
    Event,
    Failed,
    Fault,
    Lost,
    Permit,
    PermitWanted,
    Probe,
    Probed,
    Ready,
    Start,
    encode,
)
from sweeper.model.records import Key
from sweeper.trial.bench import Bench
from sweeper.trial.probe import run_probe
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.trial.trial import run_trial
from sweeper.worker.equipment import equip
from sweeper.worker.lifetime import Lifetime
from sweeper_browser.chromium import Driver
from sweeper_browser.protocol import BrowserLost, BrowserUnusable
from sweeper_judge.protocol import JudgeError

Result = TypeVar("Result")


async def serve_session(lifetime: Lifetime, driver: Driver, events: BinaryIO) -> None:
    orders = lifetime.orders()
    start = Start.model_validate_json(await orders.get())
    session = _Session(lifetime, events)
    permit = session.await_permit if start.settings.requests_per_minute else None
    try:
        async with equip(start, driver, lifetime.scratch, permit) as (bench, browser):
            session.send(Ready(browser=bench.browser_version, processes=lifetime.processes()))
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(session.obey, orders, bench)
                try:
                    await browser.watch()
                except BrowserLost as loss:
                    session.give_up(Fault(kind="browser_crashed", stage="open", detail=str(loss)))
    except (BrowserUnusable, JudgeError, SweeperError) as error:
        session.give_up(
            Fault(kind="browser_crashed", stage="launch", detail=str(error), fatal=True)
        )
    except Exception as error:
        traceback.print_exc()
        session.give_up(Fault(kind="session_died", stage="launch", detail=ascii(error)[:2000]))


class _Session:
    def __init__(self, lifetime: Lifetime, events: BinaryIO) -> None:
        self._lifetime = lifetime
        self._events = events
        self._in_flight: dict[Key, Stages] = {}
        self._manifests_sent: set[str] = set()
        self._awaiting_permit: deque[asyncio.Future[float]] = deque()

    def send(self, event: Event) -> None:
        try:
            self._events.write(encode(event))
            self._events.flush()
        except BrokenPipeError:
            self._lifetime.end()

    def give_up(self, fault: Fault) -> NoReturn:
        stages = tuple((key, stages.current) for key, stages in self._in_flight.items())
        self.send(Lost(fault=fault, stages=stages))
        self._lifetime.end()

    async def obey(self, orders: "asyncio.Queue[bytes]", bench: Bench) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                match ORDERS.validate_json(await orders.get()):
                    case Assign() as assign:
                        tasks.start_soon(self._measure, assign, bench)
                    case Probe() as probe:
                        tasks.start_soon(self._probe, probe, bench)
                    case Permit(delay=delay):
                        if not (waiter := self._awaiting_permit.popleft()).cancelled():
                            waiter.set_result(delay)

    async def await_permit(self) -> None:
        waiter = asyncio.Future[float]()
        self._awaiting_permit.append(waiter)
        self.send(PermitWanted())
        await anyio.sleep(await waiter)

    async def _measure(self, assign: Assign, bench: Bench) -> None:
        stages = self._in_flight[assign.key] = Stages()
        result = await _attempt(lambda: run_trial(assign, bench, stages), bench, stages)
        del self._in_flight[assign.key]
        if isinstance(result, Fault):
            self.send(Failed(key=assign.key, fault=result))
            return
        unsent = tuple(m for m in result.manifests if m.hash not in self._manifests_sent)
        self._manifests_sent.update(manifest.hash for manifest in unsent)
        self.send(result.model_copy(update={"manifests": unsent}))

    async def _probe(self, probe: Probe, bench: Bench) -> None:
        await anyio.sleep(probe.delay)
        stages = Stages()
        result = await _attempt(lambda: run_probe(probe, bench, stages), bench, stages)
        self.send(Probed(fault=result, usage=stages.usage) if isinstance(result, Fault) else result)


async def _attempt(
    work: Callable[[], Awaitable[Result]], bench: Bench, stages: Stages
) -> Result | Fault:
    try:
        return await work()
    except TrialFailed as error:
        failure = error
    except BrowserUnusable as error:
        failure = TrialFailed("browser_crashed", str(error), fatal=True)
    except Exception as error:
        traceback.print_exc()
        failure = TrialFailed("trial_threw", f"{type(error).__name__}: {error}")
    # Whatever went wrong may be the first sign of a lost browser, which is then the real cause.
    await bench.browser.confirm_alive()
    return stages.fault(failure, bench.storable(str(failure), 2000))
