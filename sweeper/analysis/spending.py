"""What a run has spent, and what a plan is likely to."""

import json
from collections import Counter

from sweeper.model.base import Frozen
from sweeper.model.manifest import Manifest
from sweeper.model.plan import Plan
from sweeper.model.records import Usage
from sweeper.model.run import Row, RunData
from sweeper.model.settings import Settings

_CHARACTERS_A_TOKEN = 4
_GUESSED_TOKENS = {"prompt": 60, "tool": 120, "reply": 60, "result": 200}


class Spending(Frozen):
    tokens: Usage
    """Failed attempts and probes included."""
    cost: float | None
    """None unless prices are given."""


class Estimate(Spending):
    page: str
    judge: str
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


def cost_of(usage: Usage, settings: Settings) -> float | None:
    if settings.price_input is None or settings.price_output is None:
        return None
    cached = settings.price_input if settings.price_cached is None else settings.price_cached
    priced = usage.input * settings.price_input + usage.output * settings.price_output
    return (priced + usage.cached * cached) / 1e6


def usage_of(rows: list[Row]) -> Usage:
    fresh, cached, output = (sum(row.tokens[part] for row in rows) for part in range(3))
    return Usage(input=fresh, cached=cached, output=output)


def spending_of(run: RunData) -> Spending:
    others = [f.usage for f in run.failures] + [i.usage for i in run.state.invocations]
    tokens = sum(filter(None, others), usage_of(run.rows))
    return Spending(tokens=tokens, cost=cost_of(tokens, run.info.settings))


def exhausted_budget(spent: Usage, settings: Settings) -> str | None:
    if settings.max_tokens_total is not None and spent.total >= settings.max_tokens_total:
        return f"The run has used {spent.total:,} tokens. Raise --max-tokens-total to go on."
    cost = cost_of(spent, settings)
    if settings.max_cost is not None and cost is not None and cost >= settings.max_cost:
        return f"The run has cost {cost:.4f}. Raise --max-cost to go on."
    return None


def estimate(plan: Plan, settings: Settings, missing: int, known: Manifest | None) -> Estimate:
    """A rough figure from lengths alone, with no caching and no reasoning tokens."""
    utterances = plan.utterances.values()
    named = {call.tool for utterance in utterances for call in utterance.expected.calls()}
    tools = len(named) * _GUESSED_TOKENS["tool"]
    if known:
        tools = len(known.model_dump_json(exclude_defaults=True)) // _CHARACTERS_A_TOKEN
    requests = sent = 0
    for utterance in utterances:
        steps = max(1, len(utterance.expected.required()))
        words = len(json.dumps([m.content for m in utterance.messages])) // _CHARACTERS_A_TOKEN
        requests += steps
        sent += steps * (_GUESSED_TOKENS["prompt"] + tools + words)
        sent += sum(range(steps)) * (_GUESSED_TOKENS["reply"] + _GUESSED_TOKENS["result"])
    scale = missing / len(utterances)
    requests = round(requests * scale)
    tokens = Usage(input=round(sent * scale), output=requests * _GUESSED_TOKENS["reply"])
    rpm = settings.requests_per_minute
    return Estimate(
        page=settings.page_label,
        judge=settings.judge,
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
