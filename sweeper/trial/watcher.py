"""Looks at the page around each call that is being recorded, or that has a recording."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sweeper.recording.agreement import without_ignored
from sweeper.recording.changes import changes_in, side_by_side
from sweeper.recording.facts import Behaviour
from sweeper.recording.gist import Vocabulary, is_sentence, marked_in
from sweeper.recording.model import Change, RecordedCall, Watch, call_text
from sweeper.scoring.evidence.claims import VERB_KEYS, leaves, reads
from sweeper.scoring.evidence.results import parsed
from sweeper.scoring.facts import PageState, Visited
from sweeper.scoring.rubric import Score
from sweeper.scoring.transcript import PlayedStep, Transcript
from sweeper.suite.manifest import Tool, choices_in
from sweeper.suite.types import EVERY_TOOL, RECORDED_PARTS, Utterance
from sweeper.text.escaping import some
from sweeper.text.storable import storable
from sweeper.trial.page import Page
from sweeper_browser.address import origin_of

_AT_ONCE = tuple(part for part in RECORDED_PARTS if part != "kept")
_TRACES = ("writes", "url", "storage", "shown", "kept[")


@dataclass
class _Watched:
    recorded: RecordedCall
    step: PlayedStep
    before: PageState
    first: Visited | None
    """How the back end stood, if what this call keeps is to be read."""
    place: int
    """Among the watcher's `calls`."""
    behaviour: Behaviour | None = None


@dataclass
class Watcher:
    watch: Watch | None
    utterance: Utterance
    page: Page
    transcript: Transcript
    calls: list[RecordedCall] = field(default_factory=list)
    """While recording, what each did. Otherwise those that were compared."""
    changes: list[Change] = field(default_factory=list)
    _last: _Watched | None = None
    _last_writer: _Watched | None = None

    async def before(self, step: PlayedStep, tool: Tool) -> None:
        self._last, only_reads = None, tool.is_read_only or reads(tool.suite_name)
        if not only_reads:
            self._last_writer = None
        if not (watch := self.watch) or not (recorded := self._recorded(step, watch)):
            return
        writes = not only_reads if watch.is_recording else recorded.has("kept")
        readers = watch.readers if watch.is_recording else recorded.then_read
        first = None
        if writes and watch.reads_what_is_kept:
            first = await self.page.first_visit(
                [each for each in readers if each != recorded.call], patient=watch.patient
            )
        before = await self.page.state(patient=watch.patient, after_a_call=False)
        self._last = _Watched(recorded, step, before, first, len(self.calls))
        if first:
            self._last_writer = self._last

    async def after(self) -> Score | None:
        """The miss, if the call differs from its recording. If not, that may prove it."""
        if not ((watch := self.watch) and (last := self._last) and last.step.executed):
            return None
        assert last.step.returned
        after = await self.page.state(patient=watch.patient, after_a_call=True)
        behaviour = last.behaviour = Behaviour(
            await self._vocabulary(last, after),
            watch.is_recording,
            last.recorded.does.get("writes"),
        )
        behaviour.note_call(last.step.returned.result, last.before, after)
        self.calls.append(last.recorded)
        if miss := self._conclude(last, _AT_ONCE):
            return miss
        doubt = last.step.doubt
        if (
            doubt
            and doubt.code != "not_approved"
            and not watch.is_recording
            and last.recorded.has(*_TRACES)
        ):
            last.step.doubt = None
        return None

    async def kept(self) -> Score | None:
        """The same for what the last call that writes has left. The page is then spent."""
        if not ((last := self._last_writer) and last.first and (behaviour := last.behaviour)):
            return None
        has_stored = any(path.startswith(("writes", "storage")) for path in behaviour.facts)
        if has_stored or last.first.readers:
            visited = await self.page.last_visit(
                last.first.readers,
                reload=has_stored,
                patient=bool(self.watch and self.watch.patient),
            )
            behaviour.note_kept(last.first, visited)
        return self._conclude(last, ("kept",))

    def _recorded(self, step: PlayedStep, watch: Watch) -> RecordedCall | None:
        assert step.call
        earlier = [call_text(call.tool, call.args) for call in self.utterance.setup]
        earlier += (
            call_text(each.label or "", each.call.arguments)
            for each in self.transcript.steps
            if each.call and each.returned and each is not step
        )
        call = RecordedCall(
            call=call_text(step.label or "", step.call.arguments),
            page=watch.page,
            after=tuple(earlier),
            made_up=step.replied.made_up if step.replied else (),
            does={},
        )
        if watch.is_recording:
            return call
        return next((each for each in watch.recorded if each.key == call.key), None)

    async def _vocabulary(self, last: _Watched, after: PageState) -> Vocabulary:
        """A later call is searched for the words that its recording has, and needs no others."""
        assert self.watch
        assert last.step.call
        named = leaves(last.step.call.arguments)
        given = [value for key, value in named if isinstance(value, str) and key not in VERB_KEYS]
        data = list(_words_of(last.recorded))
        if self.watch.is_recording:
            first = last.first or await self.page.first_visit(self.watch.readers, patient=True)
            answers = [parsed(each.answer) for each in after.exchanges]
            data = list(
                _names_in([*first.data.values(), answers, [c.args for c in self.utterance.setup]])
            )
            data += _names_in(_choices_of(last.step.shown.named(last.step.call.name)))
            data += _names_in([s.call.arguments for s in self.transcript.steps if s.call])
        return Vocabulary(given, data, origin_of(last.before.url))

    def _conclude(self, last: _Watched, parts: tuple[str, ...]) -> Score | None:
        assert self.watch
        assert last.behaviour
        facts = storable(last.behaviour.facts, float("inf"))
        ignore = self.utterance.ignore
        ignored = (
            *ignore.get(last.recorded.tool.partition("@")[0], ()),
            *ignore.get(EVERY_TOOL, ()),
        )
        if self.watch.is_recording:
            readers = last.first.readers if last.first else ()
            own = {"does": without_ignored(facts, ignored), "then_read": readers}
            self.calls[last.place] = last.recorded.model_copy(update=own)
            return None
        last.step.compared = bool(without_ignored(last.recorded.does, ignored))
        found = changes_in(last.recorded, facts, last.behaviour.additions, ignored, parts)
        self.changes += found
        if not (broken := [change.text for change in found if change.breaks]):
            return None
        so_far = RECORDED_PARTS if "kept" in parts else parts
        last.step.against = side_by_side(last.recorded.does, facts, ignored, so_far)
        last.step.failure = f"{last.recorded.title}: {some(broken, '; ')}"
        return Score("changed", last.step.failure)


def _words_of(recorded: RecordedCall) -> Iterator[str]:
    for path, value in recorded.does.items():
        if isinstance(value, list) and path.endswith((".came", ".went", ".order")):
            yield from value
        elif isinstance(value, str) and is_sentence(value):
            yield from marked_in(value)


def _choices_of(tool: Tool | None) -> dict[str, Any]:
    """An answer that names another choice than it did has taken another default."""
    return {name: choices_in(schema) for name, schema in (tool.parameters if tool else {}).items()}


def _names_in(data: Any) -> Iterator[str]:
    """The values that name something. A word such as `open` is also how a message may be worded."""
    for key, value in leaves(data):
        is_a_label = key in VERB_KEYS or re.search(
            r"(?i)message|msg|stat(us|e)|type|hint|label", key
        )
        is_short = isinstance(value, str) and len(value.split()) <= 6
        if is_short and key and not (is_a_label or value.endswith((".", "!"))):
            yield value
