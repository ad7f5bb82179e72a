"""Finds arguments with which one tool works in one place."""

import datetime
import re
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from sweeper.exploring.attempts import Attempts
from sweeper.exploring.examples import (
    MOST_PARAMETERS,
    Examples,
    as_kind,
    holds_a_password,
    is_an_id,
    kind_of,
)
from sweeper.exploring.found import Case, Findings, FoundTool, Place
from sweeper.exploring.known import Known, offered_in
from sweeper.exploring.links import signs_out
from sweeper.lint.shape import Shape
from sweeper.recording.gist import is_bad_news
from sweeper.scoring.evidence.claims import VERB_KEYS, commits, leaves, words_of
from sweeper.scoring.evidence.results import unwrapped
from sweeper.scoring.facts import Survey
from sweeper.suite.manifest import Tool
from sweeper.suite.types import SetupCall
from sweeper.trial.attempt import Attempted

_UNDOING = {"remove", "delete", "clear", "reset", "undo", "empty", "cancel", "drop", "discard"}
_AGREEING = re.compile(r"(?i)\W*(yes|ok(ay)?|confirm|approve|accept|allow|continue|proceed)\b")
_REFUSING = re.compile(r"(?i)\W*(no\b|cancel\W*$|close\W*$|deny|back|keep|not now|×|$)")
_NOT_FOUND = re.compile(r"(?i)\bnot found\b|^(no|0) (\w+ ){0,2}(results|matches|found)\b|\b404\b")
_MOST_TRIES = 5
_TYPED = " on this command line: with no reset, a saved one does not count."
_PLAYS_TO_TRUST = 5


def verbs_of(tool: str, arguments: dict[str, Any]) -> set[str]:
    """A tool may take what it is to do as an argument."""
    return {
        *words_of(tool),
        *(w for key in VERB_KEYS for w in words_of(str(arguments.get(key, "")))),
    }


def undoes(tool: str, arguments: dict[str, Any] | None = None) -> bool:
    return not _UNDOING.isdisjoint(verbs_of(tool, arguments or {}))


def shape_of(tool: Tool) -> Shape:
    return Shape.of([tool.input_schema], tool.object_schema or {})


def why_not_to_call(tool: Tool, attempts: Attempts) -> str | None:
    if flag := attempts.flag_lacking(tool):
        is_grave = flag == "--allow-consequential"
        why = "It is consequential" if is_grave else "It may write"
        if "form" in tool.annotations and "autosubmit" not in tool.annotations:
            why, flag = "It is a form that a person sends", "--allow-consequential"
        return f"{why}. Pass {flag}" + ("." if attempts.settings.reset else _TYPED)
    if signs_out(tool.suite_name):
        return "It would end the login."
    shape = shape_of(tool)
    if any(holds_a_password(n, shape.properties.get(n) or Shape([], {})) for n in shape.required):
        return "It takes a password, and a made-up one might lock the account."
    return None


