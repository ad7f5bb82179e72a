"""A result laid out once, as headings, lines and tables, for the terminal and for Markdown."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from rich import box
from rich.console import RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from sweeper.report.text import markdown, printable

Tone = Literal["plain", "good", "warn", "bad"]
_STYLES = {"plain": "", "good": "bold green", "warn": "yellow", "bad": "bold red"}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numeric: tuple[int, ...] = ()
    """The columns that align right and never wrap."""


Block = Heading | Line | Table


def for_terminal(blocks: Iterable[Block]) -> Iterator[RenderableType]:
    for position, block in enumerate(blocks):
        match block:
            case Heading(text):
                yield Text(("\n" if position else "") + printable(text), "bold")
            case Line(text, tone):
                yield Text(printable(text), _STYLES[tone])
            case Table(columns, rows, numeric):
                table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
                for index, column in enumerate(columns):
                    if index in numeric:
                        table.add_column(Text(column), justify="right", no_wrap=True)
                    else:
                        table.add_column(Text(column), overflow="fold")
                for row in rows:
                    table.add_row(*(Text(printable(cell)) for cell in row))
                yield table


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for position, block in enumerate(blocks):
        match block:
            case Heading(text):
                parts.append(f"{'##' if position else '#'} {markdown(text)}")
            case Line(text, tone):
                line = markdown(text.strip())
                # A leading digit, dash or plus could start a list or underline a heading.
                line = line if line[:1].isalpha() else f"&#8203;{line}"
                parts.append(f"**{line}**" if tone in ("good", "bad") else line)
            case Table(columns, rows, numeric):
                rule = ["--:" if index in numeric else "---" for index in range(len(columns))]
                lines = [map(markdown, columns), rule, *(map(markdown, row) for row in rows)]
                parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in lines))
    return "\n\n".join(parts) + "\n"
