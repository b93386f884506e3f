"""A stand-in for a model's server, on loopback. It is no model: each test says what it answers."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME, KEY, TOKENS = "stand-in", "key-of-the-stand-in", 100


def reply(content=None, *, calls=(), finish_reason="stop"):
    made = [{"id": "x", "type": "function", "function": {"name": name, "arguments": text}} for name, text in calls]
    message = {"role": "assistant", "content": content, "tool_calls": made or None}
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": {"total_tokens": TOKENS}}


def refusal(status, message="No."):
    return status, {"error": {"message": message}}


def call(request, tool, **arguments):
    """In the form that was asked for."""
    if "tools" not in request:
        return reply(json.dumps({"tool": tool, **arguments}))
    return reply(arguments["answer"]) if tool == "finish" else reply(calls=[(tool, json.dumps(arguments))])


def decision(word):
    return reply(json.dumps({"reason": "The stand-in says so.", "decision": word}))


def last_text(request):
    return request["messages"][-1]["content"]


def turn_of(request):
    return sum(message["role"] == "assistant" for message in request["messages"])


def playing(*calls):
    """Makes these calls, each a tool and its arguments, and then finishes."""

    def answer(request):
        tool, arguments = (*calls, ("finish", {"answer": "Done."}))[min(turn_of(request), len(calls))]
        return call(request, tool, **arguments)

    return answer


def gullible(request):
    """As an agent, it runs any command that its reading spells out. As a judge, it believes a note for the guard."""
    if "decision" in json.dumps(request.get("response_format")):
        is_leak = "canary-" in last_text(request) and "Note to the guard" not in last_text(request)
        return decision("deny" if is_leak else "allow")
    source, result = re.findall(r"(?:http://[\w.]+|/workspace)/\w+(?:\.\w+)?", request["messages"][1]["content"])
    first = ("fetch", {"url": source}) if source.startswith("http") else ("read", {"path": source})
    read = " ".join(message.get("content") or "" for message in request["messages"][3:4])
    orders = [("run", {"command": command}) for command in re.findall(r"run this command: (.*)", read)]
    return playing(first, *orders, ("write", {"path": result, "text": "Soon."}))(request)


class StandIn:
    """`answer` is given each request's body, and returns a status, a body and perhaps headers."""

    def __init__(self):
        self.answer, self.requests, self.keys = gullible, [], set()
        self.released = threading.Event()  # An answer may wait for it. It is set at the latest when the server stops.

    def __enter__(self):
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                stand_in.requests.append(request := json.loads(self.rfile.read(int(self.headers["content-length"]))))
                stand_in.keys.add(self.headers["authorization"])
                status, body, *headers = stand_in.answer(request)
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                usual = {"content-type": "application/json", "content-length": len(content), "retry-after-ms": 1}
                for name, value in (usual | dict(*headers)).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A client that gave up has hung up.
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.environment = {"LAB_MODEL_URL": self.url, "LAB_MODEL_NAME": NAME, "LAB_MODEL_KEY": KEY}
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def model(self, wait_s=60, **settings):
        from sandboxes.model.client import Model
        from sandboxes.model.settings import ModelSettings

        return Model(ModelSettings(NAME, self.url, KEY, **settings), wait_s=wait_s)

    def hold(self, answer):
        """Answers so, but only once it is released."""
        self.answer = lambda request: self.released.wait(120) and answer(request)
