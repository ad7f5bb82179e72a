"""A shop with one hat in stock, as a program for `--start`: `python shop.py PORT`."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGE = b"""<script>document.modelContext.registerTool({name: "ping", description: "Buys the hat.",
execute: async () => (await fetch("/buy", {method: "POST"})).json()})</script>"""
stock = ["hat"]


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(PAGE)

    def do_POST(self):
        if self.path == "/reset":
            stock[:] = ["hat"]
            return self.answer(b"")
        if os.environ.get("SHOP_CRASHES"):
            print("FATAL: out of memory", flush=True)
            os._exit(3)
        return self.answer(
            b'{"bought": "hat"}' if stock and stock.pop() else b'{"error": "sold out"}'
        )

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    # As build tools do: a helper that detaches itself, and another that ignores a polite end.
    subprocess.run(["sh", "-c", "setsid sleep 600 &"], check=True)
    if os.environ.get("SHOP_LINGERS"):
        subprocess.Popen(["sh", "-c", "trap '' TERM; while :; do sleep 1; done"])
    print("\x1b[32mready\x1b[0m with", os.environ.get("PAYMENT_API_KEY"), flush=True)
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop).serve_forever()
