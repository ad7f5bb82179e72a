"""Tools that fail without saying so, beside sound ones that look much the same."""

import json

import pytest

from tests.support.pages import page, register

pytestmark = pytest.mark.slow

BODY = "<p id=panel></p><p id=toast role=alert></p><input id=field>"
POST = "const post = to => fetch(to, {method: 'POST', body: '{}'}).then(r => r.json());"
SUBJECT = "Upload failed: 500 Internal Server Error"


def tool(name, work, *, read_only=False):
    hints = {"annotations": {"readOnlyHint": True}} if read_only else {}
    schema = {"type": "object", "properties": {"subject": {"type": "string"}}}
    execute = f"async ({{subject}}) => {{ {work} }}"
    return name, page(POST, register(name, execute, inputSchema=schema, **hints), body=BODY)


UNPROVEN = dict([
    tool("get_tides", "try { await (await fetch('shell')).json() } catch (e) { return 'Tides: ' + e.message }", read_only=True),
    tool("get_arrivals", "panel.textContent = 'Loading…'; return {stop: 14, arrivals: panel.textContent}", read_only=True),
    tool("list_orders", "const d = await (await fetch('401')).json(); return {total: 0, orders: d.orders ?? [], note: 'None yet'}", read_only=True),
    tool("get_balance", "const d = await post('rpc'); return {balance: (d.result ?? 0).toFixed(2), unit: 'ETH'}", read_only=True),
    tool("get_page", "return {title: 'Just a moment...', body: 'Checking your browser'}", read_only=True),
    tool("invite_people", "await post('invitations'); return 'Processed 2 invitations'"),
    tool("randevu_al", "field.value = 'Elif'; alert('Lütfen telefon numaranızı giriniz.'); return {basarili: true}"),
    tool("log_workout", "await post('logs'); panel.append('Run'); return {id: 7, km: 5}"),
    tool("copy_link", "await navigator.clipboard.readText(); return 'Copied'"),
])  # fmt: skip
SOUND = dict([
    tool("create_ticket", "await post('tickets'); toast.textContent = '#7 opened: ' + subject; return 'Ticket 7 is open'"),
    tool("get_weather", "await fetch('401'); return {degrees: 12, source: 'cache'}", read_only=True),
    tool("fill_address", "field.value = '서울'; return '배송지를 입력했습니다.'"),
    tool("invite_some", "await post('some-invitations'); return 'Processed 2 invitations'"),
])  # fmt: skip
CITY = {"type": "object", "properties": {"subject": {"type": "string", "description": "Größe"}}}
ACCENTED = {
    "by_script": page(register("by_script", "async a => ({got: a.subject, n: 1})", inputSchema=CITY, annotations={"readOnlyHint": True})),
    "by_form": page(body="<form toolname=by_form tooldescription=Sucht toolautosubmit action=shell><input name=subject toolparamdescription='Größe'></form>"),
}  # fmt: skip


def answer(value, status=200):
    return lambda request: request.reply(json.dumps(value), status, "application/json")


@pytest.fixture(scope="module")
def project(shared_project):
    pages = UNPROVEN | SOUND | ACCENTED
    shared_project.site.pages |= pages | {
        "shell": "<!doctype html><div id=root>Shop</div>",
        "401": answer({"detalle": "Sin credenciales"}, 401),
        "rpc": answer({"jsonrpc": "2.0", "id": 4, "error": {"code": -32602, "message": "No"}}),
        "logs": answer({}, 500),
        "tickets": answer({"id": 7}, 201),
        "invitations": answer({"invited": [], "rejected": [{"email": "a@example.com"}]}),
        "some-invitations": answer({"invited": ["b"], "rejected": [{"email": "a@example.com"}]}),
    }
    shared_project.write_suite(
        {
            "tools": [
                {"name": n, "utterances": [{"id": n, "url": n, "text": f"call {n} {json.dumps({'subject': SUBJECT if n == 'create_ticket' else 'tea'})}"}]}
                for n in pages
            ]
        }
    )  # fmt: skip
    shared_project.run("--concurrency", 4, "--settle", 0.5, expect=None)
    return shared_project


@pytest.mark.parametrize("name", UNPROVEN)
def test_a_sign_of_failure_keeps_a_call_from_passing(project, name):
    trial = project.by_id()[name]
    assert trial["outcome"] == "exec_error" or trial.get("unproven")


@pytest.mark.parametrize("name", SOUND)
def test_its_harmless_double_passes(project, name):
    trial = project.by_id()[name]
    assert (trial["outcome"], trial.get("unproven")) == ("ok", None), trial


@pytest.mark.parametrize("name", ACCENTED)
def test_a_schema_with_accented_letters_reaches_the_judge(project, name):
    assert project.by_id()[name]["outcome"] == "ok"
    offered = [
        each["function"] for body in project.judge.requests for each in body.get("tools", ())
    ]
    [schema] = [each["parameters"] for each in offered if each["name"] == name]
    assert schema["properties"]["subject"]["description"] == "Größe"
