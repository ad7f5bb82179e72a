"""A manifest: the tools that the judge was shown."""

from functools import cached_property
from typing import Any, Literal

from sweeper.frozen import Frozen, fingerprint

MOST_TOOLS = 2000
View = Literal["tools", "brief", "page"]
"""How a judge is shown the manifest and the page."""


def is_in(named: str | None, frame: str | None) -> bool:
    """Whether a suite's `frame` picks this one. A suite that names none takes any."""
    return not named or named in (frame or "")


def choices_in(schema: dict[str, Any]) -> list[Any] | None:
    """The values that it takes, if it lists them."""
    if isinstance(schema.get("enum"), list):
        return list(schema["enum"])
    branches = schema.get("oneOf") or schema.get("anyOf") or [schema]
    constant = isinstance(branches, list) and all(
        isinstance(b, dict) and "const" in b for b in branches
    )
    return [branch["const"] for branch in branches] if constant else None


def properties_of(schema: Any) -> dict[str, dict[str, Any]]:
    """The schema of each, however carelessly it is written."""
    found = schema.get("properties") if isinstance(schema, dict) else None
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: own if isinstance(own, dict) else {} for name, own in pairs}


class Tool(Frozen):
    name: str
    """The name that the judge sees: unique, and renamed if the arm says so."""
    suite_name: str
    """The name that the suite and the reports use."""
    description: str = ""
    input_schema: Any = None
    annotations: tuple[str, ...] = ()
    origin: str = ""
    frame: str | None = None
    """The origin and path of the iframe that owns it; None for the top frame."""

    @property
    def is_read_only(self) -> bool:
        return "readOnly" in self.annotations

    @property
    def object_schema(self) -> dict[str, Any] | None:
        """A page may give anything as a schema, and only an object can be used as one."""
        return self.input_schema if isinstance(self.input_schema, dict) else None

    @property
    def parameters(self) -> dict[str, dict[str, Any]]:
        return properties_of(self.input_schema)


class Manifest(Frozen):
    tools: tuple[Tool, ...]

    @cached_property
    def hash(self) -> str:
        return fingerprint(
            [tool.model_dump(mode="json", exclude_defaults=True) for tool in self.tools]
        )

    def named(self, name: str) -> Tool | None:
        """The tool that the judge means by `name`."""
        return next((tool for tool in self.tools if tool.name == name), None)

    def find(self, suite_name: str, frame: str | None = None) -> Tool | None:
        """The tool that the suite means. With no frame given, the top frame's comes first."""
        twins = (tool for tool in self.tools if tool.suite_name == suite_name)
        return next((tool for tool in twins if is_in(frame, tool.frame)), None)

    def label(self, tool: Tool) -> str:
        """What the reports call `tool`."""
        first = self.find(tool.suite_name) is tool
        return tool.suite_name if first else f"{tool.suite_name}@{tool.frame}"
