"""A Chat Completions server on loopback that owes nothing to the simulator."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}]}


def saying(*pieces, finish="stop"):
    """A piece may be a function, which is called between the pieces of a stream."""
    return {"pieces": pieces, "finish": finish}


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None:
            return
        streamed = request.get("stream") and not isinstance(reply, int)
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        if isinstance(reply, int):
            self.wfile.write(b'{"error": {"message": "not now"}}')
            return
        pieces, finish = reply.get("pieces", ()), reply.get("finish", "tool_calls")
        calls = [{**call, "index": n} for n, call in enumerate(reply.get("tool_calls", ()))]
        said = {"role": "assistant", **({"tool_calls": calls} if calls else {})}
        self.name = f"chatcmpl-{uuid.uuid4().hex}"
        if not streamed:
            message = {**said, "content": "".join(pieces) or None}
            self.wfile.write(self._body("chat.completion", message=message, finish_reason=finish))
            return
        self._chunk(said)
        for piece in pieces:
            piece() if callable(piece) else self._chunk({"content": piece})
        if finish:
            self._chunk({}, finish)
            self.wfile.write(b"data: [DONE]\n\n")

    def _chunk(self, delta, finish=None):
        self.wfile.write(b"data: %s\n\n" % self._body("chat.completion.chunk", delta=delta, finish_reason=finish))

    def _body(self, kind, **choice):
        body = {"id": self.name, "object": kind, "created": 1, "model": "m", "choices": [{"index": 0, **choice}]}
        return json.dumps(body).encode()

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """`answer` gives a request's reply, an HTTP status, or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []

    def plays(self, *replies):
        replies = list(replies)
        self.answer = lambda request: replies.pop(0)

    def handle_error(self, *_):
        """Clients are killed and cancelled on purpose."""


@contextmanager
def serving():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        yield provider
        provider.shutdown()
