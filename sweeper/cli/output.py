"""Results go to stdout; progress, logs and errors to stderr."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

import click
import structlog
from pydantic import BaseModel
from rich.console import Console

from sweeper.cli.terminal import for_terminal
from sweeper.text.blocks import Block
from sweeper.text.escaping import printable

_PIPE_WIDTH = 140
_log = logging.getLogger("sweeper")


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
            sys.stderr.write(self.format(record) + "\n")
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
