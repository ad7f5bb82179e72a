"""An arm: one variant of the page, or of what the judge is shown of it."""

from typing import Any
from urllib.parse import urljoin, urlsplit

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

    def address(self, page: str, start: str | None, *, carry_query: bool = True) -> str:
        """Where a trial starts. The query often picks the variant, so it goes along on its site."""
        own = urlsplit(urljoin(page, self.url or ""))
        found = urlsplit(urljoin(own.geturl(), start or ""))
        if carry_query and found[:2] == own[:2]:
            given = list(filter(None, found.query.split("&")))
            taken = {pair.partition("=")[0] for pair in given}
            carried = (p for p in own.query.split("&") if p and p.partition("=")[0] not in taken)
            found = found._replace(query="&".join([*given, *carried]))
        return found.geturl()
