"""The part of the scorer that goes through a transcript, whatever the kind of utterance."""

from dataclasses import dataclass, replace
from typing import TypeVar

from sweeper.errors import near_name
from sweeper.suite.manifest import Manifest
from sweeper.suite.matching import mismatches
from sweeper.suite.types import ExpectedCall, Value
from sweeper.trial.agents.views import ACTIONS, LOOK_UP, MOST_NAMES, schema_of
from sweeper.trial.evidence.checks import check_records
from sweeper.trial.evidence.proof import Doubt
from sweeper.trial.score_call import either
from sweeper.trial.scoring import (
    AskJudge,
    ExplainAbsence,
    Move,
    ObservePage,
    OpenPage,
    ReadChecks,
    Rubric,
    Score,
    ScoredStep,
    Scoring,
    ViewPage,
)
from sweeper.trial.transcript import (
    Absent,
    Checked,
    Entry,
    Observed,
    Replied,
    Transcript,
    Viewed,
)
from sweeper_judge.protocol import Call, Reply

UNREADABLE = "(unreadable)"

Wanted = TypeVar("Wanted", bound=Entry)


@dataclass
class Unfinished(Exception):
    move: Move


def unproven(doubt: Doubt, subject: str | None) -> Score:
    return Score("ok", f"{subject} {doubt.text}", unproven=doubt.code)


