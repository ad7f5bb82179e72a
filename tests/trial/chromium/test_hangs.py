"""Tools, pages and judges that hang or misbehave."""

import pytest

from tests.support import pages
from tests.support.pages import page, register
from tests.support.servers import obey, said

pytestmark = pytest.mark.slow

DOWNLOAD = (
    "() => { Object.assign(document.createElement('a'), {href: 'data:,x', download: 'x'}).click() }"
)
TOOLS = {
    "never": ("() => new Promise(() => {})", "exec_error"),
    "spins": ("() => { for (;;); }", "exec_error"),
    "spins-later": ("() => { setTimeout(() => { for (;;); }, 20) }", "exec_error"),
    "alert": ("() => { alert('x') }", "ok"),
    "confirm": ("() => confirm('sure?') ? 'yes' : {error: 'declined'}", "ok"),
    "alerts-for-ever": ("() => { for (;;) alert('x') }", "exec_error"),
    "popup": ("() => { open('popup') }", "ok"),
    "download": (DOWNLOAD, "ok"),
    "leaves-for-ever": ("() => { location = 'hangs'; return new Promise(() => {}) }", "exec_error"),
    "surrogate": ("() => 'a\\ud800b'", "ok"),
    "separators": ("() => 'a\\u2028b\\u0085c'", "ok"),
    "nan": ("() => '{\"n\": 1e999}'", "ok"),
    "deep": ("() => '['.repeat(150) + ']'.repeat(150)", "ok"),
    "throws-surrogate": ("() => { throw Error('\\udc00') }", "exec_error"),
}


@pytest.fixture(scope="module")
def swept(shared_project):
    project = shared_project
    project.site.pages |= {
        name: page(register("t", js, description="\ud800")) for name, (js, _) in TOOLS.items()
    }
    project.site.pages["hangs"] = project.site.hang
    utterances = [{"id": name, "url": name, "text": "call t"} for name in TOOLS]
    project.write_suite({"tools": [{"name": "t", "utterances": utterances}]})
    project.run("--tool-timeout", 2, "--concurrency", 3)
    return project


@pytest.mark.parametrize("name", TOOLS)
def test_an_unruly_tool_is_an_outcome_and_never_a_failure(swept, name):
    assert swept.by_id()[name]["outcome"] == TOOLS[name][1]
    assert swept.failures() == []


def test_odd_results_are_stored_as_strict_json_and_marked(swept):
    steps = {name: trial["steps"][0] for name, trial in swept.by_id().items()}
    assert (steps["surrogate"]["result"], steps["surrogate"]["cut"]) == ("a\ufffdb", ["result"])
    assert (steps["separators"]["result"], steps["separators"]["cut"]) == ("a\u2028b\x85c", [])
    assert steps["deep"]["cut"] == ["result"]
    text = (swept.out / "trials.jsonl").read_text()
    assert len(text.splitlines()) == len(TOOLS)
    assert ":Infinity" not in text
    swept.sweeper("report", "run")


def test_a_50_megabyte_result_is_cut_to_its_stated_size(project):
    project.site.pages[""] = page(register("ping", "() => 'x'.repeat(50e6)"))
    project.write_suite(pages.suite(utterances=1))
    project.run()
    [step] = project.trials()[0]["steps"]
    assert (len(step["result"]), step["cut"]) == (16_000, ["result"])


def test_a_hanging_judge_or_page_fails_at_its_deadline_and_the_next_trial_runs(project):
    def drip(request):
        request.send_response(200)
        request.send_header("Content-Length", "1000000")
        request.end_headers()
        while not project.judge.closing.wait(0.05):
            request.wfile.write(b" ")

    scripts = {"hang": project.judge.hang, "drip": drip}
    project.judge.script = lambda body: scripts.get(said(body)) or obey(body)
    project.site.pages |= {f"{n}": project.site.pages[""] for n in range(4)}
    project.site.pages |= {"hangs": project.site.hang, "spins": page("for (;;);")}
    utterances = [{"id": f"u{n}", "text": "call ping", "url": f"{n}"} for n in range(4)]
    utterances += [{"id": text, "text": text} for text in scripts]
    utterances += [{"id": url, "text": "call ping", "url": url} for url in ("hangs", "spins")]
    project.write_suite({"tools": [{"name": "ping", "utterances": utterances}]})
    project.run("--judge-timeout", 2, "--load-timeout", 3, "--max-attempts", 1, expect=2)
    assert {f["utterance_id"]: (f["kind"], f["stage"]) for f in project.failures()} == {
        "hang": ("judge_unavailable", "judge"),
        "drip": ("judge_unavailable", "judge"),
        "hangs": ("page_unreachable", "load"),
        "spins": ("page_unreachable", "load"),
    }
    assert len(project.trials()) == 4


def test_a_page_with_too_many_tools_is_refused(project):
    many = "for (let n = 0; n < 2001; n++) document.modelContext.registerTool({name: `t${n}`, description: 'x', execute() {}});"
    project.site.pages[""] = page(many)
    assert "the limit is 2,000" in project.run(expect=2).err
