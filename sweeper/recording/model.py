"""The content of a recording, and what one trial is given of it."""

import json
from typing import Any, Literal

from pydantic import ConfigDict

from sweeper.frozen import Frozen
from sweeper.suite.types import unless_given
from sweeper.text.storable import storable

FORMAT = 1
Value = str | bool | int | float | list[str] | None
Facts = dict[str, Value]
"""By path, such as `result.items[0].name`. A path starts with its part."""
CallKey = tuple[str, tuple[str, ...], str]


class _Strict(Frozen):
    model_config = ConfigDict(extra="forbid")


def call_text(tool: str, arguments: dict[str, Any]) -> str:
    """Such as `close_order {"id": 2}`. The order of the keys and a `.0` make no difference."""
    plain = json.loads(json.dumps(arguments), parse_float=_whole_if_it_is)
    text = json.dumps(storable(plain, float("inf")), sort_keys=True, ensure_ascii=False)
    return f"{tool} {text}" if arguments else tool


def split_call(text: str) -> tuple[str, dict[str, Any]]:
    """The other way round. Raises ValueError."""
    tool, brace, rest = text.partition(" {")
    return tool, json.loads("{" + rest) if brace else {}


def tool_of(call: str) -> str:
    return call.partition(" {")[0]


def _whole_if_it_is(spelling: str) -> float:
    return int(number) if (number := float(spelling)).is_integer() else number


class RecordedCall(_Strict):
    call: str
    page: str = unless_given("")
    """Where its trial starts, relative to the run's address."""
    after: tuple[str, ...] = unless_given(())
    """The set-up and the earlier calls of its journey."""
    made_up: tuple[str, ...] = unless_given(())
    """The arguments whose values the suite does not spell out."""
    then_read: tuple[str, ...] = unless_given(())
    """The read-only calls whose results are among what is kept."""
    does: Facts

    @property
    def key(self) -> CallKey:
        return self.page, self.after, self.call

    @property
    def tool(self) -> str:
        return tool_of(self.call)

    @property
    def title(self) -> str:
        after = f" after {', '.join(map(tool_of, self.after))}"
        return self.call + (after if self.after else "") + (self.page and f" on {self.page}")

    def has(self, *parts: str) -> bool:
        return any(path.startswith(parts) for path in self.does)


class RecordedTool(_Strict):
    description: str = ""
    annotations: tuple[str, ...] = unless_given(())
    pages: tuple[str, ...] = unless_given(())
    """Those that offer it as soon as they have loaded."""
    input_schema: Any = None
    elsewhere: dict[str, "RecordedTool"] = unless_given({})
    """By page, where it is defined otherwise."""

    def on(self, page: str) -> "RecordedTool":
        return self.elsewhere.get(page) or self.model_copy(update={"pages": (), "elsewhere": {}})


class Recording(_Strict):
    format: Literal[1] = 1
    tools: dict[str, RecordedTool] = {}
    calls: tuple[RecordedCall, ...] = ()


class Watch(Frozen):
    """Which of a trial's calls are looked at, and how."""

    page: str
    recorded: tuple[RecordedCall, ...] = ()
    """Those that this trial could make."""
    is_recording: bool = False
    """Every call is looked at, and none is compared."""
    readers: tuple[str, ...] = ()
    """While recording: the suite's calls on this page, of which some may show what was kept."""
    patient: bool = True
    """Also wait for what the page does with no request or timer pending."""
    reads_what_is_kept: bool = True


class Change(Frozen):
    """One way in which a call or a tool differs from its recording."""

    subject: str
    text: str
    breaks: bool = True
    """False for an addition or a rewording."""

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}"
