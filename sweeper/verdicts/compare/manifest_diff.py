"""What changed in the tools that the judge was shown."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable
from statistics import mean
from typing import Any, Literal

from sweeper.frozen import Frozen
from sweeper.lint.tools import form_score
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall
from sweeper.verdicts.trial_row import Row

# The origin is left out: a preview deployment has another, and the judge is never told it.
_SHOWN = {"name", "description", "input_schema", "annotations"}
# An attribute needs its `=`, or "a <b and c> d" would lose its operators.
_TAG = re.compile(
    r"""</?[a-z][\w:-]*(?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*/?>|<!--|-->"""
)
_LINE_MARK = re.compile(r"^[ \t]*(?:#{1,6}[ \t]|[-+*][ \t]+(?=[^\d\s]))", re.MULTILINE)
_ARITHMETIC = re.compile(r"(?<=\d)\*(?=\d)|(?<=\w )\*(?= \w)")
_EMPHASIS = re.compile(r"[*`]|~~|(?<!\w)_+|(?<!_)_+(?!\w)")
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。！？]|\n[ \t\r]*\n")
_PROSE_KEYS = ("description", "title")


class FieldChange(Frozen):
    field: str
    """Such as `description` or `input_schema.properties.limit.type`."""
    baseline: Any
    candidate: Any


class ToolChange(Frozen):
    change: Literal["added", "removed", "changed"]
    fields: tuple[FieldChange, ...] = ()


class Form(Frozen):
    """Lint's score, which measures form only."""

    baseline: float
    candidate: float


class Shown:
    """The tools that some trials met. Where one varied, its commonest wording stands for it."""

    def __init__(self, manifests: list[Manifest]) -> None:
        self._manifests = manifests
        self.tools: dict[str, tuple[Manifest, Tool]] = {}
        for manifest in manifests:
            names: set[str] = set()
            for tool in manifest.tools:
                label = manifest.label(tool) if tool.suite_name in names else tool.suite_name
                self.tools.setdefault(label, (manifest, tool))
                names.add(tool.suite_name)

    def label(self, call: ExpectedCall) -> str:
        """What a trial's record calls this tool when it was not the one expected."""
        found = ((m, m.find(call.tool, call.frame)) for m in self._manifests)
        return next((manifest.label(tool) for manifest, tool in found if tool), call.label)


def hashes_of(rows: Iterable[Row]) -> tuple[str, ...]:
    """The manifests that `rows` met at any step, commonest first."""
    counts = Counter(
        shown for row in rows for shown in {row.manifest, *(h for _, h, _ in row.requests if h)}
    )
    return tuple(sorted(counts, key=lambda shown: (-counts[shown], shown)))


class Difference:
    def __init__(self, baseline: Shown, candidate: Shown) -> None:
        self._sides = (baseline.tools, candidate.tools)
        self.changes: dict[str, ToolChange] = {}
        for label in baseline.tools | candidate.tools:
            if label not in candidate.tools:
                self.changes[label] = ToolChange(change="removed")
            elif label not in baseline.tools:
                self.changes[label] = ToolChange(change="added")
            elif fields := _changed(
                "", *(s[label][1].model_dump(include=_SHOWN) for s in self._sides)
            ):
                self.changes[label] = ToolChange(change="changed", fields=tuple(fields))

    def form(self, labels: list[str]) -> Form | None:
        """None unless the manifests differ and both have all these tools."""
        if not (self.changes and labels) or any(n not in s for s in self._sides for n in labels):
            return None
        before, after = (mean(form_score(*side[n]) for n in labels) for side in self._sides)
        return Form(baseline=before, candidate=after)

    def only_markup(self, labels: list[str]) -> bool:
        """These tools, which both sides have, were edited and say nothing new."""
        edited = [[side[n] for side in self._sides] for n in labels if n in self.changes]
        for (old_manifest, old), (new_manifest, new) in edited:
            shared = boilerplate(old_manifest) | boilerplate(new_manifest)
            if content(old, shared) != content(new, shared):
                return False
        return bool(edited)


def _changed(place: str, before: Any, after: Any) -> list[FieldChange]:
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            change
            for key in before | after
            for change in _changed(f"{place}.{key}", before.get(key), after.get(key))
        ]
    if json.dumps(before, sort_keys=True) == json.dumps(after, sort_keys=True):
        return []
    return [FieldChange(field=place[1:], baseline=before, candidate=after)]


def boilerplate(manifest: Manifest) -> set[str]:
    """The sentences that more than one tool's description has."""
    counts = Counter(s for tool in manifest.tools for s in _sentences(tool.description))
    return {sentence for sentence, count in counts.items() if count > 1}


def content(tool: Tool, shared: set[str]) -> object:
    """Equal for two tools that differ only in markup, case, spacing and `shared` sentences."""
    description = _plain(tool.description, shared)
    return tool.name, description, _plain_schema(tool.input_schema, shared), tool.annotations


def _plain_schema(schema: Any, shared: set[str]) -> object:
    if isinstance(schema, list):
        return [_plain_schema(item, shared) for item in schema]
    if not isinstance(schema, dict):
        return schema
    prose = {k: _plain(v, shared) for k in _PROSE_KEYS if isinstance(v := schema.get(k), str)}
    rest = {key: _plain_schema(value, shared) for key, value in schema.items() if key not in prose}
    return rest | {key: text for key, text in prose.items() if text}


def _plain(text: str, shared: set[str]) -> str:
    return "".join(sentence for sentence in _sentences(text) if sentence not in shared)


def _sentences(text: str) -> list[str]:
    """Each once, since saying it again adds nothing."""
    text = _LINE_MARK.sub("", html.unescape(_TAG.sub(" ", text.casefold())))
    text = _EMPHASIS.sub("", _ARITHMETIC.sub("×", text))
    squeezed = ("".join(part.split()).rstrip(".!?") for part in _SENTENCE_END.split(text))
    return list(dict.fromkeys(filter(None, squeezed)))
