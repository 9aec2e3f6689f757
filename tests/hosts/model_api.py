"""Stands in on loopback for the model APIs of Anthropic, OpenAI and Google, from a script."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    tool: str
    arguments: dict | str  # text, for a tool of Codex's that takes no JSON
    namespace: str | None = None


class ModelApi(ThreadingHTTPServer):
    """Each request that offers tools takes the next of `script`: a `Call`, or text.

    The others, such as a host's request for a title or a summary, are answered with `aside`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.aside, self.requests = [], "Refund rounding", []
        self.prompt_tokens = []  # what the next chat completions report, to cause a compaction

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_step(self, request):
        if not request.get("tools"):
            return self.aside
        self.requests.append(request)
        return self.script.pop(0) if self.script else "Nothing more."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        if api is None:
            self.send_error(404)
            return
        whole, events = api(self.server.next_step(request), uuid.uuid4().hex[:24])
        if api is _chat and self.server.prompt_tokens:
            count = self.server.prompt_tokens.pop(0)
            events[-1]["usage"] = {"prompt_tokens": count, "completion_tokens": 1}
        is_stream = request.get("stream") or "stream" in path
        body = "".join(map(_event, events)) if is_stream else json.dumps(whole)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _anthropic(step, id):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step.tool, "input": {}}
        filled, stop = {"input": step.arguments}, {"stop_reason": "tool_use"}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
        filled, stop = {"text": step}, {"stop_reason": "end_turn"}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "stand-in"}
    message |= {"content": [], "usage": usage}
    return message | stop | {"content": [block | filled]}, [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(step, id):
    if not isinstance(step, Call):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "input": step.arguments}
    else:
        item = {"type": "function_call", "arguments": json.dumps(step.arguments)}
    if isinstance(step, Call):
        item |= {"call_id": f"call_{id}", "name": step.tool, "namespace": step.namespace}
    response = {"id": f"resp_{id}", "output": [item]}
    return response, [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _chat(step, id):
    message, reason = {"role": "assistant", "content": step}, "stop"
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{id}", "type": "function", "function": function}
        message, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    head = {"id": id, "model": "stand-in", "created": 1}
    return head | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}, [
        head | {"choices": [{"index": 0, "delta": message}]},
        head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]


def _gemini(step, id):
    part = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    whole = {"candidates": [candidate], "responseId": id, "usageMetadata": {"totalTokenCount": 20}}
    return whole, [whole]


_APIS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    "enerateContent": _gemini,
}
