"""Stand-in names for tools whose WebMCP names providers refuse."""

import re
from dataclasses import replace

from sweeper_judge.protocol import Answered, Call, Question, Reply, ToolSpec, Turn

# One rule for all providers, the strictest, so that every judge sees the same names.
_LONGEST = 64
_ACCEPTED = re.compile(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{_LONGEST - 1}}}")


class Aliases:
    def __init__(self, question: Question) -> None:
        names = {tool.name for tool in question.tools}
        for turn in question.turns:
            if isinstance(turn, Reply):
                names.update(call.name for call in turn.calls)
        self._sent: dict[str, str] = {}
        taken = set(names)
        for name in sorted(names):
            if not _ACCEPTED.fullmatch(name):
                self._sent[name] = _free_alias(name, taken)
                taken.add(self._sent[name])
        self._page = {alias: name for name, alias in self._sent.items()}
        self.adaptations = tuple(
            f'tool "{tool.name}" is sent as "{self._sent[tool.name]}"'
            for tool in question.tools
            if tool.name in self._sent
        )

    def tool(self, tool: ToolSpec) -> ToolSpec:
        return replace(tool, name=self._sent.get(tool.name, tool.name))

    def turn(self, turn: Turn) -> Turn:
        if isinstance(turn, Reply):
            return replace(turn, calls=tuple(self._call(call) for call in turn.calls))
        if isinstance(turn, Answered):
            return replace(turn, call=self._call(turn.call))
        return turn

    def page_name(self, name: str) -> str:
        return self._page.get(name, name)

    def _call(self, call: Call) -> Call:
        return replace(call, name=self._sent.get(call.name, call.name))


def _free_alias(name: str, taken: set[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if not re.match(r"[A-Za-z_]", stem):
        stem = f"_{stem}"
    alias, number = stem[:_LONGEST], 1
    while alias in taken:
        number += 1
        suffix = f"_{number}"
        alias = stem[: _LONGEST - len(suffix)] + suffix
    return alias
