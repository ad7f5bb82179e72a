"""Reads what a JSON Schema says of one value, however it is split up or malformed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from sweeper.suite.patterns import schema_pattern

UNIONS = ("allOf", "anyOf", "oneOf")


@dataclass(frozen=True)
class Shape:
    parts: list[dict[str, Any]]
    """The schemas that describe the value, through local references and unions."""
    root: Any

    @classmethod
    def of(cls, schemas: list[Any], root: Any) -> "Shape":
        parts: dict[int, dict[str, Any]] = {}
        pending = schemas[::-1]
        while pending:
            part = pending.pop()
            if isinstance(part, dict) and id(part) not in parts:
                parts[id(part)] = part
                pending += [_target(part.get("$ref"), root), part.get("then"), part.get("else")]
                pending += [branch for key in UNIONS for branch in _listed(part.get(key))]
        return cls(list(parts.values()), root)

    def values(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self.parts if keyword in part]

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        declared: dict[str, list[Any]] = {}
        for table in self.values("properties"):
            for key, schema in table.items() if isinstance(table, dict) else ():
                declared.setdefault(key, []).append(schema)
        return {key: Shape.of(schemas, self.root) for key, schemas in declared.items()}

    @property
    def items(self) -> "Shape":
        given = self.values("items") + self.values("prefixItems")
        return Shape.of([schema for each in given for schema in _listed(each)], self.root)

    @cached_property
    def required(self) -> dict[str, None]:
        lists = (keys for keys in self.values("required") if isinstance(keys, list))
        return dict.fromkeys(str(key) for keys in lists for key in keys)

    @property
    def types(self) -> list[Any]:
        return [name for given in self.values("type") for name in _listed(given)]

    @property
    def typed(self) -> bool:
        return any(map(self.values, ("type", "enum", "const", "$ref", *UNIONS)))

    @property
    def described(self) -> bool:
        return any(isinstance(text, str) and text.strip() for text in self.values("description"))

    @property
    def open(self) -> bool:
        """It invites keys that it does not name, or part of it is in another document."""
        others = self.values("additionalProperties") + self.values("unevaluatedProperties")
        unread = (_target(reference, self.root) is None for reference in self.values("$ref"))
        return any(rule is not False for rule in others) or any(unread)

    def declares(self, key: str) -> bool:
        tables = (table for table in self.values("patternProperties") if isinstance(table, dict))
        return key in self.properties or any(_matches(p, key) for table in tables for p in table)


def _matches(pattern: str, key: str) -> bool:
    try:
        return schema_pattern(pattern).found_in(key)
    except Exception:  # a pattern that cannot be read may well be meant for this key
        return True


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _target(reference: Any, root: Any) -> Any:
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    for step in unquote(reference).split("/")[1:]:
        if isinstance(root, list):
            root = {str(at): item for at, item in enumerate(root)}
        step = step.replace("~1", "/").replace("~0", "~")
        root = root.get(step) if isinstance(root, dict) else None
    return root