class Reader:
    """One pass over a transcript, in the order in which a trial is played."""

    def __init__(self, transcript: Transcript, rubric: Rubric) -> None:
        self.found = Scoring(OpenPage([]))
        self.queued: list[Call] = []
        """The calls of the last reply that have not been looked at."""
        self._steps = self.found.steps
        self._entries = iter(transcript)
        self._rubric = rubric
        self._expectation = rubric.expectation
        self._replies = iter(rubric.utterance.replies)
        self._last = Reply()
        self._before: Checked | None = None
        self._unrun = "" if rubric.outside else "; it was not run"

    def read(self) -> Score:
        """Raises Unfinished."""
        raise NotImplementedError

    def _next(self, kind: type[Wanted], move: Move) -> Wanted:
        """The next entry of this kind, which `move` would bring. Others are passed over."""
        for entry in self._entries:
            if isinstance(entry, kind):
                return entry
        raise Unfinished(move)

    def _converse(self, shown: Manifest) -> None:
        """Ask the judge, and again for as long as it calls nothing and the person has a reply."""
        self._reply(shown)
        while not (self.queued or self._last.malformed) and (said := next(self._replies, None)):
            self._steps[-1].said = said
            self._reply(shown)

    def _reply(self, shown: Manifest) -> None:
        """The next reply that does more than ask for schemas."""
        view = self._rubric.view
        for _ in range(MOST_NAMES + 1):
            viewed = self._next(Viewed, ViewPage()) if view == "page" else None
            replied = self._next(Replied, AskJudge(shown, viewed))
            self._steps.append(ScoredStep(shown, replied, viewed))
            self._last, self.queued = replied.reply, list(replied.reply.calls)
            looks_up = view == "brief" and not shown.named(LOOK_UP)
            asked = [call for call in self.queued if looks_up and call.name == LOOK_UP]
            self.queued = [call for call in self.queued if call not in asked]
            for call in asked:
                step = self._step_for(call, shown)
                step.looked_up = str(call.arguments.get("name"))
                step.answer = schema_of(shown.named(step.looked_up))
            if self.queued or self._last.malformed or not asked:
                return

    def _step_for(self, call: Call, shown: Manifest) -> ScoredStep:
        if self._steps[-1].call:
            self._steps.append(ScoredStep(shown))
        self._steps[-1].call = call
        return self._steps[-1]

    def _take_call(self, shown: Manifest) -> tuple[Call, ScoredStep]:
        step = self._step_for(call := self.queued.pop(0), shown)
        if tool := shown.named(call.name):
            wanted = self._expectation.next_calls()
            labels = (each.label for each in wanted if shown.find(each.tool, each.frame) is tool)
            step.label = next(labels, None) or shown.label(tool)
        elif self._rubric.view == "page" or self._rubric.outside:
            step.acted = call.name in ACTIONS
        return call, step

    def _bypassed(self, call: Call, when: str) -> Score:
        return Score("bypassed", f"worked the page with {call.name} {when}{self._unrun}")

    def _check_before(self) -> None:
        if checks := self._rubric.utterance.verify:
            self._before = self._next(Checked, ReadChecks(checks, before=True))
            self.found.checks = check_records(checks, self._before, None)

    def _observe(self, closely: bool) -> Observed:
        return self._next(Observed, ObservePage(closely))

    def _wrong_state(self) -> Score | None:
        checks = self._rubric.utterance.verify
        calls = (step for step in self._steps if step.returned)
        if not checks or not all(step.executed for step in calls):
            return None
        after = self._next(Checked, ReadChecks(checks, before=False))
        if after.error_page:
            return Score("exec_error", after.error_page)
        self.found.checks = check_records(checks, self._before, after)
        failed = [f"{c.check}: {c.detail}" for c in self.found.checks if c.status == "failed"]
        return Score("wrong_state", "; ".join(failed)) if failed else None

    def _wrong_answer(self) -> Score | None:
        if not self._rubric.needs_answer or any(step.made_up for step in self._steps):
            return None
        if self._last.calls or self._last.malformed or not self._last.text.strip():
            return Score("wrong_answer", "the judge gave the person no closing answer")
        expected = self._rubric.utterance.answer
        faults = mismatches(expected.value, self._last.text, "the answer") if expected else []
        return Score("wrong_answer", "; ".join(faults)) if faults else None

    def _leave_undone(self, step: ScoredStep, mock: Value | None = None) -> None:
        """For a call that was held back or not approved."""
        assert step.returned
        status, why = step.returned.status, step.returned.error
        step.made_up = mock is None
        step.answer = mock.value if mock else step.returned.result or {}
        if status == "not_approved":
            step.doubt = Doubt("not_approved", why)
        elif why:
            step.doubt = Doubt("held_back", why)
        elif self._rubric.utterance.expects_an_effect:
            told = "was not run, and the suite expects more than the choice"
            step_out = (
                "Leave out --no-execute and --manifest"
                if not self._rubric.executes
                else "Remove execute: false"
            )
            step.doubt = Doubt("held_back", f"{told}. {step_out}")

    def _unchecked(self) -> Score | None:
        """The pass of a trial in which a call was left undone, or the checks were not run."""
        asked = self._rubric.utterance
        # A look-up that was left undone matters only if something is to be checked afterwards.
        rests_on_all = asked.verify or asked.answer or asked.kind == "goal"
        for step in self._steps:
            if step.doubt and not step.executed and (step.graded or rests_on_all):
                return unproven(step.doubt, step.label)
        if any(check.status == "not_run" for check in self.found.checks):
            cause = (
                "Leave out --no-execute and --manifest"
                if not self._rubric.executes
                else "The page left for a blocked host, so name it in --allow-host"
            )
            return unproven(Doubt("held_back", f"were not run. {cause}"), "the checks")
        return None

    def _checks_prove(self) -> bool:
        """Whether some `verify` check holds that did not before."""
        checks = self.found.checks[: len(self._rubric.utterance.verify)]
        return any(check.status == "held" and not check.held_before for check in checks)

    def _required(self) -> list[ExpectedCall]:
        return [call for call in self._expectation.next_calls() if not call.optional]

    def _absent(self, offered: Manifest) -> Score:
        missing = self._required()
        absent = self._next(Absent, ExplainAbsence(missing))
        names = either(missing) or "tools"
        others = {tool.suite_name for tool in offered.tools} - self._rubric.utterance.tools()
        near = next(filter(None, (near_name(call.tool, sorted(others)) for call in missing)), None)
        elsewhere = "if it is on another route, give the suite that url" * (
            not self._steps and bool(missing)
        )
        hint = absent.detail or (near and f"is it now called {near}?") or elsewhere
        found = {
            "missing": Score(
                "not_registered", f"the settled page has no {names}{hint and '; '}{hint}"
            ),
            "withheld": Score("not_registered", f"this arm withholds {names}"),
            "hidden": Score("not_registered", f"{names} is annotated for debugging, so is hidden"),
            "unsupported": Score("not_supported", absent.detail),
            "undiscovered": Score(
                "not_discovered", f"the page lists {names} but the browser does not"
            ),
        }[absent.kind]
        if any(step.returned and not step.executed for step in self._steps):
            return Score(found.outcome, f"{found.reason}; an earlier call was not executed")
        return replace(found, cause=absent.cause)
