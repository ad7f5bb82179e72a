"""Lets a program work the page, then hands what it did to the scorer, one call at a time."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sweeper.scoring.facts import Observed, Replied, Returned
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Utterance
from sweeper.trial.agents.program import run_program
from sweeper.trial.agents.views import ACTIONS
from sweeper.trial.page import OutsideCall, Page
from sweeper.trial.stages import Stages
from sweeper_judge.protocol import Call, Reply, Turn


@dataclass(frozen=True)
class Program:
    command: str
    name: str
    seconds: float


class OutsideAgent:
    """Both the trial's judge and its Page, since each call is made before it is scored."""

    def __init__(self, program: Program, utterance: Utterance, page: Page, stages: Stages) -> None:
        self._program = program
        self._utterance = utterance
        self._page = page
        self._stages = stages
        self._answer: str | None = None
        self._left: deque[OutsideCall] = deque()
        self._current: OutsideCall | None = None

    async def ask(self, turns: Sequence[Turn], shown: Manifest) -> Replied:
        started = time.monotonic()
        if self._answer is None:
            self._left += self._that_count(await self._page.lend(self._run))
        spent = round((time.monotonic() - started) * 1000)
        self._current = self._left.popleft() if self._left else None
        if self._current is None:
            return Replied(Reply(text=self._answer or "", model=self._program.name), spent)
        call = Call(self._current.name, self._current.arguments, "outside")
        return Replied(Reply(calls=(call,), model=self._program.name), spent)

    async def _run(self, page_url: str, cdp_url: str) -> None:
        self._stages.current = "judge"
        told = {"TRIAL_PAGE_URL": page_url, "TRIAL_CDP_URL": cdp_url}
        told["TRIAL_UTTERANCE"] = self._utterance.text.replace("\0", "")
        seconds = self._utterance.max_seconds or self._program.seconds
        self._answer = await run_program(self._program.command, told, seconds)

    def _that_count(self, made: list[OutsideCall]) -> list[OutsideCall]:
        """A click counts against an utterance only if the expected tool was never called."""
        if self._utterance.kind == "goal":
            return made
        clicks = [
            each for each in made if each.name in ACTIONS and not each.offered.named(each.name)
        ]
        calls = [each for each in made if each not in clicks]
        called = {tool.suite_name for each in calls if (tool := each.offered.named(each.name))}
        expected = self._utterance.expected
        uncalled = {call.tool for call in expected.calls()} - called
        if self._utterance.kind != "control" and not expected.needs_any(uncalled):
            return calls
        began = self._utterance.kind == "control" or any(c.tool in called for c in expected.calls())
        return calls + clicks[:1] if began else clicks[:1] + calls

    async def list_tools(self, needed: list[ExpectedCall]) -> Manifest:
        return self._left[0].offered if self._left else await self._page.list_tools(needed)

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned:
        assert self._current
        return self._current.returned

    async def act(self, call: Call) -> Returned:
        return Returned("completed", "done")

    async def observe(self, *, closely: bool) -> Observed:
        """The page can be looked at only once the program has ended, so after its last call."""
        return (
            Observed(("(not observed)",))
            if self._left
            else await self._page.observe(closely=closely)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._page, name)
