"""What a reader must know before trusting the rates, or a verdict on them."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from urllib.parse import urlsplit

from sweeper.lint.agents import unseen_by_agents
from sweeper.store.plan import BIASED
from sweeper.store.records import RULES
from sweeper.suite.types import PLACEHOLDER
from sweeper.text.escaping import plural, shortened, some
from sweeper.trial.agents.views import MOST_SNAPSHOT
from sweeper.verdicts.findings import Finding, finding, note, unmeasured_tools
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.spending import reuse_of
from sweeper_browser.address import is_loopback
from sweeper_browser.protocol import NO_TOKEN


def notes(run: RunData) -> Iterator[Finding]:
    settings, rows = run.info.settings, run.measured.values()
    yield from (note("edited_since", text) for text in run.info.edited_since)
    yield from (note("suite", text) for text in run.info.suite.warnings)
    yield from (note("savings", text) for text in _savings(run))
    chosen = sum(row.unexecuted and not row.unproven for row in rows)
    beside = sorted({row.subject for row in rows if row.passed and row.notes.failed_requests})
    hidden, unverified, elsewhere = hidden_tools(run), unverified_tools(run), _other_sites(run)
    unrecorded = _unrecorded(run)
    picked, whole = len(run.plan.utterances), len(run.info.suite.utterances)
    goals = [(row, row.goal) for row in rows if row.goal]
    graded = sorted({row.subject for row, goal in goals if goal.graders})
    graders = sorted({model or "unnamed" for _, goal in goals for model in goal.graders})
    cut = sum(row.notes.snapshot_cut for row in rows)
    judges = {settings.for_arm(arm).judge.strip().lower() for arm in settings.arms}
    possible: dict[str, tuple[object, str]] = {
        "other_sites": (
            elsewhere,
            f"Some utterances start on another site than the page: {some(elsewhere)}.",
        ),
        "biased": (settings.misses_of, BIASED),
        "subset": (picked < whole, f"A subset: {picked} of the suite's {whole} utterances."),
        "demo": (settings.demo, "This is the bundled demo, not your page."),
        "small_judge": (
            "embedded" in judges,
            "The embedded judge is a small model: good for a smoke test, no stand-in for a "
            "visitor's agent. For a better one with no key, use --judge embedded:smollm3-3b, a "
            "download of 6 GB.",
        ),
        "no_browser": (
            settings.manifest,
            "Not executed: the tools came from a static list, with no browser.",
        ),
        "choice_only": (
            chosen,
            f"Not executed: {chosen} passing trials were scored on the call alone.",
        ),
        "placeholders": (
            any(utterance.tag == PLACEHOLDER for utterance in run.plan.utterances.values()),
            "Some utterances are placeholders from `sweeper init`, and flatter the page.",
        ),
        "shared_profile": (
            settings.isolation == "tab",
            "The trials of a session shared one profile (--isolation tab).",
        ),
        "graded": (graded, f"A model, {some(graders)}, graded the criteria of {some(graded)}."),
        "snapshot_cut": (
            cut,
            f"The page's snapshot was cut to {MOST_SNAPSHOT:,} characters in {cut} trials.",
        ),
        "clicks": (
            any(row.outcome == "bypassed" for row, _ in goals),
            "A goal's clicks count as bypassed without --allow-consequential.",
        ),
        "unverified": (
            unverified and not run.info.fingerprints.get("recording"),
            f"No verify check, so nothing shows that the right thing changed: {some(unverified)}.",
        ),
        "not_recorded": (
            unrecorded,
            f"The recording lacks or ignores the call of {plural(len(unrecorded), 'trial')} that "
            "passed, so nothing shows that they did the right thing: "
            f"{some(dict.fromkeys(unrecorded))}. Give exact arguments, and run `sweeper record`.",
        ),
        "failed_request": (
            beside,
            f"A request failed beside a result that passed: {some(beside)}.",
        ),
        "hidden_tools": (hidden, f"Hidden from the judge, as tools for debugging: {some(hidden)}."),
        "older_rules": (
            run.info.rules < RULES,
            f"Scored by the older rules, version {run.info.rules}, which miss some failures.",
        ),
    }
    yield from (note(code, text) for code, (applies, text) in possible.items() if applies)
    for journey, tool in unchecked_journeys(run).items():
        text = (
            f"The journey {journey} was not checked, and it calls {tool}, whose verify check fails "
            "elsewhere. Give the journey that check too."
        )
        yield finding("unchecked_journey", "note", text, journey)
    yield from _unseen(run)


def _unrecorded(run: RunData) -> list[str]:
    """For each trial that passed on its tool's word alone, though there is a recording."""
    if not run.info.fingerprints.get("recording"):
        return []
    ran = (r for r in run.measured.values() if r.kind in ("tool", "journey") and not r.unexecuted)
    return sorted(
        r.utterance_id for r in ran if r.passed and not (r.notes.compared or r.notes.checks)
    )


