"""The site under test, as all the trials of one session know it."""

from dataclasses import dataclass, field
from urllib.parse import urljoin, urlsplit

import anyio

from sweeper.settings.arm import Arm
from sweeper.suite.manifest import Tool
from sweeper.trial.chromium.settling import SettledStates
from sweeper_browser.chromium import Chromium
from sweeper_browser.protocol import PageTool


@dataclass(frozen=True)
class Site:
    browser: Chromium
    url: str
    """The run's address."""
    served_at: str = ""
    """The address of the `--serve` folder."""
    expected_denials: tuple[str, ...] = ()
    settled: SettledStates = field(default_factory=SettledStates)
    background: dict[str, set[str]] = field(default_factory=dict)
    """For each address, what changes there with no tool called."""
    background_lock: anyio.Lock = field(default_factory=anyio.Lock)

    def address(self, arm: Arm, start_url: str | None) -> str:
        return urljoin(urljoin(self.url, arm.url or ""), start_url or "")

    def portless(self, text: str) -> str:
        """Each session serves on another port, which must not make its records differ."""
        return text.replace(f":{urlsplit(self.served_at).port}", "") if self.served_at else text

    def described(self, tool: PageTool) -> Tool:
        """As a manifest has it, before any arm changes it."""
        address = urlsplit(self.portless(tool.frame_url))
        origin = f"{address.scheme}://{address.netloc}" if address.scheme else ""
        # Not validated: a page's text may hold a lone surrogate until `as_shown` has mended it.
        return Tool.model_construct(
            name=tool.name,
            suite_name=tool.name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=tuple(sorted(tool.annotations)),
            origin=origin,
            frame=None if tool.top else origin + address.path,
        )
