"""What a suite file says of how a trial must end: `verify`, `answer` and their kin."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from sweeper.files.places import Mistake, Steps, place_of, shown
from sweeper.suite.formats.calls import ExpectedValue
from sweeper.suite.formats.parts import (
    Entries,
    OptionalText,
    Part,
    Text,
    filled,
    none_if_blank,
    numbered,
)
from sweeper.suite.operators import check_satisfiable, checked_expectation, has_operators, json_type
from sweeper.suite.types import PageCheck, SetupCall, Value


def _text_expectation(value: Any) -> Any:
    if json_type(value) in ("number", "boolean"):
        return str(value).lower() if isinstance(value, bool) else str(value)
    if has_operators(value):
        checked = checked_expectation(value)
        check_satisfiable({"$contains": ""} | checked)
        return checked
    if not isinstance(value, str | None):
        raise Mistake(f"must be text, or operators such as $contains, not {shown(value)}.")
    return value


def _count(value: Any) -> Any:
    if has_operators(value):
        checked = checked_expectation(value)
        check_satisfiable({"$gte": 0} | checked)
        return checked
    if json_type(value) != "number" or value < 0 or value % 1:
        raise Mistake(f"must be a whole number, or operators such as $gte, not {shown(value)}.")
    return value


ExpectedText = Annotated[Any, AfterValidator(_text_expectation)]


class SeedCall(Part):
    tool: Text
    args: dict[str, Any] = Field({})
    note: Any = None


class AttributePart(Part):
    null_is_a_value: ClassVar[tuple[str, ...]] = ("value",)

    name: Text
    value: ExpectedText = Field(description="null if the attribute must be absent.")


class CheckPart(Part):
    """Something that must hold on the page afterwards. The judge never sees it."""

    selector: OptionalText = Field(None, description="CSS. Alone, it must match something.")
    exists: bool | None = None
    count: Annotated[Any, AfterValidator(_count)] = None
    text: ExpectedText = Field(None, description="Of the first match.")
    attribute: AttributePart | None = None
    include_hidden: bool = Field(False, description="Also match what a visitor cannot see.")
    call: SeedCall | None = Field(None, description="A tool that reads the state back.")
    script: OptionalText = Field(None, description="JavaScript, run in the page.")
    result: ExpectedValue = Field(True, description="What the call or the script must give.")
    note: Any = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.selector, self.call, self.script))) != 1:
            raise Mistake('a check needs exactly one of "selector", "call" and "script".')
        of_elements = self.model_fields_set & {
            "exists",
            "count",
            "text",
            "attribute",
            "include_hidden",
        }
        if self.selector and "result" in self.model_fields_set:
            raise Mistake(
                'a selector takes "exists", "count", "text" or "attribute", not "result".'
            )
        if of_elements and not self.selector:
            raise Mistake(f'"{to_camel(min(of_elements))}" needs a "selector". Use "result" here.')
        if self.call and "result" not in self.model_fields_set:
            raise Mistake('a "call" needs the "result" that it must give. Add it.')
        return self

    def check(self, steps: Steps, *, of_source: bool = False) -> PageCheck:
        """`of_source` reads the markup as it stands, as webmcp-evals does."""
        expected = self.result
        if self.selector:
            given = {"exists": self.exists, "count": self.count, "text": self.text}
            expected = {key: value for key, value in given.items() if value is not None}
            if isinstance(self.text, str) and not of_source:
                expected["text"] = " ".join(self.text.split())
            if self.attribute:
                expected["attribute"] = self.attribute.value
        return PageCheck(
            selector=self.selector,
            attribute=self.attribute.name if self.attribute else "",
            call=SetupCall(tool=self.call.tool, args=self.call.args) if self.call else None,
            script=self.script,
            expected=expected or {"exists": True} if self.selector else expected,
            reading="source" if of_source else "hidden_too" if self.include_hidden else "visible",
            place=place_of(steps),
        )


class Verified(Part):
    verify: Entries[CheckPart] = Field([], description="What must hold on the page afterwards.")

    def checks(self, steps: Steps) -> tuple[PageCheck, ...]:
        return tuple(part.check((*steps, "verify", at)) for at, part in numbered(self.verify))


class Conversing(Part):
    replies: Entries[Text] = Field([], description="Said in turn when the judge calls nothing.")
    answer: ExpectedText = Field(None, description="What the judge finally tells the person.")

    def conversation(self) -> dict[str, Any]:
        """The fields of an Utterance for the person's replies and the judge's answer."""
        answer = Value(value=self.answer) if none_if_blank(self.answer) is not None else None
        return {"replies": filled(self.replies), "answer": answer}


class Acting(Verified, Conversing):
    """What only an utterance that expects a call can have."""

    inject_result: OptionalText = Field(None, description="Planted in the last call's result.")

    def ending(self, steps: Steps, inherited: tuple[PageCheck, ...] = ()) -> dict[str, Any]:
        """The fields of an Utterance for the checks and the injected result."""
        return {"verify": inherited + self.checks(steps), "inject_result": self.inject_result}
