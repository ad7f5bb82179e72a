"""The rules for one tool and its input schema, and the score that sums them up."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from sweeper.files.places import shown
from sweeper.lint.pairs import pair_findings, text_of
from sweeper.lint.rules import TOOL_RULES, Finding, finding
from sweeper.lint.shape import UNIONS, Shape
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.schema_check import SCHEMA_TYPES

SHORTEST_DESCRIPTION = 60
_WEBMCP_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_PROVIDER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
MOST_PROPERTIES = 6
_PROVIDER_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def form_score(manifest: Manifest, tool: Tool) -> float:
    """The share of weighted rules that one of the manifest's tools passes. It is form only."""
    return score_of([*_own_findings(tool), *pair_findings(manifest)[text_of(tool)]])


def findings_by_tool(manifest: Manifest) -> Iterator[tuple[Tool, list[Finding]]]:
    pairs = pair_findings(manifest)
    for tool in manifest.tools:
        yield tool, [*_own_findings(tool), *pairs[text_of(tool)]]


def score_of(findings: Iterable[Finding]) -> float:
    broken = {rule for each in findings for rule in (each.rule, *TOOL_RULES[each.rule].covers)}
    lost = sum(TOOL_RULES[rule].weight for rule in broken)
    return 1 - lost / sum(rule.weight for rule in TOOL_RULES.values())


def _own_findings(tool: Tool) -> Iterator[Finding]:
    name = tool.name
    fix = "Rename it with up to 64 ASCII letters, digits, _ and -, starting with a letter."
    if not _WEBMCP_NAME.fullmatch(name):
        yield finding("invalid-name", name, "WebMCP rejects this name", fix)
    elif not _PROVIDER_NAME.fullmatch(name):
        yield finding("provider-name", name, "a major provider rejects this name", fix)
    length = len(" ".join(tool.description.split()))
    fix = "Say what the tool does, when to choose it and what it returns."
    if not length:
        yield finding("missing-description", name, "it has no description", fix)
    elif length < SHORTEST_DESCRIPTION:
        problem = f"the description has {length} characters, under {SHORTEST_DESCRIPTION}"
        yield finding("short-description", name, problem, fix)
    yield from _schema_findings(name, tool.input_schema)


def _schema_findings(name: str, schema: Any) -> Iterator[Finding]:
    if schema is None or schema == {}:
        # WebMCP lets a tool that takes no arguments leave its schema out.
        return
    root = Shape.of([schema], schema)
    if problem := _not_an_object(schema, root):
        fix = 'Write it like {"type": "object", "properties": {"id": {...}}, "required": ["id"]}.'
        yield finding("not-object-schema", name, problem, fix)
        return
    yield from _of_the_root(name, schema, root)
    pending = deque([(name, root)])
    seen: set[int] = set()
    while pending:
        place, shape = pending.popleft()
        yield from _refused_by_providers(place, shape)
        # A definition that is shared, or that refers to itself, is reported where it is first used.
        contents = [*shape.values("properties"), *shape.values("items")]
        if contents and seen.issuperset(map(id, contents)):
            continue
        seen.update(map(id, contents))
        yield from _of_properties(place, shape)
        pending += ((f"{place}.{key}", inner) for key, inner in shape.properties.items())
        if shape.values("items"):
            pending.append((f"{place}[]", shape.items))


def _not_an_object(schema: Any, root: Shape) -> str | None:
    if not isinstance(schema, dict):
        return f"the schema is {shown(schema)}"
    if not root.types:
        return 'the schema has no "type"'
    if any(name != "object" for name in root.types):
        return f"the schema's type is {' or '.join(map(shown, root.types))}"
    for keyword, kind, called in (("properties", dict, "an object"), ("required", list, "a list")):
        if not isinstance(schema.get(keyword, kind()), kind):
            return f'"{keyword}" is not {called}'
    return None


def _of_the_root(name: str, schema: dict[str, Any], root: Shape) -> Iterator[Finding]:
    for keyword in (*UNIONS, "enum", "not"):
        if keyword in schema:
            problem = f'providers refuse "{keyword}" at the top of a schema'
            fix = "Declare all properties in one object, and explain the rule in the description."
            yield finding("provider-schema", name, problem, fix)
    for key in root.properties:
        if not _PROVIDER_KEY.fullmatch(key):
            fix = "Name it with 1 to 64 ASCII letters, digits, _, - and dots."
            yield finding("provider-schema", f"{name}.{key}", "Anthropic refuses this key", fix)
    if len(root.properties) > MOST_PROPERTIES:
        problem = f"it has {len(root.properties)} properties"
        fix = f"Keep to {MOST_PROPERTIES}: drop the rare ones, or split the tool."
        yield finding("many-properties", name, problem, fix)


def _refused_by_providers(place: str, shape: Shape) -> Iterator[Finding]:
    if "array" in shape.types and not shape.values("items"):
        fix = 'Say what it holds, like "items": {"type": "string"}.'
        yield finding("provider-schema", place, 'OpenAI refuses an array with no "items"', fix)
    for name in shape.types:
        if name not in SCHEMA_TYPES:
            problem = f"{shown(name)} is not a JSON Schema type"
            yield finding(
                "provider-schema", place, problem, f"Use one of {', '.join(SCHEMA_TYPES)}."
            )
    if any(not isinstance(keys, list) for keys in shape.values("required")):
        fix = 'Remove it, and list the key in the "required" of the enclosing object.'
        yield finding("provider-schema", place, '"required" is not a list', fix)


def _of_properties(place: str, shape: Shape) -> Iterator[Finding]:
    for key in shape.required:
        if not shape.declares(key):
            problem = 'it is required, and missing from "properties"'
            fix = 'Declare it with a type and a description, or take it out of "required".'
            yield finding("required-undeclared", f"{place}.{key}", problem, fix)
    for key, inner in shape.properties.items():
        at = f"{place}.{key}"
        fix = 'Add a "description" (in a form, toolparamdescription) with its meaning and format.'
        if not inner.described and key in shape.required:
            yield finding("required-undescribed", at, "it is required, and not described", fix)
        elif not inner.described:
            yield finding("undescribed-property", at, "it has no description", fix)
        if not inner.typed:
            yield finding("untyped-property", at, "it has no type", 'Add a "type" or an "enum".')