@dataclass
class CallFinder:
    attempts: Attempts
    findings: Findings
    today: datetime.date

    def examples(self, tool: Tool, place: Place, survey: Survey) -> Examples:
        used, shown, name = Known(), Known(), tool.suite_name
        for step in reversed(place.setup):
            used.note(step.tool, step.args if isinstance(step, SetupCall) else {})
        shown.note_page(survey)

        def seen(parameter: str) -> list[Any]:
            anywhere = self.findings.known.like(parameter, name)
            here = shown.like(parameter, name, same_name=True)
            return list(
                dict.fromkeys((*anywhere[:2], *here[:2], *anywhere, *shown.like(parameter, name)))
            )

        invents = commits(name) or words_of(name)[:1] in (["add"], ["rename"], ["update"], ["set"])
        given = Known() if invents and not undoes(name) else used
        # With several parameters, nothing says which of them a quotation is for.
        about = tool.description if len(tool.parameters) == 1 else ""
        return Examples(
            self.today, seen, lambda parameter: given.like(parameter, name)[:2], invents, about
        )

    async def find(
        self, found: FoundTool, place: Place, survey: Survey, *, variant: int = 0
    ) -> Case:
        """The first that tells, or else the best. Variant 0 gives all that it can, and 1 little."""
        shape, examples = shape_of(found.tool), self.examples(found.tool, place, survey)
        names = dict.fromkeys((*shape.required, *shape.properties))
        shapes = {name: shape.properties.get(name) or Shape([], {}) for name in names}
        values = {
            name: own
            for name in islice(names, MOST_PARAMETERS)
            if not holds_a_password(name, shapes[name]) and (own := examples.of(name, shapes[name]))
        }
        for name, own in values.items():
            # What the set-up has used is all that there is to act on.
            skipped = 0 if examples.given(name) else variant % len(own)
            values[name] = own[skipped:] + own[:skipped]
            if name in VERB_KEYS and not variant:
                values[name].sort(key=lambda verb: undoes(str(verb)))
        required = [name for name in values if name in shape.required]
        optional = [name for name in values if name not in required]
        singly = [[*required, name] for name in optional[:3] if not required and len(optional) > 1]
        plans = (
            [[*values], *singly[:2], required]
            if not variant
            else [required, *singly[::-1], [*values]]
        )
        plans, tried = list({tuple(plan): plan for plan in plans}.values()), list[Case]()
        for _ in range(_MOST_TRIES - variant):
            case = await self.try_with(found, place, _unlike({n: values[n] for n in plans[0]}))
            is_a_repeat = variant and any(case.arguments == c.arguments for c in found.cases)
            if case.attempted.effect.url and _guesses_an_id(case, examples):
                # A page may open for any id. A real one is tried once the site has shown it.
                return replace(case, is_telling=False)
            tried.append(case)
            if (case.is_telling and not is_a_repeat) or case.attempted.status not in (
                "completed",
                "failed",
            ):
                return case
            told = f"{case.attempted.failure} {case.attempted.result}"[:2000]
            blamed = [name for name in plans[0] if _is_blamed(name, case, told)]
            if len(tried) > 1 and (dropped := set(blamed) - set(required)):
                plans = [[name for name in plan if name not in dropped] for plan in plans]
                continue
            if len(plans) > 1 and not any(len(values[name]) > 1 for name in blamed):
                plans.pop(0)
                continue
            for name in blamed or plans[0]:
                offered = (
                    [as_kind(v, kind_of(shapes[name])) for v in offered_in(told)] if blamed else []
                )
                new = [v for v in offered if all(v != c.arguments.get(name) for c in tried)]
                values[name] = [*new[:1], *values[name][1:], values[name][0]]
        return min(tried, key=lambda case: (not case.works, not case.attempted.is_only_unproven))

    async def try_with(self, found: FoundTool, place: Place, arguments: dict[str, Any]) -> Case:
        name, before = found.tool.suite_name, self.attempts.made
        attempt = place.attempt(call=SetupCall(tool=name, args=arguments), frame=found.frame)
        attempted = await self.attempts(attempt)
        found.tries += self.attempts.made > before
        found.failures += bool(attempted.failure) and not attempted.is_only_unproven
        if attempted.status == "not_approved" and (button := self._answer_to(found, attempted)):
            approved = await self.attempts(attempt.model_copy(update={"approve": {name: button}}))
            if not approved.failure:
                self.attempts.approve[name] = self.findings.approve[name] = button
                attempted = approved
        if not attempted.failure:
            self.findings.known.note(name, attempted.result)
        return Case(place, arguments, attempted, _tells(name, arguments, place, attempted))

    async def repeated(self, found: FoundTool, case: Case) -> Case:
        """A call that works after others have failed may be luck, as in a game."""
        if case.attempted.effect.writes and not self.attempts.settings.reset:
            return case
        call = SetupCall(tool=found.tool.suite_name, args=case.arguments)
        attempt = case.place.attempt(call=call, frame=found.frame, surveys=False)
        for _ in range(_PLAYS_TO_TRUST):
            if failure := (await self.attempts(attempt, again=True)).failure:
                told = f"one did, and then {failure}"
                return Case(case.place, case.arguments, Attempted(status="unsteady", failure=told))
        return case

    def _answer_to(self, found: FoundTool, attempted: Attempted) -> str | None:
        """The button, among those that the call has brought, with which a person would agree."""
        if not self.attempts.settings.allow_consequential:
            return None
        old = {button.selector for button in found.state.survey.buttons}
        new = [
            b
            for b in attempted.survey.buttons
            if b.selector not in old and not _REFUSING.match(b.words)
        ]
        verb = words_of(found.tool.suite_name)[:1]
        agreeing = (b for b in new if _AGREEING.match(b.words) or verb == words_of(b.words)[:1])
        return next((button.selector for button in agreeing), None)


def _unlike(values: dict[str, list[Any]]) -> dict[str, Any]:
    """The first of each. Two that have the same to choose from differ, as `from` and `to` must."""
    found: dict[str, Any] = {}
    for name, own in values.items():
        twins = (found[other] for other in found if own[1:2] and own[1] in values[other])
        taken = [each for each in twins if not isinstance(each, bool)]
        found[name] = next((value for value in own if value not in taken), own[0])
    return found


def _guesses_an_id(case: Case, examples: Examples) -> bool:
    ids = ((name, value) for name, value in case.arguments.items() if is_an_id(name))
    return case.works and any(
        str(value) not in map(str, examples.seen(name)) for name, value in ids
    )


def _is_blamed(name: str, case: Case, told: str) -> bool:
    value = str(case.arguments[name])
    names = re.search(rf"(?i)\b{'.?'.join(map(re.escape, words_of(name) or [name]))}\b", told)
    return not (case.works or case.attempted.is_only_unproven) and bool(
        names or (len(value) > 2 and value in told)
    )


def _tells(name: str, arguments: dict[str, Any], place: Place, attempted: Attempted) -> bool:
    if attempted.failure:
        return False
    effect, said = attempted.effect, [value for _, value in leaves(unwrapped(attempted.result))]
    if any(isinstance(text, str) and len(text) < 200 and is_bad_news(text) for text in said[:3]):
        return False
    if any(len(line) < 80 and _NOT_FOUND.search(line) for line in effect.came):
        return False
    if undoes(name, arguments):
        has_work = effect.is_visible and any(isinstance(step, SetupCall) for step in place.setup)
        return bool(
            has_work
            or effect.writes
            or effect.stored
            or effect.url
            or (effect.went and not effect.came)
        )
    is_empty = [] in said and sum(map(bool, said)) <= 3
    return bool(effect.writes or effect.stored or effect.url) or not is_empty
