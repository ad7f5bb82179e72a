"""The tools that a page offers, and how they differ from those that were recorded."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sweeper.files.places import shown
from sweeper.recording.agreement import VARIED, agreed_json
from sweeper.recording.model import Change, RecordedTool
from sweeper.suite.manifest import Manifest, Tool, choices_in, properties_of
from sweeper.text.escaping import some

_DEFINITIONS = ("$defs", "definitions")
_UNIONS = ("anyOf", "oneOf")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


@dataclass
class Offered:
    """What one pass over the cases has met."""

    definitions: defaultdict[str, list[Tool]] = field(default_factory=lambda: defaultdict(list))
    """Each tool as it stood on each page and after each call, in the order of the cases."""
    on_load: dict[str, dict[str, list[Tool]]] = field(default_factory=dict)
    """By page and name."""

    def note(self, shown: Iterable[Manifest], page: str | None) -> None:
        """`page` is where the first of them was offered with no call made."""
        for manifest in shown:
            for tool in manifest.tools:
                if tool not in self.definitions[tool.suite_name]:
                    self.definitions[tool.suite_name].append(tool)
            if page is not None:
                here = self.on_load.setdefault(page or ".", {})
                for tool in manifest.tools:
                    if tool not in here.setdefault(tool.suite_name, []):
                        here[tool.suite_name].append(tool)
                page = None


def recorded_tools(passes: Sequence[Offered]) -> dict[str, RecordedTool]:
    found = {}
    for name in sorted({name for each in passes for name in each.definitions}):
        usual = _agreed([e.definitions[name][0] for e in passes if e.definitions.get(name)])
        pages = (p for p in passes[0].on_load if all(name in e.on_load.get(p, ()) for e in passes))
        on = {page: _agreed([e.on_load[page][name][0] for e in passes]) for page in sorted(pages)}
        elsewhere = {page: own for page, own in on.items() if own != usual}
        found[name] = usual.model_copy(update={"pages": tuple(on), "elsewhere": elsewhere})
    return found


def _agreed(tools: Sequence[Tool]) -> RecordedTool:
    return RecordedTool(
        description=min(tool.description for tool in tools),
        annotations=tools[0].annotations,
        input_schema=agreed_json([tool.input_schema for tool in tools]),
    )


def with_unvisited(new: RecordedTool, was: RecordedTool, visited: Collection[str]) -> RecordedTool:
    """A page that was not visited keeps its definition, or follows one that had the same."""
    on = {page: new.on(page) for page in new.pages}
    for page in (each for each in was.pages if each not in visited):
        twins = (own for own in new.pages or [""] if was.on(own) == was.on(page))
        on[page] = next(map(new.on, twins), was.on(page))
    elsewhere = {page: own for page, own in sorted(on.items()) if own != new.on("")}
    return new.model_copy(update={"pages": tuple(sorted(on)), "elsewhere": elsewhere})


def changed_tools(
    recorded: dict[str, RecordedTool], offered: Offered, *, is_whole: bool
) -> Iterator[Change]:
    """`is_whole`: each recorded call was made again, so each state was met again."""
    for name, was in recorded.items():
        if is_whole and not (was.pages or name in offered.definitions):
            yield Change(subject=name, text="is gone")
        if lost := [page for page in was.pages if name not in offered.on_load.get(page, [name])]:
            places = some("the first page" if page == "." else page for page in lost)
            yield Change(subject=name, text=f"is missing from {places}")
        pairs = [
            (was.on(page), variants)
            for page in was.pages
            if (variants := offered.on_load.get(page, {}).get(name))
        ]
        if (variants := offered.definitions.get(name)) and not pairs:
            pairs = [(was, variants)]
        yield from dict.fromkeys(change for pair in pairs for change in _nearest(name, *pair))


def _nearest(name: str, was: RecordedTool, variants: Sequence[Tool]) -> list[Change]:
    """A schema may follow the page's state, so the one that differs least counts."""
    found = (list(changed_definition(name, was, tool)) for tool in variants)
    return min(found, key=lambda own: (sum(each.breaks for each in own), len(own)))


def changed_definition(name: str, was: RecordedTool, now: Tool | RecordedTool) -> Iterator[Change]:
    if was.annotations != now.annotations:
        old, new = (", ".join(each.annotations) or "none" for each in (was, now))
        yield Change(subject=name, text=f"its annotations were {old}, and are {new}")
    refusals = list(_refusals(_spelt_out(was.input_schema), _spelt_out(now.input_schema), ""))
    yield from (Change(subject=name, text=f"its schema {text}") for text in refusals)
    is_other = was.input_schema != now.input_schema and VARIED not in str(was.input_schema)
    if is_other and not refusals:
        yield Change(subject=name, text="its schema has more, or other words", breaks=False)
    if was.description != now.description:
        yield Change(subject=name, text="its description has other words", breaks=False)


