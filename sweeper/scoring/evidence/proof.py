"""Why a call that did not fail is still no evidence that the job was done."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from sweeper.files.places import shown
from sweeper.scoring.evidence.claims import commits, fills, leaves, only_claims, opens
from sweeper.scoring.evidence.effect import has_saved, has_trace
from sweeper.scoring.evidence.errors import has_data
from sweeper.scoring.evidence.language import is_foreign
from sweeper.scoring.evidence.results import is_empty, unwrapped
from sweeper.scoring.evidence.suspicions import meets_a_sign_in, suspicions
from sweeper.scoring.facts import Observed
from sweeper.store.records import Unproven
from sweeper.suite.manifest import Tool
from sweeper_browser.protocol import ShownDialog

_LONGEST_SENTENCE = 400


class Doubt(NamedTuple):
    code: Unproven
    text: str
    """Follows the tool's name, and ends with the step that would settle it."""


_NO_TRACE = Doubt(
    "no_trace",
    "only claims success, and nothing was seen to change. Add a verify check, or a setup that "
    "gives it work, or readOnlyHint if it only reads",
)
_UNREADABLE = Doubt(
    "unreadable",
    "changed nothing, and its result may be a failure that sweeper cannot read. State its result "
    "in the suite, or give it readOnlyHint if it only reads",
)


def declined(dialogs: Iterable[ShownDialog]) -> str | None:
    """What to say of a call whose question was declined, if one was."""
    if not (kind := next((dialog.kind for dialog in dialogs if dialog.declined), None)):
        return None
    step = "Pass --allow-consequential, or say" if kind == "confirm" else "Say"
    return f"asked a question in {kind}(), which was declined. {step} execute: false"


def unanswered(words: str) -> str:
    """What to say of a call that waits on the page's own dialog."""
    return (
        f"waits for a person at {shown(words)}. Name the button in approve and pass "
        "--allow-consequential, or say execute: false"
    )


def speaks_for_itself(result: Any, tool: Tool, arguments: dict[str, Any]) -> bool:
    """If it does, it is not worth the wait for a change."""
    if is_empty(result):
        return False
    return tool.is_read_only or not (
        only_claims(result, tool.suite_name, arguments) or says_no(result) or _is_foreign(result)
    )


def says_no(result: Any) -> bool:
    """A bare `false`, or `{saved: false}`."""
    found = list(leaves(unwrapped(result)))
    return (
        len(found) == 1
        and found[0][1] is False
        and re.fullmatch(r"|result|\w+ed|sent|done", found[0][0]) is not None
    )


def doubt_about(
    result: Any, tool: Tool, arguments: dict[str, Any], seen: Observed, *, expected: bool
) -> Doubt | None:
    """`expected` says that the suite states the result, and that it was met."""
    if not expected and meets_a_sign_in(result, seen):
        step = "Pass a fresh --storage-state, or state its result in the suite"
        return Doubt("unreadable", f"met a sign-in page. {step}")
    if not expected and (sign := next(suspicions(result, tool, arguments, seen), None)):
        return Doubt(
            "unreadable", f"may have failed: {sign}. If all is well, state its result in the suite"
        )
    if tool.is_read_only:
        hidden = is_empty(result) and seen.animated and not (expected or has_trace(seen))
        return _NO_TRACE if hidden else None
    if seen.signs.questions and not (has_saved(seen) or opens(tool.suite_name)):
        return Doubt("not_approved", unanswered(seen.signs.questions[0]))
    # An alert beside fields that were filled in is how a form refuses them.
    alerts = [dialog.text for dialog in seen.dialogs if dialog.kind == "alert"]
    # Nor is it known that a tool which speaks another language was meant only to fill them in.
    typed = (value for _, value in leaves(arguments) if isinstance(value, str))
    told = fills(tool.suite_name) or any(value in str(result) for value in typed)
    unclear = _is_foreign(result) and not told
    if has_trace(seen, fields=not (alerts or unclear or commits(tool.suite_name))):
        return None
    if alerts and is_empty(result) and not any(map(is_foreign, alerts)):
        return None
    if not expected and (_is_foreign(result) or says_no(result) or any(map(is_foreign, alerts))):
        return _UNREADABLE
    return (
        _NO_TRACE if is_empty(result) or only_claims(result, tool.suite_name, arguments) else None
    )


def _is_foreign(result: Any) -> bool:
    texts = (value for _, value in leaves(unwrapped(result)) if isinstance(value, str))
    short = (text for text in texts if len(text) <= _LONGEST_SENTENCE)
    return not has_data(result) and any(map(is_foreign, short))
