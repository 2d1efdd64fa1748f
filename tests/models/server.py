"""A loopback server that answers as Gemini or as an OpenAI-compatible server, whichever is asked.

    with ModelServer(lambda prompt: "a reply") as server:
        ...  # run with server.spec as the model; server.requests holds what it was sent

Given a list instead of a function, it gives those answers in order and then repeats the last.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Say:
    """A reply. `finish` is stop, length, safety, blocked_prompt, or a word to pass on as it is."""

    text: str | None
    finish: str = "stop"
    thought: str | None = None
    usage: bool = True
    delay: float = 0.0


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = "failed"
    headers: dict = field(default_factory=dict)
    details: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """These bytes as the body of a 200. If `length` promises more, the connection then closes."""

    body: bytes
    length: int | None = None


DROP = object()
"""Close the connection without an answer."""

INPUT, OUTPUT, THOUGHTS, CACHED = 100, 20, 7, 64


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        if "messages" in self.body:
            return "\n".join(message["content"] for message in self.body["messages"])
        return "".join(part["text"] for content in self.body["contents"] for part in content["parts"])


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script, *, keep_requests=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.spec = f"openai:fake@{self.url}/v1"
        self.requests = []
        self.closing = threading.Event()
        self._script = script if callable(script) else list(script)
        self._keep, self._lock = keep_requests, threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, request):
        with self._lock:
            if self._keep:
                self.requests.append(request)
            if callable(self._script):
                return self._script(request.prompt)
            return self._script.pop(0) if len(self._script) > 1 else self._script[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        answer = Say(answer) if isinstance(answer, str) else answer
        if answer is DROP or (isinstance(answer, Say) and self.server.closing.wait(answer.delay)):
            self.close_connection = True
        elif isinstance(answer, Raw):
            self._send(200, answer.body, {"Content-Length": answer.length or len(answer.body)})
            self.close_connection = answer.length is not None
        elif isinstance(answer, Fail):
            error = {"code": answer.status, "message": answer.message, **answer.details}
            self._send(answer.status, json.dumps({"error": error}).encode(), answer.headers)
        else:
            write = _gemini if self.path.endswith(":generateContent") else _openai
            self._send(200, json.dumps(write(answer)).encode(), {})

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def _openai(say):
    finish = "content_filter" if say.finish in ("safety", "blocked_prompt") else say.finish
    message = {"role": "assistant", "content": say.text, "reasoning_content": say.thought}
    usage = {
        "prompt_tokens": INPUT,
        "completion_tokens": OUTPUT + THOUGHTS,
        "total_tokens": INPUT + OUTPUT + THOUGHTS,
        "prompt_tokens_details": {"cached_tokens": CACHED},
    }
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "fake",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage if say.usage else None,
    }


def _gemini(say):
    parts = [{"text": say.thought, "thought": True}] if say.thought else []
    parts += [] if say.text is None else [{"text": say.text}]
    candidate = {"finishReason": "MAX_TOKENS" if say.finish == "length" else say.finish.upper()}
    candidate |= {"content": {"role": "model", "parts": parts}} if parts else {}
    blocked = say.finish == "blocked_prompt"
    body = {"promptFeedback": {"blockReason": "SAFETY"}} if blocked else {"candidates": [candidate]}
    usage = {
        "promptTokenCount": INPUT,
        "candidatesTokenCount": OUTPUT,
        "thoughtsTokenCount": THOUGHTS,
        "cachedContentTokenCount": CACHED,
    }
    return body | ({"usageMetadata": usage} if say.usage else {})
