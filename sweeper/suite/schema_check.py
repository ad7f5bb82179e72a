"""JSON Schema validation for the schemas that pages really have.

A keyword that cannot be applied is left unchecked and the others still are, because a page's broken
schema is not the judge's mistake. Every schema is read as draft 2020-12, with the older spellings
of tuples, dependencies and exclusive bounds.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator, ValidationError
from jsonschema.validators import extend
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from sweeper.suite.operators import json_type
from sweeper.suite.patterns import PatternTooSlow, schema_pattern

Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError]]

SCHEMA_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_MAX_DEPTH = 150
_MAX_REFERENCES = 20_000
_REFERENCES = ("$ref", "$dynamicRef")
# Under these, a subschema that passes only for want of checking could make the value fail.
_INVERTING = ("not", "oneOf", "if", "contains")


@dataclass
class _Progress:
    unchecked: int = 0
    references: int = 0
    open_keywords: set[tuple[str, int, int]] = field(default_factory=set)


_progress: ContextVar[_Progress] = ContextVar("progress")


def schema_errors(schema: dict[str, Any], value: Any) -> list[ValidationError]:
    _progress.set(_Progress())
    try:
        validator = _validator(json.dumps(schema))
    except RecursionError:
        return []
    return list(validator.iter_errors(value))


def schema_parts(root: dict[str, Any], schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """`schema`, which is in `root`, and each other that describes the same value, once."""
    registry: Registry[Any] = Registry()
    pending = [(schema, registry.resolver_with_root(DRAFT202012.create_resource(root)))]
    seen: set[int] = set()
    while pending:
        part, resolver = pending.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        for reference in (part[name] for name in _REFERENCES if name in part):
            resolved = resolver.lookup(reference)
            pending.append((resolved.contents, resolved.resolver))
        inner = [part.get(name) for name in ("if", "then", "else")]
        for name in ("allOf", "anyOf", "oneOf"):
            inner += part.get(name) or []
        for name in ("dependentSchemas", "dependencies"):
            inner += (part.get(name) or {}).values()
        pending += [
            (each, resolver.in_subresource(DRAFT202012.create_resource(each)))
            for each in inner
            if isinstance(each, dict)
        ]


@lru_cache(maxsize=256)
def _validator(schema: str) -> Any:
    root = json.loads(schema, object_hook=_without_dialect)
    if not isinstance(root.get("$id"), str):
        root.pop("$id", None)
    # With an empty registry, a reference to another document is never fetched.
    return _Validator(root, registry=Registry())


def _without_dialect(schema: dict[str, Any]) -> dict[str, Any]:
    """jsonschema switches to a stock validator wherever it meets `$schema`."""
    if not isinstance(schema.get("$schema"), dict):
        schema.pop("$schema", None)
    return schema


def _guarded(name: str, keyword: Keyword) -> Keyword:
    def check(validator: Any, rule: Any, value: Any, schema: Any) -> list[ValidationError]:
        progress = _progress.get()
        unchecked_before = progress.unchecked
        visit = (name, id(schema), id(value))
        progress.references += name in _REFERENCES
        if (
            visit in progress.open_keywords
            or len(progress.open_keywords) > _MAX_DEPTH
            or (name in _REFERENCES and progress.references > _MAX_REFERENCES)
            or (name in _WELL_FORMED and not _WELL_FORMED[name](rule))
        ):
            progress.unchecked += 1
            return []
        errors: list[ValidationError] = []
        progress.open_keywords.add(visit)
        for piece in _independent_pieces(name, rule):
            try:
                errors.extend(keyword(validator, piece, value, schema) or ())
            except Exception:  # jsonschema raises whatever a malformed rule happens to cause
                progress.unchecked += 1
        progress.open_keywords.remove(visit)
        return [] if name in _INVERTING and progress.unchecked > unchecked_before else errors

    return check


def _independent_pieces(name: str, rule: Any) -> list[Any]:
    """So that one broken subschema does not hide its neighbours."""
    if name in ("properties", "patternProperties") and isinstance(rule, dict):
        return [{key: subschema} for key, subschema in rule.items()]
    if name in ("allOf", "required") and isinstance(rule, list):
        return [[item] for item in rule]
    return [rule]


def _pattern(_: Any, rule: Any, value: Any, __: Any) -> Iterator[ValidationError]:
    try:
        if isinstance(value, str) and not schema_pattern(rule).found_in(value):
            yield ValidationError("no match")
    except PatternTooSlow as slow:
        yield ValidationError("too slow", cause=slow)


def _pattern_properties(validator: Any, rule: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    for pattern, subschema in rule.items():
        for key in value if isinstance(value, dict) else ():
            if schema_pattern(pattern).found_in(key):
                yield from validator.descend(value[key], subschema, path=key)


def _additional(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
    patterns = [schema_pattern(pattern) for pattern in schema.get("patternProperties", {})]
    for key in value if isinstance(value, dict) else ():
        if key in schema.get("properties", {}) or any(p.found_in(key) for p in patterns):
            continue
        if rule is False:
            yield ValidationError("undeclared", path=[key])
        else:
            yield from validator.descend(value[key], rule, path=key)


def _required(_: Any, rule: Any, value: Any, __: Any) -> Iterator[ValidationError]:
    for key in rule if isinstance(value, dict) else ():
        if isinstance(key, str) and key not in value:
            yield ValidationError("missing", path=[key])


def _multiple_of(_: Any, rule: Any, value: Any, __: Any) -> Iterator[ValidationError]:
    # Decimal digits, because in binary 19.99 is no multiple of 0.01.
    if _is_number(value) and Fraction(repr(value)) % Fraction(repr(rule)):
        yield ValidationError("not a multiple")


def _items(validator: Any, rule: Any, value: Any, schema: Any) -> Iterable[ValidationError]:
    draft = Draft7Validator if isinstance(rule, list) else Draft202012Validator
    keyword: Keyword = draft.VALIDATORS["items"]
    return keyword(validator, rule, value, schema)


def _bound(name: str) -> Keyword:
    def check(validator: Any, rule: Any, value: Any, schema: Any) -> Iterable[ValidationError]:
        is_draft_4 = schema.get(f"exclusive{name.title()}") is True
        keyword: Keyword = (Draft4Validator if is_draft_4 else Draft7Validator).VALIDATORS[name]
        return keyword(validator, rule, value, schema)

    return check


def _is_number(rule: Any) -> bool:
    return json_type(rule) == "number"


def _is_filled_list(rule: Any) -> bool:
    return isinstance(rule, list) and bool(rule)


# Malformed rules that would raise nothing, and so would be applied as nonsense.
_WELL_FORMED: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    **{
        end + what: lambda rule: _is_number(rule) and rule >= 0
        for end in ("min", "max")
        for what in ("Length", "Items", "Properties")
    },
    **dict.fromkeys(("enum", "anyOf", "oneOf"), _is_filled_list),
    "required": lambda rule: isinstance(rule, list),
    "type": lambda rule: isinstance(rule, str) or _is_filled_list(rule),
    "multipleOf": lambda rule: _is_number(rule) and rule > 0,
    "uniqueItems": lambda rule: isinstance(rule, bool),
}
_KEYWORDS: dict[str, Keyword] = {
    **Draft7Validator.VALIDATORS,
    **Draft202012Validator.VALIDATORS,
    "additionalProperties": _additional,
    "items": _items,
    "maximum": _bound("maximum"),
    "minimum": _bound("minimum"),
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "required": _required,
}
_Validator = extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _guarded(name, keyword) for name, keyword in _KEYWORDS.items()}
)
