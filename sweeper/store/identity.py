"""What makes two measurements the same experiment, and how two differ."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

from sweeper.settings.declarations import SECRET_FIELDS, Scope
from sweeper.settings.option import flag
from sweeper.store.run_info import RunInfo

Aspect = Literal[
    "rules", "content", "scope", "page", "condition", "view", "judge", "helper", "wording", "arm"
]
Identity = dict[tuple[Aspect, str], Any]
"""Whatever can change an outcome, by its aspect and its name."""


class Difference(NamedTuple):
    aspect: Aspect
    name: str
    was: Any
    now: Any

    def __str__(self) -> str:
        if self.aspect == "content":
            return f"the {self.name} changed"
        name = f"the judge's {self.name}" if self.aspect == "judge" else self.name
        return f"{name} was {self.was!r} and is now {self.now!r}"


def identity(info: RunInfo, arm: str) -> Identity:
    """One arm's identity. It holds no secret, and nothing of how many trials run or how fast."""
    settings = info.settings.as_saved().for_arm(arm)
    subject, conditions = settings.held_fixed("subject"), settings.held_fixed("condition")
    # A login that has expired is saved again, perhaps under another name.
    conditions["storage_state"] = conditions["storage_state"] and "a file"
    conditions |= {name: sorted(map(str.lower, getattr(settings, name))) for name in SECRET_FIELDS}
    view, own = conditions.pop("view"), settings.arms[arm].model_dump(mode="json")
    aspects: dict[Aspect, dict[str, Any]] = {
        "rules": {"the version of the scoring rules": info.rules},
        "content": info.fingerprints,
        "scope": {flag(n): value for n, value in subject.items() if n in Scope.model_fields},
        "page": {flag(n): value for n, value in subject.items() if n not in Scope.model_fields},
        "condition": {flag(name): value for name, value in conditions.items()},
        "view": {"--view": view},
        "judge": info.judge_of(arm),
        "helper": {
            f"the {key} of {who}": value
            for who, stamp in info.helpers.items()
            for key, value in stamp.items()
        },
        "wording": {"the arm's wording": own["tools"]},
        "arm": {"the arm's url": own["url"], "the arm's page_names": own["page_names"]},
    }
    return {(aspect, name): v for aspect, named in aspects.items() for name, v in named.items()}


def differences(
    was: Identity,
    now: Identity,
    *,
    only: Collection[Aspect] | None = None,
    but: Collection[Aspect] = (),
) -> Iterator[Difference]:
    for aspect, name in was | now:
        counts = aspect not in but and (only is None or aspect in only)
        if counts and (old := was.get((aspect, name))) != (new := now.get((aspect, name))):
            yield Difference(aspect, name, old, new)
