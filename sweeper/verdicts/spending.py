"""What a run has spent."""

from sweeper.frozen import Frozen
from sweeper.settings.declarations import Budget
from sweeper.store.records import Usage
from sweeper.text.blocks import Line
from sweeper.verdicts.rows import Row, RunData


class Spending(Frozen):
    tokens: Usage
    """Failed attempts and probes included."""
    cost: float | None
    """None unless prices are given."""


def cost_of(usage: Usage, settings: Budget) -> float | None:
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


def exhausted_budget(spent: Usage, settings: Budget) -> str | None:
    if settings.max_tokens_total is not None and spent.total >= settings.max_tokens_total:
        return f"The run has used {spent.total:,} tokens. Raise --max-tokens-total to go on."
    cost = cost_of(spent, settings)
    if settings.max_cost is not None and cost is not None and cost >= settings.max_cost:
        return f"The run has cost {cost:.4f}. Raise --max-cost to go on."
    return None


def spending_line(spending: Spending) -> Line:
    tokens = spending.tokens
    cost = "" if spending.cost is None else f" Cost: {spending.cost:.4f}."
    return Line(
        f"Tokens: {tokens.input:,} in, {tokens.cached:,} cached, {tokens.output:,} out.{cost}"
    )
