"""Finds where a suite has gone stale against the page. Only what is certain is told."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from sweeper.errors import near_name
from sweeper.files.places import place_of, shown
from sweeper.lint.rules import Finding, finding
from sweeper.scoring.expectation import Expectation
from sweeper.suite.arguments import extra_keys, sentence
from sweeper.suite.cells import unreadable_cells, with_typed_cells
from sweeper.suite.manifest import Manifest
from sweeper.suite.matching import mismatches
from sweeper.suite.operators import BOUNDS, has_operators, is_optional
from sweeper.suite.schema_check import schema_errors
from sweeper.suite.types import EVERY_TOOL, ExpectedCall, PageStep, Utterance

Manifests = Mapping[str | None, Manifest]
"""Each start page's tools, by the `url` at which utterances start."""

_CONDITIONAL = {"then", "else", "dependentSchemas", "dependencies", "unevaluatedProperties"}


def unknown_tools(
    utterances: Iterable[Utterance], manifests: Manifests, withheld: Collection[str] = ()
) -> Iterator[Finding]:
    """Tools that a trial needs at once. Any later one may come with an earlier call."""
    told = set()
    for utterance in utterances:
        manifest, setup = manifests.get(utterance.url), utterance.setup
        if setup and isinstance(setup[0], PageStep):
            continue
        first = [ExpectedCall(tool=setup[0].tool)] if setup else _first_calls(utterance)
        if not (manifest and manifest.tools and first) or (first[0].label, utterance.url) in told:
            continue
        if EVERY_TOOL in withheld or any(
            call.tool in withheld or manifest.find(call.tool, call.frame) for call in first
        ):
            continue
        name = first[0].tool
        told.add((first[0].label, utterance.url))
        fix = "If it is on another route, give it that url; if it needs an action first, a setup."
        if homes := [url for url, other in manifests.items() if other.find(name, first[0].frame)]:
            fix = f'Give it url: "{homes[0] or "./"}", where it is offered.'
        elif near := near_name(name, (tool.suite_name for tool in manifest.tools)):
            fix = f'Did you mean "{near}"?'
        page = f"the page {utterance.url}" if utterance.url else "the page"
        problem = f"it needs {first[0].label}, which {page} does not offer"
        yield finding("unknown-tool", f"utterance {utterance.id}", problem, fix)


def impossible_expectations(
    utterances: Iterable[Utterance], manifests: Manifests
) -> Iterator[Finding]:
    """Expectations that a schema rules out. Only first calls count, since a schema may change."""
    for utterance in utterances:
        manifest = None if utterance.setup else manifests.get(utterance.url)
        calls = _first_calls(utterance)
        tools = [manifest.find(call.tool, call.frame) for call in calls] if manifest else []
        unreadable = unreadable_cells(utterance, manifest) if manifest else ()
        problems: list[str | None] = [problem.removesuffix(".") for problem in unreadable] or [
            next(
                _problems(with_typed_cells(call, tool.input_schema), tool.object_schema or {}), None
            )
            for call, tool in zip(calls, tools, strict=False)
            if tool
        ]
        if problems and all(problems):
            fix = "Correct the expectation, or the tool's schema."
            yield finding(
                "impossible-expectation", f"utterance {utterance.id}", str(problems[0]), fix
            )


def _first_calls(utterance: Utterance) -> list[ExpectedCall]:
    return [] if utterance.allowed_before else Expectation.of(utterance.expected).next_calls()


def _problems(call: ExpectedCall, schema: dict[str, Any]) -> Iterator[str]:
    of, required = f"the schema of {call.label}", schema.get("required")
    given = {} if has_operators(call.arguments) else call.arguments
    expected = {key: value for key, value in given.items() if not is_optional(value)}
    for key in extra_keys(
        schema, dict.fromkeys((*expected, *call.required_keys, *call.constraints))
    ):
        yield f'it expects "{key}", which {of} does not declare'
    for key in call.forbidden_keys:
        if isinstance(required, list) and key in required:
            yield f'it forbids "{key}", which {of} requires'
    for error in schema_errors(schema, expected):
        # An object is matched by subset, so what it lacks or holds as operators proves nothing.
        exact = error.absolute_path and error.validator != "required" and _is_exact(error.instance)
        operand = any(str(step).startswith("$") for step in error.absolute_path)
        if exact and not (operand or _CONDITIONAL & set(error.absolute_schema_path)):
            yield f"{of} refuses what it expects: {sentence(error)}"
    properties = schema.get("properties")
    for key, wanted in (*expected.items(), *call.constraints.items()):
        own = properties.get(key) if isinstance(properties, dict) else None
        if has_operators(wanted) and isinstance(own, dict) and _excludes(own, wanted):
            yield f"{of} allows no {place_of([key], 'arguments')} that meets {shown(wanted)}"


def _is_exact(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_exact, value))
    return not isinstance(value, dict) and (not isinstance(value, str) or value == value.strip())


def _excludes(schema: dict[str, Any], operators: dict[str, Any]) -> bool:
    if isinstance(choices := schema.get("enum"), list) and choices:
        return all(mismatches(operators, choice, "") for choice in choices)
    if "$oneOf" in operators:
        return all(_is_exact(each) and schema_errors(schema, each) for each in operators["$oneOf"])
    wanted = operators.get("$type") or (
        "number"
        if operators.keys() & BOUNDS
        else "string"
        if operators.keys() & {"$pattern", "$contains"}
        else None
    )
    declared = "number" if schema.get("type") == "integer" else schema.get("type")
    if declared in ("string", "number", "boolean", "array", "object") and wanted not in (
        None,
        declared,
    ):
        return True
    ends = (("maximum", "$gt"), ("maximum", "$gte"), ("minimum", "$lt"), ("minimum", "$lte"))
    return any(
        not BOUNDS[name](schema[end], operators[name])
        for end, name in ends
        if name in operators and isinstance(schema.get(end), int | float)
    )
