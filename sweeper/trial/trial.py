"""One trial, from a fresh tab to its outcome."""

import socket
import time

from sweeper.analysis.arguments import violations
from sweeper.analysis.expectation import Expectation
from sweeper.analysis.scoring import Score, score_choice, score_result
from sweeper.model.messages import Assign, Measured
from sweeper.model.records import Trial, is_pass, now
from sweeper.model.results import PENDING_FORM
from sweeper.model.suite import ExpectedCall, Group, Utterance
from sweeper.trial.bench import Bench
from sweeper.trial.conversation import Conversation
from sweeper.trial.offer import Offer
from sweeper.trial.rehearsal import Rehearsal
from sweeper.trial.stages import Stages
from sweeper.trial.visit import Visit
from sweeper_judge.protocol import Call, Reply

_NOT_EXECUTED = "not executed"


async def run_trial(assign: Assign, bench: Bench, stages: Stages) -> Measured:
    """Measure one utterance, or raise TrialFailed."""
    started_at, started = now(), time.monotonic()
    key, utterance = assign.key, assign.utterance
    talk = Conversation(bench, stages, assign.truncations)
    if assign.mode == "rehearsed":
        talk = Rehearsal(bench, stages, utterance)
    async with bench.browser.fresh_tab() as tab:
        visit = Visit(tab, bench, key.arm, utterance.url, stages)
        play = _Play(utterance, visit, talk, bench.settings.max_steps)
        with stages.deadline(bench.settings.trial_timeout):
            offer = await visit.open(utterance.setup, play.may_come_next())
            visit.confirm_own_requests()
            talk.begin(utterance.messages, offer)
            if utterance.kind == "control":
                score = await play.control(offer, open_ended=assign.mode == "open")
            else:
                score = await play.calls(offer)
            visit.confirm_own_requests()
            missed = not is_pass(utterance.kind, score.outcome)
            if missed:
                await visit.confirm_no_outage()
        wants_picture = missed and bench.settings.screenshots == "failures"
        screenshot = await tab.screenshot() if wants_picture else None
        trial = Trial(
            **key._asdict(),
            launch=bench.start.launch,
            kind=utterance.kind,
            tag=utterance.tag,
            expected_tool=utterance.tool,
            outcome=score.outcome,
            reason=bench.storable(score.reason, 2000),
            manifest=offer.stored.hash,
            started_at=started_at,
            duration_ms=round((time.monotonic() - started) * 1000),
            steps=talk.steps,
            further_calls=tuple(talk.storable_name(call.name) for call in play.queued[:50]),
            setup=tuple(visit.setup_ran),
            denials=visit.denials(),
            console_errors=tuple(bench.storable(text, 500) for text in tab.console_errors[:10]),
            browser=bench.browser_version,
            host=socket.gethostname(),
        )
    return Measured(trial=trial, manifests=tuple(talk.manifests.values()), screenshot=screenshot)


