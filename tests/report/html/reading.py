"""A run with something to find, and how the tests read its report."""

import io
from unicodedata import normalize

from pypdf import PdfReader

from tests.support.runs import FakeRun


def mixed(**settings):
    """search-0 always goes to buy, and buy-1 is flaky."""
    run = FakeRun(**settings)
    for trial in run.where(arm="main", utterance_id="search-0"):
        run.miss(trial, "buy")
    for trial in run.where(arm="main", utterance_id="buy-1", session=2, repeat=1):
        run.miss(trial)
    return run


def title(page):
    return page.inner_text("#trials-title")


def printed(page):
    """The text of each sheet, without ligatures, or the spaces that a PDF does not keep."""
    sheets = PdfReader(io.BytesIO(page.pdf())).pages
    return ["".join(normalize("NFKC", sheet.extract_text()).split()) for sheet in sheets]