def unchecked_journeys(run: RunData) -> dict[str, str]:
    """Those that pass with no check, each with a tool of theirs that fails its own."""
    rows = run.measured.values()
    failing = {
        row.expected_tool for row in rows if row.kind == "tool" and row.outcome == "wrong_state"
    }
    passes = (row for row in rows if row.kind == "journey" and row.passed and not row.notes.checks)
    return {row.subject: tool for row in passes for tool in row.calls if tool in failing}


def _unseen(run: RunData) -> Iterator[Finding]:
    """The judge is shown every tool, and a real agent is not."""
    found = [each for kept in run.manifests.values() for each in unseen_by_agents(kept)]
    for limit in [each for each in found if each.rule == "past-agent-limit"][:1]:
        yield note("past_agent_limit", f"{limit.problem}.")
    unseen = [each for each in found if each.rule == "unseen-by-agent"]
    for problem in dict.fromkeys(each.problem for each in unseen):
        names = some(sorted({each.place for each in unseen if each.problem == problem}))
        yield note("unseen_by_agent", f"{problem}: {names}.")


def coverage(run: RunData) -> Iterator[Finding]:
    """How much of the page the passes speak for."""
    rows, utterances = run.measured.values(), run.plan.utterances.values()
    offered = {tool.suite_name for kept in run.manifests.values() for tool in kept.tools}
    measured = {call.tool for utterance in utterances for call in utterance.expected.calls()}
    measured |= offered & {call for row in rows if row.goal for call in row.calls}
    yield from unmeasured_tools(offered, measured)
    if unproven := [row for row in rows if row.unproven]:
        names = some(sorted({shortened(row.subject, 60) for row in unproven}))
        count = f"{len(unproven):,} of the {sum(row.outcome == 'ok' for row in rows):,} ok trials"
        yield note("unproven_passes", f"Unproven: {count}, of {names}.")


def visitors(causes: Mapping[str, str], *, gated: bool) -> Iterator[Finding]:
    """`causes` says by address why a browser without sweeper's flag has no WebMCP there."""
    for why in dict.fromkeys(causes.values()):
        if addresses := [at for at in causes if causes[at] == why and not is_loopback(at)]:
            text = f"Visitors get no tools at {some(addresses)}, since {why}."
            # A copy for testing may well have no token. One that is refused was meant to work.
            if why == NO_TOKEN:
                yield note("no_token", f"{text} sweeper's browser flag turned them on here.")
            else:
                step = "Register a token for this origin."
                yield finding("refused_token", "fail" if gated else "note", f"{text} {step}")


def _savings(run: RunData) -> Iterator[str]:
    if reuse := reuse_of(run):
        told = f"Reused {reuse.reused:,} of {reuse.reused + reuse.asked:,} replies"
        if reuse.oldest:
            days = (run.info.created_at - reuse.oldest) / timedelta(days=1)
            told += f", the oldest from {reuse.oldest:%Y-%m-%d %H:%M} UTC"
            told += f", {days:.1f} days before this run" if days >= 1 else ""
            told += ". They test the page afresh, and say nothing new of the judge"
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
    changing = {tool.suite_name for tool in tools if not tool.is_read_only}
    calls = [(u, call) for u in run.plan.utterances.values() for call in u.expected.calls()]
    checked = {call.label for utterance, call in calls if utterance.verify}
    return tuple(sorted({call.label for _, call in calls if call.tool in changing} - checked))
