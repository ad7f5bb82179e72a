"""One step of a suite's `setup`, or of a `login`."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from sweeper.files.places import Mistake
from sweeper.suite.formats.parts import OptionalText, Part
from sweeper.suite.operators import json_type
from sweeper.suite.types import PageStep, SetupCall, SetupStep


def _typed(value: Any) -> Any:
    return str(value) if json_type(value) == "number" else value


class PageStepPart(Part):
    kinds: ClassVar[tuple[str, ...]] = ("goto", "click", "fill")
    sources: ClassVar[tuple[str, ...]] = ("text",)

    goto: OptionalText = Field(None, description="An address, relative to the page.")
    click: OptionalText = Field(None, description="CSS. The first visible match is clicked.")
    fill: OptionalText = Field(None, description="CSS for a field or a menu.")
    text: Annotated[str | None, BeforeValidator(_typed, json_schema_input_type=str | float)] = (
        Field(None, description="What fill puts there.")
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in self.kinds) != 1:
            kinds = ", ".join(f'"{kind}"' for kind in self.kinds)
            raise Mistake(f"a step needs exactly one of {kinds}. Put a selector in quotes.")
        given = [name for name in self.sources if getattr(self, name) is not None]
        if self.fill and len(given) != 1:
            raise Mistake(f'"fill" needs {" or ".join(self.sources)}, once.')
        if given and not self.fill:
            raise Mistake(f'"{given[0]}" goes only with "fill". Remove it.')
        return self

    def page_step(self) -> PageStep:
        action = next(kind for kind in PageStepPart.kinds if getattr(self, kind))
        given = {"action": action, "target": getattr(self, action), "text": self.text or ""}
        return PageStep.model_validate(given)


class LoginStepPart(PageStepPart):
    sources: ClassVar[tuple[str, ...]] = ("text", "env")

    env: OptionalText = None


class SetupStepPart(PageStepPart):
    kinds: ClassVar[tuple[str, ...]] = ("tool", *PageStepPart.kinds)

    tool: OptionalText = None
    args: dict[str, Any] = Field({})
    note: Any = None

    @classmethod
    def longhand(cls, given: Any) -> Any:
        if isinstance(given, dict) and "env" in map(str.lower, given):
            raise Mistake('a suite reads no variable. Put this step in "login", in sweeper.toml.')
        return given

    @model_validator(mode="after")
    def _has_a_tool_for_its_arguments(self) -> Self:
        if self.args and not self.tool:
            raise Mistake('"args" goes only with "tool". Remove it.')
        return self

    def step(self) -> SetupStep:
        return SetupCall(tool=self.tool, args=self.args) if self.tool else self.page_step()
