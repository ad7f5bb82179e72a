"""Adds to a suite file by inserting text, so that whatever its author wrote stays as it is."""

import csv
import io
import re
import stat
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from sweeper.errors import SweeperError
from sweeper.files.documents import by_key, read_document
from sweeper.files.sheets import is_sheet
from sweeper.frozen import fingerprint
from sweeper.starter.files import Additions, authoring, quoted
from sweeper.store.atomic import replace_file
from sweeper.suite.formats.evals import is_eval
from sweeper.suite.formats.load import load_suite
from sweeper.suite.formats.sheet import suite_sheet
from sweeper.suite.types import Suite

_INSTEAD = 'Name it under "include" in a YAML suite, and add to that.'


def check_extendable(path: Path, *, by_a_model: bool, explored: bool = False) -> None:
    if is_sheet(path):
        if explored:
            raise SweeperError(f"{path} is a sheet, which cannot hold a set-up. {_INSTEAD}")
        if by_a_model:
            raise SweeperError(
                f"{path} is a sheet, and cannot say which model wrote or labelled a row, so that "
                f"model could be its judge. {_INSTEAD}"
            )
        return
    document = read_document(path)
    own = {"tools", "controls", "journeys", "goals", "include"}
    if is_eval(document) or own.isdisjoint(by_key(document)):
        raise SweeperError(f"{path} is a webmcp-evals file, which cannot mark a draft. {_INSTEAD}")


