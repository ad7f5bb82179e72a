"""Fills a template as one file that runs only its own script and makes no request."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sweeper.report.html.wording import MEANINGS, readable
from sweeper.report.opening import Opening
from sweeper.stats.rates import percent, span
from sweeper.text.blocks import Block
from sweeper.text.escaping import counted

_PACKAGE = "sweeper.report.html"


def render(template: str, styles: Sequence[str], scripts: Sequence[str] = (), **values: Any) -> str:
    style, script = _assets(("page.css", *styles, "print.css")), _assets(scripts)
    policy = f"default-src 'none'; img-src data:; style-src {_source(style)}; "
    policy += f"script-src {_source(script)}; " if script else ""
    policy += "base-uri 'none'; form-action 'none'"
    page = templates().get_template(template)
    return page.render(policy=policy, style=Markup(style), script=Markup(script), **values)


def plain_page(opening: Opening, blocks: Iterable[Block]) -> str:
    return render("plain.html", (), ("buttons.js",), opening=opening, blocks=list(blocks))


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: readable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": percent,
        "span": span,
        "counted": counted,
        "clip": readable,
        "number": "{:,}".format,
        "along": lambda share: f"{100 * share:.2f}%",
        "indented": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    environment.globals |= {"opens": _opens, "meanings": MEANINGS}
    return environment


def _opens(**filters: str | None) -> Markup:
    """The attribute that makes a button open the trials that match."""
    given = {name: readable(value) for name, value in filters.items() if value is not None}
    return Markup('data-open="{}"').format(json.dumps(given))


def _assets(names: Iterable[str]) -> str:
    return "".join((files(_PACKAGE) / "assets" / name).read_text("utf-8") for name in names)


def _source(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
