"""The Python API, inside pytest's running event loop."""

import anyio
import pytest

import sweeper
from tests.support.fakes import FakeLauncher
from tests.support.preloaded import use_launcher
from tests.support.servers import obey, said


@pytest.fixture
def settings(project, monkeypatch):
    monkeypatch.chdir(project.path)
    return {
        "url": project.site.url,
        "judge": "openai-chat:scripted",
        "base_url": f"{project.judge.url}v1",
        "sessions": 1,
        "repeats": 2,
        "settle": 0.2,
    }


def test_the_public_names_are_exactly_these_and_all_resolve():
    assert sweeper.__all__ == [
        *("Comparison", "Failure", "Gate", "Probing", "Progress", "Recorded", "Report", "Run"),
        *("Smoke", "SweeperError", "Trial", "Tuning"),
        *("compare", "gate", "load_run", "probe", "record", "run", "smoke", "tune"),
    ]
    assert [getattr(sweeper, name).__name__ for name in sweeper.__all__] == sweeper.__all__


async def test_a_sweep_is_run_streamed_gated_and_compared_without_printing(settings, capfd):
    seen = []
    run = await sweeper.run("suite.json", **settings, on_progress=seen.append)
    assert run.report.arms["main"].tools["ping"].rate == 1
    assert [trial.outcome for trial in sweeper.load_run().trials()] == ["ok"] * 8
    assert (seen[-1].done, seen[-1].total, seen[-1].folder) == (8, 8, run.path)
    assert sweeper.gate(run, fail_under=0.9).verdict == "PASS"
    later = await sweeper.run("suite.json", **settings)
    assert sweeper.compare(run, later.path).tools["ping"].delta == 0
    assert capfd.readouterr() == ("", "")


async def test_a_cancelled_sweep_can_be_resumed(project, settings, monkeypatch):
    use_launcher(FakeLauncher(), monkeypatch.setattr)
    project.judge.script = lambda body: project.judge.hang if "#0" in said(body) else obey(body)
    with anyio.CancelScope() as scope:
        await sweeper.run(
            "suite.json", **settings, on_progress=lambda p: p.done == 6 and scope.cancel()
        )
    assert sweeper.load_run().report.coverage.missing == 2
    project.judge.script = obey
    assert (await sweeper.run(resume=True)).report.gate.exit_code == 0


async def test_a_mistake_is_a_sweeper_error(settings):
    with pytest.raises(sweeper.SweeperError, match='Did you mean "fail_under"'):
        await sweeper.run("suite.json", **settings, fail_undr=0.9)
    with pytest.raises(sweeper.SweeperError, match="not an executable"):
        await sweeper.run("suite.json", **settings, browser="none")
