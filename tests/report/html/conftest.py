import pytest
from playwright.sync_api import sync_playwright

from sweeper.runs.run import load_run, rebuild_reports
from sweeper_browser.locate import find_browser


# Not for the session: while it lives, this thread can run no other event loop.
@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(None))


@pytest.fixture
def render():
    def write(path):
        rebuild_reports(load_run(path))
        return path / "report.html"

    return write


@pytest.fixture
def show(chromium, render):
    """Opens a run folder's report. Any console message, error or request fails the test."""
    trouble, reports = [], set()
    page = chromium.new_page(offline=True)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on(
        "request",
        lambda request: request.url.partition("#")[0] in reports or trouble.append(request.url),
    )

    def open_report(path):
        address = render(path).as_uri()
        reports.add(address)
        page.goto(address)
        return page

    yield open_report
    page.close()
    assert trouble == []
