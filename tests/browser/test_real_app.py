"""`--spa`, `--clock` and `--ca-file`, in Chromium."""

import ssl

import pytest
import trustme

from tests.support import pages
from tests.support.servers import Site

pytestmark = pytest.mark.slow

DATES = """() => {
  class Later extends Date {}
  const day = (date) => date.toLocaleDateString("sv");
  const days = [day(new Date()), day(new Later()), day(new Date(Date.now())), day(new Date(Date()))];
  days.push(new Intl.DateTimeFormat("sv").format(), `${Temporal.Now.plainDateISO()}`);
  return {days: [...new Set(days)], given: new Date(0).getTime(), runs: Date.now() > loaded};
}"""


def test_a_built_app_is_served_on_its_routes_with_its_clock_on_the_date(project):
    (project.path / "dist").mkdir()
    reader = pages.register("ping", DATES, annotations={"readOnlyHint": True})
    script = pages.page("const loaded = Date.now();", reader)
    (project.path / "dist/index.html").write_text(script)
    statuses = "Promise.all([['/a/b'], ['/app.js'], ['/api', {method: 'POST'}]].map(async r => (await fetch(...r)).status))"
    said = {
        "text": "call ping",
        "result": {"days": ["2031-02-28"], "given": 0, "runs": True},
        "verify": [{"script": statuses, "result": [200, 404, 404]}],
    }
    project.write_suite({"tools": [{"name": "ping", "url": "/cart/7", "utterances": [said]}]})
    clock = ["--clock", "--date", "2031-02-28", "--timezone", "Pacific/Kiritimati"]
    project.run("--serve", "dist", "--spa", *clock)
    assert [(trial["outcome"], trial["reason"]) for trial in project.trials()] == [("ok", "")]
    assert "2031-02-28" in project.judge.requests[-1]["messages"][0]["content"]
    assert project.report()["run"]["page"] == f"{project.path.name}/dist/"


@pytest.mark.parametrize(
    ("host", "trusted", "told"),
    [
        ("127.0.0.1", True, ""),
        ("127.0.0.1", False, "--ca-file"),
        ("other.example", True, "NAME_INVALID"),
    ],
)
def test_a_staging_certificate_is_trusted_only_if_given_and_for_its_host(
    project, host, trusted, told
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host).configure_cert(context)
    bundle = trustme.CA().cert_pem.bytes() + (authority.cert_pem.bytes() if trusted else b"")
    (project.path / "ca.pem").write_bytes(b"\xef\xbb\xbf" + bundle.replace(b"\n", b"\r\n"))
    site = Site({"": pages.page(pages.register("ping")), "reset": "done"})
    site._http.socket = context.wrap_socket(site._http.socket, server_side=True)
    with site:
        url = site.url.replace("http", "https")
        flags = ["--url", url, "--ca-file", "ca.pem", "--settle", 0.1]
        flags += [] if told else ["--reset", f"{url}reset"]
        assert told in project.sweeper("smoke", "suite.json", *flags, expect=2 if told else 0).err


@pytest.mark.parametrize(
    ("flags", "told"),
    [(["--ca-file", "suite.json"], "no usable certificate"), (["--spa"], "needs --serve")],
)
def test_a_flag_that_cannot_work_is_refused(faked, flags, told):
    assert told in faked.run(*flags, expect=2).err


def test_a_page_whose_list_of_tools_hangs_is_said_to_have_none(project):
    project.site.pages[""] = pages.page(
        "document.modelContext.getTools = () => new Promise(() => {})"
    )
    done = project.sweeper(
        "trial",
        "u0",
        "--suite",
        "suite.json",
        "--url",
        project.site.url,
        *project.judge.flags,
        "--settle",
        0.1,
        "--load-timeout",
        3,
        expect=1,
    )
    assert "getTools() does not answer" in done.out
