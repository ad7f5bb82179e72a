"""Finds the part of a recording that one trial can use."""

from collections import defaultdict
from typing import Any

from sweeper.recording.model import Recording, Watch, split_call, tool_of
from sweeper.settings.arm import Arm
from sweeper.suite.types import ExpectedCall, Utterance
from sweeper.text.addresses import HIDDEN, address_without_secrets


def page_of(arm: Arm, utterance: Utterance) -> str:
    """Where the trial starts, with no host or port."""
    urls = map(address_without_secrets, filter(None, (arm.url, utterance.url)))
    return " ".join("".join(url.split("/", 3)[3:]) if "://" in url else url for url in urls)


class Lookup:
    """Only plain values are compared, which is enough to keep a large recording out of a trial."""

    def __init__(self, recording: Recording) -> None:
        self._calls = recording.calls
        self._of_tool = defaultdict[tuple[str, str], set[int]](set)
        self._with_value = defaultdict[tuple[str, str, str, str], set[int]](set)
        for at, call in enumerate(recording.calls):
            self._of_tool[call.page, call.tool].add(at)
            for name, value in split_call(call.call)[1].items():
                spelling = HIDDEN if HIDDEN in str(value) else _spelling(value)
                self._with_value[call.page, call.tool, name, spelling].add(at)

    def watch(self, arm: Arm, utterance: Utterance, **terms: bool) -> Watch:
        page, setup = page_of(arm, utterance), [call.tool for call in utterance.setup]
        fitting = {at for call in utterance.expected.calls() for at in self._fitting(page, call)}
        calls = (self._calls[at] for at in sorted(fitting))
        found = [call for call in calls if [*map(tool_of, call.after[: len(setup)])] == setup]
        return Watch.model_validate({"page": page, "recorded": found, **terms})

    def _fitting(self, page: str, expected: ExpectedCall) -> set[int]:
        key = page, expected.label
        choices = [
            [self._with_value[(*key, name, each)] for each in (_spelling(wanted), HIDDEN)]
            for name, wanted in expected.arguments.items()
            if isinstance(wanted, str | int | float)
        ]
        fewest = min(choices, key=lambda own: sum(map(len, own)), default=[self._of_tool[key]])
        return {
            at
            for some in fewest
            for at in some
            if all(at in same or at in hidden for same, hidden in choices)
        }


def _spelling(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).casefold()
