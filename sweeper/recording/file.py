"""`NAME.recording.yaml`: where it is, and how it is read and written."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sweeper.errors import SweeperError
from sweeper.files.documents import error_in, parse_document
from sweeper.files.text import MAX_MEGABYTES, read_text
from sweeper.files.yaml_text import YamlTally
from sweeper.recording.agreement import part_of
from sweeper.recording.model import FORMAT, Recording, split_call
from sweeper.settings.declarations import Settings
from sweeper.store.atomic import replace_file
from sweeper.suite.types import RECORDED_PARTS

_HEAD = "# What each call did. `sweeper smoke` compares with it, and `sweeper record` renews it.\n"
_END = "end"
_MERGE_MARKER = re.compile(r"^(<{7}|={7}|>{7})( |$)", re.MULTILINE)
_PLAIN = re.compile(
    r"(?!(true|false|null)$)[a-z_]([\w.=*/\[\]-]*[\w\]])?", re.ASCII | re.IGNORECASE
)
_RESTORE = "Restore it, or delete it and run `sweeper record`."


def place_of_recording(settings: Settings) -> Path | None:
    if settings.recording or settings.demo or not settings.suite:
        return settings.recording
    return settings.suite.with_name(f"{settings.suite.stem}.recording.yaml")


def recording_for(settings: Settings) -> Recording | None:
    """None if there is neither the setting nor the file."""
    if (path := place_of_recording(settings)) and path.exists():
        return read_recording(path)
    if settings.recording:
        raise SweeperError(f"The recording {path} is missing. Restore it, or run `sweeper record`.")
    return None


def read_recording(path: Path) -> Recording:
    text = read_text(path)
    if marker := _MERGE_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        step = "Take either side, then run `sweeper record`."
        raise error_in(path, (), f"line {line}: a merge marker is left. {step}")
    document = parse_document(path, text, YamlTally())
    found = document.get("format") if isinstance(document, dict) else None
    if isinstance(found, int) and found > FORMAT:
        newer = f"it has format {found}, and this sweeper reads up to {FORMAT}. Upgrade sweeper."
        raise error_in(path, (), newer)
    if found is None or document.pop(_END, None) is not True:
        lacking = "format" if found is None else f"{_END}: true"
        raise error_in(path, (), f'it has no line "{lacking}", so it is not whole. {_RESTORE}')
    try:
        recording = Recording.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        raise error_in(path, problem["loc"][:4], f"{problem['msg']}. {_RESTORE}") from None
    _check_calls(path, recording)
    return recording


def _check_calls(path: Path, recording: Recording) -> None:
    known = set()
    for at, call in enumerate(recording.calls):
        try:
            for text in (call.call, *call.then_read):
                split_call(text)
        except (ValueError, RecursionError):
            raise error_in(path, ("calls", at), f"its arguments are not JSON. {_RESTORE}") from None
        if call.key in known:
            raise error_in(path, ("calls", at), f"{call.title} is there twice. {_RESTORE}")
        if stray := next((each for each in call.does if part_of(each) not in RECORDED_PARTS), None):
            raise error_in(path, ("calls", at, "does", stray), f"no such part. {_RESTORE}")
        known.add(call.key)


def write_recording(path: Path, recording: Recording) -> None:
    text = _HEAD + "".join(f"{line}\n" for line in _lines(recording))
    if len(text.encode()) > MAX_MEGABYTES * 2**20:
        raise SweeperError(
            f"{path} would be over {MAX_MEGABYTES} MB. Split the suite, or use ignore."
        )
    replace_file(path.resolve(), text)


def _lines(recording: Recording) -> Iterator[str]:
    """One fact a line, so that a pull request shows just what changed."""
    yield f"format: {recording.format}"
    yield from _block(
        {"tools": {n: t.model_dump() for n, t in sorted(recording.tools.items())}}, ""
    )
    yield "calls:" if recording.calls else "calls: []"
    for call in sorted(recording.calls, key=lambda call: (call.tool, call.key)):
        first, *rest = _block(call.model_dump(), "    ")
        yield from (f"  - {first.lstrip()}", *rest)
    yield f"{_END}: true"


def _block(fields: dict[str, Any], indent: str) -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{_written(key)}:"
            yield from _block(value, f"{indent}  ")
        else:
            yield f"{indent}{_written(key)}: {_written(value)}"


def _written(value: Any) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    if isinstance(value, str) and '"' in value and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
