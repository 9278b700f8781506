"""A scripted model server on loopback. It speaks each provider's protocol."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.protocols import Says, encode


@dataclass
class Raw:
    """An HTTP response, as it is to be sent."""

    status: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted failure"}})
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return "\n".join(str(message["content"]) for message in self.body["messages"])


def chat(text, *, finish="stop", usage=(100, 50), **more_usage):
    message = {"role": "assistant", "content": text}
    body = {
        "id": "chat-1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }
    if usage:
        tokens = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        body["usage"] = {**tokens, "total_tokens": sum(usage), **more_usage}
    return Raw(200, body)


class ScriptedServer:
    """Gives its replies in turn, and repeats the last. A reply may be a function of the request."""

    def __init__(self, *replies):
        self.requests, lock, outer = [], threading.Lock(), self

        # A submission's label is asked for apart from the script; by default it is refused, free.
        self.labels, self.label_requests = Raw(400), []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                if "Label the change" in str(body):
                    outer.label_requests.append(request)
                    return self.answer(request, outer.labels)
                with lock:
                    reply = replies[min(len(outer.requests), len(replies) - 1)]
                    outer.requests.append(request)
                return self.answer(request, reply)

            def answer(self, request, reply):
                reply = reply(request) if callable(reply) else reply
                if not isinstance(raw := reply, Raw):
                    says = reply if isinstance(reply, Says) else Says(reply)
                    kind, body = encode(says, self.path, request.body.get("stream"))
                    raw = Raw(200, body, {"Content-Type": kind})
                data = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
                self.send_response(raw.status)
                headers = {"Content-Type": "application/json", "Content-Length": len(data)}
                for name, value in {**headers, **raw.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a client that was killed on purpose
        self.port = self._server.server_port
        self.host = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.host}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def flags(self):
        return ["--model", "scripted", "--base-url", self.url]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def block(search, replace, path=None):
    named = f"{path}\n" if path else ""
    return f"{named}<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


def whole(text, path=None):
    named = f"{path}\n" if path else ""
    return f"{named}```\n{text.rstrip()}\n```\n"
