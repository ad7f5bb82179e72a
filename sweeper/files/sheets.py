"""Reads CSV and TSV as spreadsheet programs save them, or as a chat gives them in a code fence."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sweeper.files.places import Mistake, line_at

_DELIMITERS = ",;\t"
_ONE_COLUMN = "\x1f"
"""A delimiter that never occurs. A lone column may hold any of the others unquoted."""
_MOST_TITLE_ROWS = 100
_FENCE = re.compile(r"\s*(`{3,}|~{3,}) *([\w.+:/-]+( +(\{.*\}|\w+=[^`]*))?|\{.*\})?[,;\s]*")
"""A code fence may name a language, and a spreadsheet pads it with delimiters."""
_MOST_PROSE_LINES = 3


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def cell_place(row: int, column: int) -> str:
    """A cell's row and column as a spreadsheet labels them. `column` counts from 0."""
    letters = ""
    while column >= 0:
        column, letter = divmod(column, 26)
        column, letters = column - 1, chr(ord("A") + letter) + letters
    return f"row {row}, column {letters}"


def unfenced_lines(text: str) -> list[str]:
    """For a file of one item a line: those inside its code fence, or all if it has none."""
    lines = text.split("\n")
    if not (fences := _fences(text)):
        return lines
    start, end = (*fences, len(lines))[:2]
    if len(fences) > 2 or (len(fences) == 1 and any(map(str.strip, lines[:start]))):
        raise _unclear_fence(fences[-1] if len(fences) == 1 else fences[2])
    _refuse_much_prose(lines, start, end)
    return lines[start + 1 : end]


def _fences(text: str) -> list[int]:
    """The lines that look like a code fence, counted from 0."""
    lines = text.split("\n") if "```" in text or "~~~" in text else ()
    return [at for at, line in enumerate(lines) if _FENCE.fullmatch(line)]


def _refuse_much_prose(lines: list[str], start: int, end: int) -> None:
    """A lone column's items look like prose, and one of them may itself hold a code block."""
    parts = (lines[:start], lines[start + 1 : end], lines[end + 1 :])
    before, inside, after = (sum(1 for line in part if line.strip()) for part in parts)
    if max(before, after) > min(_MOST_PROSE_LINES, inside):
        raise _unclear_fence(start)


def _unclear_fence(at: int) -> Mistake:
    return Mistake(
        f"line {at + 1} is a Markdown code fence, and it is unclear which lines are the rows. "
        "Delete the fences, and any text that is not a row."
    )


@dataclass(frozen=True)
class Sheet:
    text: str
    delimiter: str
    header: list[str]
    header_row: int
    header_lines: int
    """How many lines of the text there are up to the header's end."""

    @classmethod
    def of(cls, text: str, is_header: Callable[[set[str]], bool], wanted: str) -> "Sheet":
        """The header is the first row whose cells, in lower case, `is_header` accepts."""
        if not text.strip():
            raise Mistake("the file is empty. Check the path.")
        found = []
        for delimiter in _ONE_COLUMN + _DELIMITERS:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):
                for row, cells in enumerate(islice(reader, _MOST_TITLE_ROWS), 1):
                    if is_header({cell.strip().lower() for cell in cells}):
                        header = [cell.strip() for cell in cells]
                        found.append(cls(text, delimiter, header, row, reader.line_num))
                        break
        if not found:
            raise Mistake(
                f"no row is a header with {wanted}, between commas, semicolons or tabs. "
                f"The file starts with {line_at(text.lstrip(), 0)}. Add or mend the header."
            )
        return min(found, key=lambda sheet: sheet.header_row)

    def rows(self) -> Iterator[tuple[int, dict[int, str]]]:
        """Each row's number and filled cells, less empty rows and repeats of the header."""
        header = {at: name for at, name in enumerate(self.header) if name}
        for row, _, cells in self._records():
            filled = {at: text for at, cell in enumerate(cells) if (text := cell.strip())}
            if strays := filled.keys() - header.keys():
                raise Mistake(
                    f"{cell_place(row, min(strays))}: this column has no heading. Give it "
                    "one, or put quotes round the text that spilt into it."
                )
            if filled and filled != header:
                yield row, filled

    def last_line(self) -> int:
        """How many lines of the text there are up to the last row's end."""
        return max((end for _, end, _ in self._records()), default=self.header_lines)

    def _records(self) -> Iterator[tuple[int, int, list[str]]]:
        """Each row's number, last line and cells. A fence inside a quoted cell is only text."""
        fences, row, end = set(_fences(self.text)), self.header_row, self.header_lines
        reader = csv.reader(
            islice(io.StringIO(self.text), end, None),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for row, cells in enumerate(reader, self.header_row + 1):
                if end in fences:
                    self._check_closing(sorted(fences), end)
                    return
                end = self.header_lines + reader.line_num
                yield row, end, cells
        except csv.Error as error:
            raise Mistake(
                f"row {row + 1}: a cell that starts with a quote does not end with one, or is too "
                f"long ({error}). Mend its quotes, or save the sheet again as CSV."
            ) from None

    def _check_closing(self, fences: list[int], end: int) -> None:
        """The rows end at this fence only if it closes the header's, and no row may follow."""
        above, lines = [at for at in fences if at < self.header_lines], self.text.split("\n")
        if len(above) % 2 == 0:
            raise _unclear_fence(end)
        if fences[-1] > end:
            raise _unclear_fence(fences[fences.index(end) + 1])
        if len(self.header) == 1:
            _refuse_much_prose(lines, above[-1], end)
            return
        # In prose, a space follows a comma or a semicolon.
        between_cells = re.compile(rf"{self.delimiter}(?! )")
        for at, line in enumerate(lines[end + 1 :], end + 2):
            if line.strip(_DELIMITERS + " ") and len(between_cells.split(line)) >= len(self.header):
                raise Mistake(
                    f"line {at} looks like a row, but is below the Markdown code fence on line "
                    f"{end + 1}. Move it above the fence, or delete it."
                )
