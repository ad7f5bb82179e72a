"""A run folder: what is in it, and who may write to it."""

import glob
import json
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from sweeper.errors import SweeperError
from sweeper.frozen import fingerprint
from sweeper.store.atomic import replace_file
from sweeper.store.journal import Journal
from sweeper.store.migrate import migrated_trials
from sweeper.store.records import RULES, Failure, Key, Stop, Trial
from sweeper.store.run_info import FORMAT, RunInfo, State
from sweeper.suite.manifest import Manifest
from sweeper.text.secrets import without_secrets

Document = TypeVar("Document", bound=BaseModel)

DERIVED = (
    "report.json",
    "report.md",
    "report.html",
    "summary.md",
    "junit.xml",
    "badge.svg",
    "badge.json",
    "metrics.prom",
)

TALLY = "spent.json"
USED_BY = "used-by.jsonl"
"""The runs in other folders that have this one as their baseline, or reuse its replies."""
_LOCKS = ("run.lock", "reports.lock")
_RECORDS = (
    "state.json",
    TALLY,
    *(f"{name}.{end}" for name in ("trials", "failures", "stops") for end in ("jsonl", "torn")),
)
_MANIFESTS = f"manifests/{'[0-9a-f]' * 16}.json"
_FOLDERS = ("logs", "manifests", "screenshots")

