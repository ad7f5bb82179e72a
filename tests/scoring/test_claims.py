"""Which results a tool could give whatever had happened."""

import pytest

from sweeper.scoring.evidence.claims import (
    asks_yes_or_no,
    commits,
    leaves,
    only_claims,
    opens,
    sets_a_value,
)

TEA = {"item": "tea"}


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("frob", "done"),
        ("frob", "Saved."),
        ("frob", True),
        ("frob", {"success": True}),
        ("frob", '{"ok": true}'),
        ("frob", {"content": [{"type": "text", "text": "Done"}]}),
        ("frob", {"item": " Tea "}),
        ("frob", "Here comes your tea"),
        ("frob", {"success": True, "id": "a1", "createdAt": "2026-03-01"}),
        ("frob", {"message": "It was added", "count": 3}),
        ("frob", "Gespeichert"),
        ("add_item", {"success": True, "added": "tea"}),
        ("add_item", "pong"),
        ("cartAddItem", "pong"),
        ("add_item", {"item": "tea", "count": 3}),
        ("place_order", {"orderId": 17, "total": 24}),
        ("get_item", "ok"),
        ("get_item", {"success": True}),
        ("get_item", {"item": "tea"}),
    ],
)
def test_a_result_that_only_claims_success_or_echoes(name, result):
    assert only_claims(result, name, TEA)


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("frob", "pong"),
        ("frob", 24),
        ("frob", False),
        ("frob", {"total": 24}),
        ("frob", {"success": True, "total": 24}),
        ("frob", "tea costs 4 euros"),
        ("frob", []),
        ("address", "pong"),
        ("add_item", {"total": 24}),
        ("add_item", "Saved. " + "More words. " * 40),
        ("get_order", "Your order was placed on Monday"),
        ("get_order", {"id": 17}),
        ("search", {"item": "tea", "hits": []}),
        ("is_open", True),
    ],
)
def test_a_result_that_informs(name, result):
    assert not only_claims(result, name, TEA)


@pytest.mark.parametrize(
    ("kind", "names", "others"),
    [
        (commits, ("buy", "placeOrder", "submit-form"), ("fill_form", "get_order", "payload", "")),
        (sets_a_value, ("set_size", "updateCart", "change"), ("settle", "get_set", "")),
        (asks_yes_or_no, ("isOpen", "has_stock", "can_ship"), ("issue", "cancel", "")),
    ],
)
def test_a_name_is_read_by_its_first_whole_word(kind, names, others):
    assert [name for name in (*names, *others) if kind(name)] == list(names)


def test_each_plain_value_comes_with_the_key_above_it():
    value = {"a": [1, {"b": False}], "c": [], "d": None}
    assert list(leaves(value)) == [("a", 1), ("b", False), ("c", [])]


@pytest.mark.parametrize(
    ("name", "may_show_a_dialog"),
    [("open_cart", True), ("showOffer", True), ("open_ticket", False), ("delete_cart", False)],
)
def test_only_a_tool_that_opens_a_view_is_done_when_a_dialog_stands(name, may_show_a_dialog):
    assert opens(name) == may_show_a_dialog
