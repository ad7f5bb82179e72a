"""Which failed requests were the call's own write, and were not made good."""

import pytest

from sweeper.scoring.evidence.effect import lost_write
from sweeper.scoring.facts import Observed
from sweeper_browser.protocol import Exchange

HERE, ELSEWHERE = "https://shop.example", "https://api.example"


def sent(path="/cart", status=200, method="POST", at=HERE, awaited=True, **more):
    failure = f"HTTP status {status}" if status and status >= 400 else None
    return Exchange(
        method, at + path, **{"failure": failure, "status": status, "awaited": awaited, **more}
    )


def polled(state):
    return sent("/jobs/1", method="GET", answer=f'{{"status": "{state}"}}')


LOST = {
    "500": ([sent(status=500)], f"POST {HERE}/cart failed with HTTP status 500"),
    "422": ([sent(status=422, method="PUT")], "422"),
    "no-answer": ([sent(status=None, failure="net::ERR_CONNECTION_RESET")], "ERR_CONNECTION_RESET"),
    "not-awaited": ([sent(status=500, awaited=False)], "500"),
    "awaited-elsewhere": ([sent(status=500, at=ELSEWHERE)], ELSEWHERE),
    "error-in-a-200": ([sent(answer='{"errors": [{"message": "Sold out"}], "data": null}')], "Sold out"),
    "error-in-a-stream": ([sent(answer="event: start\n\nevent: error\ndata: x\n")], "its stream ended"),
    "error-in-a-batch": ([sent(status=207, answer='[{"status": 201}, {"status": 409}]')], "409"),
    "retry-fails-too": ([sent(status=503), sent(status=503)], "503"),
    "retry-still-pending": ([sent(status=503), sent(status=None, pending=True)], "503"),
    "worked-only-before": ([sent(), sent(status=500)], "500"),
    "another-write-worked": ([sent(status=500, body="a"), sent("/draft", body="b")], "/cart"),
    "only-analytics-worked": ([sent(status=500, body="a"), sent("/analytics", body="a")], "/cart"),
    "only-a-read-worked": ([sent(status=500), sent(method="GET")], "500"),
    "no-upsert-after-a-500": ([sent(status=500), sent("/cart/1", method="PUT")], "500"),
    "no-upsert-on-a-longer-name": ([sent(status=409), sent("/carton", method="PUT")], "409"),
    "job-failed": ([sent(status=202), polled("running"), polled("failed")], "the work that it began"),
}  # fmt: skip
NOT_LOST = {
    "no-request": [],
    "saved": [sent(answer='{"id": 1, "errors": []}')],
    "pending": [sent(status=None, pending=True, awaited=False)],
    "a-read": [sent(status=500, method="GET")],
    "analytics": [sent("/analytics", 500)],
    "a-log": [sent("/api/logs", 500)],
    "an-event": [sent("/e", 500, body='{"event": "add_to_cart"}')],
    "retried": [sent(status=503), sent()],
    "sent-another-way": [sent(status=500, body="tea"), sent("/v1/basket", body="tea")],
    "login-renewed": [sent(status=401, body="a"), sent("/refresh"), sent(body="b")],
    "updated-in-place": [sent(status=409), sent("/cart/1", method="PUT")],
    "created-in-place": [sent("/cart/1", 404, "PUT"), sent()],
    "beside-a-save": [sent(), sent("/recent", 500, awaited=False)],
    "elsewhere-not-awaited": [sent(status=500, at=ELSEWHERE, awaited=False)],
    "elsewhere-beside-a-save": [sent(), sent("/notify", 500, at=ELSEWHERE)],
    "a-longer-origin": [sent(status=500, at=f"{HERE}.test", awaited=False)],
    "whole-batch-saved": [sent(status=207, answer='[{"status": 201}, {"status": 200}]')],
    "job-done": [sent(status=202), polled("running"), polled("done")],
    "another-job-failed": [sent(), polled("failed")],
}


@pytest.mark.parametrize("name", LOST)
def test_a_write_that_is_lost_is_named(name):
    exchanges, told = LOST[name]
    assert told in (lost_write(Observed(exchanges=tuple(exchanges), origin=HERE)) or "")


@pytest.mark.parametrize("name", NOT_LOST)
def test_a_side_request_or_a_write_that_was_made_good_is_not(name):
    assert lost_write(Observed(exchanges=tuple(NOT_LOST[name]), origin=HERE)) is None
