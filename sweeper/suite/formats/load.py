"""Loads a suite from a file in any format, with the files that it includes."""

import gc
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from sweeper.errors import SweeperError
from sweeper.files.documents import by_key, error_in, parse_document, read_document
from sweeper.files.places import Mistake, Steps, place_of, shown
from sweeper.files.sheets import is_sheet
from sweeper.files.text import MAX_MEGABYTES, read_text
from sweeper.files.yaml_text import MAX_DEPTH, YamlTally
from sweeper.frozen import fingerprint
from sweeper.suite.formats.evals import Eval, EvalsFile, is_eval
from sweeper.suite.formats.goals import Simulation, SimulationsFile, is_simulation
from sweeper.suite.formats.native import Authoring, SubjectPart, SuiteFile
from sweeper.suite.formats.parts import Part, Tally, filled, numbered, validated
from sweeper.suite.formats.sheet import SheetFile
from sweeper.suite.tool_list import is_suite
from sweeper.suite.types import EVERY_TOOL, Suite, Utterance
from sweeper.text.escaping import some
from sweeper.text.storable import storable

_DESCRIPTIVE = ("note", "seed_state", "exclude_from_seed")
_GENERIC_NAMES = ("eval", "evals", "simulations", "suite", "suites", "test", "tests", "utterances")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching a growing suite for garbage would nearly double the time to load it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_collector_paused()
def load_suite(path: Path, text: str | None = None) -> Suite:
    """Raises SweeperError, with the file and the place in it, for the first thing that is wrong.

    `text` stands in for what the file holds now.
    """
    files = list(_Loader().read(path, read_text(path) if text is None else text, ()))
    first, *others = files
    for other in others:
        if other.subject.url not in (None, first.subject.url):
            other.warnings.append(f"its url has no effect, since it is part of {first.label}.")
    return Suite(
        name=first.subject.name or path.stem,
        title="" if first.subject.name else _title(path),
        url=first.subject.url,
        author_model=first.author,
        included_authors=tuple(dict.fromkeys(file.author for file in others if file.author)),
        utterances=_with_each_tools_terms(_identified(files)),
        expected_denials=tuple(pattern for file in files for pattern in file.denials),
        notes=first.notes | {f"{f.label}: {at}": v for f in others for at, v in f.notes.items()},
        warnings=tuple(f"{file.label}: {warning}" for file in files for warning in file.warnings),
    )


def holds_a_suite(path: Path) -> bool:
    """Whether the file is a suite, as opposed to a list of tools."""
    if is_sheet(path) or is_suite(document := read_document(path)):
        return True
    keys = by_key(document)
    return "include" in keys and "tools" not in keys


def suite_schema() -> dict[str, Any]:
    """A JSON Schema of sweeper's suite format, for editors."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **SuiteFile.model_json_schema(),
        "title": "sweeper suite",
    }


def _title(path: Path) -> str:
    if path.stem.lower() not in _GENERIC_NAMES:
        return ""
    names = (folder.name for folder in (path.parent.resolve() / path.name).parents)
    return str(storable(next(name for name in names if name.lower() not in _GENERIC_NAMES)))


@dataclass
class _File:
    """What one file brings to a suite."""

    path: Path
    label: str
    """Its path from the first file's folder."""
    document: Any = None
    placed: list[tuple[Steps | str, Utterance]] = field(default_factory=list)
    subject: SubjectPart = field(default_factory=SubjectPart)
    author: str | None = None
    denials: Iterable[str] = ()
    included: Iterable[tuple[int, str]] = ()
    notes: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def place(self, where: Steps | str) -> str:
        return where if isinstance(where, str) else place_of(_as_written(where, self.document))

    def error(self, where: Steps | str, message: str) -> SweeperError:
        return error_in(self.path, (), ": ".join(filter(None, [self.place(where), message])))


