"""What all the trials of one session share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin, urlsplit

from sweeper.model.messages import Start
from sweeper.model.settings import Settings
from sweeper.model.storable import MOST_CHARACTERS, storable
from sweeper.trial.memory import Memory
from sweeper_browser.protocol import Browser
from sweeper_judge.protocol import Judge


@dataclass(frozen=True)
class Bench:
    start: Start
    browser: Browser
    judge: Judge | None
    served_at: str = ""
    """The address of the `--serve` folder."""
    browser_version: str | None = None
    secrets: Sequence[str] = ()
    memory: Memory = field(default_factory=Memory)

    @property
    def settings(self) -> Settings:
        return self.start.settings

    def address(self, arm: str, start_url: str | None) -> str:
        url = self.served_at
        for part in (self.settings.url, self.settings.arms[arm].url, start_url):
            url = urljoin(url, part or "")
        return url

    def portless(self, text: str) -> str:
        """Each session serves on another port, which must not make its records differ."""
        return text.replace(f":{urlsplit(self.served_at).port}", "") if self.served_at else text

    def storable(self, value: Any, limit: float = MOST_CHARACTERS) -> Any:
        return storable(value, limit, self.secrets)
