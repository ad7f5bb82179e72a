"""Puts one tool through its inputs, and keeps each flaw that shows a second time."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from sweeper.exploring.calls import CallFinder, shape_of
from sweeper.exploring.found import Case, FoundTool, Place
from sweeper.exploring.links import page_of
from sweeper.files.places import shown
from sweeper.lint.rules import Finding, finding
from sweeper.probing.inputs import ABSENT, Input, inputs_for
from sweeper.probing.rules import READ_ONLY_FIX, Flaw, flaws_of, signature
from sweeper.recording.gist import Vocabulary, is_bad_news
from sweeper.recording.model import call_text
from sweeper.scoring.evidence.claims import leaves, seems_to_read
from sweeper.scoring.evidence.results import unwrapped
from sweeper.suite.types import PageStep, SetupCall
from sweeper.supervisor.unsaved import AT_ONCE
from sweeper.text.escaping import as_text, shortened, some
from sweeper.text.secrets import without_secrets
from sweeper.trial.attempt import Attempted

_MOST_HANGS = 2
_MOST_READERS = 3
_MOST_CONFIRMATIONS = 3
"""For one rule and parameter."""


def told_call(name: str, arguments: dict[str, Any], place: Place) -> str:
    steps = [s.label if isinstance(s, PageStep) else call_text(s.tool, s.args) for s in place.setup]
    where = f" on {page_of(place.url)}" if place.url else ""
    after = f" after {', '.join(steps)}" if steps else ""
    call, after = (shortened(without_secrets(t), 400) for t in (call_text(name, arguments), after))
    return call + where + after


@dataclass
class Examination:
    found: FoundTool
    finder: CallFinder
    findings: dict[tuple[str, str], Finding] = field(default_factory=dict)
    """By rule and parameter."""
    obstacle: str = ""
    """Why some of its calls could not be made."""
    _confirmations: list[tuple[str, str]] = field(default_factory=list)
    _hangs: int = 0

    @property
    def has_tried_it(self) -> bool:
        """Where no call has worked, only an error says something of the tool."""
        has_an_error = any(each.severity == "error" for each in self.findings.values())
        return (self.found.works or has_an_error) and not self.obstacle

    async def run(self) -> None:
        case, tool = self.found.cases[0], self.found.tool
        for other in self.found.other_routes:
            await self._judge(other.place, other.arguments, None, other.attempted, case.attempted)
        case = await self._smallest(case)
        await self._judge(case.place, case.arguments, None, case.attempted, case.attempted)
        if case.attempted.has_frozen:
            return
        examples = self.finder.examples(tool, case.place, self.found.state.survey)
        inputs = inputs_for(tool, case.arguments, examples)
        tried = await self._call_each(case, inputs)
        for given, got in tried:
            arguments = given.within(case.arguments)
            if arguments != case.arguments or given.kind == "invalid":
                await self._judge(case.place, arguments, given, got, case.attempted, case)
        for parameter in dict.fromkeys(given.parameter for given in inputs) if case.works else ():
            own = [(g, got) for g, got in tried if g.parameter == parameter and g.kind != "invalid"]
            await self._look_for_an_effect(case, own)
        if tool.is_read_only and case.works:
            await self._watch_others(case)

    def _step(self, case: Case) -> SetupCall:
        return SetupCall(tool=self.found.tool.suite_name, args=case.arguments)

    async def _call(self, place: Place, arguments: dict[str, Any], **how: bool) -> Attempted:
        call = SetupCall(tool=self.found.tool.suite_name, args=arguments)
        patient = how.get("patient", False)
        attempt = place.attempt(call=call, frame=self.found.frame, surveys=False, patient=patient)
        got = await self.finder.attempts(attempt, again=how.get("again", patient))
        if (
            got.status == "unreached"
            and (got := await self.finder.attempts(attempt, again=True)).status == "unreached"
        ):
            self.obstacle = got.failure
        self._hangs += got.has_frozen
        return got

    async def _smallest(self, case: Case) -> Case:
        """With only what is required, if that works too."""
        required = shape_of(self.found.tool).required
        least = {name: value for name, value in case.arguments.items() if name in required}
        if least == case.arguments:
            return case
        got = await self._call(case.place, least)
        if got.failure and case.works:
            if len(case.arguments.keys() - least.keys()) > 1:
                await self._judge(case.place, least, None, got, case.attempted)
            return case
        return Case(case.place, least, got)

    async def _call_each(
        self, case: Case, inputs: Sequence[Input]
    ) -> list[tuple[Input, Attempted]]:
        tried: list[tuple[Input, Attempted]] = []
        for at in range(0, len(inputs), AT_ONCE):
            batch = inputs[at : at + AT_ONCE]
            calls = (self._call(case.place, given.within(case.arguments)) for given in batch)
            tried += zip(batch, await asyncio.gather(*calls), strict=True)
            if self._hangs > _MOST_HANGS or self.obstacle:
                break
        return tried

    async def _judge(
        self,
        place: Place,
        arguments: dict[str, Any],
        given: Input | None,
        got: Attempted,
        base: Attempted,
        case: Case | None = None,
    ) -> None:
        tool = self.found.tool
        for flaw in flaws_of(tool, given, got, base):
            key = flaw.rule, flaw.parameter
            is_known = key in self.findings or (flaw.rule, "") in self.findings
            if is_known or self._confirmations.count(key) >= _MOST_CONFIRMATIONS:
                continue
            if flaw.rule not in ("opaque-error", "large-result", "unmarked-instructions"):
                self._confirmations.append(key)
                again = await self._call(place, arguments, patient=True)
                if key not in ((f.rule, f.parameter) for f in flaws_of(tool, given, again, base)):
                    continue
                # With no reset, an earlier call may have used up what this one needs.
                is_spent = (
                    case
                    and case.works
                    and base.effect.writes
                    and flaw.rule == "rejects-valid-input"
                )
                if (
                    case
                    and is_spent
                    and (await self._call(place, case.arguments, again=True)).failure
                ):
                    continue
            self._note(flaw, place, arguments)

    def _note(self, flaw: Flaw, place: Place, arguments: dict[str, Any]) -> None:
        label = self.found.label
        where = f"{label}.{flaw.parameter}" if flaw.parameter else label
        problem = flaw.problem[0].lower() + flaw.problem[1:]
        own = finding(flaw.rule, where, problem, flaw.fix, told_call(label, arguments, place))
        self.findings.setdefault((flaw.rule, flaw.parameter), own)

    def _have_no_effect(self, tried: Sequence[tuple[Input, Attempted]]) -> bool:
        tool = self.found.tool
        is_a_reader = tool.is_read_only or seems_to_read(tool.suite_name)
        worked = [(given, got) for given, got in tried if not got.failure]
        signatures = {signature(got, given, is_a_reader=is_a_reader) for given, got in worked}
        # A refusal of a value that the schema takes shows that the value is read.
        return len(worked) == len(tried) > 1 and len(signatures) == 1

    async def _look_for_an_effect(
        self, case: Case, tried: Sequence[tuple[Input, Attempted]]
    ) -> None:
        if not self._have_no_effect(tried):
            return
        said = [value for _, value in leaves(unwrapped(tried[0][1].result))]
        if ([] in said and len(said) < 5) or any(
            isinstance(text, str) and is_bad_news(text) for text in said[:2]
        ):
            # Nothing was found, whatever was asked.
            return
        # It may matter only beside the other arguments.
        inputs, full = [given for given, _ in tried], self.found.cases[0]
        others = full.arguments.keys() - case.arguments.keys() - {inputs[0].parameter}
        if others and not self._have_no_effect(await self._call_each(full, inputs[:4])):
            return
        # Or only once there is something to add to, or to replace.
        second = replace(case, place=case.place.then(self._step(case)))
        is_a_writer = not (self.found.tool.is_read_only or self.found.frame)
        later = await self._call_each(second, inputs[:4]) if is_a_writer else []
        if any(not got.failure for _, got in later) and not self._have_no_effect(later):
            return
        values = some("none" if each.value is ABSENT else shown(each.value) for each in inputs)
        problem = f"it gives the same result and effect with {values}"
        flaw = Flaw(
            "ignored-argument",
            inputs[0].parameter,
            problem,
            "Use it, or take it out of the schema.",
        )
        self._note(flaw, case.place, inputs[-1].within(case.arguments))

    async def _watch_others(self, case: Case) -> None:
        """After what only reads, the page and each tool that reads answer as they did."""
        if ("read-only-writes", "") in self.findings or self.found.frame:
            return
        after, attempts = case.place.then(self._step(case)), self.finder.attempts
        others = (
            f
            for f in self.finder.findings.tools.values()
            if f.tool.is_read_only and f.works and not f.frame
        )
        beside = [f for f in others if f is not self.found and f.cases[0].place == case.place]
        calls = [SetupCall(tool=f.tool.suite_name, args=f.cases[0].arguments) for f in beside]
        reload = PageStep(action="goto", target=page_of(self.found.state.survey.address))
        ways: dict[str, dict[str, Any]] = {
            "a second call": {"call": self._step(case), "surveys": False},
            **{call.tool: {"call": call, "surveys": False} for call in calls[:_MOST_READERS]},
            "the page, loaded again,": {"steps": (reload,)},
        }

        async def seen(place: Place, way: dict[str, Any], *, again: bool = False) -> str:
            got = await attempts(place.attempt(**way, afresh=True), again=again)
            told = as_text(got.result if "call" in way else got.survey.values)
            return "" if got.failure else Vocabulary(()).steady(told)

        for name, way in ways.items():
            first, second = await seen(case.place, way), await seen(after, way)
            if not (first and second) or first == second or "cach" in second.lower():
                continue
            turns = ((case.place, first), (after, second))
            if all([await seen(place, way, again=True) == told for place, told in turns]):
                pairs = enumerate(zip_longest(first, second))
                at = max(0, next(n for n, (one, other) in pairs if one != other) - 30)
                was, now = (shown(each[at : at + 70]) for each in (first, second))
                problem = f"it has readOnlyHint, but after it {name} gives {now}, and gave {was}"
                self._note(
                    Flaw("read-only-writes", "", problem, READ_ONLY_FIX), case.place, case.arguments
                )
                return