class _Loader:
    """Reads each file once, and holds their sum to the limits."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._bytes = 0
        self._yaml = YamlTally()
        self._tally = Tally()

    def read(self, path: Path, text: str, above: tuple[_File, ...]) -> Iterator[_File]:
        file = _File(path, os.path.relpath(path, above[0].path.parent) if above else path.name)
        self._seen.add(os.path.realpath(path))
        self._bytes += len(text.encode())
        if above and self._bytes > MAX_MEGABYTES * 2**20:
            raise file.error(
                (), f"with it the suite is over {MAX_MEGABYTES} MB, the limit. Split it."
            )
        try:
            self._fill(file, text)
        except Mistake as mistake:
            raise file.error(mistake.steps, str(mistake)) from None
        if not (file.placed or file.included):
            raise file.error((), 'the suite has no utterances. Add some under "tools".')
        if above:
            file.placed = [(at, _with_checks_in(file.label, each)) for at, each in file.placed]
        yield file
        chain = (*above, file)
        for at, name in file.included:
            real = os.path.realpath(other := path.parent / name)
            if real in (os.path.realpath(link.path) for link in chain):
                cycle = " includes ".join([*(link.label for link in chain), name])
                raise file.error(("include", at), f"{cycle}, which is a cycle. Remove one.")
            if len(chain) >= MAX_DEPTH:
                raise file.error(("include", at), f"over {MAX_DEPTH} files deep. Flatten them.")
            if real not in self._seen:
                try:
                    text = read_text(other)
                except SweeperError as error:
                    raise file.error(("include", at), str(error)) from None
                yield from self.read(other, text, chain)

    def _fill(self, file: _File, text: str) -> None:
        if is_sheet(file.path):
            sheet = SheetFile(text, file.label)
            file.placed += sheet.placed_utterances(self._tally)
            file.warnings += sheet.warnings()
        else:
            file.document = parse_document(file.path, text, self._yaml)
            self._fill_from_document(file, file.document)

    def _fill_from_document(self, file: _File, document: Any) -> None:
        if isinstance(document, list):
            return self._fill_from_evals(file, document)
        if not isinstance(document, dict):
            raise Mistake(
                f'a suite is a mapping with "tools" or a list, not {shown(document)}. '
                "If it is a sheet, end its name in .csv or .tsv."
            )
        if _is_entry(document):
            file.warnings += [
                "it is one entry of a webmcp-evals file, and is read as a list of one."
            ]
            return self._fill_from_evals(file, [document])
        lists = [k for k, v in document.items() if isinstance(v, list) and any(map(_is_entry, v))]
        lists = [
            key for key in lists if key.strip().lower() not in ("controls", "journeys", "goals")
        ]
        rest = {key: value for key, value in document.items() if key not in lists}
        if not lists or is_suite(rest):
            return self._fill_from_native(file, document)
        for key in (key for key, value in rest.items() if any(_tests_in([value]))):
            raise Mistake(
                "these look like tests, and would not be run. Write them as the entries of "
                f"{shown(lists[0])} are written, or move them to another file.",
                key,
            )
        # As in `{url, evals: [...]}`.
        for key in lists:
            file.warnings += [f"the list under {shown(key)} is read as a webmcp-evals file."]
            self._fill_from_evals(file, document[key], (key,), rest)
        return None

    def _fill_from_native(self, file: _File, document: Any) -> None:
        self._tally.own_keys = None
        native = validated(SuiteFile.model_validate, document, self._tally)
        file.placed += native.placed_utterances()
        file.subject = native.subject or file.subject
        file.author = (native.authoring or Authoring()).model_id
        file.denials = filter(None, native.expected_denials)
        file.included = list(numbered(native.include))
        file.notes = dict(_notes(native, ()))
        free = native.model_extra or {}
        strays = [(key, test) for key, value in free.items() for test in _tests_in(value)]
        # YAML may define an entry under a key of its own, and use it through an alias.
        used = [*_tests_in([v for k, v in document.items() if k not in free])] if strays else []
        for key, test in strays:
            if not any(test.items() <= each.items() for each in used):
                raise Mistake(
                    'these entries would not be measured. Put them under "tools", '
                    '"controls", "journeys" or "goals", or in a file of their own under "include".',
                    key,
                )

    def _fill_from_evals(
        self, file: _File, entries: Any, root: Steps = (), rest: Any = None
    ) -> None:
        own_keys = self._tally.own_keys = {}
        file.subject = validated(SubjectPart.model_validate, rest or {}, self._tally)
        try:
            evals: SimulationsFile | EvalsFile
            if any(map(is_simulation, entries)):
                evals = validated(SimulationsFile.model_validate, entries, self._tally)
            else:
                evals = validated(EvalsFile.model_validate, entries, self._tally)
        except Mistake as mistake:
            raise Mistake(str(mistake), *root, *mistake.steps) from None
        listed: Sequence[Simulation | Eval | None] = evals.root
        names = Counter(entry.name for entry in filled(listed))
        for at, entry in numbered(listed):
            given_id = entry.name if entry.name and names[entry.name] == 1 else ""
            file.placed.append(((*root, at), entry.utterance(given_id, (*root, at))))
        file.notes |= _notes(evals.root, root)
        if own_keys:
            file.warnings += [f"keys that have no effect: {some(map(shown, own_keys))}."]


def _is_entry(value: Any) -> bool:
    return is_eval(value) or is_simulation(value)


def _tests_in(value: Any, *, listed: bool = False) -> Iterator[Any]:
    """Each entry anywhere in it that somebody meant to be measured."""
    if isinstance(value, list):
        yield from (test for item in value for test in _tests_in(item, listed=True))
    elif isinstance(value, dict):
        keys = by_key(value).keys()
        expects = keys >= {"text", "tag"} or any(
            key.startswith(("expect", "verify")) for key in keys
        )
        if _is_entry(value) or "utterances" in keys or (listed and expects):
            yield value
        yield from (test for item in value.values() for test in _tests_in(item))


def _with_checks_in(label: str, utterance: Utterance) -> Utterance:
    checks = tuple(c.model_copy(update={"place": f"{label}: {c.place}"}) for c in utterance.verify)
    return utterance.model_copy(update={"verify": checks}) if checks else utterance


def _identified(files: list[_File]) -> tuple[Utterance, ...]:
    """The utterances in the files' order, each with an id of its own."""
    utterances: list[Utterance] = []
    given: dict[str, tuple[_File, Steps | str]] = {}
    by_content: dict[str, list[int]] = defaultdict(list)
    for file in files:
        for where, utterance in file.placed:
            if not utterance.id:
                by_content[_content_id(utterance)].append(len(utterances))
            elif utterance.id in given:
                home, first = given[utterance.id]
                other = home.place(first) + ("" if home is file else f" of {home.path}")
                raise file.error(
                    where, f"the id {shown(utterance.id)} is also at {other}. Change one."
                )
            else:
                given[utterance.id] = file, where
            utterances.append(utterance)
        # Or each utterance would be held twice, with its id and without.
        file.placed.clear()
    for content_id, twins in by_content.items():
        if len(twins) > 1:
            # Twins may differ in set-up or expectations, and must not swap ids when reordered.
            twins.sort(key=lambda at: fingerprint(utterances[at].content()))
        free = (name for name in _numbered_ids(content_id) if name not in given)
        for at in twins:
            utterances[at] = utterances[at].model_copy(update={"id": next(free)})
    return tuple(utterances)


