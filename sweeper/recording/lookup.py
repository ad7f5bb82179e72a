"""Finds the part of a recording that one trial can use."""

from collections import defaultdict
from typing import Any

from sweeper.recording.model import RecordedCall, Recording, Watch, split_call
from sweeper.settings.arm import Arm
from sweeper.suite.types import ExpectedCall, Utterance
from sweeper.text.addresses import HIDDEN, address_without_secrets


def page_of(arm: Arm, utterance: Utterance) -> str:
    """Where the trial starts, with no host or port."""
    urls = map(address_without_secrets, filter(None, (arm.url, utterance.url)))
    return " ".join("".join(url.split("/", 3)[3:]) if "://" in url else url for url in urls)


class Lookup:
    def __init__(self, recording: Recording) -> None:
        self._calls: defaultdict[tuple[str, str], list[tuple[RecordedCall, Any]]] = defaultdict(
            list
        )
        for call in recording.calls:
            self._calls[call.page, call.tool].append((call, split_call(call.call)[1]))

    def watch(self, arm: Arm, utterance: Utterance, **terms: bool) -> Watch:
        page, setup = page_of(arm, utterance), [call.tool for call in utterance.setup]
        found = {
            call.key: call
            for expected in utterance.expected.calls()
            for call, arguments in self._calls[page, expected.label]
            if [each.partition(" {")[0] for each in call.after[: len(setup)]] == setup
            and _may_fit(expected, arguments)
        }
        return Watch.model_validate({"page": page, "recorded": [*found.values()], **terms})


def _may_fit(expected: ExpectedCall, arguments: dict[str, Any]) -> bool:
    """Only plain values are compared, which is enough to keep a large recording out of a trial."""
    for name, wanted in expected.arguments.items():
        found = arguments.get(name)
        is_plain = isinstance(wanted, str | int | float) and HIDDEN not in str(found)
        if is_plain and wanted != found and str(wanted).casefold() != str(found).casefold():
            return False
    return True
