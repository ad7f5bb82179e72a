"""A page with no browser, and a launcher whose workers are tasks of the supervisor's process."""

import asyncio
from collections.abc import Iterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import anyio

from sweeper.scoring.facts import Observed, Returned, Viewed
from sweeper.settings.arm import Arm
from sweeper.suite.manifest import Manifest, Tool
from sweeper.supervisor.launcher import WorkerGone, first_cause
from sweeper.trial.page import StaticPage
from sweeper.trial.stages import FailureCause
from sweeper.worker.equipment import equip
from sweeper.worker.messages import EVENTS, Assign, Lost, Ready, encode
from sweeper.worker.session import _Channel, _TrialRunner


@dataclass(frozen=True)
class FakeTool:
    """Its defaults are those of `pages.register`."""

    name: str
    description: str | None = None
    properties: dict = field(default_factory=dict)
    result: object = "pong"
    error: str = ""
    changes: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()
    results: Iterator = field(default_factory=lambda: iter(()))
    """Those of its first calls."""

    def listed(self):
        return Tool(
            name=self.name,
            suite_name=self.name,
            description=f"Runs {self.name}." if self.description is None else self.description,
            input_schema={"type": "object", "properties": self.properties},
            annotations=self.annotations,
        )


class FakePage(StaticPage):
    """A `Page` whose tools do as they are scripted."""

    def __init__(self, tools, arm=None):
        self._scripts, arm = {tool.name: tool for tool in tools}, arm or Arm()
        self.called = []
        self._changes = ()
        super().__init__(Manifest(tools=tuple(tool.listed() for tool in tools)), arm)

    async def call(self, tool, arguments, *, graded):
        scripted = self._scripts[self._arm.page_names.get(tool.suite_name, tool.suite_name)]
        if "consequential" in scripted.annotations:
            return Returned("held_back", error="was not run. Pass --allow-consequential")
        self._changes = scripted.changes
        self.called.append(scripted.name)
        if scripted.error:
            return Returned("failed", error=scripted.error, milliseconds=0)
        result = next(scripted.results, scripted.result)
        return Returned("completed", result, milliseconds=0)

    async def view(self):
        return Viewed("http://fake/", "Fake", f'- button "Called {len(self.called)}" [ref=e1]')

    async def act(self, call):
        self.called.append(call.name)
        return Returned("completed", "done")

    async def observe(self, *, closely):
        return Observed(self._changes)


@dataclass
class FakeLauncher:
    """A `SessionLauncher` that runs real trials, with the real judge client, on a `FakePage`.

    `cues` says what the first attempts at a trial do to their worker, one word an attempt, as in
    `{"main/1/1/u0": ["die", "stall", "crash"]}`. `crash` is the loss of its browser.
    """

    tools: tuple[FakeTool, ...] = (FakeTool("ping"),)
    cues: dict[str, list[str]] = field(default_factory=dict)
    elsewhere: dict[str, list[FakeTool]] = field(default_factory=dict)
    """The tools at an arm's own `url`."""
    hosts: int = 1

    @asynccontextmanager
    async def launch(self, start, on_log):
        def fresh_page(arm, _stages):
            tools = self.elsewhere.get(start.arms[arm].url, self.tools)
            return nullcontext(FakePage(tools, start.arms[arm]))

        worker = _FakeWorker(self.cues)
        channel = _Channel(None, SimpleNamespace(write=worker.events.put_nowait, flush=lambda: 0))
        permit = channel.await_permit if start.rate_limited else None
        with first_cause():
            async with (
                equip(start, None, None, permit, channel.await_key) as (session, _),
                anyio.create_task_group() as tasks,
            ):
                stamp = replace(session.stamp, browser="fake")
                session = replace(session, fresh_page=fresh_page, stamp=stamp)
                channel.send(Ready(browser=stamp.browser, processes=()))
                runner = _TrialRunner(channel, session, None, start)
                tasks.start_soon(runner.obey, worker.orders)
                yield worker
                tasks.cancel_scope.cancel()


class _FakeWorker:
    def __init__(self, cues):
        self.orders, self.events = asyncio.Queue(), asyncio.Queue()
        self._cues = cues
        self._fate = None

    async def send(self, order):
        if not self._fate and isinstance(order, Assign) and self._cues.get(str(order.key)):
            self._fate = self._cues[str(order.key)].pop(0)
        self.orders.put_nowait(encode(order))

    async def receive(self):
        match self._fate:
            case "die":
                raise WorkerGone("the worker died on cue")
            case "crash":
                return Lost(
                    fault=FailureCause(kind="browser_crashed", stage="open", detail="on cue")
                )
            case "stall":
                await anyio.sleep_forever()
        return EVENTS.validate_json(await self.events.get())
