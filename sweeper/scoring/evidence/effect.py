"""Weighs what a call returned together with what the browser saw of it."""

import re
from functools import lru_cache
from typing import Any

from sweeper.files.places import shown
from sweeper.scoring.evidence.claims import leaves
from sweeper.scoring.evidence.error_text import is_complaint
from sweeper.scoring.evidence.errors import has_data, is_hollow, reported_error
from sweeper.scoring.evidence.results import is_empty, parsed
from sweeper.scoring.facts import Observed
from sweeper_browser.protocol import Exchange

_TRACKER = "analytics|telemetry|beacon|sentry|doubleclick|googletagmanager|heartbeat|cdn-cgi"
_SIDE_TARGET = re.compile(
    rf"{_TRACKER}|metrics"
    r"|/(pixel|collect|track|tracking|stats|logs?|ping|rum|vitals|insights)(/(events?|batch))?/?$",
    re.IGNORECASE,
)
_SIDE_BODY = re.compile(r"""^(\{\s*")?(event|event_?name)("\s*:\s*"|=)[a-z][a-z_.:-]*("|&|$)""")
_ERROR_EVENT = re.compile(r"^event: ?error\r?$", re.MULTILINE)
_ENDED_BADLY = re.compile(r"fail(ed|ure)|error(ed)?|aborted|rejected|timed.?out", re.IGNORECASE)
_TAG = re.compile(r"</?(b|br|p|pre) ?/?>")
_RENEWABLE = (401, 403, 419)
"""After these a page renews its login or its token, and sends the same write again."""


def is_side_request(exchange: Exchange) -> bool:
    return bool(_SIDE_TARGET.search(exchange.target) or _SIDE_BODY.match(exchange.body))


def is_a_tracker(exchange: Exchange) -> bool:
    """A side request beyond doubt."""
    return bool(re.search(_TRACKER, exchange.target, re.IGNORECASE))


def writes(seen: Observed) -> list[Exchange]:
    return [each for each in seen.exchanges if each.is_write and not is_side_request(each)]


def has_saved(seen: Observed) -> bool:
    """Whether a server accepted a write of the call."""
    return any(map(is_accepted, writes(seen)))


def is_accepted(write: Exchange) -> bool:
    return not (write.pending or _refusal(write))


def has_trace(seen: Observed, *, fields: bool = True) -> bool:
    """A request that only reads is none, and nor is a dialog. `fields`: whether filling one is."""
    idle = ("request ", "dialog") if fields else ("request ", "dialog", "field ")
    return has_saved(seen) or any(" WS " in c or not c.startswith(idle) for c in seen.changed or ())


def has_only_failed(seen: Observed) -> bool:
    """Whether it asked a server, and got nothing but trouble. A 404 may well be the answer."""
    needed = [each for each in seen.exchanges if not is_side_request(each)]
    return bool(needed) and all(_refusal(each) and each.status != 404 for each in needed)


def failed_requests(seen: Observed) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_told(exchange) for exchange in seen.exchanges if exchange.failure))


def lost_write(seen: Observed) -> str | None:
    """The write of the call that failed and was not made good, if there is one."""
    sent = writes(seen)
    for at, write in enumerate(sent):
        if not (refusal := _refusal(write)):
            continue
        others = [(n > at, e) for n, e in enumerate(sent) if is_accepted(e)]
        if any(later and _makes_good(other, write) for later, other in others):
            continue
        # What the tool sent off beside its real work, without waiting for it, is a side request.
        is_own = write.target.startswith(f"{seen.origin}/")
        beside_a_save = any(other.awaited for _, other in others) and not write.awaited
        if (is_own and not beside_a_save) or (write.awaited and not others):
            return refusal
    return _failed_job(seen)


def _refusal(exchange: Exchange) -> str | None:
    if exchange.failure:
        return _told(exchange)
    error = exchange.answer and _error_in(exchange.answer, exchange.status)
    return f"{exchange.method} {exchange.target} was refused: {error}" if error else None


