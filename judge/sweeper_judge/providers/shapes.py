"""Reading JSON of any shape: a value of the wrong type counts as absent."""

from typing import Any


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[dict[str, Any]]:
    return [as_object(item) for item in value] if isinstance(value, list) else []


def first_object(value: Any) -> dict[str, Any]:
    return next(iter(as_objects(value)), {})


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any) -> int:
    return value if isinstance(value, int) and 0 < value < 2**53 else 0


def joined(parts: Any, kind: str, field: str = "text") -> str:
    """The text of the content parts of one type."""
    return "".join(as_text(p.get(field)) for p in as_objects(parts) if p.get("type") == kind)


def present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
