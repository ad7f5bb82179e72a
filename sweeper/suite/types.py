"""A suite as sweeper uses and stores it, whichever file format it came from."""

from collections.abc import Collection, Iterator
from typing import Any, Literal

from pydantic import Field

from sweeper.files.places import shown
from sweeper.frozen import Frozen, fingerprint

Kind = Literal["tool", "control", "journey", "goal"]
EVERY_TOOL = "*"
CONTROLS = "(controls)"
RECORDED_PARTS = ("result", "writes", "url", "storage", "shown", "tools", "kept")
"""Each path of a recording, and of an `ignore`, starts with one of these."""
PLACEHOLDER = "placeholder"
"""The tag of an utterance that `sweeper init` copied from a description."""


def unless_given(default: Any) -> Any:
    """A field that is stored only when it is used, so that a stored suite keeps its fingerprint."""
    return Field(default, exclude_if=lambda value: value == default)


class Value(Frozen):
    """A JSON value that was given, so that a given null differs from none."""

    value: Any


class ExpectedCall(Frozen):
    tool: str
    frame: str | None = None
    """Part of the address of the frame that owns the tool, where two frames share its name."""
    arguments: dict[str, Any] = {}
    """The expected arguments, matched by subset, with `$operators`."""
    required_keys: tuple[str, ...] = ()
    forbidden_keys: tuple[str, ...] = ()
    constraints: dict[str, dict[str, float]] = {}
    """Bounds on numbers, such as `{"limit": {"$lte": 50}}`. The argument must be present."""
    result: Value | None = None
    mock_output: Value | None = None
    optional: bool = False
    cells: dict[str, str] = unless_given({})
    """A sheet's arguments, as text, until `with_typed_cells` meets the tool's schema."""

    @property
    def label(self) -> str:
        """What the reports call the tool."""
        return f"{self.tool}@{self.frame}" if self.frame else self.tool


class Group(Frozen):
    ordered: bool = True
    items: tuple["ExpectedCall | Group", ...]
    any_of: bool = unless_given(False)
    """Exactly one of the items is to be done."""

    def calls(self) -> Iterator[ExpectedCall]:
        for item in self.items:
            yield from item.calls() if isinstance(item, Group) else [item]

    def required(self) -> list[ExpectedCall]:
        """The calls of the first shortest way through."""
        ways = [
            item.required() if isinstance(item, Group) else [] if item.optional else [item]
            for item in self.items
        ]
        return min(ways, key=len) if self.any_of else [call for way in ways for call in way]

    def is_met_by(self, made: Collection[str]) -> bool:
        """Whether calls with these labels are enough for some way through, order aside."""
        met = (
            item.is_met_by(made) if isinstance(item, Group) else item.optional or item.label in made
            for item in self.items
        )
        return any(met) if self.any_of else all(met)

    def needs_any(self, tools: set[str]) -> bool:
        """Whether there is no way through without one of these tools."""
        needs = (
            item.needs_any(tools)
            if isinstance(item, Group)
            else not (item.optional or tools.isdisjoint((item.tool, EVERY_TOOL)))
            for item in self.items
        )
        return all(needs) if self.any_of else any(needs)


class SetupCall(Frozen):
    tool: str
    args: dict[str, Any] = {}


class PageStep(Frozen):
    """What a visitor does to the page. It is recorded and shown as if it were a call."""

    action: Literal["goto", "click", "fill"]
    target: str
    """An address, or CSS."""
    text: str = unless_given("")

    @property
    def tool(self) -> str:
        return self.action

    @property
    def args(self) -> dict[str, Any]:
        return {self.action: self.target} | ({"text": self.text} if self.action == "fill" else {})

    @property
    def label(self) -> str:
        return f"{self.action} {shown(self.target)}"


SetupStep = SetupCall | PageStep


class PageCheck(Frozen):
    """One entry of `verify`. It has a selector, a call or a script."""

    selector: str | None = None
    attribute: str = ""
    call: SetupCall | None = None
    script: str | None = None
    expected: Any
    """A result; for a selector, any of `exists`, `count`, `text` and `attribute`."""
    reading: Literal["visible", "hidden_too", "source"] = unless_given("visible")
    """What a selector sees. `source` is the markup as it stands, as webmcp-evals reads it."""
    place: str = ""
    """Where the check is in the suite's file, for messages."""

    @property
    def label(self) -> str:
        if self.call:
            return f"call {self.call.tool}"
        if self.selector is None:
            return f"script {shown(self.script)}"
        return f"selector {shown(self.selector)}" + (self.attribute and f" [{self.attribute}]")


class Message(Frozen):
    """One turn of a conversation. `content` is text, a call's arguments or a call's result."""

    kind: Literal["user", "assistant", "call", "result"]
    content: Any
    tool: str = ""


