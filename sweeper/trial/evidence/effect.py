"""Weighs what a call returned together with what the browser saw of it."""

import re
from typing import Any

from sweeper.files.places import shown
from sweeper.trial.evidence.error_text import is_complaint
from sweeper.trial.evidence.errors import has_data, is_hollow, only_claims_success
from sweeper.trial.evidence.results import is_empty
from sweeper.trial.transcript import Observed
from sweeper_browser.protocol import Exchange

_SIDE_REQUEST = re.compile(
    r"analytics|telemetry|beacon|metrics|sentry|doubleclick|googletagmanager"
    r"|/(pixel|collect|track|tracking|stats|logs?|ping)/?$",
    re.IGNORECASE,
)
_READS = ("GET", "HEAD", "OPTIONS")


def is_side_request(exchange: Exchange) -> bool:
    return bool(_SIDE_REQUEST.search(exchange.target))


def wrote(seen: Observed) -> bool:
    return bool(_writes(seen))


def _writes(seen: Observed) -> list[Exchange]:
    return [e for e in seen.exchanges if e.method not in _READS and not is_side_request(e)]


def failed_requests(seen: Observed) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_told(exchange) for exchange in seen.exchanges if exchange.failure))


def needs_a_closer_look(result: Any, seen: Observed) -> bool:
    """A result that speaks for itself is not worth the wait for a change."""
    if is_empty(result):
        return True
    failed = any(exchange.failure for exchange in seen.exchanges)
    unsaved = any(e.failure or e.pending for e in _writes(seen))
    return (
        (failed and is_hollow(result))
        or (unsaved and only_claims_success(result))
        or (bool(seen.mishaps) and not has_data(result))
    )


def unreported_error(result: Any, seen: Observed) -> str | None:
    """What the browser saw go wrong, where the result does not outweigh it."""
    empty, hollow = is_empty(result), is_hollow(result)
    failures = {exchange.label for exchange in seen.exchanges if exchange.failure}
    otherwise_changed = bool(set(seen.changed or ()) - failures)
    if hollow and (exchange := _lost_request(seen, empty=empty, changed=otherwise_changed)):
        return f"{_told(exchange)}, and it returned {'nothing' if empty else shown(result)}"
    unsaved = next((exchange for exchange in _writes(seen) if exchange.failure), None)
    if unsaved and only_claims_success(result) and not otherwise_changed:
        return f"{_told(unsaved)} and nothing else changed, though it returned {shown(result)}"
    notices = (*(dialog.text for dialog in seen.dialogs if dialog.kind == "alert"), *seen.alerts)
    if hollow and (notice := next(filter(is_complaint, notices), None)):
        return f"the page showed {shown(notice)}"
    if seen.mishaps and not (has_data(result) or otherwise_changed):
        return f"{seen.mishaps[0]}, and nothing changed"
    return None


def _lost_request(seen: Observed, *, empty: bool, changed: bool) -> Exchange | None:
    """The failed request that the call needed, if one did."""
    needed = [e for e in seen.exchanges if not is_side_request(e) or (empty and not changed)]
    succeeded = [exchange for exchange in needed if not exchange.failure]
    if succeeded and not empty:
        return None
    saved = any(exchange.method not in _READS for exchange in succeeded)
    last_tries = {exchange.label: exchange for exchange in needed}.values()
    # A read beside a write that worked is a nicety, and a 401 before one was a login renewed.
    lost = (
        e
        for e in last_tries
        if e.failure and not (saved and (e.method in _READS or _was_renewed(e, needed[-1])))
    )
    return next(lost, None)


def _was_renewed(exchange: Exchange, last: Exchange) -> bool:
    return exchange.failure == "HTTP status 401" and not last.failure


def _told(exchange: Exchange) -> str:
    return f"{exchange.method} {exchange.target} failed with {exchange.failure}"
