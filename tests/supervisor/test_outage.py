"""A site or a judge that goes away in the middle of a run."""

import threading

import pytest

from tests.support import pages
from tests.support.fakes import FakeLauncher
from tests.support.pages import page, register
from tests.support.servers import obey

pytestmark = pytest.mark.slow


def go_down_at_the_third_request(project, which):
    server = getattr(project, which)
    if which == "judge":
        project.launcher = FakeLauncher()

    def script(body):
        if len(project.judge.requests) == 3:
            server.down = True
        return obey(body)

    project.judge.script = script
    project.site.pages[""] = page(register("ping", "() => fetch('api').then(() => 1)"))
    project.site.pages["api"] = "ok"
    project.write_suite(pages.suite(utterances=6))
    return server


@pytest.mark.parametrize("which", ["site", "judge"])
def test_an_outage_is_waited_out_and_costs_no_attempts_and_no_misses(project, which):
    server = go_down_at_the_third_request(project, which)
    flags = ["--max-attempts", 1, "--concurrency", 2, "--judge-timeout", 1]
    running = project.start(*project.arguments(*flags))
    while "outage" not in running.stderr.readline():
        assert running.poll() is None
    server.down = False
    project.finish(running)
    assert [trial["outcome"] for trial in project.trials()] == ["ok"] * 6
    assert 1 <= len(project.failures()) <= 2


@pytest.mark.parametrize("which", [pytest.param("site", marks=pytest.mark.slow), "judge"])
def test_an_outage_that_lasts_stops_the_run_resumable(project, which):
    server = go_down_at_the_third_request(project, which)
    done = project.run("--max-outage", "1s", "--concurrency", 2, "--judge-timeout", 1, expect=2)
    assert "outlasted --max-outage" in done.err
    assert len(project.failures()) <= 2
    server.down = False
    project.resume()
    assert [trial["outcome"] for trial in project.trials()] == ["ok"] * 6


@pytest.mark.parametrize("whole_site", [True, False])
def test_a_503_during_the_call_is_a_miss_only_if_the_site_is_up(project, whole_site):
    def unavailable(request):
        if whole_site:
            project.site.pages[""] = unavailable
        request.reply("busy", 503)

    asks = "() => fetch('api').then(answer => ({success: answer.ok}))"
    project.site.pages |= {"": page(register("ping", asks)), "api": unavailable}
    project.write_suite(pages.suite(utterances=1))
    project.run("--max-outage", 0, expect=2 if whole_site else 0)
    assert [trial["outcome"] for trial in project.trials()] == (
        [] if whole_site else ["exec_error"]
    )


@pytest.mark.parametrize("whole_site", [True, False])
def test_a_dropped_request_is_a_miss_only_if_the_site_was_up_at_that_moment(project, whole_site):
    def drop(request):
        request.close_connection = True
        if whole_site and not project.failures():
            project.site.down = True
            threading.Timer(2, setattr, (project.site, "down", False)).start()

    gives_up_late = (
        "() => fetch('api').catch(() => new Promise((_, fail) => setTimeout(fail, 2500)))"
    )
    project.site.pages |= {"": page(register("ping", gives_up_late)), "api": drop}
    project.write_suite(pages.suite(utterances=1))
    project.run()
    assert [f["kind"] for f in project.failures()] == ["page_unreachable"] * whole_site
    assert [trial["outcome"] for trial in project.trials()] == ["exec_error"]
