"""Tools in frames, forms and late scripts, in the headless shell and in full Chromium."""

import json
import shutil
import time

import pytest

from sweeper_browser.locate import find_browser
from tests.support.pages import page, register
from tests.support.project import Project

pytestmark = pytest.mark.slow

FORM = "<form toolname=t tooldescription=Sends {}><input name=a required><button>Go</button></form>"
ANSWERS = "toolautosubmit onsubmit=\"event.preventDefault(); event.respondWith('got ' + a.value)\""
POLYFILL = """
const native = document.modelContext;
const registerTool = tool => native.registerTool({...tool, execute: async a => ({content: await tool.execute(a)})});
Object.defineProperty(document, 'modelContext', {value: {registerTool}});
"""
ROUTER = f"""
let stop = new AbortController();
const route = () => {{
  stop.abort(); stop = new AbortController();
  const name = location.hash === '#/cart' ? 't' : 'home';
  document.modelContext.registerTool({{name, description: name, execute: () => location.hash}}, {{signal: stop.signal}});
}};
onhashchange = route; route();
{register("go", "() => { setTimeout(() => location.hash = '#/cart', 50); return 'going' }")}
"""


def later(milliseconds, script):
    return f"setTimeout(() => {{ {script} }}, {milliseconds});"


def site_pages(site):
    elsewhere = f"http://localhost:{site.port}"
    embed = f'<iframe id=f allow=tools src="{elsewhere}/inner"></iframe>'
    where = register("t", "() => location.hostname + location.pathname")
    return {
        "inner": page(where),
        "same-origin": page(body="<iframe src=inner></iframe>"),
        "cross-site": page(body=embed),
        "nested": page(body=f'<iframe allow=tools src="{elsewhere}/middle"></iframe>'),
        "middle": page(body="<iframe src=inner></iframe>"),
        "not-allowed": page(register("other"), body=embed.replace("allow=tools", "")),
        "late-frame": page(later(150, f"document.body.innerHTML = `{embed}`")),
        "twins": page(where, body=embed),
        "removes": page(register("drop", "() => { f.remove(); return 1 }"), body=embed),
        "moves": page(register("drop", "() => { f.src = 'middle-empty'; return 1 }"), body=embed),
        "middle-empty": page(),
        "waiting": page(body=FORM.format("")),
        "answering": page(body=FORM.format(ANSWERS)),
        "submitting": page(body=FORM.format("toolautosubmit action=thanks")),
        "thanks": '<script type="application/ld+json">{"said": "thanks"}</script>',
        "batched": page(register("a"), later(200, where), later(400, register("z"))),
        "slow-script": page("import('./slow.js')"),
        "slow.js": lambda request: (
            time.sleep(1.5) or request.reply(where, content_type="text/javascript")
        ),
        "polyfill": page(POLYFILL, where),
        "router": page(ROUTER),
        "redirect": lambda request: request.reply("", 302, headers={"Location": "/inner"}),
        "script-redirect": page(register("old"), later(50, "location = 'inner'")),
    }


# id: the start URL, the utterance, and the result.
WORKING = {
    "same-origin": ("same-origin", "call t", "127.0.0.1/inner"),
    "cross-site": ("cross-site", "call t", "localhost/inner"),
    "nested": ("nested", "call t", "localhost/inner"),
    "late-frame": ("late-frame", "call t", "localhost/inner"),
    "top-twin": ("twins", "call t", "127.0.0.1/twins"),
    "waiting": ("waiting", 'call t {"a": "x"}', "pending form submission"),
    "answering": ("answering", 'call t {"a": "x"}', "got x"),
    "submitting": ("submitting", 'call t {"a": "x"}', [{"said": "thanks"}]),
    "batched": ("batched", "call t", "127.0.0.1/batched"),
    "slow-script": ("slow-script", "call t", "127.0.0.1/slow-script"),
    "polyfill": ("polyfill", "call t", {"content": "127.0.0.1/polyfill"}),
    "hash": ("router#/cart", "call t", "#/cart"),
    "redirect": ("redirect", "call t", "127.0.0.1/inner"),
    "script-redirect": ("script-redirect", "call t", "127.0.0.1/inner"),
}


def journey(url, *names):
    text = "call " + " then ".join(names)
    return {
        "id": url,
        "url": url,
        "text": text,
        "expectedCall": [{"functionName": n} for n in names],
    }


@pytest.fixture(scope="module", params=["headless shell", "full Chromium"])
def swept(request, tmp_path_factory, preloaded):
    browser = find_browser(None) if request.param == "headless shell" else shutil.which("chromium")
    if not browser:
        pytest.skip("full Chromium is not installed")
    with Project(tmp_path_factory.mktemp("project"), preloaded) as project:
        project.site.pages |= site_pages(project.site)
        own = [{"id": name, "url": url, "text": text} for name, (url, text, _) in WORKING.items()]
        own.append({"id": "wrong-twin", "url": "twins", "text": "call t_2"})
        own.append({"id": "not-allowed", "url": "not-allowed", "text": "call t"})
        framed = [{"id": "framed-twin", "url": "twins", "text": "call t_2"}]
        tools = [
            {"name": "t", "utterances": own},
            {"name": "t", "frame": "/inner", "utterances": framed},
        ]
        journeys = [
            journey("removes", "drop", "t"),
            journey("moves", "drop", "t"),
            journey("router", "go", "t"),
        ]
        project.write_suite({"tools": tools, "journeys": journeys})
        project.run(
            "--browser",
            browser,
            "--settle",
            0.8,
            "--load-timeout",
            5,
            "--concurrency",
            3,
            "--repeats",
            2,
            "--allow-host",
            "localhost",
        )
        yield project


def trials(project, name):
    return [trial for trial in project.trials() if trial["utterance_id"] == name]


def offered(project, trial):
    return json.loads((project.out / f"manifests/{trial['manifest']}.json").read_text())["tools"]


@pytest.mark.parametrize("name", WORKING)
def test_the_tool_is_found_and_runs(swept, name):
    found = [
        (trial["outcome"], trial["steps"][-1]["result"])
        for trial in trials(swept, name)
        if trial["steps"]
    ]
    assert found == [("ok", WORKING[name][2])] * 2


def test_the_same_name_in_two_frames_stays_distinct(swept):
    [framed, _] = trials(swept, "framed-twin")
    assert (framed["outcome"], framed["steps"][0]["result"]) == ("ok", "localhost/inner")
    assert [tool["origin"].rpartition(":")[0] for tool in offered(swept, framed)] == [
        "http://127.0.0.1",
        "http://localhost",
    ]
    assert {trial["outcome"] for trial in trials(swept, "wrong-twin")} == {"wrong_tool"}
    assert list(swept.report()["arms"]["main"]["tools"]) == ["t", "t@/inner"]


def test_every_trial_waits_for_the_last_batch(swept):
    for trial in trials(swept, "batched"):
        assert [tool["name"] for tool in offered(swept, trial)] == ["a", "t", "z"]


def test_the_tools_of_a_document_that_is_gone_are_not_offered(swept):
    for name in ("removes", "moves", "not-allowed"):
        assert {trial["outcome"] for trial in trials(swept, name)} == {"not_registered"}
    assert [tool["name"] for tool in offered(swept, trials(swept, "script-redirect")[0])] == ["t"]


def test_a_route_change_after_the_call_swaps_the_tools(swept):
    assert {trial["outcome"] for trial in trials(swept, "router")} == {"ok"}