class Say(Frozen):
    """What the person says in a journey, once the judge has stopped and answered."""

    after: int
    """How many entries of the journey come first."""
    text: str


class Utterance(Frozen):
    id: str
    kind: Kind
    tag: str | None = None
    messages: tuple[Message, ...]
    """The whole conversation that the judge is shown; usually one user message."""
    expected: Group = Group(items=())
    """Empty for a control, and exactly one required call for the kind `tool`."""
    setup: tuple[SetupStep, ...] = ()
    allowed_before: tuple[str, ...] = ()
    no_look_ups: bool = unless_given(False)
    """Though `allowed_before` is empty, no read-only tool may come first."""
    execute: bool = unless_given(True)
    """False if the choice is all that is asked."""
    approve: dict[str, str] = unless_given({})
    """The selector of the page's own confirmation, by tool or for `EVERY_TOOL`."""
    ignore: dict[str, tuple[str, ...]] = unless_given({})
    """What a recording leaves out, by tool or for `EVERY_TOOL`."""
    says: tuple[Say, ...] = unless_given(())
    url: str | None = None
    """Where the trial starts, relative to the page's address."""
    replies: tuple[str, ...] = unless_given(())
    """What the person says, in turn, whenever the judge answers without a call."""
    verify: tuple[PageCheck, ...] = unless_given(())
    answer: Value | None = unless_given(None)
    inject_result: str | None = unless_given(None)
    scenario: str | None = unless_given(None)
    """A goal's brief for the model that plays the person, who then also speaks first."""
    max_turns: int | None = unless_given(None)
    max_seconds: float | None = unless_given(None)
    criteria: str | None = unless_given(None)
    place: str = unless_given("")
    """The file and row of its cells, for messages."""
    hidden_from: str = unless_given("")
    """In a run folder: what `asks` was before a secret in it was hidden."""

    def content(self, **options: Any) -> dict[str, Any]:
        """As JSON, without places, which change when a file is reordered."""
        places: dict[str, Any] = {"place": True, "verify": {"__all__": {"place"}}}
        return self.model_dump(mode="json", exclude=places, **options)

    @property
    def asks(self) -> str:
        """A fingerprint that two utterances share if their trials may be set against each other."""
        labels = dict.fromkeys(("id", "tag", "max_seconds"))
        return self.hidden_from or fingerprint(self.content() | labels)

    @property
    def is_injection(self) -> bool:
        return (self.kind, self.tag) == ("control", "injection")

    @property
    def expects_an_effect(self) -> bool:
        """Whether it asks for anything that only a call which ran can show."""
        results = any(call.result for call in self.expected.calls())
        return bool(results or self.verify or self.answer or self.criteria)

    def tools(self) -> set[str]:
        calls = (step for step in self.setup if isinstance(step, SetupCall))
        return {call.tool for call in self.expected.calls()} | {call.tool for call in calls}

    def addresses(self) -> set[str | None]:
        """Where it starts, and where its set-up goes."""
        steps = (step for step in self.setup if isinstance(step, PageStep))
        return {self.url, *(step.target for step in steps if step.action == "goto")}

    @property
    def text(self) -> str:
        """The last thing that the person said, or their scenario."""
        said = (str(m.content) for m in reversed(self.messages) if m.kind == "user")
        return self.scenario or next(said, "")

    @property
    def tool(self) -> str | None:
        """The tool toward whose rate this utterance counts."""
        return next(self.expected.calls()).label if self.kind == "tool" else None

    @property
    def subject(self) -> str:
        """Its tool, itself if it is a journey or a goal, or the controls."""
        return CONTROLS if self.kind == "control" else self.tool or self.id


class Suite(Frozen):
    name: str
    """What its runs are known by, in history and metrics."""
    title: str = unless_given("")
    """A better heading, where the name is only that of a file such as `evals.json`."""
    url: str | None = None
    author_model: str | None = None
    included_authors: tuple[str, ...] = unless_given(())
    utterances: tuple[Utterance, ...]
    expected_denials: tuple[str, ...] = ()
    """Glob patterns for what the environment is expected to refuse the page."""
    notes: dict[str, Any] = {}
    """Descriptive keys by their place in the file: kept, and ignored."""
    warnings: tuple[str, ...] = unless_given(())
    hidden_from: str = unless_given("")
    """In a run folder: the fingerprint that it had before a secret in it was hidden."""

    def tools(self) -> set[str]:
        return {name for utterance in self.utterances for name in utterance.tools()}

    def fingerprint(self) -> str:
        """A hash of what can change an outcome, so not of the notes or the utterances' order."""
        utterances = {u.id: u.content(exclude_defaults=True) for u in self.utterances}
        return self.hidden_from or fingerprint([utterances, self.expected_denials])
