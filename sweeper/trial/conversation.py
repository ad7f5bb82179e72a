"""One trial in progress: the page, the judge, and what has passed between them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sweeper.recording.model import Watch
from sweeper.scoring.choice import is_one_of, score_absence
from sweeper.scoring.evidence.checks import check_records
from sweeper.scoring.facts import Checked
from sweeper.scoring.rubric import Rubric, Score
from sweeper.scoring.transcript import PlayedStep, Transcript
from sweeper.suite.cells import unreadable_cells
from sweeper.suite.manifest import Manifest
from sweeper.suite.passwords import remember_arguments, remember_utterance
from sweeper.suite.types import ExpectedCall
from sweeper.trial.agents.asking import Ask, turns_of
from sweeper.trial.agents.helpers import Helpers
from sweeper.trial.agents.views import ACTIONS, LOOK_UP, MOST_NAMES, offered_in, schema_of
from sweeper.trial.page import Page
from sweeper.trial.stages import TrialFailed
from sweeper.trial.watcher import Watcher
from sweeper_judge.protocol import Call


@dataclass
class Conversation:
    rubric: Rubric
    page: Page
    judge: Ask
    helpers: Helpers = field(default_factory=Helpers)
    restart_deadline: Callable[[float | None], None] = lambda _: None
    """Gives the trial this many seconds from now, or with None its usual time again."""
    watch: Watch | None = None
    transcript: Transcript = field(default_factory=Transcript)
    queued: list[Call] = field(default_factory=list)
    """The calls of the last reply that have not been taken."""
    checked_before: Checked | None = None

    def __post_init__(self) -> None:
        self.scripted_replies = iter(self.rubric.utterance.replies)
        self.watcher = Watcher(self.watch, self.rubric.utterance, self.page, self.transcript)
        self.unrun = "" if self.rubric.outside else "; it was not run"
        """Ends the reason for a call that is refused. An outside program has made its own."""

    async def open(self, needed: list[ExpectedCall]) -> Manifest:
        """Load the page and run the set-up. Any one of `needed` is worth waiting for."""
        utterance = self.rubric.utterance
        remember_utterance(utterance)
        offered = await self.page.open(utterance.url, utterance, needed)
        remember_utterance(utterance, offered)
        if problem := next(unreadable_cells(utterance, offered), None):
            raise TrialFailed("bad_check", problem, fatal=True)
        self.transcript.first_tools = offered
        return offered

    async def absence_of(self, missing: list[ExpectedCall], offered: Manifest) -> Score:
        absent = await self.page.explain_absence(missing)
        return score_absence(absent, missing, offered, self.rubric, self.transcript)

    async def ask_until_it_calls(self, shown: Manifest) -> None:
        """Ask the judge, and again for as long as it calls nothing and the person has a reply."""
        await self.ask(shown)
        while not self.has_a_call and (said := next(self.scripted_replies, None)):
            self.transcript.steps[-1].said = said
            await self.ask(shown)

    @property
    def has_a_call(self) -> bool:
        """Whether the last reply has one left, readable or not."""
        return bool(self.queued or self.transcript.last_reply.malformed)

    async def ask(self, shown: Manifest) -> None:
        """Get the next reply that does more than ask for schemas, and queue its calls."""
        view, steps = self.rubric.view, self.transcript.steps
        for _ in range(MOST_NAMES + 1):
            viewed = await self.page.view() if view == "page" else None
            turns = turns_of(self.rubric.utterance.messages, self.transcript, viewed)
            replied = await self.judge(turns, offered_in(view, shown, [s.looked_up for s in steps]))
            steps.append(PlayedStep(shown, replied, viewed))
            for call in replied.reply.calls:
                remember_arguments(shown.named(call.name), call.arguments, shown)
            looks_up = view == "brief" and not shown.named(LOOK_UP)
            asked = [call for call in replied.reply.calls if looks_up and call.name == LOOK_UP]
            self.queued = [call for call in replied.reply.calls if call not in asked]
            for call in asked:
                step = self._step_for(call, shown)
                step.looked_up = str(call.arguments.get("name"))
                step.answer = schema_of(shown.named(step.looked_up))
            if self.has_a_call or not asked:
                return

    def take_call(self, shown: Manifest, wanted: list[ExpectedCall]) -> tuple[Call, PlayedStep]:
        """Make a step of the first queued call, under the label that `wanted` has for its tool."""
        step = self._step_for(call := self.queued.pop(0), shown)
        if tool := shown.named(call.name):
            labels = (each.label for each in wanted if is_one_of(tool, [each], shown))
            step.label = next(labels, None) or shown.label(tool)
        elif self.rubric.view == "page" or self.rubric.outside:
            step.acted = call.name in ACTIONS
        return call, step

    def bypassed(self, call: Call, when: str) -> Score:
        return Score("bypassed", f"worked the page with {call.name} {when}{self.unrun}")

    async def check_before(self) -> None:
        if checks := self.rubric.utterance.verify:
            self.checked_before = await self.page.read_checks(checks, None)
            self.transcript.checks = check_records(checks, self.checked_before, None)

    async def wrong_state(self) -> Score | None:
        """The miss, if a `verify` check fails now. They are not read after a call left undone."""
        checks, transcript = self.rubric.utterance.verify, self.transcript
        if not checks or not all(step.executed for step in transcript.steps if step.returned):
            return None
        after = await self.page.read_checks(checks, self.checked_before)
        if after.error_page:
            return Score("exec_error", after.error_page)
        transcript.checks = check_records(checks, self.checked_before, after)
        failed = [f"{c.check}: {c.detail}" for c in transcript.checks if c.status == "failed"]
        return Score("wrong_state", "; ".join(failed)) if failed else None

    def _step_for(self, call: Call, shown: Manifest) -> PlayedStep:
        steps = self.transcript.steps
        if steps[-1].call:
            steps.append(PlayedStep(shown))
        steps[-1].call = call
        return steps[-1]