@lru_cache(maxsize=64)
def _error_in(answer: str, status: int | None) -> str | None:
    if _ERROR_EVENT.search(answer):
        return "its stream ended in an error"
    # 207 answers a batch, with a status for each of its items.
    statuses = (value for key, value in leaves(parsed(answer)) if status == 207 and key == "status")
    if refused := next((s for s in statuses if isinstance(s, int) and s >= 400), None):
        return f"one of its items has the status {refused}"
    is_a_page = "<html" in answer[:200].lower()
    return None if is_a_page else reported_error(_TAG.sub("", answer), read_only=True)


def _makes_good(later: Exchange, failed: Exchange) -> bool:
    """A retry, the same content sent another way, or an update in place of a creation."""
    renewed = failed.status in _RENEWABLE and later.method == failed.method
    resent = later.body == failed.body and bool(failed.body or renewed)
    shorter, longer = sorted((later.target, failed.target), key=len)
    upsert = failed.status in (404, 409) and f"{longer}/".startswith(f"{shorter}/")
    return later.label == failed.label or resent or upsert


def _failed_job(seen: Observed) -> str | None:
    """A write may only start the work, which the page then asks after until it has ended."""
    asked = [each for each in seen.exchanges if each.awaited and not is_side_request(each)]
    if (
        len(asked) < 2
        or asked[0].status != 202
        or not isinstance(job := parsed(asked[-1].answer), dict)
    ):
        return None
    states = (str(job[key]) for key in ("state", "status", "phase") if key in job)
    state = next(filter(_ENDED_BADLY.fullmatch, states), None)
    return state and f"the work that it began ended as {shown(state)}, by {asked[-1].target}"


def shows_trouble(seen: Observed) -> bool:
    """Whether a glance saw something that only a close look can weigh."""
    failed = any(exchange.failure for exchange in seen.exchanges)
    alerted = any(dialog.kind == "alert" for dialog in seen.dialogs)
    return failed or alerted or seen.navigated or bool(seen.mishaps) or bool(lost_write(seen))


def unreported_error(
    result: Any, arguments: dict[str, Any], seen: Observed, *, claims: bool
) -> str | None:
    """What else the browser saw go wrong, where the result does not outweigh it.

    `claims` says that the result holds nothing that the tool could not say whatever had happened.
    """
    empty, hollow = is_empty(result), is_hollow(_less_echoes(result, arguments))
    failures = {exchange.label for exchange in seen.exchanges if exchange.failure}
    otherwise_changed = bool(set(seen.changed or ()) - failures)
    if hollow and (exchange := _lost_request(seen, empty=empty, changed=otherwise_changed)):
        return f"{_told(exchange)}, and it returned {'nothing' if empty else shown(result)}"
    unsaved = next((exchange for exchange in writes(seen) if exchange.failure), None)
    if unsaved and claims and not has_trace(seen):
        return f"{_told(unsaved)} and nothing else changed, though it returned {shown(result)}"
    notices = (*(d.text for d in seen.dialogs if d.kind == "alert"), *seen.signs.alerts)
    # What the person asked to have written may say anything, and the page may show it back.
    given = [v for _, v in leaves(arguments) if isinstance(v, str) and is_complaint(v)]
    notices = tuple(text for text in notices if not any(value in text for value in given))
    complaints = [*seen.signs.errors, *filter(is_complaint, notices)]
    if complaints and (hollow or claims or seen.navigated):
        return f"the page showed {shown(complaints[0])}"
    if seen.mishaps and not (has_data(result) or otherwise_changed):
        return f"{seen.mishaps[0]}, and nothing changed"
    return None


def _less_echoes(result: Any, arguments: dict[str, Any]) -> Any:
    if not isinstance(result := parsed(result), dict):
        return result
    return {key: value for key, value in result.items() if value not in arguments.values()}


def _lost_request(seen: Observed, *, empty: bool, changed: bool) -> Exchange | None:
    """The failed request that the call needed, if one did."""
    needed = [e for e in seen.exchanges if not is_side_request(e) or (empty and not changed)]
    succeeded = [exchange for exchange in needed if not exchange.failure]
    if succeeded and not empty:
        return None
    # Beside a write that worked, a read is a nicety, and other writes are for `lost_write`.
    if any(exchange.is_write for exchange in succeeded):
        return None
    last_tries = {exchange.label: exchange for exchange in needed}.values()
    return next((exchange for exchange in last_tries if exchange.failure), None)


def _told(exchange: Exchange) -> str:
    return f"{exchange.method} {exchange.target} failed with {exchange.failure}"
