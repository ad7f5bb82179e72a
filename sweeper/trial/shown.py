"""Turns the page's tools into what an arm shows the judge."""

import math
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

from sweeper.scoring.facts import Absent
from sweeper.settings.arm import Arm, Override
from sweeper.suite.manifest import MOST_TOOLS, Tool
from sweeper.suite.types import EVERY_TOOL, ExpectedCall
from sweeper.text.storable import sendable
from sweeper.trial.stages import TrialFailed


def as_shown(found: Sequence[Tool], arm: Arm) -> dict[int, Tool]:
    """By their places in `found`, where each has the page's own name and wording."""
    if len(found) > MOST_TOOLS:
        detail = f"The page has {len(found):,} tools and the limit is {MOST_TOOLS:,}."
        raise TrialFailed("trial_threw", detail, fatal=True)
    own_names = {tool.name for tool in found}
    # The page may still have a tool under the name that the suite uses for another.
    suite_names = {name: f"{name} (the page's own)" for name in arm.page_names} | arm.suite_names
    given: dict[str, str] = {}
    shown = {}
    for place, tool in enumerate(found):
        suite_name = suite_names.get(tool.name, tool.name)
        override = arm.tools.get(suite_name, Override())
        if arm.withholds(suite_name):
            continue
        name = override.name or tool.name
        description = tool.description if override.description is None else override.description
        if given.get(name, tool.name) != tool.name:
            detail = (
                f'An arm renames a tool to "{name}", which the page has too. Pick another name.'
            )
            raise TrialFailed("trial_threw", detail, fatal=True)
        if name in given:
            # A request cannot hold one name twice, and the judge needs a way to tell them apart.
            numbered = (f"{name}_{n}" for n in count(2))
            name = next(free for free in numbered if free not in given and free not in own_names)
            description += f" (in the frame {tool.frame})"
        given[name] = tool.name
        schema = tool.input_schema if override.input_schema is None else override.input_schema
        if override.parameters:
            schema = _described(tool.model_copy(update={"input_schema": schema}), override)
        wording = {
            "name": name,
            "suite_name": suite_name,
            "description": sendable(description, math.inf),
            "input_schema": sendable(schema, math.inf),
        }
        shown[place] = tool.model_copy(update=wording)
    return shown


def _described(tool: Tool, override: Override) -> dict[str, Any]:
    if unknown := sorted(override.parameters.keys() - tool.parameters.keys()):
        detail = f'An arm describes the parameter "{unknown[0]}", which {tool.name} lacks.'
        raise TrialFailed("trial_threw", detail, fatal=True)
    new = {n: tool.parameters[n] | {"description": text} for n, text in override.parameters.items()}
    schema: dict[str, Any] = tool.input_schema
    return schema | {"properties": schema["properties"] | new}


def is_hidden(annotations: Collection[str]) -> bool:
    """A visitor's agent is not offered a tool that is annotated as for debugging."""
    return "debugging" in annotations


def kept_from_judge(
    missing: list[ExpectedCall], arm: Arm, hidden: Collection[str]
) -> Absent | None:
    if any(arm.withholds(call.tool) for call in missing) or (
        not missing and EVERY_TOOL in arm.withheld
    ):
        return Absent("withheld")
    if any(arm.page_names.get(call.tool, call.tool) in hidden for call in missing):
        return Absent("hidden")
    return None
