"""An arm: one variant of the page, or of what the judge is shown of it."""

from typing import Any

from pydantic import ConfigDict

from sweeper.frozen import Frozen

MAIN = "main"


class Override(Frozen):
    """A change to one tool that only the judge sees. The page's own tool is what runs."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    description: str | None = None
    input_schema: dict[str, Any] | None = None
    withhold: bool = False


class Arm(Frozen):
    model_config = ConfigDict(extra="forbid")

    url: str | None = None
    """Relative to the run's address."""
    page_names: dict[str, str] = {}
    """What this arm's page calls the suite's tools, where it calls them something else."""
    tools: dict[str, Override] = {}

    @property
    def withheld(self) -> set[str]:
        return {name for name, override in self.tools.items() if override.withhold}
