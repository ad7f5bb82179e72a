"""What in an address is a secret, and what only picks the page."""

import pytest

from sweeper.text.addresses import address_secrets, address_without_secrets, hidden_address

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"


@pytest.mark.parametrize(
    ("given", "hidden", "without"),
    [
        ("/?access_token=X&page=2", "/?access_token=[hidden]&page=2", "/?page=2"),
        ("/?page=2&apiKey=abc#top", "/?page=2&apiKey=[hidden]#top", "/?page=2#top"),
        ("/#id_token=abc", "/#id_token=[hidden]", "/"),
        ("/#/cart?key=9f8e7d6c5b", "/#/cart?key=[hidden]", "/#/cart"),
        ("/?x-vercel-protection-bypass=abc", "/?x-vercel-protection-bypass=[hidden]", "/"),
        ("/?X-Amz-Signature=abc", "/?X-Amz-Signature=[hidden]", "/"),
        (f"/?t={JWT}", "/?t=[hidden]", "/"),
    ],
)
def test_a_secret_is_hidden_or_dropped_and_the_rest_stays(given, hidden, without):
    assert (hidden_address(given), address_without_secrets(given)) == (hidden, without)
    assert (hidden_address(hidden), address_secrets(hidden)) == (hidden, [])


@pytest.mark.parametrize(
    "query",
    ["page=2", "key=color", "code=US", "author=someone12", "keyword=shoes2026", "bypass=true", "id=3f2504e0-4f89-11d3-9a0c-0305e82c3301"],
)  # fmt: skip
def test_what_picks_the_page_stays_readable(query):
    assert hidden_address(f"/?{query}") == address_without_secrets(f"/?{query}") == f"/?{query}"