def _with_each_tools_terms(utterances: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
    """A tool's `approve` and `ignore` also serve the set-ups, journeys and goals that call it."""
    for term in ("approve", "ignore"):
        own = (getattr(utterance, term).items() for utterance in utterances)
        if known := {tool: value for items in own for tool, value in items if tool != EVERY_TOOL}:
            utterances = tuple(_with_terms(utterance, term, known) for utterance in utterances)
    return utterances


def _with_terms(utterance: Utterance, term: str, known: dict[str, Any]) -> Utterance:
    called = known if utterance.kind == "goal" else {*utterance.tools(), *utterance.allowed_before}
    shared = {tool: known[tool] for tool in sorted(called) if tool in known}
    return (
        utterance.model_copy(update={term: shared | getattr(utterance, term)})
        if shared
        else utterance
    )


def _content_id(utterance: Utterance) -> str:
    messages = [[message.kind, message.tool, message.content] for message in utterance.messages]
    messages += [["scenario", "", utterance.scenario]] if utterance.scenario else []
    return f"{utterance.tool or utterance.kind}-{fingerprint([utterance.tool, messages])[:10]}"


def _numbered_ids(first: str) -> Iterator[str]:
    yield first
    yield from (f"{first}-{number}" for number in count(2))


def _notes(part: object, steps: Steps) -> Iterator[tuple[str, Any]]:
    if isinstance(part, list):
        for at, entry in enumerate(part):
            yield from _notes(entry, (*steps, at))
    elif isinstance(part, Part):
        for key, value in (part.model_extra or {}).items():
            yield place_of((*steps, key)), value
        for name, value in vars(part).items():
            if name in _DESCRIPTIVE and value is not None:
                yield place_of((*steps, to_camel(name))), value
            elif value and isinstance(value, list | BaseModel):
                yield from _notes(value, (*steps, to_camel(name)))


def _as_written(steps: Steps, document: Any) -> Steps:
    """Leaves out the keys that a shorthand implies, so that the place exists in the file."""
    written: list[str | int] = []
    for step in steps:
        if isinstance(document, dict) and isinstance(step, str):
            alike = (key for key in document if key.strip().lower() == str(step).lower())
            step = step if step in document else next(alike, step)
            document = document.get(step)
        elif isinstance(document, list) and isinstance(step, int):
            document = document[step]
        else:
            continue
        written.append(step)
    return tuple(written)
