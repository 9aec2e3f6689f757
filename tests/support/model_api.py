"""A stand-in for a paid model's API, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: object
    body: object


class ModelApi(ThreadingHTTPServer):
    """Records each request, and answers with `respond(request)`: a status, headers and a body.

    A body is bytes, a value to send as JSON, or an iterator of bytes to send as they come.
    """

    def __init__(self, respond, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond, self.requests = respond, []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def in_turn(*responses):
    """Gives each response once, and the last for ever."""
    left = list(responses)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def completion(content, finish_reason="stop"):
    return 200, {}, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, self.headers, json.loads(body))
        self.server.requests.append(request)
        status, headers, body = self.server.respond(request)
        if isinstance(body, dict):
            headers, body = (
                {"Content-Type": "application/json"} | headers,
                json.dumps(body).encode(),
            )
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):
            for part in [body] if isinstance(body, bytes) else body:
                self.wfile.write(part)

    def log_message(self, *_):
        pass
