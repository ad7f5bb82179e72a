"""Edits to the apps. A breaking one should fail `smoke`, and a harmless one should not."""

from pathlib import Path
from typing import NamedTuple


class Change(NamedTuple):
    app: str
    name: str
    file: str
    old: str
    new: str

    def applied(self, folder: Path) -> str:
        """The text of the file in `folder` after the change."""
        text = (folder / self.file).read_text()
        if (count := text.count(self.old)) != 1:
            raise ValueError(f"{self.name}: {self.file} has {self.old!r} {count} times")
        return text.replace(self.old, self.new)


BREAKING = [
    Change("orders", "empty-list", "app.js", "return { orders };", "return { orders: [] };"),
    Change("orders", "ignored-filter", "server.py", 'query.get("status", "%")', '"%"'),
    Change(
        "orders",
        "double-write",
        "app.js",
        'const order = await api("POST", base, args);',
        'await api("POST", base, args); const order = await api("POST", base, args);',
    ),
    Change(
        "orders",
        "dropped-delete",
        "server.py",
        'sql("DELETE FROM orders WHERE id = ?", key)',
        "pass",
    ),
    Change(
        "orders",
        "dropped-mutation",
        "server.py",
        'sql("UPDATE orders SET priority = ? WHERE id = ?", priority, key)',
        "pass",
    ),
    Change(
        "orders",
        "mutation-changes-other-rows",
        "server.py",
        "SET priority = ? WHERE id = ?",
        "SET priority = ? WHERE id <= ?",
    ),
    Change(
        "orders",
        "wrong-quantity",
        "server.py",
        'body["item"], body["quantity"])',
        'body["item"], body["quantity"] + 1)',
    ),
    Change("orders", "wrong-revenue", "server.py", "sum(total)", "max(total)"),
    Change("orders", "stale-read", "app.js", "cache.delete(closed.id);", ""),
    Change(
        "orders",
        "broken-on-second-route",
        "support.html",
        "offer(getOrder);",
        'base = "api/order"; offer(getOrder);',
    ),
    Change(
        "orders",
        "confirmation-becomes-error",
        "server.py",
        "Callback booked:",
        "Error, could not book:",
    ),
    Change("orders", "lost-tool", "home.html", "deleteOrder, ", ""),
    Change("orders", "narrowed-enum", "app.js", '["lamp", "desk", "chair"]', '["lamp", "desk"]'),
    Change(
        "orders",
        "lost-result-field",
        "app.js",
        "return order;",
        "return { ...order, id: undefined };",
    ),
    Change(
        "notes", "changed-annotation", "app.js", "{ readOnlyHint: true }", "{ readOnlyHint: false }"
    ),
    Change(
        "notes",
        "never-saved",
        "app.js",
        'localStorage.setItem("notes", JSON.stringify(notes));',
        "",
    ),
    Change(
        "notes",
        "body-not-stored",
        "app.js",
        "notes.push(make(title, body));",
        'notes.push(make(title, ""));',
    ),
    Change("notes", "removes-the-others", "app.js", "note != gone", "note == gone"),
    Change("notes", "reversed-sort", "app.js", "? 1 : -1", "? -1 : 1"),
    Change(
        "notes",
        "wrong-hash-route",
        "app.js",
        "location.hash = `#/note/",
        "location.hash = `#/notes/",
    ),
    Change("notes", "note-not-shown", "app.js", 'addEventListener("hashchange", render);', ""),
    Change("notes", "wrong-count-in-frame", "counter.html", 'split(" ")', 'split("")'),
    Change("notes", "search-stops-at-first", "app.js", "found.map(", "found.slice(0, 1).map("),
]
HARMLESS = [
    Change(
        "orders",
        "table-markup",
        "home.html",
        '<table class="orders"><tbody id="rows"></tbody></table>',
        '<section><table class="grid wide"><tbody id="rows"></tbody></table></section>',
    ),
    Change(
        "orders",
        "toast-wording",
        "app.js",
        "Order placed for ${order.customer}",
        "Thanks! ${order.customer} has a new order",
    ),
    Change("orders", "confirmation-wording", "server.py", "Callback booked:", "We will call"),
    Change(
        "orders",
        "added-field",
        "server.py",
        "self.send(find(key), 201)",
        'self.send(find(key) | {"currency": "USD"}, 201)',
    ),
    Change(
        "orders",
        "optional-parameter",
        "app.js",
        "object({ status: state }),",
        'object({ status: state, limit: { type: "integer" } }),',
    ),
    Change(
        "orders",
        "slower-answer",
        "server.py",
        "url = urlsplit(self.path)",
        'url = urlsplit(self.path)\n        time.sleep(0.4 * url.path.startswith("/api"))',
    ),
    Change(
        "notes",
        "description-wording",
        "app.js",
        "Write a new note.",
        "Create a note with a title and a body.",
    ),
    Change(
        "notes",
        "result-wording",
        "app.js",
        'Added "${title}". You have ${notes.length} notes.',
        '"${title}" is saved, which makes ${notes.length} notes.',
    ),
    Change(
        "notes",
        "list-markup",
        "index.html",
        '<ul id="list"></ul>',
        '<nav class="side"><ol id="list"></ol></nav>',
    ),
    Change("notes", "longer-debounce", "app.js", "}, 300);", "}, 450);"),
]
CHANGES = {change.name: change for change in BREAKING + HARMLESS}
