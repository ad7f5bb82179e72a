"""`sweeper doctor`."""

import json

import pytest

from tests.support.fakes import FakeLauncher


@pytest.mark.parametrize(
    ("flags", "broken", "fix"),
    [
        ([], None, ""),
        (["--browser", "none"], "browser", "--browser"),
        (["--browser", "/bin/false"], "webmcp", "--browser"),
        ([], "page", "Check --url"),
        (["--base-url", "https://judge.invalid/v1"], "judge", "OPENAI_API_KEY"),
        (["--runs-dir", "suite.json/runs"], "disk", "--runs-dir"),
    ],
)
def test_doctor_finds_what_is_broken_and_gives_the_fix(project, flags, broken, fix):
    project.site.down = broken == "page"
    if broken in ("judge", "disk"):
        project.launcher = FakeLauncher()
    working = ["--url", project.site.url, *project.judge.flags, "--settle", 0.2, "--json"]
    done = project.sweeper("doctor", *working, *flags, expect=2 if broken else 0)
    failed = {
        c["name"]: c["detail"] for c in json.loads(done.out)["checks"] if c["status"] == "FAIL"
    }
    assert list(failed) == ([broken] if broken else [])
    assert fix in failed.get(broken, "")
