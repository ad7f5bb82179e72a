"""The `evals.json` of webmcp-evals: a list of conversations, each with its expected calls."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, RootModel, model_validator

from sweeper.files.documents import by_key
from sweeper.files.places import Mistake, Steps
from sweeper.files.text import Lowered
from sweeper.suite.formats.calls import CallNode, check_journey, expected_group, says_in
from sweeper.suite.formats.checks import Acting
from sweeper.suite.formats.parts import Entries, OptionalText, Part, Utterances, filled
from sweeper.suite.types import Group, Kind, Message, Utterance

_KEYS_BY_TYPE = {
    "message": {"content"},
    "functioncall": {"name", "arguments"},
    "functionresponse": {"name", "response"},
}


class EvalMessage(Part):
    role: Annotated[Literal["user", "model", "assistant"], Lowered]
    type: Annotated[Literal["message", "functioncall", "functionresponse"], Lowered] = "message"
    content: OptionalText = None
    name: OptionalText = None
    arguments: dict[str, Any] = Field({})
    response: Any = None

    @model_validator(mode="after")
    def _has_the_keys_of_its_type(self) -> Self:
        if stray := self.model_fields_set - {"role", "type"} - _KEYS_BY_TYPE[self.type]:
            raise Mistake(f'the type "{self.type}" takes no "{min(stray)}". Change "type".')
        needed = "content" if self.type == "message" else "name"
        if getattr(self, needed) is None:
            raise Mistake(f'the key "{needed}" is missing or blank. Fill it in.')
        return self

    def message(self) -> Message:
        if self.type == "functioncall":
            return Message(kind="call", tool=self.name or "", content=self.arguments)
        if self.type == "functionresponse":
            return Message(kind="result", tool=self.name or "", content=self.response)
        return Message(kind="user" if self.role == "user" else "assistant", content=self.content)


def _journey_or_control(nodes: list[CallNode | None] | None) -> list[CallNode | None] | None:
    return check_journey(nodes) if nodes else None


class Eval(Acting):
    null_is_a_value: ClassVar[tuple[str, ...]] = ("expectedCall",)

    name: OptionalText = None
    messages: Entries[EvalMessage]
    expected_call: Annotated[Entries[CallNode] | None, AfterValidator(_journey_or_control)]
    url: OptionalText = None
    note: Any = None

    @model_validator(mode="after")
    def _has_a_request(self) -> Self:
        if not any(entry.role == "user" and entry.content for entry in filled(self.messages)):
            raise Mistake("has no message from the user. Add one.", "messages")
        if not self.expected_call and (filled(self.verify) or self.inject_result):
            raise Mistake('a control expects no call, so "verify" and "injectResult" cannot apply.')
        return self

    def utterance(self, given_id: str, steps: Steps) -> Utterance:
        expected = expected_group(self.expected_call or [])
        calls, says = tuple(expected.calls()), says_in(self.expected_call or [])
        kind: Kind = "journey" if len(calls) > 1 or says else "tool" if calls else "control"
        return Utterance(
            id=given_id,
            kind=kind,
            messages=tuple(entry.message() for entry in filled(self.messages)),
            expected=expected if kind == "journey" else Group(items=calls),
            url=self.url,
            says=says,
            no_look_ups=bool(calls),
            **self.conversation(),
            **self.ending(steps),
        )


def is_eval(entry: Any) -> bool:
    keys = by_key(entry).keys()
    return "messages" in keys and not keys & {"tools", "text", "journeys"}


EvalsFile = RootModel[Utterances[Eval]]
