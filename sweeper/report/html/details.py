"""Reads back the trials that the page shows in full, within a budget."""

import base64
import json
from collections import Counter
from collections.abc import Iterator

from sweeper.report.html.wording import readable
from sweeper.report.one_trial import Field, closing_fields, opening_fields, step_fields
from sweeper.store.folder import RunFolder
from sweeper.store.records import Trial
from sweeper.text.escaping import as_text
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.figures.problems import ending_of
from sweeper.verdicts.trial_row import Row

MOST_TRIALS = 3000
MOST_OF_A_BASELINE = 500
MOST_TEXT = 4_000_000
MOST_PICTURES = 4_000_000
"""`MOST_TEXT` and `MOST_PICTURES` are in bytes."""
_JPEG = b"\xff\xd8\xff"


class Details:
    """Each trial is a list of (label, text, style) fields, and each distinct text is held once."""

    def __init__(self, folder: RunFolder, rows: dict[int, Row], cited: set[str]) -> None:
        """`rows` are by their place in the journal. Misses of `cited` utterances come first."""
        self.trials: dict[int, list[tuple[int, ...]]] = {}
        self.against: dict[int, list[tuple[int, ...]]] = {}
        self.baseline: dict[tuple[str, str, bool], tuple[str, list[tuple[int, ...]]]] = {}
        """By arm, utterance and whether it passed: one such trial's outcome and fields."""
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
            self.trials[place] = [tuple(map(self._hold, f)) for f in _fields(trial) if f.text]
            self.reasons[place] = trial.reason
            if against := [cells for step in trial.steps for cells in step.against]:
                self.against[place] = [tuple(map(self._hold, cells)) for cells in against]
            if trial.screenshot:
                self.picture_of[place] = self._picture(trial.screenshot)

    def add_baseline(self, baseline: Side, rows: dict[int, Row]) -> None:
        """For each utterance that ended otherwise there, a trial to stand beside this run's."""
        theirs: dict[tuple[str, str, bool], int] = {}
        for place, row in enumerate(baseline.run.rows):
            theirs.setdefault((row.arm, row.utterance_id, row.passed), place)
        arms = {arm: baseline.meeting(arm).arm for arm in {row.arm for row in rows.values()}}
        shown = (rows[place] for place in self.trials)
        wanted = dict.fromkeys((row.arm, row.utterance_id, not row.passed) for row in shown)
        places = {key: theirs[own] for key in wanted if (own := (arms[key[0]], *key[1:])) in theirs}
        assert baseline.path
        read = dict(
            RunFolder(baseline.path).trials.read_at(
                list(dict.fromkeys(places.values()))[:MOST_OF_A_BASELINE]
            )
        )
        for key, place in places.items():
            if place in read and self._text_left > -MOST_TEXT / 4:
                fields = [tuple(map(self._hold, f)) for f in _fields(read[place]) if f.text]
                self.baseline[key] = ending_of(baseline.run.rows[place]), fields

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


def _fields(trial: Trial) -> Iterator[Field]:
    yield Field("Reason", trial.reason)
    yield Field("Unproven", trial.unproven or "")
    yield from opening_fields(trial)
    for number, step in enumerate(trial.steps, 1):
        suffix = f" (step {number})" if len(trial.steps) > 1 else ""
        yield from (each._replace(label=each.label + suffix) for each in step_fields(step, as_text))
    yield from closing_fields(trial)
    checks = trial.checks
    yield Field("Failed checks", "\n".join(str(c) for c in checks if c.status == "failed"), "bad")
    yield Field("Checks", "\n".join(str(c) for c in checks if c.status != "failed"))
    yield Field("Console errors", "\n".join(trial.console_errors), "bad")
