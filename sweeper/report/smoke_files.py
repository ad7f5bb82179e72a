"""The files of one `sweeper smoke`, under the names that a run's have."""

from collections.abc import Iterator
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.report.html.render import plain_page
from sweeper.report.junit import smoke_junit_xml
from sweeper.store.atomic import replace_file
from sweeper.text.blocks import Block, Heading, Line, Table, as_markdown
from sweeper.text.escaping import shortened
from sweeper.verdicts.smoke import Smoke

_FILES = ("report.json", "report.html", "summary.md", "junit.xml")
_MARK = "smoke.lock"
"""Says that the folder's reports are sweeper's own, and no part of a site that is served."""
_MOST_ROWS = 100


def clear_smoke_files(folder: Path) -> None:
    """If this pass cannot finish, an earlier one's green report must not speak for it."""
    for path in (folder / name for name in _FILES):
        if path.exists() and not (folder / _MARK).exists():
            raise SweeperError(f"`sweeper smoke` did not write {path}. Pass another --out.")
        path.unlink(missing_ok=True)


def write_smoke_files(folder: Path, smoke: Smoke) -> None:
    clear_smoke_files(folder)
    replace_file(folder / _MARK, "")
    contents = (
        smoke.model_dump_json(indent=1) + "\n",
        plain_page(_blocks(smoke, None)),
        as_markdown(_blocks(smoke, _MOST_ROWS)),
        smoke_junit_xml(smoke),
    )
    for name, content in zip(_FILES, contents, strict=True):
        replace_file(folder / name, content)


def _blocks(smoke: Smoke, most: int | None) -> Iterator[Block]:
    yield Heading(f"sweeper smoke: {smoke.title}")
    lines = list(smoke.lines())
    yield from (Line(shortened(line.text, 500), line.tone) for line in lines[:most])
    if most is None and (broken := [change for change in smoke.changes if change.breaks]):
        yield Heading("Every change")
        yield Table(("Call", "Change"), [(change.subject, change.text) for change in broken])
    yield Heading("Cases")
    cases = sorted(smoke.cases, key=lambda case: case.status == "PASS")
    rows: list[tuple[str, ...]] = [
        (shortened(c.utterance_id, 80), shortened(c.name, 80), c.status, c.unproven or c.outcome)
        for c in cases[:most]
    ]
    yield Table(("Utterance", "Calls", "Status", "Outcome"), rows)
    if most and max(len(cases), len(lines)) > most:
        yield Line("The rest is in report.html.")
