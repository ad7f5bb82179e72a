"""What a reader must know before trusting the rates, or a verdict on them."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from urllib.parse import urlsplit

from sweeper.settings.cast import GRADER
from sweeper.store.plan import BIASED
from sweeper.store.records import RULES
from sweeper.suite.types import PLACEHOLDER
from sweeper.text.escaping import some
from sweeper.trial.agents.views import MOST_SNAPSHOT
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import reuse_of


def caveats(run: RunData) -> tuple[str, ...]:
    settings = run.info.settings
    rows = run.measured.values()
    unexecuted = sum(row.unexecuted for row in rows)
    declined = sorted({row.subject for row in rows if row.notes.declined})
    beside = sorted({row.subject for row in rows if row.passed and row.notes.failed_requests})
    hidden = hidden_tools(run)
    unverified = unverified_tools(run)
    placeholders = any(u.tag == PLACEHOLDER for u in run.plan.utterances.values())
    shared_profile = settings.isolation == "tab"
    picked, whole = len(run.plan.utterances), len(run.info.suite.utterances)
    goals = [(row, row.goal) for row in rows if row.goal]
    graded = sorted({row.subject for row, goal in goals if goal.graders})
    graders = sorted({model or "unnamed" for _, goal in goals for model in goal.graders})
    unchecked = sorted({row.subject for row, _ in goals if not row.tested})
    unclicked = any(row.outcome == "bypassed" for row, _ in goals)
    cut = sum(row.notes.snapshot_cut for row in rows)
    elsewhere = _other_sites(run)
    applies = {
        **dict.fromkeys((*run.info.edited_since, *run.info.suite.warnings), True),
        f"Some utterances start on another site than the page: {some(elsewhere)}.": elsewhere,
        BIASED: settings.misses_of,
        **dict.fromkeys(_savings(run), True),
        f"A subset: {picked} of the suite's {whole} utterances.": picked < whole,
        "This is the bundled demo, not your page.": settings.demo,
        "The embedded judge is a small model: good for a smoke test, no stand-in for a visitor's "
        "agent. For a better one with no key, use --judge embedded:smollm3-3b, a download of "
        "6 GB.": any(
            settings.for_arm(arm).judge.strip().lower() == "embedded" for arm in settings.arms
        ),
        "An embedded grader can pass a conversation that failed. Do not gate on it.": (
            run.info.helpers.get(GRADER, {}).get("provider") == "embedded"
        ),
        "Not executed: the tools came from a static list, with no browser.": settings.manifest,
        f"Not executed: {unexecuted} passing trials were scored on the call alone.": unexecuted,
        "Some utterances are placeholders from `sweeper init`, and flatter the page.": placeholders,
        "The trials of a session shared one profile (--isolation tab).": shared_profile,
        f"A model, {some(graders)}, graded the criteria of {some(graded)}.": graded,
        f"In no rate, since a call was not executed: {some(unchecked)}.": unchecked,
        f"The page's snapshot was cut to {MOST_SNAPSHOT:,} characters in {cut} trials.": cut,
        "A goal's clicks count as bypassed without --allow-consequential.": unclicked,
        f"Declined in a dialog, so not executed: {some(declined)}.": declined,
        f"No verify check, so ok rests on the tool's own word: {some(unverified)}.": unverified,
        f"A request failed beside a result that passed: {some(beside)}.": beside,
        f"Hidden from the judge, as tools for debugging: {some(hidden)}.": hidden,
        visitors_get_no_tools(run.state.without_webmcp): run.state.without_webmcp,
        f"Scored by the older rules, version {run.info.rules}, which miss some failures.": (
            run.info.rules < RULES
        ),
    }
    return tuple(text for text in applies if applies[text])


def _savings(run: RunData) -> Iterator[str]:
    if reuse := reuse_of(run):
        told = f"Reused {reuse.reused:,} of {reuse.reused + reuse.asked:,} replies"
        if reuse.oldest:
            days = (run.info.created_at - reuse.oldest) / timedelta(days=1)
            told += f", the oldest from {reuse.oldest:%Y-%m-%d %H:%M} UTC, {max(days, 0):.1f} days"
            told += " before this run. They test the page afresh, and say nothing new of the judge"
        yield f"{told}."
    if run.skipped:
        names = some(run.plan.prefix(stop.arm) + stop.scenario for stop in run.stops.values())
        yield (
            f"Stopped early, skipping {len(run.skipped):,} of {run.plan.size:,} trials: {names}. "
            "Overall rates use the repeats that all ran. A page that decays later in a session "
            "would go unseen."
        )


def _other_sites(run: RunData) -> list[str]:
    """A whole address in the suite stays as it is, wherever `--url` points."""
    settings = run.info.settings
    own = {
        urlsplit(arm.address(settings.page_address, None)).netloc for arm in settings.arms.values()
    }
    starts = {utterance.url or "" for utterance in run.plan.utterances.values()}
    hosts = {found[1] for url in starts if (found := re.match(r"(?:\w+:)?//([^/?#]+)", url))}
    if settings.url and urlsplit(settings.page_address).netloc not in own:
        return sorted(hosts | own)
    return [] if settings.manifest else sorted(hosts - own)


def hidden_tools(run: RunData) -> tuple[str, ...]:
    kinds = {row.notes.hidden_tools for row in run.measured.values()}
    return tuple(sorted({name for names in kinds for name in names}))


def unverified_tools(run: RunData) -> tuple[str, ...]:
    """The expected tools that may change something, and none of whose utterances has a check."""
    if not run.info.settings.executes:
        return ()
    tools = (tool for manifest in run.manifests.values() for tool in manifest.tools)
    changing = {tool.suite_name for tool in tools if "readOnly" not in tool.annotations}
    calls = [(u, call) for u in run.plan.utterances.values() for call in u.expected.calls()]
    checked = {call.label for utterance, call in calls if utterance.verify}
    return tuple(sorted({call.label for _, call in calls if call.tool in changing} - checked))


def visitors_get_no_tools(causes: Mapping[str, str]) -> str:
    """`causes` says by address why a browser without sweeper's flag has no WebMCP there."""
    by_cause = {why: [at for at in causes if causes[at] == why] for why in causes.values()}
    told = some((f"{some(addresses)}, since {why}" for why, addresses in by_cause.items()), "; ")
    return told and f"Visitors get no tools at {told}. sweeper's browser flag turned them on here."
