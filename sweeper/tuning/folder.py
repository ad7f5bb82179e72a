"""A tune's folder: what was asked, the writer's replies, and a run folder for each stage."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.store.atomic import replace_file
from sweeper.store.folder import RunFolder, own_names, runs_in
from sweeper.store.records import Usage
from sweeper.store.run_info import RunInfo
from sweeper.tuning.result import Tuning

Kept = TypeVar("Kept", bound=Frozen)


class TuneInfo(Frozen):
    """`tune.json`."""

    format: Literal[1] = 1
    run: RunInfo
    """The whole experiment, of which each stage is a part."""
    tools: tuple[str, ...]
    writer: str | None
    candidates: dict[str, list[str]]
    rename: bool


class WriterReply(Frozen):
    text: str
    usage: Usage


class SealUse(Frozen):
    marks: tuple[str, ...]


class TuneFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def new(cls, out: Path | None, run: RunInfo) -> "TuneFolder":
        path = out or run.settings.runs_dir / "tunes" / own_names(run)[1]
        if (path / "tune.json").exists():
            raise SweeperError(f"{path} holds a tune. Add --resume, or pass another --out.")
        if path.exists() and any(path.iterdir()):
            raise SweeperError(f"{path} is not empty. Pass another --out.")
        return cls(path)

    @classmethod
    def newest(cls, runs_dir: Path) -> "TuneFolder":
        if not (found := sorted(runs_dir.glob("tunes/*/tune.json"), key=_written_at)):
            raise SweeperError(f"There is no tune in {runs_dir}. Name its folder with --out.")
        return cls(found[-1].parent)

    def info(self) -> TuneInfo:
        if not (self.path / "tune.json").is_file():
            raise SweeperError(f"{self.path} is not a tune's folder: it has no tune.json.")
        return _read(self.path / "tune.json", TuneInfo)

    def begin(self, info: TuneInfo) -> None:
        self.write("tune.json", info.model_copy(update={"run": info.run.as_saved()}))

    def hide_secrets(self, info: TuneInfo) -> None:
        """A stage may show that a word of the suite is a password. The file keeps its age."""
        before = (self.path / "tune.json").stat()
        self.begin(info)
        os.utime(self.path / "tune.json", ns=(before.st_atime_ns, before.st_mtime_ns))

    def write(self, name: str, content: Frozen | str) -> None:
        RunFolder(self.path).write(name, content)

    def result(self) -> Tuning | None:
        """That of a finished tune. It stands, whatever a later search would have chosen."""
        if not (path := self.path / "result.json").exists():
            return None
        return _read(path, Tuning).model_copy(update={"folder": str(self.path)})

    def stage(self, name: str) -> RunFolder:
        return RunFolder(self.path / "stages" / name)

    def stages(self) -> list[RunFolder]:
        return runs_in(self.path / "stages")

    def reply(self, name: str) -> WriterReply | None:
        path = self.path / f"writer/{name}.json"
        return _read(path, WriterReply) if path.exists() else None

    def replies(self) -> list[WriterReply]:
        return [_read(path, WriterReply) for path in self.path.glob("writer/*.json")]


def use_seal(run: RunInfo, marks: Collection[str]) -> int:
    """Record this tune's use of the seal, once, and count the tunes so far that met any `marks`."""
    own = run.settings.runs_dir / f"seals/{run.id}.json"
    if not own.exists():
        replace_file(own, SealUse(marks=tuple(sorted(marks))).model_dump_json())
    earlier = (p for p in own.parent.glob("*.json") if _written_at(p) <= _written_at(own))
    return sum(not set(marks).isdisjoint(_read(path, SealUse).marks) for path in earlier)


def _written_at(path: Path) -> int:
    return path.stat().st_mtime_ns


def _read(path: Path, model: type[Kept]) -> Kept:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError:
        raise SweeperError(f"{path} is damaged, or is of a later sweeper. Restore it.") from None