def extend_suite(path: Path, additions: Additions) -> None:
    """Replaces the file at once, and only by one that is seen to hold all that it did."""
    before = load_suite(path)
    mark, text = re.findall(r"(?s)\A(\ufeff?)(.*)", path.read_bytes().decode())[0]
    newline = [*re.findall(r"\r\n?|\n", text), "\n"][0]
    try:
        if is_sheet(path):
            text = _with_rows(text, additions, newline)
        else:
            text = _with_entries(text, additions, newline, before.author_model)
        after = load_suite(path, re.sub(r"\r\n?", "\n", text))
        added = len(after.utterances) - len(before.utterances)
        if _contents(before) - _contents(after) or added != additions.size:
            raise SweeperError("what it has would change")
    except (SweeperError, YAMLError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise SweeperError(
            f"{path} is left as it was, since adding failed ({cause}). {_INSTEAD}"
        ) from None
    replace_file(path.resolve(), mark + text, stat.S_IMODE(path.stat().st_mode))


def _contents(suite: Suite) -> Counter[str]:
    """Less `approve`, which a new entry of a tool shares with its old ones."""
    return Counter(
        fingerprint(utterance.content() | {"approve": None}) for utterance in suite.utterances
    )


def _with_rows(text: str, additions: Additions, newline: str) -> str:
    sheet = suite_sheet(re.sub(r"\r\n?", "\n", text))
    rows = [
        # A spreadsheet would run text that starts like a formula.
        {"text": draft.text.lstrip("=+-@ \t\r\n") or "?", "tool": found.tool.suite_name}
        | {"tag": draft.tag, "url": draft.terms.get("url", "")}
        for found, drafts in additions.tools
        for draft in drafts
    ]
    columns = [heading.lower() for heading in sheet.header]
    new = [name for name in ("tag", "url") if name not in columns and any(r[name] for r in rows)]
    text += "" if text.endswith(("\r", "\n")) else newline
    ends = list(re.finditer(r"\r\n?|\n", text))
    at, last = ends[sheet.header_lines - 1].start(), ends[sheet.last_line() - 1].end()
    headings = "".join(sheet.delimiter + name for name in new)
    out = io.StringIO()
    writer = csv.writer(out, delimiter=sheet.delimiter, lineterminator=newline)
    writer.writerows(
        [" ".join(row.get(name, "").split()) for name in columns + new] for row in rows
    )
    return text[:at] + headings + text[at:last] + out.getvalue() + text[last:]


def _with_entries(text: str, additions: Additions, newline: str, author: str | None) -> str:
    file = _Document(text, newline)
    if additions.author and not file.node("authoring"):
        file.put((), "authoring", authoring(additions.author))
    elif additions.author and additions.author not in (author or "").split(" and "):
        file.put(("authoring",), "modelId", " and ".join(filter(None, [author, additions.author])))
    if additions.tools:
        file.append(("tools",), *additions.tool_entries())
    if additions.controls:
        nested = isinstance(file.node("controls"), MappingNode)
        file.append(("controls", "utterances")[: 1 + nested], *additions.control_entries())
    return file.text


class _Document:
    """The text of a YAML or JSON file, edited at the places that its parser reports."""

    def __init__(self, text: str, newline: str) -> None:
        self.text, self._newline = text, newline
        self._root: Any = None

    def node(self, *keys: str) -> Any:
        return self._pair(keys)[1]

    def put(self, within: tuple[str, ...], key: str, value: Any) -> None:
        """Sets a key of a mapping that may be empty."""
        mapping = self.node(*within)
        if self.node(*within, key):
            self._set((*within, key), value)
        elif not isinstance(mapping, MappingNode):
            self._set(within, {key: value})
        elif mapping.flow_style:
            self._add_in_flow(mapping, [f"{quoted(key)}: {quoted(value)}"])
        else:
            indent = mapping.value[0][0].start_mark.column
            self._add_lines(mapping, indent, f"{key}: {quoted(value)}".removesuffix(" null") + "\n")

    def append(self, keys: tuple[str, ...], entries: list[Any], block: str) -> None:
        """`block` is the same entries as a YAML list."""
        mapping = self.node(*keys[:-1])
        if not self.node(*keys):
            self.put(keys[:-1], keys[-1], None)
        key, node = self._pair(keys)
        if isinstance(node, SequenceNode) and node.flow_style:
            self._add_in_flow(node, list(map(quoted, entries)))
        elif isinstance(node, SequenceNode):
            dash = re.compile(r"[\r\n]( *)-\s").search(self.text, key.end_mark.index)
            self._add_lines(node, len(dash[1]) if dash else 0, block)
        elif mapping.flow_style or node.value:
            self._set(keys, entries)
        else:
            at = self._end_of_line(key.end_mark.index)
            indented = textwrap.indent(block, " " * (key.start_mark.column + 2))
            self._splice(at, at, "\n" + indented.rstrip("\n"))

    def _pair(self, keys: tuple[str, ...]) -> tuple[Any, Any]:
        if self._root is None:
            # JSON allows tabs and raw characters that YAML does not. Their stand-ins are as long.
            plain = re.sub(r"\r(?!\n)", "\n", self.text.replace("\t", " "))
            self._root = YAML(typ="safe", pure=True).compose(re.sub(r"[^\0-~]", "x", plain))
        pair = None, self._root
        for key in keys:
            pairs = pair[1].value if isinstance(pair[1], MappingNode) else ()
            pair = next(
                (p for p in pairs if p[0].value.strip().lower() == key.lower()), (None, None)
            )
        return pair

    def _set(self, keys: tuple[str, ...], value: Any) -> None:
        key, node = self._pair(keys)
        if isinstance(node, ScalarNode) and not (node.value or node.style):
            at = self.text.index(":", key.end_mark.index) + 1
            self._splice(at, at, f" {quoted(value)}")
        else:
            self._splice(node.start_mark.index, node.end_mark.index, quoted(value))

    def _add_in_flow(self, node: Node, items: list[str]) -> None:
        if not node.value:
            self._splice(at := node.end_mark.index - 1, at, ", ".join(items))
            return
        first, last = node.value[-1] if isinstance(node, MappingNode) else [node.value[-1]] * 2
        own_lines = first.start_mark.line > node.start_mark.line
        gap = "\n" + re.findall(r"[ \t]*", self._line_before(first.start_mark.index))[0]
        added = "".join(f",{gap if own_lines else ' '}{item}" for item in items)
        self._splice(last.end_mark.index, last.end_mark.index, added)

    def _add_lines(self, node: Node, indent: int, lines: str) -> None:
        """After the node's last line. Blank lines and comments below belong to what follows."""
        at = node.end_mark.index
        while not (line := self._line_before(at)).strip() or re.match(rf" {{0,{indent}}}#", line):
            at -= len(line) + 1
        self._splice(at, at, "\n" + textwrap.indent(lines, " " * indent).rstrip("\n"))

    def _line_before(self, at: int) -> str:
        return self.text[max(self.text.rfind(end, 0, at) for end in "\r\n") + 1 : at]

    def _end_of_line(self, at: int) -> int:
        return at + len(re.findall(r"\A[^\r\n]*", self.text[at:])[0])

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new.replace("\n", self._newline) + self.text[end:]
        self._root = None
