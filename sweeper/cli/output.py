"""Results go to stdout; progress, logs and errors to stderr."""

import logging
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import click
import structlog
from pydantic import BaseModel
from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from sweeper.text.blocks import Block, Code, Heading, Line, Table
from sweeper.text.escaping import printable
from sweeper.text.secrets import Secrecy, without_secrets

_PIPE_WIDTH = 140
_log = logging.getLogger("sweeper")
_STYLES = {"plain": "", "good": "bold green", "warn": "yellow", "bad": "bold red"}
_GAP = 2
_LONGEST_WORD = 36


def show(result: BaseModel, blocks: Iterable[Block], *, as_json: bool) -> None:
    if as_json:
        click.echo(result.model_dump_json(indent=1, ensure_ascii=True))
        return
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    for renderable in for_terminal(blocks, console.width):
        console.print(renderable, soft_wrap=not hasattr(renderable, "columns"))


def complain(message: str) -> None:
    tell(message, logging.ERROR)


def tell(message: str, level: int = logging.INFO) -> None:
    """A sentence for the person, or one more JSON line where a program reads the log."""
    message = without_secrets(message, Secrecy.SAID)
    if any(isinstance(h, _Stderr) and h.as_json for h in _log.handlers):
        _log.log(level, message)
    else:
        prefix = "Error: " if level >= logging.ERROR else ""
        click.echo(prefix + printable(message), err=True)


class _Stderr(logging.Handler):
    """Looks stderr up for each line, since a live progress bar replaces it."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json
        self.setFormatter(
            structlog.stdlib.ProcessorFormatter(
                foreign_pre_chain=[
                    structlog.stdlib.ExtraAdder(),
                    structlog.stdlib.add_log_level,
                    structlog.processors.TimeStamper(fmt="iso"),
                ],
                processor=structlog.processors.JSONRenderer() if as_json else _plain_line,
            )
        )

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(without_secrets(self.format(record), Secrecy.SAID) + "\n")
        except OSError:
            # A log reader that went away must not stop the measurement.
            self.setLevel(logging.CRITICAL + 1)


def _plain_line(_logger: object, _method: str, event: Any) -> str:
    head = f"{event.pop('timestamp')[11:19]} {event.pop('level')} {event.pop('event')}"
    return printable(" ".join([head, *(f"{key}={value}" for key, value in event.items())]))


def start_logging(*, as_json: bool = False, live: bool = False) -> None:
    _log.handlers = [_Stderr(as_json=as_json)]
    _log.setLevel(logging.DEBUG if as_json else logging.WARNING if live else logging.INFO)
    _log.propagate = False


def for_terminal(blocks: Iterable[Block], width: int) -> Iterator[RenderableType]:
    for position, block in enumerate(blocks):
        match block:
            case Heading(text):
                yield Text(("\n" if position else "") + printable(text), "bold")
            case Line(text, tone):
                yield Text(printable(text), _STYLES[tone])
            case Code():
                yield from map(Text, block.lines)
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
