"""An arm: one variant of the page, or of what the judge is shown of it."""

from typing import Annotated, Any, Literal
from urllib.parse import urljoin, urlsplit

from pydantic import ConfigDict, Field

from sweeper.files.text import Lowered
from sweeper.frozen import Frozen
from sweeper.settings.values import Amount, Count, JsonObject
from sweeper.suite.manifest import View
from sweeper.suite.types import EVERY_TOOL, unless_given

MAIN = "main"


class Override(Frozen):
    """A change to one tool that only the judge sees. The page's own tool is what runs."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    description: str | None = None
    input_schema: dict[str, Any] | None = None
    parameters: dict[str, str] = unless_given({})
    """New descriptions for the tool's parameters, by name."""
    withhold: bool = False


class Arm(Frozen):
    model_config = ConfigDict(extra="forbid")

    url: str | None = None
    """Relative to the run's address."""
    page_names: dict[str, str] = {}
    """What this arm's page calls the suite's tools, where it calls them something else."""
    tools: dict[str, Override] = {}
    """Overrides by tool name. The one for `EVERY_TOOL` can only withhold."""
    judge: str | None = None
    base_url: str | None = None
    key_variable: Annotated[str | None, Field(pattern=r"^\w+_API_KEY$")] = None
    view: Annotated[View | None, Lowered] = None
    tool_mode: Annotated[Literal["native", "prompt"] | None, Lowered] = None
    reasoning_effort: Annotated[str | None, Lowered] = None
    temperature: Annotated[float | None, Field(ge=0, le=2)] = None
    max_output_tokens: Count | None = None
    system_prompt: str | None = None
    judge_body: JsonObject | None = None
    price_input: Amount | None = None
    price_cached: Amount | None = None
    price_output: Amount | None = None
    requests_per_minute: Annotated[Amount | None, Field(gt=0)] = None

    @property
    def own_settings(self) -> dict[str, Any]:
        """The run's settings that this arm replaces, with its own values."""
        return self.model_dump(exclude={"url", "page_names", "tools"}, exclude_none=True)

    @property
    def suite_names(self) -> dict[str, str]:
        """The suite's name for each tool that this arm's page calls something else."""
        return {page: suite for suite, page in self.page_names.items()}

    def withholds(self, name: str) -> bool:
        return any(self.tools[key].withhold for key in (name, EVERY_TOOL) if key in self.tools)

    @property
    def withheld(self) -> set[str]:
        return {name for name, override in self.tools.items() if override.withhold}

    def address(self, page: str, start: str | None) -> str:
        """Where a trial starts. The query often picks the variant, so it goes along on its site."""
        own = urlsplit(urljoin(page, self.url or ""))
        found = urlsplit(urljoin(own.geturl(), start or ""))
        if found[:2] == own[:2]:
            given = list(filter(None, found.query.split("&")))
            taken = {pair.partition("=")[0] for pair in given}
            carried = (p for p in own.query.split("&") if p and p.partition("=")[0] not in taken)
            found = found._replace(query="&".join([*given, *carried]))
        return found.geturl()
