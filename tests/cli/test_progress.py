from types import SimpleNamespace

import pytest

from sweeper.cli import progress
from sweeper.progress import Progress


@pytest.mark.parametrize("total", [None, 100])
def test_only_work_of_a_known_size_gets_an_eta(monkeypatch, total):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    lines = []
    monkeypatch.setattr(progress, "log", SimpleNamespace(info=lambda _, **f: lines.append(f)))
    display = progress.ProgressDisplay(live=False)
    for done in range(4):
        display(Progress("proposals", done, total))
    assert (lines[-1]["eta"] == "unknown") == (total is None)
