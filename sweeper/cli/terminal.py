"""Draws blocks on a terminal, and fits tables to its width."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from sweeper.text.blocks import Block, Heading, Line, Table
from sweeper.text.escaping import printable

_STYLES = {"plain": "", "good": "bold green", "warn": "yellow", "bad": "bold red"}


_GAP = 2


_LONGEST_WORD = 36


def for_terminal(blocks: Iterable[Block], width: int) -> Iterator[RenderableType]:
    for position, block in enumerate(blocks):
        match block:
            case Heading(text):
                yield Text(("\n" if position else "") + printable(text), "bold")
            case Line(text, tone):
                yield Text(printable(text), _STYLES[tone])
            case Table():
                yield from _fitted(block, width)


def _fitted(table: Table, width: int) -> Iterator[RichTable]:
    """Columns that fit only by breaking words go to a further table, beside the first again."""
    columns = [
        list(map(printable, cells)) for cells in zip(table.columns, *table.rows, strict=True)
    ]
    full = [max(map(cell_len, cells)) for cells in columns]
    least = [
        full[index] if index in table.numeric else min(_longest_word(cells), _LONGEST_WORD)
        for index, cells in enumerate(columns)
    ]
    parts = [[0]]
    for index in range(1, len(columns)):
        if len(parts[-1]) > 1 and sum(least[i] + _GAP for i in (*parts[-1], index)) > width:
            parts.append([0])
        parts[-1].append(index)
    for part in parts:
        widths = {index: least[index] for index in part}
        for _ in range(width - sum(least[index] + _GAP for index in part)):
            if wrapped := [index for index in part if widths[index] < full[index]]:
                widths[min(wrapped, key=widths.__getitem__)] += 1
        drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for index in part:
            drawn.add_column(
                Text(columns[index][0]),
                justify="right" if index in table.numeric else "left",
                overflow="fold",
                max_width=widths[index],
            )
        for row in list(zip(*(columns[index] for index in part), strict=True))[1:]:
            drawn.add_row(*map(Text, row))
        yield drawn


def _longest_word(cells: list[str]) -> int:
    return max((cell_len(word) for cell in cells for word in cell.split()), default=1)