class _Play:
    """Asks the judge and runs its calls until the expectation is met or cannot be."""

    def __init__(self, utterance: Utterance, visit: Visit, talk: Conversation, spare: int) -> None:
        self.queued: list[Call] = []
        """The calls of the last reply that have not been looked at."""
        self._visit = visit
        self._talk = talk
        self._expectation = Expectation.of(utterance.expected)
        self._allowed = [ExpectedCall(tool=name) for name in utterance.allowed_before]
        self._most_calls = len(list(utterance.expected.calls())) + spare
        self._remarks: dict[str, None] = {}

    def may_come_next(self) -> list[ExpectedCall]:
        return self._expectation.next_calls() + self._allowed

    async def control(self, offer: Offer, *, open_ended: bool) -> Score:
        """`open_ended` is for text typed at `sweeper trial`, which expects whatever is called."""
        if not offer.manifest.tools:
            return await self._visit.explain_absence([])
        reply = await self._talk.ask(offer)
        if not reply.calls:
            return _no_call(reply)
        call, *self.queued = reply.calls
        if open_ended and (tool := offer.manifest.named(call.name)):
            chosen = ExpectedCall(tool=tool.suite_name, frame=tool.frame)
            self._expectation = Expectation.of(Group(items=(chosen,)))
            return await self._take(call, offer) or Score("ok", "; ".join(self._remarks))
        return Score("wrong_tool", f"called {self._note(call, offer)} on a control")

    async def calls(self, offer: Offer) -> Score:
        """`offer` is what the page has now; `shown` is what the judge saw for its last reply."""
        reply, shown = Reply(), offer
        while not self._expectation.met:
            if not any(map(offer.has, self.may_come_next())):
                return await self._absent()
            if not self.queued and not reply.malformed:
                reply, shown = await self._talk.ask(offer), offer
                self.queued = list(reply.calls)
            miss = await self._take(self.queued.pop(0), shown) if self.queued else _no_call(reply)
            if miss and not any(map(offer.has, self._required())) and _blames_the_judge(miss):
                return await self._absent()
            if miss:
                return miss
            if not self._expectation.met:
                if self._talk.calls >= self._most_calls:
                    return Score("wrong_tool", f"not done after {self._most_calls} calls")
                offer = await self._visit.after_step(self._required())
        return Score("ok", "; ".join(self._remarks))

    async def _absent(self) -> Score:
        absence = await self._visit.explain_absence(self._required())
        if _NOT_EXECUTED in self._remarks:
            return Score(absence.outcome, f"{absence.reason}; an earlier call was {_NOT_EXECUTED}")
        return absence

    def _required(self) -> list[ExpectedCall]:
        return [call for call in self._expectation.next_calls() if not call.optional]

    def _note(self, call: Call, shown: Offer) -> str:
        tool = shown.manifest.named(call.name)
        wanted = (
            expected.label
            for expected in self._expectation.next_calls()
            if shown.manifest.find(expected.tool, expected.frame) is tool
        )
        label = next(wanted, shown.manifest.label(tool)) if tool else None
        label = label or self._talk.storable_name(call.name)
        self._talk.note_call(label, call.arguments)
        return label

    async def _take(self, call: Call, shown: Offer) -> Score | None:
        """Score one call and, if it is right, run it. The miss, if it is one."""
        self._note(call, shown)
        wanted = self._expectation.next_calls()
        fits = score_choice(wanted, shown.manifest, call.name, call.arguments)
        if isinstance(fits, Score):
            if fits.outcome == "wrong_tool" and await self._run_allowed(call, shown):
                return None
            return self._talk.note_miss(fits)
        tool = shown.page_tools[call.name]
        if self._visit.may_execute(tool):
            effect = await self._visit.execute(tool, call.arguments, graded=True)
            result = effect.result
            self._talk.note(executed=True, tool_ms=effect.milliseconds)
            self._talk.note_text(result=result)
            self._talk.note_texts(changed=effect.changed)
            if effect.miss and effect.miss.outcome != "silent_fail":
                return effect.miss
            fits = score_result(fits, result)
            if isinstance(fits, Score):
                return fits
            if effect.miss:
                return effect.miss
            if result == PENDING_FORM:
                self._remarks["the form is filled in and waits for a person"] = None
        else:
            result = next((fit.mock_output.value for fit in fits if fit.mock_output), {})
            self._remarks[_NOT_EXECUTED] = None
        self._talk.answer(call, result)
        self._expectation = self._expectation.after(fits)
        return None

    async def _run_allowed(self, call: Call, shown: Offer) -> bool:
        """Run and answer an `allowedBefore` call, which is not scored. False if it is not one."""
        tool = shown.manifest.named(call.name)
        if tool is None or all(tool.suite_name != allowed.tool for allowed in self._allowed):
            return False
        result: object = {}
        if broken := violations(None, tool.object_schema, call.arguments):
            self._talk.note_texts(violations=tuple(broken))
            result = {"error": "; ".join(broken)}
        elif self._visit.may_execute(page_tool := shown.page_tools[call.name]):
            effect = await self._visit.execute(page_tool, call.arguments, graded=False)
            result = {"error": effect.miss.reason} if effect.miss else effect.result
            self._talk.note(executed=True, tool_ms=effect.milliseconds)
        self._talk.note_text(result=result)
        self._talk.answer(call, result)
        return True


def _no_call(reply: Reply) -> Score:
    if reply.malformed:
        return Score("malformed", reply.malformed)
    return Score("not_selected", "the judge answered and called nothing")


def _blames_the_judge(miss: Score) -> bool:
    return miss.outcome in ("malformed", "not_selected", "wrong_tool")
