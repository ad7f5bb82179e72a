"""A check passes early only if nothing that the call began can still undo it."""

import pytest

from tests.support.pages import page, register

pytestmark = pytest.mark.slow

ROW = "const row = () => list.appendChild(Object.assign(document.createElement('li'), {textContent: 'Tea'}));"
LATER = (
    "const later = work => { const id = setInterval(() => { clearInterval(id); work() }, 700) };"
)
ONE_ROW, NO_ERROR = {"selector": "li", "count": 1}, {"selector": ".error", "exists": False}
CASES = {
    "at-once": ("row()", [ONE_ROW], "ok"),
    "late-with-nothing-pending": ("later(row)", [ONE_ROW], "ok"),
    "never": ("document.title = 'x'", [ONE_ROW], "wrong_state"),
    "taken-back-by-a-timer": ("const r = row(); setTimeout(() => r.remove(), 2200)", [ONE_ROW], "wrong_state"),
    "taken-back-after-a-request": ("const r = row(); fetch('slow').then(() => setTimeout(() => r.remove(), 300))", [ONE_ROW], "wrong_state"),
    "doubled-by-a-timer": ("row(); setTimeout(row, 600)", [ONE_ROW], "wrong_state"),
    "a-late-error": ("row(); later(() => list.className = 'error')", [ONE_ROW, NO_ERROR], "wrong_state"),
    "removed-and-back": ("old.hidden = true; later(() => old.hidden = false)", [{"selector": "#old", "exists": False}], "wrong_state"),
}  # fmt: skip


@pytest.fixture(scope="module")
def trials(shared_project):
    project, said = shared_project, []
    for name, (work, checks, _) in CASES.items():
        tool = register("t", f"() => {{ {work}; return {{rows: 1}} }}")
        project.site.pages[name] = page(ROW, LATER, tool, body="<ul id=list></ul><p id=old>Old</p>")
        said.append({"id": name, "url": name, "text": "call t", "verify": checks})
    project.site.pages["slow"] = lambda request: project.site.closing.wait(0.5) or request.reply("")
    project.write_suite({"tools": [{"name": "t", "utterances": said}]})
    project.run("--settle", 3, expect=None)
    return project.by_id()


@pytest.mark.parametrize("name", CASES)
def test_a_check_is_judged_by_how_the_page_ends_up(trials, name):
    assert trials[name]["outcome"] == CASES[name][2], trials[name]["reason"]


def test_smoke_keeps_the_order_of_cases_that_write_to_a_server(project):
    saved = []

    def save(request):
        project.site.closing.wait(0.3 if request.body == b"1" else 0)
        saved.append(int(request.body))
        request.reply("{}")

    writes = "async ({n}) => ({status: (await fetch('save', {method: 'POST', body: n})).status})"
    project.site.pages |= {"save": save, "": page(register("t", writes, properties={"n": {}}))}
    said = [{"text": f"Save {n}", "expectedArgs": {"n": n}} for n in range(4)]
    project.write_suite({"tools": [{"name": "t", "utterances": said}]})
    project.sweeper("smoke", "suite.json", "--url", project.site.url, "--settle", 0.3)
    assert saved == [0, 1, 2, 3]