_LARGEST_LOG = 2 * 2**20
_REPORTS_WAIT = 30
_LOCK_WAIT = 0.3
"""`sweeper status` holds the lock for an instant, to see whether anyone else does."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.trials = Journal(path / "trials.jsonl", Trial)
        self.failures = Journal(path / "failures.jsonl", Failure)
        self.stops = Journal(path / "stops.jsonl", Stop)
        self._lock_path = path / "run.lock"

    @property
    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def has_records(self) -> bool:
        journals = (self.trials.path, self.failures.path)
        return any(path.exists() and path.stat().st_size for path in journals)

    def info(self) -> RunInfo:
        if not self.exists and (inside := sorted(self.path.glob("*/run.json"))):
            raise SweeperError(f"{self.path} holds runs. Name one, such as {inside[-1].parent}.")
        if not self.exists:
            raise SweeperError(f"{self.path} is not a run folder: it has no run.json.")
        return self._read("run.json", RunInfo)

    def measured(self, info: RunInfo, skip: int = 0) -> Iterator[Trial]:
        """Each trial but the first `skip`, in today's shape."""
        return migrated_trials(self.trials.read(skip), info.format, info.suite, info.settings)

    def state(self) -> State:
        return self._read("state.json", State) if (self.path / "state.json").exists() else State()

    def manifests(self) -> dict[str, Manifest]:
        paths = sorted(self.path.glob(_MANIFESTS))
        return {path.stem: self._read(f"manifests/{path.name}", Manifest) for path in paths}

    def append_log(self, name: str, text: str) -> None:
        """The last words matter most, so a full log is rotated. A log never stops a run."""
        path = self.path / f"logs/{name}.log"
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            with path.open("ab") as file:
                file.write(text.encode())
                if file.tell() > _LARGEST_LOG:
                    path.replace(path.with_suffix(".log.1"))

    def hide_secrets_in_logs(self) -> None:
        """Rewrite the logs without any secret that became known after it was logged."""
        for path in self.path.glob("logs/*.log*"):
            text = path.read_bytes().decode(errors="replace")
            if (hidden := without_secrets(text)) != text:
                path.write_bytes(hidden.encode())

    def save_info(self, info: RunInfo) -> None:
        self.write("run.json", info.as_saved())

    def write(self, name: str, content: BaseModel | str | bytes) -> None:
        if isinstance(content, BaseModel):
            content = content.model_dump_json(indent=1) + "\n"
        replace_file(self.path / name, content)

    def conclude(self) -> None:
        """Put on record that the finished run's verdict is being given."""
        with suppress(SweeperError), self.locked():
            self.write("state.json", self.state().model_copy(update={"concluded": True}))

    def remove_reports(self) -> None:
        for name in DERIVED:
            (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer. The kernel frees the lock of a holder that dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._lock_path, thread_local=False)
        try:
            lock.acquire(timeout=_LOCK_WAIT)
        except Timeout:
            raise SweeperError(
                f"{self.path} is in use by {self._holder()}. Wait for it, or pass another --out."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def writing_reports(self) -> Iterator[None]:
        """Keeps `sweeper report` and the run from writing them at once. It is held briefly."""
        lock = FileLock(self.path / "reports.lock", thread_local=False)
        # A holder that is frozen must not cost a run its end.
        with suppress(Timeout):
            lock.acquire(timeout=_REPORTS_WAIT)
        try:
            yield
        finally:
            lock.release()

    def revision(self) -> list[bytes]:
        """Changes whenever an invocation starts or ends."""
        paths = (self.path / "run.json", self.path / "state.json")
        return [path.read_bytes() for path in paths if path.exists()]

    def leftovers(self) -> Iterator[Path]:
        """The unfinished files of invocations that were killed."""
        for writer in filter(None, (each.writer for each in self.state().invocations)):
            for folder in ("", "manifests", "screenshots"):
                yield from (self.path / folder).glob(f".*.{glob.escape(writer)}.partial")

    def own_files(self) -> list[Path]:
        """What the run's records say that sweeper wrote, with `run.json` and the locks last."""
        sessions = range(1, self.info().settings.sessions + 1)
        logs = ("site", *(f"session-{number}" for number in sessions))
        names = [*DERIVED, *(f"logs/{name}.log{end}" for name in logs for end in ("", ".1"))]
        names += (f"manifests/{kept.hash}.json" for kept in self.manifests().values())
        if (self.path / "screenshots").exists():
            keys = (line.key for journal in (self.trials, self.failures) for line in journal.read())
            names += map(screenshot_name, keys)
        names += (*_RECORDS, USED_BY, "run.json", *_LOCKS)
        paths = (*self.leftovers(), *(self.path / name for name in dict.fromkeys(names)))
        return [path for path in paths if path.is_file() and not path.is_symlink()]

    def remove(self) -> None:
        """Raises SweeperError, and removes nothing, if a person has added to the folder."""
        with self.locked():
            files = self.own_files()
            folders = [path for name in _FOLDERS if (path := self.path / name).is_dir()]
            own = {*files, *(path for path in folders if not path.is_symlink())}
            for path in (path for folder in (self.path, *folders) for path in folder.iterdir()):
                if path not in own:
                    raise SweeperError(f"sweeper did not write {path}")
            for path in files:
                path.unlink()
            for path in (*folders, self.path):
                path.rmdir()

    def is_running(self) -> bool | None:
        """Whether a supervisor holds the lock; None if this user may not look."""
        if not self._lock_path.exists():
            return False
        try:
            with FileLock(self._lock_path, timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return None

    def _holder(self) -> str:
        invocations = self.state().invocations
        if not invocations or invocations[-1].ended_at:
            return "a sweeper that is just starting"
        last = invocations[-1]
        return f"process {last.pid} on {last.host}, since {last.started_at:%Y-%m-%d %H:%M:%S} UTC"

    def _read(self, name: str, model: type[Document]) -> Document:
        path = self.path / name
        try:
            document = json.loads(path.read_bytes())
            if isinstance(document, dict) and document.get("format", FORMAT) not in range(
                1, FORMAT + 1
            ):
                raise SweeperError(
                    f"{path} has format {document['format']}, and this sweeper reads up to "
                    f"{FORMAT}. Upgrade sweeper."
                )
            return model.model_validate(document)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        except (ValueError, RecursionError) as error:
            cause = str(error)
        raise SweeperError(f"{path} is damaged ({cause}). Restore it, or start a new run.")


def other_rules(info: RunInfo, folder: Path) -> str | None:
    """Why today's trials cannot join those of this run, and the command that measures afresh."""
    if info.rules == RULES:
        return None
    settings = info.settings
    command = ["sweeper", "run", "--demo" if settings.demo else str(info.config or settings.suite)]
    if any(step.request for trial in RunFolder(folder).trials.read() for step in trial.steps):
        command += ("--reuse", str(folder))
    return (
        f"{folder} was scored by version {info.rules} of the rules, and this sweeper has version "
        f"{RULES}. Measure afresh, with the flags that it had: {shlex.join(command)}"
    )


def screenshot_name(key: Key) -> str:
    return f"screenshots/{fingerprint(key)}.jpg"


def runs_in(directory: Path) -> list[RunFolder]:
    """The run folders directly inside `directory`, oldest first."""
    folders = [RunFolder(path.parent) for path in directory.glob("*/run.json")]
    return sorted(folders, key=lambda folder: (_created(folder), folder.path.name))


def _created(folder: RunFolder) -> float:
    """A damaged run keeps its place, so that an older green one is not taken for the newest."""
    try:
        return folder.info().created_at.timestamp()
    except SweeperError:
        return (folder.path / "run.json").stat().st_mtime


def own_names(info: RunInfo) -> tuple[str, str]:
    """What sweeper calls a run's folder; the second, if the first is taken."""
    suite = re.sub(r"[^\w.-]+", "-", info.suite.name)[:40].strip("-.") or "suite"
    name = f"{info.created_at:%Y%m%dT%H%M%SZ}-{suite}"
    return name, f"{name}-{info.id}"


def new_folder(info: RunInfo) -> RunFolder:
    """Claim a new run's folder at once, so that two runs started in the same second get two."""
    first, second = (info.settings.runs_dir / name for name in own_names(info))
    try:
        first.mkdir(parents=True)
    except FileExistsError:
        return RunFolder(second)
    return RunFolder(first)


def refuse_to_overwrite(folder: RunFolder) -> None:
    """A run that never got past its preflight holds nothing, and may be started over."""
    if folder.exists and folder.has_records:
        raise SweeperError(
            f"{folder.path} already holds a run. Continue it with --resume, or pass another --out."
        )
    if folder.exists:
        folder.info()
        return
    found = [
        name for name in (*DERIVED, *_RECORDS, "run.json") if os.path.lexists(folder.path / name)
    ]
    for name in (*_LOCKS, *_FOLDERS):
        path = folder.path / name
        # A start that was refused leaves an empty lock.
        usable = path.is_dir() if name in _FOLDERS else path.is_file() and not path.stat().st_size
        if path.is_symlink() or (path.exists() and not usable):
            found.append(name)
    for pattern in ("logs/session-*.log*", "logs/site.log*", _MANIFESTS):
        found += (str(path.relative_to(folder.path)) for path in folder.path.glob(pattern))
    if found:
        raise SweeperError(f"{folder.path} holds a {min(found)} of yours. Pass another --out.")
