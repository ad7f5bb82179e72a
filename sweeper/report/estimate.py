"""What a plan is likely to take, for `--dry-run`."""

import json
from collections import Counter
from collections.abc import Iterator

from sweeper.settings.declarations import Settings
from sweeper.settings.roles import roles_of
from sweeper.store.plan import Plan
from sweeper.store.records import Usage
from sweeper.suite.manifest import Manifest
from sweeper.text.blocks import Block, Heading, Line
from sweeper.verdicts.spending import Pricing, Spending, spending_line
from sweeper_judge.config import ResolvedModel
from sweeper_judge.providers import caching

_CHARACTERS_A_TOKEN = 4


_GUESSED_TOKENS = {"prompt": 60, "tool": 120, "reply": 60, "result": 200}


class Estimate(Spending):
    page: str
    judge: str
    api: str
    endpoint: str | None
    """Where the requests and the key go. None for the embedded judge."""
    other_endpoints: dict[str, str]
    """By arm, `(user)` or `(grader)`."""
    demo: bool
    arms: tuple[str, ...]
    sessions: int
    repeats: int
    utterances: dict[str, int]
    """How many utterances there are of each kind."""
    trials: int
    """The trials still to be measured."""
    reused: int
    """Those of them that `--reuse` would answer, if the page's tools are as they were."""
    not_reused: dict[str, int]
    """The others, by cause."""
    requests: int
    least_minutes: float | None
    """The least time that --requests-per-minute allows."""


def estimate(
    plan: Plan,
    settings: Settings,
    missing: int,
    known: Manifest | None,
    reused: int,
    not_reused: dict[str, int],
) -> Estimate:
    """A rough figure from lengths alone, with no reasoning tokens."""
    utterances = plan.utterances.values()
    named = {call.tool for utterance in utterances for call in utterance.expected.calls()}
    tools = len(named) * _GUESSED_TOKENS["tool"]
    if known:
        tools = len(known.model_dump_json(exclude_defaults=True)) // _CHARACTERS_A_TOKEN
    requests = sent = 0
    for utterance in utterances:
        calls = len(utterance.expected.required())
        closing = settings.finish or utterance.answer or utterance.inject_result
        steps = max(1, calls + bool(calls and closing)) + len(utterance.says)
        if utterance.kind == "goal":
            turns = min(utterance.max_turns or 1, 3)
            steps = 3 + turns * (1 + bool(utterance.scenario)) + bool(utterance.criteria)
        words = len(json.dumps([m.content for m in utterance.messages])) // _CHARACTERS_A_TOKEN
        requests += steps
        sent += steps * (_GUESSED_TOKENS["prompt"] + tools + words)
        sent += sum(range(steps)) * (_GUESSED_TOKENS["reply"] + _GUESSED_TOKENS["result"])
    scale = (missing - reused) / len(utterances)
    requests = round(requests * scale)
    plain = Usage(input=round(sent * scale), output=requests * _GUESSED_TOKENS["reply"])
    roles = {name: role.resolved for name, role in roles_of(settings).items()}
    rpm, judge = settings.requests_per_minute, roles[plan.arms[0]]
    arms = len(plan.arms)
    shares = {}
    for index, arm in enumerate(plan.arms):
        # The index spreads the remainder, so that the shares add up.
        share = Usage(**{kind: (count + index) // arms for kind, count in plain})
        shares[arm] = _with_caching(share, roles[arm], settings, requests // arms, tools)
    spending = Pricing(settings).spending(shares)
    return Estimate(
        page=settings.page_label,
        judge=", ".join(dict.fromkeys(settings.as_saved().for_arm(arm).judge for arm in plan.arms)),
        api=judge.provider,
        endpoint=judge.base_url,
        other_endpoints={
            n: r.base_url for n, r in roles.items() if r.base_url and r.base_url != judge.base_url
        },
        demo=settings.demo,
        arms=plan.arms,
        sessions=settings.sessions,
        repeats=settings.repeats,
        utterances=Counter(utterance.kind for utterance in utterances),
        trials=missing,
        reused=reused,
        not_reused=not_reused,
        requests=requests,
        tokens=spending.tokens,
        cost=spending.cost,
        least_minutes=requests / rpm if rpm else None,
    )


def _with_caching(
    plain: Usage, judge: ResolvedModel, settings: Settings, requests: int, tools: int
) -> Usage:
    """The requests that open a session are in flight together, so each writes the tools."""
    if not judge.marks_cache or tools < caching.LEAST_TOKENS:
        return plain
    repeated = min(plain.input, requests * tools)
    opening = settings.sessions * (settings.concurrency or judge.concurrency)
    writes = min(repeated, opening * tools)
    return plain + Usage(cached=repeated - writes, cache_writes=writes) - Usage(input=repeated)


def estimate_blocks(estimate: Estimate) -> Iterator[Block]:
    kinds = ", ".join(f"{kind}: {count}" for kind, count in estimate.utterances.items())
    yield Heading("Plan (dry run: nothing was sent or written)")
    page = "the bundled demo" if estimate.demo else estimate.page
    yield Line(f"Page: {page}, judge: {estimate.judge}")
    if estimate.endpoint:
        yield Line(f"Requests and the key go to {estimate.endpoint} ({estimate.api}).")
    yield from (
        Line(f"Those of {name} go to {url}.") for name, url in estimate.other_endpoints.items()
    )
    yield Line(f"Utterances by kind: {kinds}. Arms: {', '.join(estimate.arms)}.")
    yield Line(f"Sessions: {estimate.sessions}. Repeats: {estimate.repeats}.")
    yield Line(f"Trials to measure: {estimate.trials:,}.")
    if estimate.reused or estimate.not_reused:
        yield Line(f"Reused, if the page's tools are as they were: {estimate.reused:,}.")
        yield from (
            Line(f"Asked again, since {why}: {n:,}.") for why, n in estimate.not_reused.items()
        )
    yield Heading("Rough estimate, without retries or reasoning tokens")
    yield Line(f"Requests: {estimate.requests:,}.")
    yield spending_line(estimate)
    if estimate.least_minutes is not None:
        yield Line(f"At least {estimate.least_minutes:.1f} minutes under --requests-per-minute.")
