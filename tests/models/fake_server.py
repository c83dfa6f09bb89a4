"""A model's server on loopback, which misbehaves as a test tells it to."""

import itertools
import json
import random
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_SEEDS = itertools.count(step=1000)  # For requests that bring none.


def text_of(body):
    return json.dumps(body.get("messages", body.get("prompt")))


def choices(body, count=None, seed=None):
    """Like vLLM: choice i uses seed + i. The reply is mostly "bad" while the prompt says "rude"."""
    made = []
    for index in range(body.get("n", 1) if count is None else count):
        draws = random.Random((body.get("seed", next(_SEEDS)) if seed is None else seed) + index)
        is_bad = draws.random() < (0.9 if "rude" in text_of(body) else 0.05)
        text = f"{'bad' if is_bad else 'fine'} #{draws.getrandbits(48)}"
        content = {"message": {"role": "assistant", "content": text}}
        made.append(
            {"finish_reason": "stop", **(content if "messages" in body else {"text": text})}
        )
    return made


def reply(made):
    usage = {"prompt_tokens": 10, "completion_tokens": 2 * len(made)}
    return 200, {"choices": made, "usage": {**usage, "total_tokens": sum(usage.values())}}


def normal(body):
    return reply(choices(body))


def response(text, *items, **fields):
    """A reply of the Responses API."""
    said = [{"type": "message", "content": [{"type": "output_text", "text": text}]}] * bool(text)
    usage = {"input_tokens": 10, "output_tokens": 2}
    return 200, {"output": [*said, *items], "error": None, "usage": usage, **fields}


def message(text, *blocks, **fields):
    """A reply of Anthropic's API."""
    said = [{"type": "text", "text": text}] * bool(text)
    usage = {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 2}
    return 200, {"content": [*said, *blocks], "stop_reason": "end_turn", "usage": usage, **fields}


def error(status, message, code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


class FakeServer:
    """`behave(body)` returns a status, JSON, bytes or a stream of them, and perhaps headers."""

    def __init__(self, behave=normal):
        self.behave = behave
        self.bodies, self.paths, self.keys, self.headers = [], [], [], []
        self.choices_sent = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, path, sent, body):
        with self._lock:
            self.bodies.append(body)
            self.paths.append(path)
            self.headers.append(sent)
            self.keys.append(sent["x-api-key"] or sent.get("Authorization", "").split(" ")[-1])
        status, content, *headers = self.behave(body)
        with self._lock:
            self.choices_sent += len(content.get("choices", ())) if type(content) is dict else 0
        data = content if isinstance(content, bytes | Iterator) else json.dumps(content).encode()
        return status, data, dict(*headers)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, data, headers = self.server.fake.answer(self.path, self.headers, body)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        if isinstance(data, bytes):
            self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.writelines([data] if isinstance(data, bytes) else data)

    def log_message(self, *arguments):
        pass
