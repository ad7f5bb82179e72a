"""What a plan is likely to take, for `--dry-run`."""

import json
from collections import Counter
from collections.abc import Iterator

from sweeper.settings.declarations import Settings
from sweeper.settings.judge import resolve_judge
from sweeper.store.plan import Plan
from sweeper.store.records import Usage
from sweeper.suite.manifest import Manifest
from sweeper.text.blocks import Block, Heading, Line
from sweeper.verdicts.spending import Spending, cost_of, spending_line

_CHARACTERS_A_TOKEN = 4


_GUESSED_TOKENS = {"prompt": 60, "tool": 120, "reply": 60, "result": 200}


class Estimate(Spending):
    page: str
    judge: str
    api: str
    endpoint: str | None
    """Where the requests and the key go. None for the embedded judge."""
    demo: bool
    arms: tuple[str, ...]
    sessions: int
    repeats: int
    utterances: dict[str, int]
    """By kind."""
    trials: int
    """Those still to be measured."""
    requests: int
    least_minutes: float | None
    """Under --requests-per-minute."""


def estimate(plan: Plan, settings: Settings, missing: int, known: Manifest | None) -> Estimate:
    """A rough figure from lengths alone, with no caching and no reasoning tokens."""
    utterances = plan.utterances.values()
    named = {call.tool for utterance in utterances for call in utterance.expected.calls()}
    tools = len(named) * _GUESSED_TOKENS["tool"]
    if known:
        tools = len(known.model_dump_json(exclude_defaults=True)) // _CHARACTERS_A_TOKEN
    requests = sent = 0
    for utterance in utterances:
        calls = len(utterance.expected.required())
        closing = settings.finish or utterance.answer or utterance.inject_result
        steps = max(1, calls + bool(calls and closing))
        words = len(json.dumps([m.content for m in utterance.messages])) // _CHARACTERS_A_TOKEN
        requests += steps
        sent += steps * (_GUESSED_TOKENS["prompt"] + tools + words)
        sent += sum(range(steps)) * (_GUESSED_TOKENS["reply"] + _GUESSED_TOKENS["result"])
    scale = missing / len(utterances)
    requests = round(requests * scale)
    tokens = Usage(input=round(sent * scale), output=requests * _GUESSED_TOKENS["reply"])
    rpm, judge = settings.requests_per_minute, resolve_judge(settings)
    return Estimate(
        page=settings.page_label,
        judge=settings.judge,
        api=judge.provider,
        endpoint=judge.base_url,
        demo=settings.demo,
        arms=plan.arms,
        sessions=settings.sessions,
        repeats=settings.repeats,
        utterances=Counter(utterance.kind for utterance in utterances),
        trials=missing,
        requests=requests,
        tokens=tokens,
        cost=cost_of(tokens, settings),
        least_minutes=requests / rpm if rpm else None,
    )


def estimate_blocks(estimate: Estimate) -> Iterator[Block]:
    kinds = ", ".join(f"{kind}: {count}" for kind, count in estimate.utterances.items())
    yield Heading("Plan (dry run: nothing was sent or written)")
    page = "the bundled demo" if estimate.demo else estimate.page
    yield Line(f"Page: {page}, judge: {estimate.judge}")
    if estimate.endpoint:
        yield Line(f"Requests and the key go to {estimate.endpoint} ({estimate.api}).")
    yield Line(f"Utterances by kind: {kinds}. Arms: {', '.join(estimate.arms)}.")
    yield Line(f"Sessions: {estimate.sessions}. Repeats: {estimate.repeats}.")
    yield Line(f"Trials to measure: {estimate.trials:,}.")
    yield Heading("Rough estimate, without retries, caching or reasoning tokens")
    yield Line(f"Requests: {estimate.requests:,}.")
    yield spending_line(estimate)
    if estimate.least_minutes is not None:
        yield Line(f"At least {estimate.least_minutes:.1f} minutes under --requests-per-minute.")
