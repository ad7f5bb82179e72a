"""The files of one `sweeper smoke` or `sweeper probe`, under the names that a run's have."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.report.html.render import plain_page
from sweeper.report.one_trial import against_table
from sweeper.report.opening import Cause, Opening, cause_lines
from sweeper.store.atomic import replace_file
from sweeper.text.blocks import Block, Heading, Line, Table, Tone, as_markdown
from sweeper.text.escaping import shortened
from sweeper.verdicts.findings import Finding
from sweeper.verdicts.smoke import Smoke

_FILES = ("report.json", "report.html", "summary.md", "junit.xml")
_MOST_CAUSES = 20
_MOST_BYTES = 60_000
_MOST_ROWS = 100
_ACCEPT = "If the change is meant, run `sweeper record`, and commit its file."
_EDITS = {
    "changed": f"The code behind {{}}. {_ACCEPT}",
    "tool_changed": f"How {{}} is registered. {_ACCEPT}",
    "not_registered": "How {} is registered.",
    "bad_args": "The input schema of {}, or its arguments in the suite.",
}
_TONES: dict[str, Tone] = {"FAIL": "bad"}


@dataclass(frozen=True)
class ReportFolder:
    command: str
    path: Path
    is_asked_for: bool
    """Reports that nobody asked for are no reason to fail, as on a read-only checkout."""

    @property
    def _mark(self) -> Path:
        """Says that the reports are sweeper's own, and no part of a site that is served."""
        return self.path / f"{self.command}.lock"

    def clear(self) -> None:
        """If this pass cannot finish, an earlier one's green report must not speak for it."""
        with self._excusing():
            self._clear()

    def write(
        self, result: Frozen, opening: Opening, blocks: Sequence[Block], junit: str = ""
    ) -> str | None:
        """Gives the folder, if they were written."""
        heading = Heading(f"{opening.verdict}: sweeper {self.command}")
        lines: list[Block] = [heading, Line(f"{opening.answer}. {opening.headline}", opening.tone)]
        summary = [
            *lines,
            *cause_lines(opening.causes, _MOST_CAUSES),
            *map(_cut, blocks[:_MOST_ROWS]),
        ]
        while len(as_markdown(summary).encode()) > _MOST_BYTES:
            summary.pop()
        summary.append(Line("The whole report is report.html."))
        json = result.model_dump_json(indent=1) + "\n"
        contents = (json, plain_page(opening, blocks), as_markdown(summary), junit)
        with self._excusing():
            self._clear()
            replace_file(self._mark, "")
            for name, content in zip(_FILES, contents, strict=True):
                if content:
                    replace_file(self.path / name, content)
            return str(self.path)
        return None

    def _excusing(self) -> suppress:
        return suppress(*(() if self.is_asked_for else (OSError, SweeperError)))

    def _clear(self) -> None:
        for path in (self.path / name for name in _FILES):
            if path.exists() and not self._mark.exists():
                raise SweeperError(
                    f"`sweeper {self.command}` did not write {path}. Pass another --out."
                )
            path.unlink(missing_ok=True)


def _cut(block: Block) -> Block:
    if isinstance(block, Table):
        rows = [tuple(shortened(cell, 200) for cell in row) for row in block.rows[:_MOST_ROWS]]
        return Table(block.columns, rows, block.numeric)
    return Line(shortened(block.text, 500), block.tone) if isinstance(block, Line) else block


def smoke_opening(smoke: Smoke) -> Opening:
    def cause(each: Finding) -> Cause:
        if each.effect != "fail":
            return Cause(each.text, marks=("The page may not be at fault",))
        edit = _EDITS.get(each.code, "The execute function of {}.").format(each.subject)
        is_new = each.code in ("changed", "tool_changed")
        return Cause(each.text, edit, (*(["New"] if is_new else []), "The page's"))

    return Opening.of("smoke", (smoke.page,), smoke, tuple(map(cause, smoke.deciding)))


def smoke_report_blocks(smoke: Smoke) -> Iterator[Block]:
    deciding = {each.text for each in smoke.deciding}
    accept = {each.text for each in smoke.findings if each.code == "accept"}
    yield from (
        Line(t, "warn") for t in (*smoke.reasons, *smoke.notes) if t not in deciding | accept
    )
    for case in (case for case in smoke.cases if case.against):
        yield Heading(f"{case.name} beside its recording ({case.utterance_id})")
        yield against_table(case.against)
    yield Heading("Cases")
    cases = sorted(smoke.cases, key=lambda case: (case.status != "FAIL", case.status == "PASS"))
    rows: list[tuple[str, ...]] = [
        (c.utterance_id, c.name, c.status, c.unproven or c.outcome) for c in cases
    ]
    tones = [_TONES.get(case.status, "plain") for case in cases]
    yield Table(("Utterance", "Calls", "Status", "Outcome"), rows, tones=tones)
