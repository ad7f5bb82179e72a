"""Blocks as a page with no script."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from sweeper.text.blocks import Block, Code, Heading, Line, Table
from sweeper.text.escaping import printable

_STYLE = """
main > * { margin-top: 1rem; } main h2 { margin-top: 2.5rem; } main { padding-block: 1rem 3rem; }
pre { white-space: pre-wrap; } p.good, p.warn { color: var(--tone); font-weight: 600; }
"""


def plain_page(blocks: Sequence[Block]) -> str:
    style = (files(__package__) / "assets/page.css").read_text(encoding="utf-8") + _STYLE
    title = next(block.text for block in blocks if isinstance(block, Heading))
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_tag('title', title)}<style>{style}</style>\n"
        f'<main class="wide">{"".join(_elements(blocks))}</main></html>\n'
    )


def _tag(name: str, text: str, classes: str = "") -> str:
    attribute = f' class="{classes}"' if classes else ""
    return f"<{name}{attribute}>{escape(printable(text))}</{name}>"


def _elements(blocks: Sequence[Block]) -> Iterator[str]:
    for position, block in enumerate(blocks):
        match block:
            case Heading(text):
                yield _tag("h2" if position else "h1", text)
            case Line(text, tone):
                yield _tag("p", text, "" if tone == "plain" else tone)
            case Code():
                lines = "\n".join(map(escape, block.lines))
                yield f'<pre class="card padded"><code>{lines}</code></pre>'
            case Table(columns, rows):
                yield '<div class="card scroll"><table><thead><tr>'
                yield from (_tag("th", column) for column in columns)
                yield "<tbody>"
                yield from ("<tr>" + "".join(_tag("td", cell) for cell in row) for row in rows)
                yield "</table></div>"
