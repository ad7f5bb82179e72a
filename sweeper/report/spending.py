"""Lays out tokens, cost and a dry run's estimate for people."""

from collections.abc import Iterator

from sweeper.analysis.spending import Estimate, Spending
from sweeper.report.document import Block, Heading, Line


def spending_line(spending: Spending) -> Line:
    tokens = spending.tokens
    cost = "" if spending.cost is None else f" Cost: {spending.cost:.4f}."
    return Line(
        f"Tokens: {tokens.input:,} in, {tokens.cached:,} cached, {tokens.output:,} out.{cost}"
    )


def estimate_blocks(estimate: Estimate) -> Iterator[Block]:
    kinds = ", ".join(f"{kind}: {count}" for kind, count in estimate.utterances.items())
    yield Heading("Plan (dry run: nothing was sent or written)")
    page = "the bundled demo" if estimate.demo else estimate.page
    yield Line(f"Page: {page}, judge: {estimate.judge}")
    yield Line(f"Utterances by kind: {kinds}. Arms: {', '.join(estimate.arms)}.")
    yield Line(f"Sessions: {estimate.sessions}. Repeats: {estimate.repeats}.")
    yield Line(f"Trials to measure: {estimate.trials:,}.")
    yield Heading("Rough estimate, without retries, caching or reasoning tokens")
    yield Line(f"Requests: {estimate.requests:,}.")
    yield spending_line(estimate)
    if estimate.least_minutes is not None:
        yield Line(f"At least {estimate.least_minutes:.1f} minutes under --requests-per-minute.")
