"""Reads CSV and TSV as spreadsheet programs save them."""

import csv
import io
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


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def cell_place(row: int, column: int) -> str:
    """As a spreadsheet labels them. `column` counts from 0."""
    letters = ""
    while column >= 0:
        column, letter = divmod(column, 26)
        column, letters = column - 1, chr(ord("A") + letter) + letters
    return f"row {row}, column {letters}"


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
        lines, row = io.StringIO(self.text), self.header_row
        reader = csv.reader(
            islice(lines, self.header_lines, None),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        header = {at: name for at, name in enumerate(self.header) if name}
        try:
            for row, cells in enumerate(reader, self.header_row + 1):
                filled = {at: text for at, cell in enumerate(cells) if (text := cell.strip())}
                if strays := filled.keys() - header.keys():
                    raise Mistake(
                        f"{cell_place(row, min(strays))}: this column has no heading. Give it "
                        "one, or put quotes round the text that spilt into it."
                    )
                if filled and filled != header:
                    yield row, filled
        except csv.Error as error:
            raise Mistake(
                f"row {row + 1}: a cell that starts with a quote does not end with one, or is too "
                f"long ({error}). Mend its quotes, or save the sheet again as CSV."
            ) from None
