"""What is added to a schema that providers would refuse. None of it changes what is valid."""

from dataclasses import replace
from typing import Any

from sweeper_judge.protocol import ToolSpec

_DEEPEST = 32
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def completed(tool: ToolSpec) -> tuple[ToolSpec, list[str]]:
    """The tool as it is sent, and each addition to its schema."""
    if (schema := tool.schema) is None:
        return tool, []
    added = []
    if "type" not in schema:
        schema = {"type": "object", **schema}
        added.append('"type": "object"')
    if schema["type"] == "object" and schema.get("properties") is None:
        schema = schema | {"properties": {}}
        added.append('"properties": {}')
    if (whole := _with_items(schema, _DEEPEST)) != schema:
        schema = whole
        added.append('"items": {}')
    return replace(tool, schema=schema), added


def _with_items(node: Any, depth: int) -> Any:
    if isinstance(node, list) and depth:
        return [_with_items(each, depth - 1) for each in node]
    if not (isinstance(node, dict) and depth):
        return node
    whole = node | {key: _with_items(node[key], depth - 1) for key in _NESTED if key in node}
    for key in _BY_NAME:
        if isinstance(named := node.get(key), dict):
            whole[key] = {name: _with_items(each, depth - 1) for name, each in named.items()}
    kind = node.get("type")
    if "array" in (kind if isinstance(kind, list) else [kind]):
        whole.setdefault("items", {})
    return whole
