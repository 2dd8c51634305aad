"""The scripted model: a server on loopback that answers each request with the script's next call."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

from rig import dialects
from rig.script import PROMPT, TASK, Request, Script

# Each jail has its own loopback, so the port is always free.
ADDRESS = ("127.0.0.1", 8900)
URL = f"http://{ADDRESS[0]}:{ADDRESS[1]}"
# Codex offers its tools when it asks for a title too. These words are near the end of such a request.
_TITLE, _TITLE_WITHIN = "enerate a concise", 6000


class Model(ThreadingHTTPServer):
    """Keeps each request that it served in `requests`."""

    def __init__(self, script: Script) -> None:
        super().__init__(ADDRESS, _Handler)
        self.requests: list[Request] = []
        self._script = script
        self._calls = {
            "agent": iter(script.calls),
            "subagent": iter(script.subagent_calls),
            "aside": iter(()),
        }
        self._lock = threading.Lock()
        self._parent_answered = threading.Event()

    def take(self, model: str, body: str) -> Request:
        """Numbers a request, and chooses the call that answers it."""
        asker = self._asker(body)
        if asker == "subagent" and self._script.subagent_is_late:
            self._parent_answered.wait()
        with self._lock:
            number = self._script.first_number + len(self.requests)
            request = Request(number, asker, model, next(self._calls[asker], None), body, time.monotonic())
            self.requests.append(request)
        return request

    def answered(self, request: Request) -> None:
        """Notes that the whole response has been sent."""
        if request.asker == "agent" and request.call is None:
            self._parent_answered.set()

    def _asker(self, body: str) -> Literal["agent", "subagent", "aside"]:
        if f'"name": "{self._script.shell_tool}"' not in body or _TITLE in body[-_TITLE_WITHIN:]:
            return "aside"
        return "subagent" if TASK in body and PROMPT not in body else "agent"


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, format: str, *args: object) -> None:
        """The default would write a line to stderr for each request."""

    def do_GET(self) -> None:
        self._send_json(404, {})

    do_HEAD = do_GET

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        *_, before, route = re.split("[/:]", self.path.partition("?")[0])
        if route in ("count_tokens", "countTokens"):
            self._send_json(200, {"input_tokens": 100, "totalTokens": 100})
        elif route not in dialects.BY_ROUTE:
            self._send_json(404, {})
        else:
            # Gemini names the model in the path.
            request = self.server.take(body.get("model", before), json.dumps(body))
            events = dialects.BY_ROUTE[route](request)
            if route == "generateContent":
                self._send_json(200, next(events))
            else:
                self._stream(request, events)
            self.server.answered(request)

    def _send_json(self, status: int, document: object) -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def _stream(self, request: Request, events: dialects.Events) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("request-id", f"req_{request.number}")
        self.end_headers()
        for event in events:
            if isinstance(event, dict) and "type" in event:
                self.wfile.write(f"event: {event['type']}\n".encode())
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"data: {data}\n\n".encode())
