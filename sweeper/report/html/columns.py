"""What the page's script works from: every trial as a few numbers, held by column."""

import json
from collections.abc import Iterator
from typing import Any

from sweeper.report.html.details import Details
from sweeper.report.html.wording import MEANINGS, readable
from sweeper.suite.types import Utterance
from sweeper.verdicts.figures.advice import ending_of
from sweeper.verdicts.rows import RunData
from sweeper.verdicts.trial_row import Row

NOTHING = "(no call)"
_LONGEST_UTTERANCE = 2000


def script_data(run: RunData, rows: dict[int, Row], details: Details) -> str:
    """JSON with no `<` in it, so that no text can end the element that holds it."""
    plan, trials = run.plan, rows.values()
    arms = {arm: n for n, arm in enumerate(plan.arms)}
    utterances = {utterance_id: n for n, utterance_id in enumerate(plan.utterances)}
    outcomes = {outcome: n for n, outcome in enumerate(MEANINGS)}
    called: dict[str, int] = {}
    columns = {
        "place": list(rows),
        "arm": [arms[row.arm] for row in trials],
        "utterance": [utterances[row.utterance_id] for row in trials],
        "session": [row.session for row in trials],
        "repeat": [row.repeat for row in trials],
        "outcome": [outcomes[ending_of(row)] for row in trials],
        "called": [called.setdefault(row.deciding_call or NOTHING, len(called)) for row in trials],
    }
    data = {
        "columns": columns,
        "arms": [readable(arm) for arm in arms],
        "utterances": [dict(_utterance(utterance)) for utterance in plan.utterances.values()],
        "outcomes": list(outcomes),
        "called": [readable(name) for name in called],
        "sessions": len(plan.sessions),
        "details": details.trials,
        "texts": list(details.texts),
        "pictureOf": details.picture_of,
        "pictures": list(details.pictures),
    }
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _utterance(utterance: Utterance) -> Iterator[tuple[str, Any]]:
    expected = (
        f"{call.label} {json.dumps(given, ensure_ascii=False) if given else ''}"
        for call in utterance.expected.calls()
        for given in [call.arguments or call.cells]
    )
    yield "id", readable(utterance.id)
    yield "text", readable(utterance.text, _LONGEST_UTTERANCE)
    yield "kind", utterance.kind
    yield "subject", readable(utterance.subject)
    yield "tag", readable(utterance.tag or "untagged")
    ending = (*(check.label for check in utterance.verify), utterance.criteria or "")
    lines = map(str.strip, ending if utterance.kind == "goal" else expected)
    yield "expected", readable("\n".join(lines).strip(), _LONGEST_UTTERANCE)
