"""The rules for a suite, alone and beside the tools that it tests."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from fractions import Fraction

from sweeper.errors import did_you_mean
from sweeper.frozen import fingerprint
from sweeper.lint.rules import Finding, finding
from sweeper.lint.shape import Shape
from sweeper.lint.stale import Manifests, impossible_expectations, unknown_tools
from sweeper.lint.words import names_tool, plain
from sweeper.suite.cells import with_typed_cells
from sweeper.suite.manifest import Tool
from sweeper.suite.types import ExpectedCall, Suite, Utterance

WIDEST_TAG_GAP = Fraction(1, 5)
_NONE = Fraction(0)


def suite_findings(
    suite: Suite, manifests: Manifests, withheld: Collection[str]
) -> Iterator[Finding]:
    for utterance in suite.utterances:
        yield from _named_tools(utterance)
        tools = ((c, _tool_for(c, utterance, manifests)) for c in utterance.expected.calls())
        undeclared = [
            f for call, tool in tools if tool for f in _undeclared_keys(utterance, call, tool)
        ]
        yield from undeclared or impossible_expectations([utterance], manifests)
    yield from unknown_tools(suite.utterances, manifests, withheld)
    yield from _duplicates(suite)
    yield from _uneven_tags(suite)
    if not any(utterance.kind == "control" for utterance in suite.utterances):
        problem = "it has no controls, so a tool that is called for everything scores perfectly"
        fix = 'Under "controls", add requests for which no tool should be called.'
        yield finding("no-controls", f"suite {suite.name}", problem, fix)
    yield from _untested_tools(suite, manifests)


def absent_tools(suite: Suite, manifests: Manifests) -> list[str]:
    """Expected tools that their start page does not offer. A set-up call or a step may add them."""
    calls = ((call, u) for u in suite.utterances for call in u.expected.calls())
    return sorted({call.label for call, u in calls if not _tool_for(call, u, manifests)})


def _tool_for(call: ExpectedCall, utterance: Utterance, manifests: Manifests) -> Tool | None:
    manifest = manifests.get(utterance.url)
    return manifest.find(call.tool, call.frame) if manifest else None


def _place(utterance: Utterance) -> str:
    return f"utterance {utterance.id}"


def _named_tools(utterance: Utterance) -> Iterator[Finding]:
    for name in dict.fromkeys(call.tool for call in utterance.expected.calls()):
        if names_tool(utterance.text, name):
            problem = f'"{utterance.text[:80]}" names its tool, {name}'
            fix = "Reword it as a person would who has never seen the tool's name."
            yield finding("names-tool", _place(utterance), problem, fix)


def _undeclared_keys(utterance: Utterance, call: ExpectedCall, tool: Tool) -> Iterator[Finding]:
    call = with_typed_cells(call, tool.input_schema)
    shape = Shape.of([tool.input_schema], tool.input_schema)
    named = {
        "expects": [key for key in call.arguments if not key.startswith("$")],
        "requires": call.required_keys,
        "forbids": call.forbidden_keys,
        "constrains": call.constraints,
    }
    for verb, keys in named.items():
        for key in keys:
            if shape.declares(key):
                continue
            # A schema that takes any key leaves only a misspelling to find.
            if shape.open and not get_close_matches(key, shape.properties, cutoff=0.8):
                continue
            problem = f'it {verb} "{key}", which the schema of {call.label} does not declare'
            hint = did_you_mean(key, shape.properties) if shape.properties else ""
            fix = f"Correct or remove the key, or declare it. {hint}".strip()
            yield finding("undeclared-key", _place(utterance), problem, fix)


def _duplicates(suite: Suite) -> Iterator[Finding]:
    firsts: dict[str, Utterance] = {}
    for utterance in suite.utterances:
        said = [(m.kind, m.tool, plain(str(m.content))) for m in utterance.messages]
        if utterance.scenario:
            said.append(("user", "", plain(utterance.text)))
        setup = [call.model_dump() for call in utterance.setup]
        first = firsts.setdefault(fingerprint([said, utterance.url, setup]), utterance)
        if first is not utterance:
            problem = f'"{utterance.text[:80]}" is also {first.id}'
            fix = "Reword or remove one. To run an utterance more often, use --repeats."
            yield finding("duplicate-utterance", _place(utterance), problem, fix)


def _uneven_tags(suite: Suite) -> Iterator[Finding]:
    """Oblique requests are harder than plain ones, so unlike mixes give unlike rates."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for utterance in suite.utterances:
        if utterance.tool:
            counts[utterance.tool][utterance.tag or "untagged"] += 1
    mixes = {
        tool: {tag: Fraction(count, tags.total()) for tag, count in tags.items()}
        for tool, tags in counts.items()
    }
    if not mixes:
        return
    popularity = Counter(frozenset(mix.items()) for mix in mixes.values())
    usual = max(mixes, key=lambda tool: popularity[frozenset(mixes[tool].items())])
    for tool, mix in mixes.items():
        gaps = (mix.get(tag, _NONE) - mixes[usual].get(tag, _NONE) for tag in mix | mixes[usual])
        if any(abs(gap) > WIDEST_TAG_GAP for gap in gaps):
            problem = f"it has {_spelt(counts[tool])}; {usual} has {_spelt(counts[usual])}"
            fix = "Add or retag utterances until each tool has about the same mix."
            yield finding("uneven-tags", f"utterances of {tool}", problem, fix)


def _spelt(tags: Counter[str]) -> str:
    return ", ".join(f"{count} {tag}" for tag, count in sorted(tags.items()))


def _untested_tools(suite: Suite, manifests: Manifests) -> Iterator[Finding]:
    expected = {call.tool for u in suite.utterances for call in u.expected.calls()}
    for manifest in manifests.values():
        for tool in manifest.tools:
            if tool.suite_name not in expected:
                fix = f'Add "{tool.suite_name}" to the suite, with a few things a person might say.'
                yield finding("untested-tool", tool.name, "no utterance expects this tool", fix)
