"""A chat API on loopback, standing in for a paid one."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, request))
        answer = self.server.answer(request["messages"][0]["content"])
        if self.path.endswith("/messages"):
            reply = {"content": [{"type": "text", "text": answer}]}
        else:
            reply = {"choices": [{"message": {"role": "assistant", "content": answer}}]}
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body or json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def chat_server(answer, *, status=200, body=None):
    """Serves `answer(prompt)` in both OpenAI's and Anthropic's format, and records requests."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), ChatHandler)
    server.answer, server.status, server.body, server.requests = answer, status, body, []
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
