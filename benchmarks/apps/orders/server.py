"""An order desk: python server.py PORT [DAYS_AHEAD]. Log in as ann, with the password "demo"."""

import html
import json
import secrets
import sqlite3
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

HERE = Path(__file__).parent
DAYS_AHEAD = int([*sys.argv, 0][2])
PRICES = {"lamp": 24.5, "desk": 180, "chair": 65}
SEED = [
    ("ord_1001", "Acme", "lamp", 2, "open"),
    ("ord_1002", "Birch", "desk", 1, "open"),
    ("ord_1003", "Acme", "chair", 4, "closed"),
    ("ord_1004", "Cobalt", "chair", 6, "open"),
]
SCHEMA = """
DROP TABLE IF EXISTS orders;
DROP TABLE IF EXISTS callbacks;
CREATE TABLE orders (id, customer, item, quantity, total, status, priority, created_at, closed_at);
CREATE TABLE callbacks (customer, minutes);
"""
LOGIN = """<form method="post" action="/login">
<input name="user"><input name="password" type="password"><button>Log in</button></form>"""

db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
db.row_factory = sqlite3.Row
lock = threading.Lock()
csrf_tokens = {"test-session-of-ann": secrets.token_urlsafe(24)}


def sql(statement, *values):
    with lock:
        return [dict(row) for row in db.execute(statement, values)]


def now(days_ago=0):
    return (datetime.now(UTC) - timedelta(days=days_ago - DAYS_AHEAD)).isoformat()


def insert(key, customer, item, quantity, status="open", days_ago=0):
    total = PRICES[item] * quantity
    row = (key, customer, item, quantity, total, status, "normal", now(days_ago), None)
    sql("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)


def reset():
    with lock:
        db.executescript(SCHEMA)
    for age, row in enumerate(SEED):
        insert(*row, days_ago=9 - age)


def find(key):
    return next(iter(sql("SELECT * FROM orders WHERE id = ?", key)), None)


def graphql(query, variables):
    if "setPriority" in query:
        key, priority = variables["id"], variables["priority"]
        sql("UPDATE orders SET priority = ? WHERE id = ?", priority, key)
        return {"setPriority": {"id": key, "priority": priority}}
    totals = "SELECT count(*) AS orders, sum(total) AS revenue FROM orders WHERE status = ?"
    return {"stats": sql(totals, variables["status"])[0]}


class Handler(BaseHTTPRequestHandler):
    def send(self, body, status=200, kind="text/html", headers=()):
        if not isinstance(body, str):
            body, kind = json.dumps(body), "application/json"
        data = body.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def redirect(self, where, *headers):
        self.send("", 303, headers=[("Location", where), *headers])

    def page(self, content, csrf):
        layout = (HERE / "layout.html").read_text()
        self.send(layout.replace("{{content}}", content).replace("{{csrf}}", csrf))

    def route(self):
        url = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_json = "json" in self.headers.get("Content-Type", "")
        body = json.loads(raw or "{}") if is_json else dict(parse_qsl(raw))
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get("sid")
        csrf = csrf_tokens.get(cookie and cookie.value)
        sent = self.headers.get("X-CSRF-Token") or body.get("csrf")

        match self.command, *url.path.strip("/").split("/"):
            case "POST", "reset":
                reset()
                self.send({"ok": True})
            case "POST", "collect":
                self.send({"ok": True})
            case "POST", "login" if body == {"user": "ann", "password": "demo"}:
                sid = secrets.token_hex(16)
                csrf_tokens[sid] = secrets.token_urlsafe(24)
                self.redirect("/", ("Set-Cookie", f"sid={sid}; HttpOnly; Path=/"))
            case _, "login":
                self.send(LOGIN)
            case _ if not csrf:
                self.redirect("/login")
            case method, *_ if method != "GET" and sent != csrf:
                self.send({"error": "Bad CSRF token"}, 403)
            case method, "api", "orders", *rest:
                self.orders([method, *rest], dict(parse_qsl(url.query)), body)
            case "POST", "graphql":
                self.send({"data": graphql(body["query"], body["variables"])})
            case "POST", "callbacks":
                sql("INSERT INTO callbacks VALUES (?, ?)", body["customer"], int(body["minutes"]))
                self.redirect("/callbacks/latest")
            case "GET", "callbacks", "latest":
                last = sql("SELECT * FROM callbacks")[-1]
                what = f"{html.escape(last['customer'])} in {last['minutes']} minutes"
                self.page(f"<h1>Callback booked: {what}</h1>", csrf)
            case "GET", "" | "support" as name:
                self.page((HERE / f"{name or 'home'}.html").read_text(), csrf)
            case "GET", "app.js":
                self.send((HERE / "app.js").read_text(), kind="text/javascript")
            case _:
                self.send("<h1>Not found</h1>", 404)

    do_GET = do_POST = do_DELETE = route

    def orders(self, request, query, body):
        match request:
            case ["GET"]:
                status = query.get("status", "%")
                rows = sql("SELECT * FROM orders WHERE status LIKE ? ORDER BY created_at", status)
                self.send({"orders": rows, "served_at": time.time()})
            case ["POST"]:
                key = f"ord_{secrets.token_hex(5)}"
                insert(key, body["customer"], body["item"], body["quantity"])
                self.send(find(key), 201)
            case [_, key, *_] if not find(key):
                self.send({"error": f"No order {key}"}, 404)
            case ["GET", key]:
                self.send(find(key))
            case ["POST", key, "close"]:
                sql("UPDATE orders SET status = 'closed', closed_at = ? WHERE id = ?", now(), key)
                self.send({"id": key, "status": "closed"})
            case ["DELETE", key]:
                sql("DELETE FROM orders WHERE id = ?", key)
                self.send({"deleted": key})
            case _:
                self.send({"error": "Not allowed"}, 405)


if __name__ == "__main__":
    reset()
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
