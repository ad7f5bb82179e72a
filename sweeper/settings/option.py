"""How a setting is declared: its flag, its help, and whether it must stay fixed."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

from pydantic import ConfigDict

from sweeper.frozen import Frozen

Fixed = Literal["subject", "condition"]
"""A resume refuses a change to either. A subject says what is measured, which a comparison and a
history tell in their own ways. A condition can move any rate, so both point out a change to one."""


@dataclass(frozen=True)
class Option:
    group: str
    help: str
    metavar: str | None = None
    """None for a switch."""
    fixed: Fixed | None = None
    repeatable: bool = False


GROUPS = ("Common", "Subset", "Gate", "Page", "Judge", "Budget", "Safety", "Pace", "Unattended")
"""In the order of `--help`."""
common, subset, gating, page, judging, budget, safety, pace, service = (
    partial(Option, group) for group in GROUPS
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class SettingsPart(Frozen):
    """The few settings that one job needs."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @classmethod
    def of(cls, whole: "SettingsPart", **changes: Any) -> Self:
        return cls(**{name: getattr(whole, name) for name in cls.model_fields} | changes)

    @classmethod
    def options(cls) -> dict[str, Option]:
        """The settings that are also flags."""
        return {
            name: note
            for name, field in cls.model_fields.items()
            for note in field.metadata
            if isinstance(note, Option)
        }

    def held_fixed(self, *kinds: Fixed) -> dict[str, Any]:
        """What a resume, a comparison and a history check, as JSON."""
        names = {name for name, option in self.options().items() if option.fixed in kinds}
        return self.model_dump(mode="json", include=names)