def _spelt_out(schema: Any, root: Any = None, within: tuple[str, ...] = ()) -> Any:
    """With each local `$ref` followed once, and "this or null" as just this."""
    if isinstance(schema, list):
        return [_spelt_out(item, root, within) for item in schema]
    if not isinstance(schema, dict):
        return schema
    root, own = root or schema, {k: v for k, v in schema.items() if k not in _DEFINITIONS}
    if isinstance(ref := own.pop("$ref", None), str) and ref not in within and len(within) < 4:
        group, _, name = ref.removeprefix("#/").partition("/")
        target = root[group].get(name) if isinstance(root.get(group), dict) else None
        return _spelt_out((target if isinstance(target, dict) else {}) | own, root, (*within, ref))
    for key in (key for key in (*_UNIONS, "allOf") if isinstance(own.get(key), list)):
        others = [branch for branch in own[key] if branch != {"type": "null"}]
        if len(others) == 1 and isinstance(others[0], dict):
            del own[key]
            return _spelt_out(others[0] | own, root, within)
    return {key: _spelt_out(value, root, within) for key, value in own.items()}


def _refusals(was: Any, now: Any, place: str) -> Iterator[str]:
    """Each way in which `now` refuses what `was` accepted."""
    was, now = (each if isinstance(each, dict) else {} for each in (was, now))
    varied = _names(was, VARIED)
    if varied.isdisjoint(_UNIONS) and (_union_of(was) or _union_of(now)):
        for branch in _branches(was):
            yield from min((list(_refusals(branch, own, place)) for own in _branches(now)), key=len)
        return
    of = f" for {place}" if place else ""
    if (
        added := sorted(_names(now, "required") - _names(was, "required"))
    ) and "required" not in varied:
        yield f"now requires {some(added)}{of}"
    kinds = _names(now, "type") | ({"integer"} if "number" in _names(now, "type") else set())
    if place and kinds and not (_names(was, "type") or {"anything"}) <= kinds:
        yield f"took {shown(was.get('type', 'anything'))}{of}, and takes {shown(now['type'])}"
    if (choices := choices_in(now)) is not None and varied.isdisjoint(
        ("enum", "oneOf", "anyOf", "const")
    ):
        if (had_choices := choices_in(was)) is None:
            yield f"now takes only {some(map(shown, choices))}{of}"
        elif lost := [choice for choice in had_choices if choice not in choices]:
            yield f"took {some(map(shown, lost))}{of}, and now does not"
    for key in (*_LOWER_BOUNDS, *_UPPER_BOUNDS, "pattern", "format", "multipleOf"):
        if key in now and key not in varied and _is_narrower(key, was.get(key), now[key]):
            had = shown(was[key]) if key in was else "none"
            yield f"has the {key} {shown(now[key])}{of}, and had {had}"
    if now.get("additionalProperties") is False and was.get("additionalProperties"):
        yield f"now takes no keys but its own{of}"
    if "items" in now:
        yield from _refusals(was.get("items"), now["items"], f"{place}[]")
    old, new = properties_of(was), properties_of(now)
    for key in old:
        if key in new:
            yield from _refusals(old[key], new[key], f"{place}.{key}".lstrip("."))
        else:
            yield f"has lost the parameter {f'{place}.{key}'.lstrip('.')}"


def _union_of(schema: dict[str, Any]) -> str | None:
    """Its keyword. A list of constants is none."""
    keys = (key for key in _UNIONS if isinstance(schema.get(key), list) and schema[key])
    return next(keys, None) if choices_in(schema) is None else None


def _branches(schema: dict[str, Any]) -> list[dict[str, Any]]:
    if key := _union_of(schema):
        rest = {name: value for name, value in schema.items() if name != key}
        return [rest | (own if isinstance(own, dict) else {}) for own in schema[key]]
    return [schema | {"type": kind} for kind in sorted(_names(schema, "type"))] or [schema]


def _names(schema: dict[str, Any], key: str) -> set[str]:
    found = schema.get(key)
    return (
        set(map(str, found))
        if isinstance(found, list)
        else {found}
        if isinstance(found, str)
        else set()
    )


def _is_narrower(key: str, was: Any, now: Any) -> bool:
    if not (isinstance(was, int | float) and isinstance(now, int | float)) or key == "multipleOf":
        return bool(was != now)
    return now > was if key in _LOWER_BOUNDS else now < was
