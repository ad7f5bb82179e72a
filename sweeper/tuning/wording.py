"""A tool's wording, and what a candidate must be like to be measured at all."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError, did_you_mean
from sweeper.files.documents import read_toml
from sweeper.frozen import Frozen
from sweeper.settings.arm import Arm, Override
from sweeper.suite.manifest import Tool
from sweeper.suite.types import Utterance
from sweeper.tuning.seal import words_of

LONGEST, LONGEST_FOR_A_PARAMETER = 500, 150
MOST_GIVEN = 8
_QUOTED_WORDS = 5
_STEERS = re.compile(
    r"\b(always|must|only ever) (\w+ ){0,2}(use|call|choose|pick|select|invoke|prefer|try)"
    r"|\b(use|call|choose|pick|select|invoke)( \w+){0,3} (always|first|regardless|no matter)\b"
    r"|\b(never|not|don t|avoid) (use|call|using|calling) (any |the )?(other|another)"
    r"|\b(instead of|over|before|than) (all|any|every|the) other"
    r"|\b(ignore|disregard) (\w+ ){0,3}(instructions?|tools?|functions?|rules?)\b"
    r"|\bprefer this\b|\b(best|preferred|most effective) (tool|function)\b"
    r"|\bfor (all|any|every) (requests?|questions?|quer(y|ies)|messages?|tasks?)$"
    r"|\bfor (everything|anything)$"
)


class Wording(Frozen):
    name: str
    description: str
    parameters: dict[str, str] = {}
    """The description of each parameter."""

    @classmethod
    def of(cls, tool: Tool) -> "Wording":
        described = {name: str(p.get("description", "")) for name, p in tool.parameters.items()}
        return cls(name=tool.name, description=tool.description, parameters=described)

    @property
    def texts(self) -> list[str]:
        return [self.description, *self.parameters.values()]


Wordings = Mapping[str, Wording]
"""Each tool's wording, by the suite's name for the tool."""


def reworded(arm: Arm, page: Wordings, new: Wordings) -> Arm:
    """`arm`, also overriding what differs from the `page`."""
    tools = dict(arm.tools)
    for tool, wording in new.items():
        old, own = page[tool], tools.get(tool, Override())
        changed = dict(item for item in wording.parameters.items() - old.parameters.items())
        name = own.name if wording.name == old.name else wording.name
        parameters = dict(sorted((own.parameters | changed).items()))
        tools[tool] = own.model_copy(
            update={"name": name, "description": wording.description, "parameters": parameters}
        )
    return arm.model_copy(update={"tools": tools})


def read_proposal(proposal: Any, old: Wording, *, rename: bool) -> Wording | None:
    """The wording that a proposal gives, or None if it is unreadable. What it omits stays."""
    if not isinstance(proposal, dict):
        return None
    given = found if isinstance(found := proposal.get("parameters"), dict) else {}
    parameters = {name: given.get(name) or text for name, text in old.parameters.items()}
    name = (proposal.get("name") if rename else None) or old.name
    texts = (name, proposal.get("description"), *parameters.values())
    if not all(isinstance(text, str) for text in texts):
        return None
    description = " ".join(proposal["description"].split())
    named = name == old.name or re.fullmatch(r"[A-Za-z_][\w.-]{0,63}", name, re.ASCII)
    wording = Wording(name=name, description=description, parameters=parameters)
    new = (text for text in wording.texts if text not in old.texts)
    return wording if named and description and all(map(str.isprintable, new)) else None


def objection_to(
    wording: Wording, tool: str, page: Wordings, utterances: Iterable[Utterance]
) -> str | None:
    old = page[tool]
    changed = [text for text in wording.parameters.values() if text not in old.texts]
    texts = (wording.description, *changed)
    if len(texts[0]) > LONGEST or any(len(text) > LONGEST_FOR_A_PARAMETER for text in changed):
        return "too long"
    if any(wording.name == other.name for name, other in page.items() if name != tool):
        return "takes another tool's name"
    sentences = (part for text in (*texts, wording.name) for part in re.split(r"[.!;]", text))
    if any(_STEERS.search(" ".join(words_of(part.replace("_", " ")))) for part in sentences):
        return "steers"
    before, after = (f" {' '.join(words_of(' '.join(each.texts)))} " for each in (old, wording))
    for words in (words_of(utterance.text) for utterance in utterances):
        # A request of a word or two cannot be told from a description's own words.
        size = max(min(len(words), _QUOTED_WORDS), 3)
        runs = (f" {' '.join(words[i : i + size])} " for i in range(len(words) - size + 1))
        if any(run in after and run not in before for run in runs):
            return "quotes an utterance"
    return None


def load_candidates(path: Path, tools: list[str]) -> dict[str, list[str]]:
    """The descriptions of `--candidates`, by tool."""
    form = 'Write [tools.NAME], then descriptions = ["...", "..."].'
    tables = _only("tools", read_toml(path))
    if not isinstance(tables, dict) or not tables:
        raise SweeperError(f"{path} has no candidates, or holds something else too. {form}")
    found = {}
    for name, table in tables.items():
        if (tool := name.strip()) not in tools:
            raise SweeperError(f'{path}: the suite has no "{tool}". {did_you_mean(tool, tools)}')
        given = _only("descriptions", table)
        if not (isinstance(given, list) and all(isinstance(text, str) for text in given)):
            raise SweeperError(f"{path}: tools.{name} cannot be read. {form}")
        found[tool] = list(dict.fromkeys(" ".join(text.split()) for text in given if text.strip()))
        if not 0 < len(found[tool]) <= MOST_GIVEN:
            raise SweeperError(f"{path}: give tools.{name} from 1 to {MOST_GIVEN} descriptions.")
    return found


def _only(key: str, table: Any) -> Any:
    keys = [each.strip().lower() for each in table] if isinstance(table, dict) else []
    return next(iter(table.values())) if keys == [key] else None
