"""An append-only file of JSON lines that survives a kill at any byte."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

import aiofiles
import anyio
from aiofiles.threadpool.binary import AsyncFileIO
from pydantic import BaseModel, ValidationError

from sweeper.errors import SweeperError

Record = TypeVar("Record", bound=BaseModel)

_BUFFER = 2**18
_LINE_BREAKS = {c.encode(): json.dumps(c)[1:-1].encode() for c in "\x85\u2028\u2029"}
"""JSON allows these raw, but other programs' line readers split at them."""


class Journal(Generic[Record]):
    def __init__(self, path: Path, model: type[Record]) -> None:
        self.path = path
        self._model = model

    def read(self, skip: int = 0) -> Iterator[Record]:
        """Each whole record but the first `skip`. A torn last line is passed over and left."""
        return (record for _, record in self.located(skip))

    def located(self, skip: int = 0) -> Iterator[tuple[int, Record]]:
        """Each whole record but the first `skip`, with the byte at which it starts."""
        if not self.path.exists():
            return
        with self.path.open("rb", buffering=_BUFFER) as file:
            lines = ((n, line) for n, line in enumerate(file, 1) if not line.isspace())
            for number, line in islice(lines, skip, None):
                try:
                    yield file.tell() - len(line), self.parse(line)
                except ValidationError as error:
                    if line.endswith(b"\n") or _is_json(line):
                        raise SweeperError(self._damage(number, error)) from None

    def parse(self, line: bytes) -> Record:
        return self._model.model_validate_json(line.removeprefix(BOM_UTF8))

    def read_at(self, places: list[int]) -> Iterator[tuple[int, Record]]:
        """The records at these places, counted as `read` has given them, in the order asked."""
        if not places:
            return
        with self.path.open("rb") as file:
            starts, position = [], 0
            for line in file:
                if not line.isspace():
                    starts.append(position)
                position += len(line)
            for place in places:
                file.seek(starts[place])
                yield place, self.parse(file.readline())

    def repair(self) -> None:
        """End the file on a newline: complete a whole last record, or set a fragment aside."""
        with self.path.open("a+b") as file:
            start = _last_line_start(file.fileno())
            file.seek(start)
            if not (tail := file.read()):
                return
            if _is_json(tail):
                file.write(b"\n")
                return
            with self.path.with_suffix(".torn").open("ab") as aside:
                aside.write(tail + b"\n")
            file.truncate(start)

    @asynccontextmanager
    async def appender(self) -> AsyncIterator["Appender"]:
        file = await aiofiles.open(self.path, "ab", buffering=0)
        try:
            yield Appender(file, self.path.stat().st_size)
        finally:
            with anyio.CancelScope(shield=True):
                await file.close()

    def _damage(self, number: int, error: ValidationError) -> str:
        problem = error.errors()[0]
        place = "".join(f"{part}: " for part in problem["loc"])
        return (
            f"{self.path}: line {number} is damaged ({place}{problem['msg']}). Delete that line, "
            "and `sweeper run --resume` measures whatever is then missing."
        )


class Appender:
    def __init__(self, file: AsyncFileIO, size: int) -> None:
        self._file = file
        self._size = size
        self._lock = anyio.Lock()

    async def append(self, record: BaseModel) -> None:
        """Return once the record is on disk. If it cannot be, the file is left as it was."""
        line = record.model_dump_json().encode() + b"\n"
        for raw, escaped in _LINE_BREAKS.items():
            line = line.replace(raw, escaped)
        with anyio.CancelScope(shield=True):
            async with self._lock:
                try:
                    written = 0
                    while written < len(line):
                        written += await self._file.write(line[written:])
                    await anyio.to_thread.run_sync(os.fsync, self._file.fileno())
                except OSError:
                    with suppress(OSError):
                        await self._file.truncate(self._size)
                    raise
                self._size += len(line)


def _is_json(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _last_line_start(descriptor: int) -> int:
    end = os.fstat(descriptor).st_size
    while end:
        start = max(0, end - 2**16)
        if (found := os.pread(descriptor, end - start, start).rfind(b"\n")) >= 0:
            return start + found + 1
        end = start
    return 0
