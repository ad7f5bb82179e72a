"""A spreadsheet as a suite: one utterance a row."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from sweeper.files.places import Mistake, shown
from sweeper.files.sheets import Sheet, cell_place
from sweeper.suite.cells import json_in
from sweeper.suite.formats.native import checked_control_tag, folded
from sweeper.suite.formats.parts import MAX_UTTERANCES, Tally, is_authors_own, is_near
from sweeper.suite.types import ExpectedCall, Group, Message, Utterance
from sweeper.text.escaping import some

_COLUMNS = ("text", "tool", "id", "tag", "url")
_OF_OTHER_FORMATS = ("answer", "replies", "messages", "injectResult", "expectedCall", "frame")
_ARGUMENT = re.compile(r"args\s*\.\s*(\S.*)", re.IGNORECASE | re.DOTALL)
_LIKE_AN_ARGUMENT = re.compile(r"(expected.?)?(arg|argument|param|parameter)s?[\W_]", re.IGNORECASE)
_TOOL_NAME = re.compile(r"(?!(none|null)$)[\w.-]*\w[\w.-]*", re.IGNORECASE)
_REWRITTEN = re.compile(
    r"\d{1,4}/\d\d?/\d{1,4}( .*)?|\d\d?([.-])\d\d?\2\d{4}( .*)?|\d\d?-[A-Z][a-z]{2}(-\d+)?"
    r"|\d\d?:\d\d:00(\s[AP]M)?|\d([.,]\d+)?E\+[1-9]\d"
)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_FORMULA_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|ERROR|SPILL)!|NAME\?)")
_FIELDS_SET = {"id", "kind", "messages", "expected"}
"""Shared by all rows. A set for each would be a sixth of a large sheet's memory."""


def suite_sheet(text: str) -> Sheet:
    return Sheet.of(text, {"text", "tool"}.issubset, 'the columns "text" and "tool"')


class SheetFile:
    def __init__(self, text: str, name: str) -> None:
        self._sheet, self._name = suite_sheet(unicodedata.normalize("NFC", text)), name
        self._columns: dict[str, int] = {}
        self._arguments: dict[int, str] = {}
        self._unused: list[str] = []
        self._doubts: list[str] = []
        self._tools: dict[str | None, str] = {}
        for at, heading in enumerate(self._sheet.header):
            try:
                self._add_column(at, heading)
            except Mistake as mistake:
                raise Mistake(f"{cell_place(self._sheet.header_row, at)}: {mistake}") from None

    def placed_utterances(self, tally: Tally) -> Iterator[tuple[str, Utterance]]:
        # Counted first, so that a sheet over the limit is refused at once.
        tally.count(rows := sum(1 for _ in islice(self._sheet.rows(), MAX_UTTERANCES + 1)))
        if not rows:
            raise Mistake("there are no rows under the header. Add some.")
        for row, cells in self._sheet.rows():
            yield cell_place(row, self._columns.get("id", 0)), self._utterance(row, cells)

    def warnings(self) -> Iterator[str]:
        if self._unused:
            yield f"columns that have no effect: {some(self._unused)}. An argument's is args.NAME."
        if self._doubts:
            yield (
                f"the spreadsheet may have reformatted {some(self._doubts, '; ')}. Cells are read "
                "as written, so format those columns as text and check them."
            )

    def _add_column(self, at: int, heading: str) -> None:
        name, argument = heading.lower(), _ARGUMENT.fullmatch(heading)
        if name in self._columns or (argument and argument[1] in self._arguments.values()):
            raise Mistake(f"the column {shown(heading)} appears twice. Keep one.")
        if name in _COLUMNS:
            self._columns[name] = at
        elif argument:
            self._arguments[at] = argument[1]
        elif near := [c for c in _COLUMNS if is_near(name, c, len(c) > 2)]:
            raise Mistake(f'unknown column {shown(heading)}. Did you mean "{near[0]}"?')
        elif _LIKE_AN_ARGUMENT.match(name) or not is_authors_own(name, _OF_OTHER_FORMATS):
            raise Mistake(
                f"a sheet cannot have the column {shown(heading)}. Give each argument a column "
                "such as args.count, and write anything more in a YAML suite."
            )
        elif name not in ("", "note", "notes", "comment", "comments", "remarks"):
            self._unused.append(shown(heading))

    def _utterance(self, row: int, cells: dict[int, str]) -> Utterance:
        def wrong(at: int, problem: object) -> Mistake:
            return Mistake(f"{cell_place(row, at)} ({self._sheet.header[at][:80]}): {problem}")

        columns = self._columns
        text, tool, given_id, tag, url = (cells.get(columns.get(name, -1)) for name in _COLUMNS)
        if not text:
            raise wrong(columns["text"], "is blank. Fill it in, or clear the row.")
        for at in (*columns.values(), *self._arguments):
            if _FORMULA_ERROR.fullmatch(cells.get(at, "")):
                raise wrong(at, f"holds a formula's error, {cells[at]}. Mend the formula.")
        if tool and not _TOOL_NAME.fullmatch(tool):
            advice = "Write one name, or nothing for a control."
            raise wrong(columns["tool"], f"{shown(tool)} is not a tool's name. {advice}")
        if tool and (first := self._tools.setdefault(folded(tool.rstrip(".")), tool)) != tool:
            raise wrong(
                columns["tool"], f"{shown(tool)} is {shown(first)} above. Spell them alike."
            )
        if url and not re.match(r"/(?![/\\\s])", url):
            raise wrong(columns["url"], f"{shown(url)} is not a path from the root, such as /cart.")
        try:
            tag = folded(tag) if tool else checked_control_tag(folded(tag))
        except Mistake as mistake:
            raise wrong(columns["tag"], mistake) from None
        arguments = {}
        for at, name in self._arguments.items():
            if cell := cells.get(at):
                if not tool:
                    raise wrong(at, "a row with no tool expects no call. Name one, or clear this.")
                try:
                    json_in(cell)
                except Mistake as mistake:
                    raise wrong(at, mistake) from None
                grouped = self._sheet.delimiter == ";" and _GROUPED.fullmatch(cell)
                if grouped or _REWRITTEN.fullmatch(cell):
                    self._doubts.append(f"{shown(cell)} in {cell_place(row, at)}")
                arguments[name] = cell
        # Defaults are given, since copying them takes pydantic longer than all the rest.
        calls = (
            [ExpectedCall(tool=tool, cells=arguments, arguments={}, constraints={})] if tool else []
        )
        return Utterance.model_construct(
            _FIELDS_SET,
            id=given_id or "",
            kind="tool" if tool else "control",
            tag=tag,
            messages=(Message(kind="user", content=text),),
            expected=Group(items=tuple(calls)),
            url=url,
            place=f"{self._name}: row {row}" if arguments else "",
        )
