"""Goals as a suite writes them, and as the `simulations.json` of webmcp-evals does."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, RootModel, model_validator

from sweeper.files.documents import by_key
from sweeper.files.places import Mistake, Steps
from sweeper.files.text import Lowered
from sweeper.suite.formats.checks import CheckPart, Conversing, Verified
from sweeper.suite.formats.parts import (
    Entries,
    OptionalText,
    Part,
    Text,
    Utterances,
    filled,
    numbered,
)
from sweeper.suite.types import Message, SetupCall, Utterance

_MOST_TURNS = 100
_USUAL_TURNS = 6


class Bounded(Part):
    max_turns: Annotated[int | None, Field(ge=1, le=_MOST_TURNS, strict=True)] = Field(
        None, description="The most messages of the person."
    )
    max_duration_ms: Annotated[float | None, Field(gt=0, strict=True)] = Field(
        None, description="The deadline of the conversation."
    )

    def limits(self, usual_turns: int | None) -> dict[str, Any]:
        """The fields of an Utterance that limit a goal's turns and time."""
        seconds = self.max_duration_ms and self.max_duration_ms / 1000
        return {"max_turns": self.max_turns or usual_turns, "max_seconds": seconds}


class GoalTerms(Bounded, Verified, Conversing):
    """What a goal has beside the keys of any utterance."""

    scenario: OptionalText = Field(None, description="The person's situation, for --user-model.")
    criteria: OptionalText = Field(None, description="What --grader must find in the transcript.")

    def check(self, text: str | None) -> None:
        if bool(text) == bool(self.scenario):
            raise Mistake('a goal needs exactly one of "text" and "scenario".')
        if not (filled(self.verify) or self.criteria):
            raise Mistake('a goal needs "verify" or "criteria", or it could never fail. Add one.')
        if self.scenario and filled(self.replies):
            raise Mistake('in a "scenario" a model gives the replies. Remove "replies".')

    def terms(self, steps: Steps) -> dict[str, Any]:
        """The fields of an Utterance that brief, check and limit a goal."""
        told = {"scenario": self.scenario, "criteria": self.criteria, "verify": self.checks(steps)}
        return told | self.limits(_USUAL_TURNS if self.scenario else None)


class SimulatedCall(Part):
    function_name: Text
    arguments: dict[str, Any] = Field({})


class Assertion(Part):
    type: Annotated[Literal["dom"], Lowered] = "dom"
    selector: Text
    expect: CheckPart

    @classmethod
    def longhand(cls, given: Any) -> Any:
        """The selector goes in with what is expected of it, as in `verify`."""
        keys = {key.strip().lower(): key for key in given} if isinstance(given, dict) else {}
        if {"expect", "selector"} <= keys.keys() and isinstance(
            expect := given[keys["expect"]], dict
        ):
            if not by_key(expect).keys() & {"exists", "count", "text", "attribute"}:
                raise Mistake(
                    'expects nothing known. Add "exists", "count", "text" or "attribute".', "expect"
                )
            if expect.get("text", "") is None:
                # There, no text means that nothing matches.
                expect = {"exists": False}
            return given | {keys["expect"]: expect | {"selector": given[keys["selector"]]}}
        return given


class Simulation(Bounded):
    name: OptionalText = None
    url: OptionalText = None
    setup: Entries[SimulatedCall] = Field([])
    user_scenario: OptionalText = None
    user_message: OptionalText = None
    assertions: Entries[Assertion] = Field([])
    success_criteria: OptionalText = None
    note: Any = None

    @model_validator(mode="after")
    def _can_start_and_fail(self) -> Self:
        if bool(self.user_scenario) == bool(self.user_message):
            raise Mistake('needs exactly one of "userScenario" and "userMessage".')
        if not (filled(self.assertions) or self.success_criteria):
            raise Mistake('needs "assertions" or "successCriteria", or it could never fail.')
        return self

    def utterance(self, given_id: str, steps: Steps) -> Utterance:
        said = (Message(kind="user", content=self.user_message),) if self.user_message else ()
        checks = (
            a.expect.check((*steps, "assertions", at), of_source=True)
            for at, a in numbered(self.assertions)
        )
        return Utterance(
            id=given_id,
            kind="goal",
            messages=said,
            url=self.url,
            setup=tuple(
                SetupCall(tool=c.function_name, args=c.arguments) for c in filled(self.setup)
            ),
            scenario=self.user_scenario,
            criteria=self.success_criteria,
            verify=tuple(checks),
            **self.limits(1),
        )


def is_simulation(entry: Any) -> bool:
    return bool(by_key(entry).keys() & {"userscenario", "usermessage", "successcriteria"})


SimulationsFile = RootModel[Utterances[Simulation]]
