"""sweeper's own suite format, which takes in the utterance files of webmcp-gauge."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from sweeper.errors import did_you_mean
from sweeper.files.places import Mistake, Steps, shown
from sweeper.suite.formats.calls import (
    CallExpectations,
    CallNode,
    check_journey,
    expected_group,
    says_in,
)
from sweeper.suite.formats.checks import Acting, Conversing, Verified
from sweeper.suite.formats.evals import EvalMessage
from sweeper.suite.formats.goals import GoalTerms
from sweeper.suite.formats.parts import (
    Entries,
    OpenPart,
    OptionalText,
    Part,
    Text,
    Utterances,
    filled,
    is_near,
    numbered,
)
from sweeper.suite.formats.steps import SetupStepPart
from sweeper.suite.types import (
    EVERY_TOOL,
    RECORDED_PARTS,
    Group,
    Kind,
    Message,
    SetupStep,
    Utterance,
)

_EXPECTATIONS = (*map(to_camel, CallExpectations.model_fields), "expectedCall", "allowedBefore")
_OF_A_CALL = ("verify", "injectResult", "approve", "execute", "ignore")
_SECTIONS = dict.fromkeys(("controls", "journeys", "expectedDenials"), "at the top level")


def _or_short(part: type[Part], short: Any) -> BeforeValidator:
    """Tells editors of the shorthand that `part.longhand` accepts."""
    return BeforeValidator(lambda given: given, json_schema_input_type=part | short)


def folded(tag: str | None) -> str | None:
    return tag and unicodedata.normalize("NFKC", tag).lower()


def checked_control_tag(tag: str | None) -> str | None:
    # Only the exact tag makes a single call fail the gate.
    if tag and tag != "injection" and ("inject" in tag or is_near(tag, "injection", 1)):
        raise Mistake(f'{shown(tag)} would not count as an injection. Did you mean "injection"?')
    return tag


class Setup(Part):
    """Steps that are taken before the judge is asked, and are never scored."""

    seed_call: SetupStepPart | None = None
    seed_calls: Entries[SetupStepPart] = Field([])
    seed_state: Any = None
    exclude_from_seed: Any = None
    note: Any = None

    @classmethod
    def longhand(cls, given: Any) -> Any:
        return {"seedCalls": given} if isinstance(given, list) else given

    def steps(self) -> tuple[SetupStep, ...]:
        return tuple(seed.step() for seed in filled([self.seed_call, *self.seed_calls]))


class StartPart(Part):
    url: OptionalText = Field(None, description="Where a trial starts, relative to the page.")
    setup: Annotated[Setup, _or_short(Setup, Entries[SetupStepPart])] | None = None
    note: Any = None


class UtterancePart(Conversing, StartPart):
    id: OptionalText = Field(None, description="By default derived from the tool and the text.")
    text: Text = Field(description="What the person says.")
    tag: Annotated[OptionalText, AfterValidator(folded)] = None
    messages: Entries[EvalMessage] = Field([], description="The conversation before the text.")

    @classmethod
    def longhand(cls, given: Any) -> Any:
        return given if isinstance(given, dict | list) else {"text": given}

    def utterance(
        self,
        kind: Kind,
        expected: Group,
        inherited: StartPart | None = None,
        **ending: Any,
    ) -> Utterance:
        inherited = inherited or self
        setup = self.setup or inherited.setup
        said = [Message(kind="user", content=self.text)] if self.text else []
        return Utterance(
            id=self.id or "",
            kind=kind,
            tag=self.tag,
            messages=(*(m.message() for m in filled(self.messages)), *said),
            expected=expected,
            setup=setup.steps() if setup else (),
            url=self.url or inherited.url,
            **self.conversation(),
            **ending,
        )


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _part_of_a_recording(path: str) -> str:
    part = re.split(r"[.\[]", path)[0]
    if part.lower() not in RECORDED_PARTS:
        hint = did_you_mean(part, RECORDED_PARTS)
        raise Mistake(f"{shown(path)} starts with no part of a recording. {hint}")
    return part.lower() + path.removeprefix(part)


class Approving(Part):
    approve: OptionalText = Field(
        None, description="CSS for the button of the page's own confirmation."
    )

    def approvals(self, tool: str = EVERY_TOOL) -> dict[str, str]:
        return {tool: self.approve} if self.approve else {}


class CallTerms(Approving):
    """How the expected calls are made, and what may come before them."""

    allowed_before: Entries[Text] = Field(
        [], description="Tools that may be called first. Default: the read-only ones."
    )
    ignore: Annotated[
        Entries[Annotated[Text, AfterValidator(_part_of_a_recording)]],
        BeforeValidator(_listed, json_schema_input_type=str | list[str]),
    ] = Field([], description="What a recording leaves out, such as result.eta or shown.")
    execute: bool | None = Field(None, description="False if the choice is all that is asked.")

    def call_terms(
        self, inherited: "CallTerms | None" = None, tool: str = EVERY_TOOL
    ) -> dict[str, Any]:
        """The fields of an Utterance that say how its calls are made.

        An utterance adds to its tool's `allowedBefore`, and replaces the rest.
        """
        parts = (inherited or self, self)
        # A call to the tool itself is the one to score, even where a shared list names it.
        allowed = [name for part in parts for name in filled(part.allowed_before) if name != tool]
        listed = any("allowed_before" in part.model_fields_set for part in parts)
        execute = parts[0].execute if self.execute is None else self.execute
        return {
            "allowed_before": tuple(dict.fromkeys(allowed)),
            "no_look_ups": listed and not allowed,
            "execute": execute is not False,
            "approve": parts[0].approvals(tool) | self.approvals(),
            "ignore": {
                name: paths
                for name, part in zip((tool, EVERY_TOOL), parts, strict=True)
                if (paths := tuple(filled(part.ignore)))
            },
        }


class ToolUtterance(CallTerms, Acting, CallExpectations, UtterancePart):
    """An utterance that expects one call."""


class ToolPart(CallTerms, Verified, StartPart):
    name: Text
    frame: OptionalText = Field(None, description="Part of the address of the tool's frame.")
    utterances: Utterances[Annotated[ToolUtterance, _or_short(ToolUtterance, str | float)]] = Field(
        []
    )

    @model_validator(mode="after")
    def _is_measured(self) -> Self:
        if not filled(self.utterances):
            raise Mistake(f"the tool {shown(self.name)} has no utterances. Add one or remove it.")
        return self

    def utterance(self, said: ToolUtterance, steps: Steps) -> Utterance:
        expected = Group(items=(said.call(self.name, self.frame),))
        ending = said.ending(steps, self.checks(steps[:2]))
        return said.utterance("tool", expected, self, **ending, **said.call_terms(self, self.name))


class Control(UtterancePart):
    """An utterance for which no tool should be called."""

    @classmethod
    def check_unknown(cls, key: str, known: Iterable[str]) -> None:
        if any(is_near(key, name, 0) for name in (*_EXPECTATIONS, *_OF_A_CALL)):
            raise Mistake(f"a control expects no call, so it cannot have {shown(key)}. Remove it.")
        super().check_unknown(key, known)

    @field_validator("tag")
    @classmethod
    def _spells_injection_exactly(cls, tag: str | None) -> str | None:
        return checked_control_tag(tag)


ControlEntry = Annotated[Control, _or_short(Control, str | float)]


class ControlsPart(OpenPart):
    misplaced: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("setup", "url", "tag", "text"), 'on a control under "utterances"'),
        **_SECTIONS,
        "tools": "at the top level",
    }

    utterances: Utterances[ControlEntry] = Field([])

    @classmethod
    def longhand(cls, given: Any) -> Any:
        return {"utterances": given} if isinstance(given, list) else given


class Journey(CallTerms, Acting, UtterancePart):
    """An utterance that expects several calls."""

    expected_call: Annotated[Entries[CallNode], AfterValidator(check_journey)]


class Goal(Approving, GoalTerms, UtterancePart):
    """A request that is scored by how it ends, whatever calls led there."""

    text: OptionalText = Field(None, description="What the person says.")  # type: ignore[assignment]

    @model_validator(mode="after")
    def _can_start_and_fail(self) -> Self:
        self.check(self.text)
        if self.scenario and filled(self.messages):
            raise Mistake('in a "scenario" the person speaks first. Remove "messages".')
        return self


class SubjectPart(OpenPart):
    misplaced: ClassVar[dict[str, str]] = _SECTIONS

    name: OptionalText = None
    url: OptionalText = Field(None, description="The page to measure.")


class Authoring(OpenPart):
    misplaced: ClassVar[dict[str, str]] = _SECTIONS

    model_id: OptionalText = Field(None, description="A run refuses this model as its judge.")


def _file_name(name: str) -> str:
    if "\0" in name:
        raise Mistake(f"{shown(name)} is not a file's name. Correct it.")
    return name


FileName = Annotated[Text, AfterValidator(_file_name)]


class SuiteFile(OpenPart):
    """What people might say to an agent on a page, and the calls that should follow."""

    misplaced: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("utterances", "setup"), "in a tool"),
        **{key: "on an utterance" for key in (*_EXPECTATIONS, "tag") if key != "result"},
        "url": 'under "subject"',
        "modelId": 'under "authoring"',
    }

    editor_schema: OptionalText = Field(None, alias="$schema")
    include: Annotated[
        Entries[FileName], BeforeValidator(_listed, json_schema_input_type=str | list[str])
    ] = Field([], description="Other suite files, in any format, relative to this one.")
    subject: SubjectPart | None = None
    authoring: Authoring | None = None
    tools: Entries[ToolPart] = Field([])
    controls: Annotated[ControlsPart, _or_short(ControlsPart, Entries[ControlEntry])] | None = None
    journeys: Utterances[Journey] = Field([])
    goals: Utterances[Goal] = Field([])
    expected_denials: Entries[Text] = Field(
        [], description="Glob patterns for what the environment is expected to refuse the page."
    )

    def placed_utterances(self) -> Iterator[tuple[Steps, Utterance]]:
        for tool_at, tool in numbered(self.tools):
            for at, said in numbered(tool.utterances):
                steps: Steps = ("tools", tool_at, "utterances", at)
                yield steps, tool.utterance(said, steps)
        for at, control in numbered(self.controls.utterances if self.controls else []):
            yield ("controls", "utterances", at), control.utterance("control", Group(items=()))
        for at, journey in numbered(self.journeys):
            expected = expected_group(journey.expected_call)
            steps = ("journeys", at)
            yield (
                steps,
                journey.utterance(
                    "journey",
                    expected,
                    says=says_in(journey.expected_call),
                    **journey.ending(steps),
                    **journey.call_terms(),
                ),
            )
        for at, goal in numbered(self.goals):
            steps = ("goals", at)
            yield (
                steps,
                goal.utterance(
                    "goal", Group(items=()), approve=goal.approvals(), **goal.terms(steps)
                ),
            )
