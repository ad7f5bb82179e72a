"""Loads a suite from a file in either format."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from sweeper.files.documents import error_in, read_document
from sweeper.files.places import Mistake, Steps, place_of, shown
from sweeper.frozen import fingerprint
from sweeper.suite.formats.evals import EvalsFile, is_eval
from sweeper.suite.formats.native import Authoring, SubjectPart, SuiteFile
from sweeper.suite.formats.parts import Findings, Part, validated
from sweeper.suite.tool_list import is_suite
from sweeper.suite.types import Suite, Utterance
from sweeper.text.escaping import some

_DESCRIPTIVE = ("note", "seed_state", "exclude_from_seed")


def load_suite(path: Path) -> Suite:
    """Raises SweeperError, with the place in the file, for the first thing that is wrong."""
    document = read_document(path)
    try:
        suite = _suite(document, path.stem)
    except Mistake as mistake:
        raise error_in(path, _as_written(mistake.steps, document), str(mistake)) from None
    return suite.model_copy(update={"warnings": tuple(f"{path.name}: {w}" for w in suite.warnings)})


def suite_schema() -> dict[str, Any]:
    """A JSON Schema of sweeper's suite format, for editors."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **SuiteFile.model_json_schema(),
        "title": "sweeper suite",
    }


def _suite(document: Any, stem: str) -> Suite:
    if isinstance(document, list):
        return _evals_suite(document, (), stem)
    if not isinstance(document, dict):
        raise Mistake(f'a suite is a mapping with "tools" or a list, not {shown(document)}.')
    if is_eval(document):
        warning = "it is one entry of a webmcp-evals file, and is read as a list of one."
        return _evals_suite(document, (), stem, warning)
    lists = [k for k, v in document.items() if isinstance(v, list) and any(map(is_eval, v))]
    lists = [key for key in lists if key.strip().lower() not in ("controls", "journeys")]
    if len(lists) == 1 and not is_suite({k: v for k, v in document.items() if k != lists[0]}):
        return _wrapped_evals(document, lists[0], stem)
    file = validated(SuiteFile.model_validate, document, Findings())
    subject = file.subject or SubjectPart()
    return Suite(
        name=subject.name or stem,
        url=subject.url,
        author_model=(file.authoring or Authoring()).model_id,
        utterances=_identified(file.placed_utterances(), document),
        expected_denials=tuple(filter(None, file.expected_denials)),
        notes=dict(_notes(file, ())),
        warnings=tuple(f"the entries under {shown(key)} are not measured." for key in lists),
    )


def _wrapped_evals(document: dict[str, Any], key: str, stem: str) -> Suite:
    """As in `{url, evals: [...]}`."""
    findings = Findings(own_keys={})
    rest = {name: value for name, value in document.items() if name != key}
    subject = validated(SubjectPart.model_validate, rest, findings)
    warning = f"the list under {shown(key)} is read as a webmcp-evals file."
    suite = _evals_suite(document, (key,), subject.name or stem, warning, findings)
    return suite.model_copy(update={"url": subject.url})


def _evals_suite(
    document: Any, root: Steps, name: str, warning: str = "", findings: Findings | None = None
) -> Suite:
    findings = findings or Findings(own_keys={})
    entries = document[root[0]] if root else [document] if is_eval(document) else document
    try:
        evals = validated(EvalsFile.model_validate, entries, findings)
    except Mistake as mistake:
        raise Mistake(str(mistake), *root, *mistake.steps) from None
    own = some(map(shown, findings.own_keys or ()))
    return Suite(
        name=name,
        utterances=_identified(evals.placed_utterances(root), document),
        notes=dict(_notes(evals.root, root)),
        warnings=tuple(filter(None, (warning, own and f"keys that have no effect: {own}."))),
    )


def _identified(placed: Iterable[tuple[Steps, Utterance]], document: Any) -> tuple[Utterance, ...]:
    """The utterances in the file's order, each with an id of its own."""
    utterances: list[Utterance] = []
    given: dict[str, Steps] = {}
    by_content: dict[str, list[int]] = defaultdict(list)
    for steps, utterance in placed:
        if not utterance.id:
            by_content[_content_id(utterance)].append(len(utterances))
        elif (first := given.setdefault(utterance.id, steps)) != steps:
            other = place_of(_as_written(first, document))
            raise Mistake(f"the id {shown(utterance.id)} is also at {other}. Change one.", *steps)
        utterances.append(utterance)
    if not utterances:
        raise Mistake('the suite has no utterances. Add some under "tools".')
    for content_id, twins in by_content.items():
        if len(twins) > 1:
            # Twins may differ in set-up or expectations, and must not swap ids when reordered.
            twins.sort(key=lambda at: fingerprint(utterances[at].content()))
        free = (name for name in _numbered_ids(content_id) if name not in given)
        for at in twins:
            utterances[at] = utterances[at].model_copy(update={"id": next(free)})
    return tuple(utterances)


def _content_id(utterance: Utterance) -> str:
    messages = [[message.kind, message.tool, message.content] for message in utterance.messages]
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
