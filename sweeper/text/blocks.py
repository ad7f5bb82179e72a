"""A result laid out once, as headings, lines and tables, for the terminal, Markdown and HTML."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sweeper.text.escaping import markdown, printable

Tone = Literal["plain", "good", "warn", "bad"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"
    link: str = ""
    """A file beside the page, to which the line leads in HTML."""


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    numeric: tuple[int, ...] = ()
    """The columns that align right and never wrap."""
    opens: Sequence[Mapping[str, str]] = ()
    """For each row, the filters that pick its trials in the HTML report."""
    tones: Sequence[Tone] = ()
    """Of each row."""


@dataclass(frozen=True)
class Code:
    text: str

    @property
    def lines(self) -> list[str]:
        return list(map(printable, self.text.rstrip().split("\n")))


Block = Heading | Line | Table | Code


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
            case Code():
                # Indented, since no text can end such a block, as it can a fenced one.
                parts.append("\n".join(f"    {line}" for line in block.lines))
            case Table(columns, rows, numeric):
                rule = ["--:" if index in numeric else "---" for index in range(len(columns))]
                lines = [map(markdown, columns), rule, *(map(markdown, row) for row in rows)]
                parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in lines))
    return "\n\n".join(parts) + "\n"
