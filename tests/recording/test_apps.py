import pytest

from benchmarks.apps.changes import CHANGES
from benchmarks.recording import APPS, measure, report

BREAKING = ["empty-list", "stale-read"]
HARMLESS = ["table-markup"]


def test_each_change_applies_in_one_place():
    for change in CHANGES.values():
        folder = APPS / change.app
        assert change.applied(folder) != (folder / change.file).read_text()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_recording_fails_breaking_changes_and_passes_harmless_ones(monkeypatch):
    monkeypatch.setenv("SWEEPER_TOOLS", "list_orders,close_order")
    results = measure(BREAKING + HARMLESS, repeats=0)

    expected = dict.fromkeys(BREAKING, 1) | dict.fromkeys(HARMLESS, 0)
    assert {result.name: result.exit_code for result in results} == expected, report(results)
    assert not any(result.wrong for result in results), report(results)
