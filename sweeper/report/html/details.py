"""Reads back the trials that the page shows in full, within a budget."""

import base64
import json
from collections import Counter
from collections.abc import Iterator

from sweeper.report.html.wording import readable
from sweeper.store.folder import RunFolder
from sweeper.store.records import Step, Trial
from sweeper.text.escaping import as_text
from sweeper.verdicts.trial_row import Row

MOST_TRIALS = 3000
MOST_TEXT = 4_000_000
MOST_PICTURES = 4_000_000
"""Both in bytes."""
_JPEG = b"\xff\xd8\xff"


class Details:
    """Each trial is a list of (label, text) fields, and each distinct text is held once."""

    def __init__(self, folder: RunFolder, rows: dict[int, Row], cited: set[str]) -> None:
        """`rows` are by their place in the journal. Misses of `cited` utterances come first."""
        self.trials: dict[int, list[tuple[int, int]]] = {}
        self.reasons: dict[int, str] = {}
        self.texts: dict[str, int] = {}
        self.pictures: dict[str, int] = {}
        self.picture_of: dict[int, int | None] = {}
        """None for a screenshot that was taken and is not in the page."""
        self._folder = folder
        self._text_left, self._pictures_left = MOST_TEXT, MOST_PICTURES
        for place, stored in folder.trials.read_at(_by_interest(rows, cited)[:MOST_TRIALS]):
            # An earlier format's doubt is not in its journal.
            row = rows[place]
            trial = stored.model_copy(
                update={
                    "unproven": row.unproven,
                    "reason": row.notes.reason if row.unproven else stored.reason,
                }
            )
            if self._text_left <= 0:
                break
            self.trials[place] = [(self._hold(k), self._hold(v)) for k, v in _fields(trial) if v]
            self.reasons[place] = trial.reason
            if trial.screenshot:
                self.picture_of[place] = self._picture(trial.screenshot)

    def _hold(self, text: str) -> int:
        text = readable(text)
        if text not in self.texts:
            self._text_left -= len(json.dumps(text)) + 5 * text.count("<")
        return self.texts.setdefault(text, len(self.texts))

    def _picture(self, name: str) -> int | None:
        """A journal may come from anywhere, so it cannot name a file outside `screenshots/`."""
        home = self._folder.path.resolve()
        try:
            path = (home / name).resolve()
            if not (path.is_relative_to(home / "screenshots") and path.is_file()):
                return None
            if path.stat().st_size * 4 / 3 > self._pictures_left:
                return None
            content = path.read_bytes()
        except (OSError, ValueError, RuntimeError):
            return None
        if not content.startswith(_JPEG):
            return None
        encoded = base64.b64encode(content).decode()
        if encoded not in self.pictures:
            self._pictures_left -= len(encoded)
        return self.pictures.setdefault(encoded, len(self.pictures))


def _by_interest(rows: dict[int, Row], cited: set[str]) -> list[int]:
    """Misses first, and one of each way that an utterance ended before a second of any."""
    seen: Counter[object] = Counter()
    tiers: dict[tuple[bool, int, bool], list[int]] = {}
    for place, row in rows.items():
        alike = (row.arm, row.utterance_id, row.outcome, row.calls)
        seen[alike] += 1
        tiers.setdefault(
            (row.passed and not row.unproven, seen[alike], row.utterance_id not in cited), []
        ).append(place)
    return [place for tier in sorted(tiers) for place in tiers[tier]]


def _fields(trial: Trial) -> Iterator[tuple[str, str]]:
    yield "Reason", trial.reason
    yield "Unproven", trial.unproven or ""
    yield "Set-up calls", ", ".join(trial.setup)
    yield "The person", trial.opening
    for number, step in enumerate(trial.steps, 1):
        suffix = f" (step {number})" if len(trial.steps) > 1 else ""
        yield from ((label + suffix, text) for label, text in _step_fields(step))
    for label, failed in (("Failed checks", True), ("Checks", False)):
        yield label, "\n".join(str(c) for c in trial.checks if (c.status == "failed") == failed)
    yield from (("The grader", aside.text) for aside in trial.asides if aside.role == "grader")
    yield "Further calls, not executed", ", ".join(trial.further_calls)
    yield "Console errors", "\n".join(trial.console_errors)
    yield "Denied to the page", "\n".join(f"{d.kind}: {d.target}" for d in trial.denials)


def _step_fields(step: Step) -> Iterator[tuple[str, str]]:
    yield "Reply", step.text
    yield "Asked for the schema of", step.looked_up or ""
    if step.tool is not None:
        yield "Call", f"{step.tool} {as_text(step.arguments)}"
        yield "Violations", "\n".join(step.violations)
        yield "Result", (as_text(step.result) or '""') if step.executed else "(not executed)"
    yield "The person", step.said
    yield "Failed requests", "\n".join(step.failed_requests)
    yield "Dialogs", "\n".join(step.dialogs)
    yield "Changed on the page", ", ".join(step.changed)
    yield "Shortened for storage", ", ".join(step.cut)
    yield (
        "Reused",
        f"From run {step.reused.run}, {step.reused.at:%Y-%m-%d %H:%M} UTC" if step.reused else "",
    )
    yield "Raw reply", "" if step.reply is None else as_text(step.reply)
