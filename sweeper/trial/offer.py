"""Turns the page's tools into what the judge is shown, and back."""

import math
from dataclasses import dataclass
from urllib.parse import urlsplit

from sweeper.model.arm import Arm, Override
from sweeper.model.manifest import MOST_TOOLS, Manifest, Tool
from sweeper.model.storable import storable
from sweeper.model.suite import ExpectedCall
from sweeper.trial.bench import Bench
from sweeper.trial.stages import TrialFailed
from sweeper_browser.protocol import PageTool
from sweeper_judge.protocol import ToolSpec


@dataclass(frozen=True)
class Offer:
    manifest: Manifest
    stored: Manifest
    """The same, without what the run folder must not hold."""
    page_tools: dict[str, PageTool]
    """By the name that the judge sees."""

    def has(self, call: ExpectedCall) -> bool:
        return self.manifest.find(call.tool, call.frame) is not None


def specs_of(manifest: Manifest) -> list[ToolSpec]:
    return [ToolSpec(tool.name, tool.description, tool.object_schema) for tool in manifest.tools]


def origin_and_frame(tool: PageTool, bench: Bench) -> tuple[str, str | None]:
    """Where a tool is, as a manifest has it."""
    address = urlsplit(bench.portless(tool.frame_url))
    origin = f"{address.scheme}://{address.netloc}" if address.scheme else ""
    return origin, None if tool.top else origin + address.path


def make_offer(found: list[PageTool], arm: Arm, bench: Bench) -> Offer:
    if len(found) > MOST_TOOLS:
        raise TrialFailed(
            "trial_threw",
            f"The page has {len(found):,} tools and the limit is {MOST_TOOLS:,}.",
            fatal=True,
        )
    suite_names = {page: suite for suite, page in arm.page_names.items()}
    taken = {tool.name for tool in found}
    tools: list[Tool] = []
    page_tools: dict[str, PageTool] = {}
    for tool in found:
        suite_name = suite_names.get(tool.name, tool.name)
        override = arm.tools.get(suite_name, Override())
        if override.withhold:
            continue
        origin, frame = origin_and_frame(tool, bench)
        name = override.name or tool.name
        description = tool.description if override.description is None else override.description
        if name in page_tools:
            # A request cannot hold one name twice, and the judge needs a way to tell them apart.
            name = next(
                f"{name}_{n}" for n in range(2, len(found) + 2) if f"{name}_{n}" not in taken
            )
            description += f" (in the frame {frame})"
        taken.add(name)
        page_tools[name] = tool
        schema = tool.schema if override.input_schema is None else override.input_schema
        tools.append(
            Tool(
                name=name,
                suite_name=suite_name,
                description=storable(description, math.inf),
                input_schema=storable(schema, math.inf),
                annotations=tuple(sorted(tool.annotations)),
                origin=origin,
                frame=frame,
            )
        )
    manifest = Manifest(tools=tuple(tools))
    stored = Manifest(tools=tuple(_hidden(t, bench) for t in tools)) if bench.secrets else manifest
    return Offer(manifest, stored, page_tools)


def _hidden(tool: Tool, bench: Bench) -> Tool:
    texts = tool.model_dump(include={"description", "input_schema", "frame"})
    return tool.model_copy(update={name: bench.storable(v, math.inf) for name, v in texts.items()})
