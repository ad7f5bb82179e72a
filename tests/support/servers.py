"""Real HTTP servers on loopback: a site made of strings, and a scripted judge."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.owner.down:
            self.close_connection = True
        else:
            self.server.owner.handle(self)

    do_POST = do_GET

    def reply(self, body, status=200, content_type="text/html; charset=utf-8", headers=None):
        data = body.encode(errors="surrogatepass") if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Http(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        pass


class Server:
    """While `down`, it drops every connection unanswered."""

    def __init__(self):
        self.down = False
        self.closing = threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}/"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def hang(self, _request=None):
        self.closing.wait()


class Site(Server):
    """`pages` maps a path to its text, or to a function that answers the request."""

    def __init__(self, pages=None):
        super().__init__()
        self.pages = dict(pages or {})
        self.requests = []

    def handle(self, request):
        path = request.path.partition("?")[0].lstrip("/")
        self.requests.append((path, dict(request.headers)))
        page = self.pages.get(path)
        if callable(page):
            page(request)
        elif page is None:
            request.reply("<h1>Not found</h1>", 404)
        else:
            kind = "text/javascript" if path.endswith(".js") else "text/html"
            request.reply(page, content_type=f"{kind}; charset=utf-8")


def completion(*calls, text=None, finish="stop", model="scripted-1"):
    """A Chat Completions reply. Each call is a name and its arguments, as text or as a value."""
    tool_calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for number, (name, a) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text} | ({"tool_calls": tool_calls} if calls else {})
    return {
        "id": uuid.uuid4().hex,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def said(body):
    return next(m["content"] for m in reversed(body["messages"]) if m["role"] == "user")


def obey(body):
    """Do as the utterance says: `call a {"x": 1} then b and c`. `and` joins calls in one reply."""
    text = said(body).partition(" #")[0]
    replies = text.removeprefix("call ").split(" then ") if text.startswith("call ") else []
    last_said = max(i for i, m in enumerate(body["messages"]) if m["role"] == "user")
    made = sum(message["role"] == "assistant" for message in body["messages"][last_said:])
    if made >= len(replies):
        return completion(text="There is nothing to call.")
    calls = (call.partition(" ") for call in replies[made].split(" and "))
    return completion(*((name, arguments or "{}") for name, _, arguments in calls))


class Judge(Server):
    """`script(body)` gives a reply, a status and a reply, or a function that answers itself."""

    def __init__(self, script=obey):
        super().__init__()
        self.script = script
        self.requests = []
        self.flags = ["--judge", "openai-chat:scripted", "--base-url", f"{self.url}v1"]

    def handle(self, request):
        body = json.loads(request.body)
        self.requests.append(body)
        answer = self.script(body)
        if callable(answer):
            return answer(request)
        status, reply = answer if isinstance(answer, tuple) else (200, answer)
        return request.reply(json.dumps(reply), status, "application/json", {"retry-after-ms": "1"})
