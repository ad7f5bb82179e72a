"""The run of `--reuse`, which is only ever read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from sweeper.errors import SweeperError
from sweeper.frozen import fingerprint
from sweeper.store.folder import RunFolder
from sweeper.store.identity import differences, identity
from sweeper.store.plan import Plan
from sweeper.store.records import Key, Trial
from sweeper.store.run_info import RunInfo
from sweeper.suite.types import Utterance
from sweeper.trial.agents.replay import NOT_WHOLE, StoredReply, is_whole, stored_in

_OLDEST_REPLY = timedelta(days=14)
"""The model behind a name changes, so an older reply does not speak for today's judge."""


def is_recent(given_at: datetime, now: datetime) -> bool:
    return now - given_at <= _OLDEST_REPLY


def source_info(path: Path) -> RunInfo:
    try:
        info = RunFolder(path).info()
    except SweeperError as error:
        raise SweeperError(f"--reuse: {error}") from None
    if info.suite.fingerprint() != info.fingerprints.get("suite"):
        raise SweeperError(f"--reuse: the suite in {path / 'run.json'} is damaged. Restore it.")
    return info


@contextmanager
def open_source(info: RunInfo) -> Iterator["Source | None"]:
    """Its journal stays open, so that the run outlasts the removal of that folder."""
    if not (path := info.settings.reuse):
        yield None
        return
    folder, saved = RunFolder(path), source_info(path)
    if saved.id != info.reuse_id:
        raise SweeperError(f"--reuse: {path} now holds another run. Put the first one back.")
    if not folder.trials.path.is_file():
        raise SweeperError(f"--reuse: {path} has no trials.jsonl. Restore it, or name another run.")
    with folder.trials.path.open("rb") as journal:
        yield Source(folder, saved, info, journal)


class Source:
    def __init__(self, folder: RunFolder, saved: RunInfo, info: RunInfo, journal: BinaryIO) -> None:
        self._folder, self._saved, self._info, self._journal = folder, saved, info, journal
        self._twins = _twins(
            saved.suite.utterances, Plan(info.suite, info.settings).utterances.values()
        )
        self._starts: dict[Key, int] = {}
        self._unusable: dict[Key, str] = {}
        try:
            for start, trial in folder.trials.located():
                self._starts.setdefault(trial.key, start)
                if cause := self._why_not(trial):
                    self._unusable[trial.key] = cause
        except SweeperError as error:
            raise SweeperError(f"--reuse: {error}") from None
        if not self._starts:
            raise SweeperError(f"--reuse: {folder.path} has measured nothing. Name another run.")

    def replies(self, key: Key) -> tuple[StoredReply, ...]:
        if (start := self._starts.get(self._there(key))) is None:
            return ()
        self._journal.seek(start)
        try:
            trial = self._folder.trials.parse(self._journal.readline())
            if trial.key != self._there(key):
                raise ValueError
            stored = stored_in(trial, self._saved.id)
            return tuple(
                reply for reply in stored if is_recent(reply.origin.at, self._info.created_at)
            )
        except (ValueError, TypeError):
            raise SweeperError(
                f"--reuse: {self._folder.path} is damaged, or was edited during the run."
            ) from None

    def forecast(self, keys: Collection[Key]) -> tuple[int, dict[str, int]]:
        """How many have a stored reply if the page's tools are unchanged, and why others don't."""
        arms = {arm: self._why_not_arm(arm) for arm in self._info.settings.arms}
        causes: Counter[str] = Counter()
        for key in keys:
            there = self._there(key)
            absent = "" if there in self._starts else "that run has no such trial"
            causes[arms[key.arm] or absent or self._unusable.get(there, "")] += 1
        return causes.pop("", 0), dict(causes.most_common())

    def _there(self, key: Key) -> Key:
        return key._replace(utterance_id=self._twins.get(key.utterance_id, ""))

    def _why_not(self, trial: Trial) -> str | None:
        if not (trial.steps and trial.steps[0].judge_ms is not None):
            return "the judge was not asked in that run"
        if not is_whole(first := trial.steps[0]):
            return NOT_WHOLE
        if not first.request:
            return "that run stored no fingerprint of the request"
        if not is_recent(
            first.reused.at if first.reused else trial.started_at, self._info.created_at
        ):
            return f"the reply is over {_OLDEST_REPLY.days} days old"
        return None

    def _why_not_arm(self, arm: str) -> str | None:
        saved, info = self._saved, self._info
        if arm not in saved.settings.arms:
            return f"that run has no arm {arm}"
        differing = {each.aspect for each in differences(identity(saved, arm), identity(info, arm))}
        causes = {
            "the judge or its settings differ": "judge" in differing,
            "--date differs": saved.date != info.date,
            "the view differs": "view" in differing,
            "the tools' wording differs": "wording" in differing
            or bool(saved.listed and info.listed and saved.listed != info.listed),
        }
        return next(filter(causes.get, causes), None)


def _twins(old: Collection[Utterance], new: Collection[Utterance]) -> dict[str, str]:
    """Pairs ids one to one by what is said, since an id may change with its expectation."""
    said = {id(u): fingerprint([u.scenario, [dict(m) for m in u.messages]]) for u in (*old, *new)}
    ways: tuple[Callable[[Utterance], object], ...] = (
        lambda u: u.id,
        lambda u: repr((u.url, u.setup)),
        lambda _: None,
    )
    found: dict[str, str] = {}
    for way in ways:
        taken, free = set(found.values()), defaultdict(list)
        for each in old:
            if each.id not in taken:
                free[said[id(each)], way(each)].append(each.id)
        for each in new:
            if each.id not in found and (ids := free[said[id(each)], way(each)]):
                found[each.id] = ids.pop()
    return found
