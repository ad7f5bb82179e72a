"""The rules that compare a tool with its neighbours. A tool is reported with its closest only."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from sweeper.lint.rules import Finding, finding
from sweeper.lint.words import plain, words
from sweeper.suite.manifest import Manifest, Tool

SIMILAR_DESCRIPTIONS = 0.70
CLOSE_NAMES = 0.40

ToolText = tuple[str, str, str]
"""A tool's name, its name in the suite, and its description."""


def text_of(tool: Tool) -> ToolText:
    return tool.name, tool.suite_name, tool.description


def pair_findings(manifest: Manifest) -> dict[ToolText, list[Finding]]:
    return _pair_findings(tuple(map(text_of, manifest.tools)))


# Scoring asks once for each tool of a manifest.
@lru_cache(maxsize=8)
def _pair_findings(tools: tuple[ToolText, ...]) -> dict[ToolText, list[Finding]]:
    found: dict[ToolText, list[Finding]] = {tool: [] for tool in tools}
    for check in (_duplicate_names, _alike_descriptions, _close_names):
        for at, broken in check(tools):
            found[tools[at]].append(broken)
    return found


def _duplicate_names(tools: tuple[ToolText, ...]) -> Iterator[tuple[int, Finding]]:
    # Twins in two frames reach the judge under two names, and keep one in the suite.
    counts = Counter(suite_name for _, suite_name, _ in tools)
    for at, (_, name, _) in enumerate(tools):
        if counts[name] > 1:
            problem = f"{counts[name]} tools have this name"
            yield at, finding("duplicate-name", name, problem, "Rename or remove all but one.")


def _alike_descriptions(tools: tuple[ToolText, ...]) -> Iterator[tuple[int, Finding]]:
    fix = "Say in each what it does that the other does not, and when to choose it."
    texts = [plain(description) for _, _, description in tools]
    equals = defaultdict(list)
    for at, text in enumerate(texts):
        equals[text].append(at)
    overlaps = _Overlaps([description for _, _, description in tools])
    for at, text in enumerate(texts):
        if text and len(equals[text]) > 1:
            place = _both(tools, at, next(other for other in equals[text] if other != at))
            yield at, finding("duplicate-description", place, "the descriptions are equal", fix)
        elif closest := next(overlaps.closest(at, SIMILAR_DESCRIPTIONS), None):
            place = _both(tools, at, closest[0])
            problem = f"the descriptions share {closest[1]:.0%} of their words"
            yield at, finding("similar-descriptions", place, problem, fix)


def _close_names(tools: tuple[ToolText, ...]) -> Iterator[tuple[int, Finding]]:
    overlaps = _Overlaps([name for name, _, _ in tools])
    mentions = [_identifiers(description) for _, _, description in tools]
    for at, (name, suite_name, _) in enumerate(tools):
        for other, _ in overlaps.closest(at, CLOSE_NAMES):
            other_name, other_suite_name, _ = tools[other]
            told_apart = name in mentions[other] or other_name in mentions[at]
            if not told_apart and suite_name != other_suite_name:
                problem = "the names are close, and neither description mentions the other tool"
                fix = f'Rename one, or add a sentence like "For ..., use {max(name, other_name)}."'
                yield at, finding("close-names", _both(tools, at, other), problem, fix)
                break


def _identifiers(text: str) -> set[str]:
    found = re.findall(r"[\w.-]+", text, re.ASCII)
    return {*found, *(word.strip("._-") for word in found)}


def _both(tools: tuple[ToolText, ...], one: int, other: int) -> str:
    return " and ".join(tools[at][0] for at in sorted((one, other)))


class _Overlaps:
    """Token Jaccard of one text with all the others at once: 2,000 tools are 2 million pairs."""

    def __init__(self, texts: list[str]) -> None:
        # Imported here because every report imports this module, and few of them get this far.
        import numpy

        self._words = [set(words(text)) for text in texts]
        self._sizes = numpy.array([len(found) for found in self._words])
        holders = defaultdict(list)
        for at, found in enumerate(self._words):
            for word in found:
                holders[word].append(at)
        self._holders = {word: numpy.array(places) for word, places in holders.items()}

    def closest(self, at: int, least: float) -> Iterator[tuple[int, float]]:
        import numpy

        if not self._words[at]:
            return
        holders = numpy.concatenate([self._holders[word] for word in self._words[at]])
        shared = numpy.bincount(holders, minlength=len(self._sizes))
        jaccard = shared / (self._sizes + self._sizes[at] - shared)
        jaccard[at] = 0
        close = numpy.flatnonzero(jaccard >= least)
        for other in close[numpy.argsort(-jaccard[close], kind="stable")]:
            yield int(other), float(jaccard[other])
