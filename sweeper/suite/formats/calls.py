"""Expected calls as a suite file writes them."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from sweeper.errors import did_you_mean
from sweeper.files.places import Mistake, shown
from sweeper.suite.formats.parts import Entries, OptionalText, Part, Text, filled
from sweeper.suite.operators import (
    BOUNDS,
    check_satisfiable,
    checked_expectation,
    has_operators,
    json_type,
)
from sweeper.suite.types import ExpectedCall, Group, Say, Value

MAX_CALLS = 100


def _trimmed_names(arguments: dict[str, Any]) -> dict[str, Any]:
    trimmed = {name.strip(): value for name, value in arguments.items()}
    if len(trimmed) < len(arguments):
        raise Mistake("two names differ only in spaces. Keep one.")
    return trimmed


def _bounds(given: dict[str, Any]) -> dict[str, Any]:
    bounds: dict[str, Any] = {}
    for key, limit in given.items():
        word = key.strip().lower().removeprefix("$")
        if f"${word}" not in BOUNDS:
            hint = did_you_mean(word, [name[1:] for name in BOUNDS])
            raise Mistake(f"unknown bound {shown(key)}. {hint}")
        if f"${word}" in bounds:
            raise Mistake(f"the bound {word} appears twice. Keep one.")
        if json_type(limit) != "number":
            raise Mistake(f"must be a number, not {shown(limit)}.", key)
        bounds[f"${word}"] = limit
    if not bounds:
        raise Mistake("has no bound. Add gt, gte, lt or lte.")
    check_satisfiable(bounds)
    return bounds


ExpectedValue = Annotated[Any, AfterValidator(checked_expectation)]
Arguments = Annotated[
    dict[str, Any], AfterValidator(_trimmed_names), AfterValidator(checked_expectation)
]
Constraint = Annotated[dict[str, Any], AfterValidator(_bounds)]


class CallExpectations(Part):
    """What a tool's utterance says about the one call that it expects."""

    expected_args: Arguments = Field({}, description="Matched by subset, with $operators.")
    required_arg_keys: Entries[Text] = Field([])
    forbidden_arg_keys: Entries[Text] = Field([])
    arg_constraints: Annotated[dict[str, Constraint], AfterValidator(_trimmed_names)] = Field(
        {}, description="For each argument, numbers under gt, gte, lt or lte."
    )
    result: ExpectedValue = Field(None, description="What the tool must return.")

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        for key in filled(self.forbidden_arg_keys):
            if key in (*self.expected_args, *self.required_arg_keys, *self.arg_constraints):
                raise Mistake(f"{shown(key)} is both expected and forbidden. Remove one.")
        for key, bounds in self.arg_constraints.items():
            value = self.expected_args.get(key, bounds)
            if has_operators(value):
                check_satisfiable(value | bounds, ("argConstraints", key))
            elif json_type(value) != "number" or not all(
                BOUNDS[name](value, limit) for name, limit in bounds.items()
            ):
                raise Mistake(
                    f"{shown(key)} is expected to be {shown(value)}, which its argConstraints "
                    "rule out. Change one."
                )
        return self

    def call(self, tool: str, frame: str | None) -> ExpectedCall:
        return ExpectedCall(
            tool=tool,
            frame=frame,
            arguments=self.expected_args,
            required_keys=filled(self.required_arg_keys),
            forbidden_keys=filled(self.forbidden_arg_keys),
            constraints=self.arg_constraints,
            result=given_value(self, "result"),
        )


class CallNode(Part):
    """One call, an `ordered`, `unordered` or `anyOf` group of them, or what the person says."""

    function_name: OptionalText = None
    frame: OptionalText = None
    arguments: Arguments | None = Field(None, description="Matched by subset, with $operators.")
    result: ExpectedValue = Field(None, description="What the tool must return.")
    mock_output: Any = None
    optional: bool = False
    ordered: "Entries[CallNode]" = Field([])
    unordered: "Entries[CallNode]" = Field([])
    any_of: "Entries[CallNode]" = Field([], description="Any one of these will do.")
    say: OptionalText = Field(
        None, description="The person's next message, once the judge answers."
    )
    note: Any = None

    @model_validator(mode="after")
    def _is_call_or_group(self) -> Self:
        keys = self.model_fields_set - {"note"}
        if any(node.say for node in filled(self.ordered + self.unordered + self.any_of)):
            raise Mistake('"say" cannot be inside a group. Move it between the journey\'s entries.')
        if self.say:
            if len(keys) > 1:
                raise Mistake('"say" stands alone. Move the rest to an entry of its own.')
        elif not keys & {"ordered", "unordered", "any_of"}:
            if self.function_name is None:
                raise Mistake(
                    'needs "functionName", "ordered", "unordered", "anyOf" or "say". Add one.'
                )
        elif len(keys) > 1:
            raise Mistake(
                'a group takes "ordered", "unordered" or "anyOf" alone. Move the rest to a call.'
            )
        elif not filled(self.ordered + self.unordered + self.any_of):
            raise Mistake("the group is empty. Add a call or remove it.")
        return self

    def expected(self) -> ExpectedCall | Group:
        if self.function_name is None:
            items = tuple(
                node.expected() for node in filled(self.ordered + self.unordered + self.any_of)
            )
            return Group(ordered=bool(self.ordered), items=items, any_of=bool(self.any_of))
        return ExpectedCall(
            tool=self.function_name,
            frame=self.frame,
            arguments=self.arguments or {},
            result=given_value(self, "result"),
            mock_output=given_value(self, "mock_output"),
            optional=self.optional,
        )


def expected_group(nodes: list[CallNode | None]) -> Group:
    return Group(items=tuple(node.expected() for node in filled(nodes) if not node.say))


def says_in(nodes: list[CallNode | None]) -> tuple[Say, ...]:
    said = [(at, node.say) for at, node in enumerate(filled(nodes)) if node.say]
    return tuple(Say(after=at - earlier, text=text) for earlier, (at, text) in enumerate(said))


def check_journey(nodes: list[CallNode | None]) -> list[CallNode | None]:
    group = expected_group(nodes)
    if (calls := len(list(group.calls()))) > MAX_CALLS:
        raise Mistake(f"has {calls:,} calls, and the limit is {MAX_CALLS}. Split the journey.")
    if not group.required():
        raise Mistake("has no required call, so it could never fail. Add one.")
    return nodes


def given_value(part: Part, field: str) -> Value | None:
    return Value(value=getattr(part, field)) if field in part.model_fields_set else None
