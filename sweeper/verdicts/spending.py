"""What a run has spent."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from sweeper.frozen import Frozen
from sweeper.settings.declarations import Budget, Settings
from sweeper.store.records import Usage
from sweeper.text.blocks import Line
from sweeper.verdicts.rows import RunData, grouped
from sweeper.verdicts.trial_row import Row
from sweeper_judge.providers.caching import write_multiple

ByArm = Mapping[str, Usage]
NO_ARM = ""
"""For probes and what a kill cut short, which are charged at the dearest arm's prices."""


class Spending(Frozen):
    tokens: Usage
    """Failed attempts and probes included."""
    cost: float | None
    """None unless prices are given."""


class Reuse(Frozen):
    source: str | None
    """The id of the run at `--reuse`."""
    reused: int
    asked: int
    """The replies that were not reused."""
    oldest: datetime | None
    tokens: Usage
    """What the reused replies cost when they were given."""


def reuse_of(run: RunData) -> Reuse | None:
    if not run.info.settings.reuse:
        return None
    found = [row.reused for row in run.rows if row.reused]
    others = (row for row in run.rows if not row.reused)
    asked = sum(
        len(r.requests) + (len(r.goal.users + r.goal.graders) if r.goal else 0) for r in others
    )
    return Reuse(
        source=run.info.reuse_id,
        reused=sum(each.replies for each in found),
        asked=asked + sum(each.live for each in found),
        oldest=min((each.oldest for each in found), default=None),
        tokens=sum((each.tokens for each in found), Usage()),
    )


def cost_of(usage: Usage, settings: Settings) -> float | None:
    if settings.price_input is None or settings.price_output is None:
        return None
    cached = settings.price_input if settings.price_cached is None else settings.price_cached
    priced = usage.input * settings.price_input + usage.output * settings.price_output
    written = settings.price_input * write_multiple(settings.judge_body)
    return (priced + usage.cached * cached + usage.cache_writes * written) / 1e6


class Pricing:
    """Prices each arm's tokens at its own rates."""

    def __init__(self, settings: Settings) -> None:
        self._budget = Budget.of(settings)
        self._prices = {arm: settings.for_arm(arm) for arm in settings.arms}
        self.limited = settings.max_tokens_total is not None or settings.max_cost is not None

    def spending(self, spent: ByArm) -> Spending:
        costs = []
        for arm, usage in {NO_ARM: Usage(), **spent}.items():
            prices = [self._prices[arm]] if arm in self._prices else self._prices.values()
            known = [cost for each in prices if (cost := cost_of(usage, each)) is not None]
            costs += [max(known)] if known else []
        return Spending(
            tokens=sum(spent.values(), Usage()), cost=round(sum(costs), 12) if costs else None
        )

    def beyond(self, found: Spending) -> str | None:
        budget = self._budget
        if budget.max_tokens_total is not None and found.tokens.total >= budget.max_tokens_total:
            used = f"{found.tokens.total:,} tokens"
            return f"The run has used {used}. Raise --max-tokens-total to go on."
        if budget.max_cost is not None and found.cost is not None and found.cost >= budget.max_cost:
            return f"The run has cost {found.cost:.4f}. Raise --max-cost to go on."
        return None


def usage_of(rows: list[Row]) -> Usage:
    """The tokens that the judge used in these trials."""
    sums = map(sum, zip(*(row.tokens for row in rows), strict=True))
    return Usage(**dict(zip(Usage.model_fields, sums, strict=False)))


def usage_by_arm(run: RunData) -> defaultdict[str, Usage]:
    spent: defaultdict[str, Usage] = defaultdict(Usage)
    for arm, rows in grouped(run.rows, lambda row: row.arm).items():
        spent[arm] = sum((row.goal.helpers for row in rows if row.goal), usage_of(rows))
        spent[arm] -= sum((row.reused.tokens for row in rows if row.reused), Usage())
    for failure in run.failures:
        spent[failure.arm] += failure.usage or Usage()
    spent[NO_ARM] = sum(filter(None, (each.usage for each in run.state.invocations)), Usage())
    return spent


def spending_of(run: RunData) -> Spending:
    return Pricing(run.info.settings).spending(usage_by_arm(run))


def spending_line(spending: Spending) -> Line:
    tokens = spending.tokens
    cost = "" if spending.cost is None else f" Cost: {spending.cost:.4f}."
    cached = f"{tokens.cached:,} cached"
    if tokens.cache_writes:
        cached += f", {tokens.cache_writes:,} written to the cache"
    return Line(f"Tokens: {tokens.input:,} in, {cached}, {tokens.output:,} out.{cost}")
