"""Whether a `verify` check holds for what was read from the page."""

from collections.abc import Sequence

from sweeper.scoring.evidence.results import result_mismatches
from sweeper.scoring.facts import Checked, Reading
from sweeper.store.records import CheckRecord
from sweeper.suite.matching import mismatches
from sweeper.suite.types import PageCheck

_ONLY_HIDDEN = "what matches is hidden, and counts only with includeHidden: true"


def check_records(
    checks: Sequence[PageCheck], before: Checked | None, after: Checked | None
) -> tuple[CheckRecord, ...]:
    """A check with no reading `after` the calls was not run."""
    unread = (Reading("not_run"),) * len(checks)
    earlier, later = (read.readings if read else unread for read in (before, after))
    records = []
    for check, first, last in zip(checks, earlier, later, strict=True):
        faults = None if last.status == "not_run" else _faults(check, last)
        records.append(
            CheckRecord(
                check=check.label,
                status="not_run" if faults is None else "failed" if faults else "held",
                detail="; ".join(faults or ()),
                held_before=None if first.status == "not_run" else not _faults(check, first),
            )
        )
    return tuple(records)


def all_hold(checks: Sequence[PageCheck], read: Checked) -> bool:
    return all(record.status == "held" for record in check_records(checks, None, read))


def needs_the_whole_wait(checks: Sequence[PageCheck], before: Checked) -> bool:
    """Whether one of them could hold early only because something has not happened yet."""
    records = check_records(checks, before, None)
    return any(record.held_before is not False for record in records) or any(
        _expects_an_absence(check.expected) for check in checks
    )


def _expects_an_absence(expected: object) -> bool:
    if isinstance(expected, dict) and expected:
        is_a_cap = not expected.keys().isdisjoint(("$lt", "$lte", "$optional"))
        return is_a_cap or any(map(_expects_an_absence, expected.values()))
    return not expected


def _faults(check: PageCheck, reading: Reading) -> list[str]:
    if reading.status == "failed":
        return [reading.error]
    if check.selector is None:
        return result_mismatches(check.expected, reading.value)
    found = reading.value | {"exists": reading.value["count"] > 0}
    faults = mismatches(check.expected, found, "")
    return [*faults, _ONLY_HIDDEN] if faults and found.get("hidden") else faults
