"""What a model call costs inside the `chaos` fixture, beside the same SDK on a bare in-memory transport.

Run from the checkout: python -m benchmarks.calls [WIRE...]
"""

import gc
import http.client
import io
import multiprocessing
import sys
import time
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import urllib3

from agentchaos import faults
from agentchaos.clock import realtime
from agentchaos.clock.patches import Patches
from agentchaos.hosts.fixture import Chaos
from agentchaos.message import WireCall, WireMessage
from agentchaos.results import result_to_json
from agentchaos.settings import Project
from agentchaos.wire import find_wire
from agentchaos.wire.neutral import WireReply
from tests.wire.clients import CLIENTS
from tests.wire.provider import ASK, LOOKUP, TOOLS, asks_for, result_of

RESULT = '{"order_id": "A1", "status": "shipped", "total": 40, "item": "desk lamp"}'
FAST_MODELS = {"gemini": "gemini-2.5-flash"}  # Takes a history that it did not sign.
# About two seconds of each SDK, so that one full collection does not decide the ratio.
LONG_ROUNDS = {"openai-chat": 5, "openai-responses": 15, "anthropic": 15, "gemini": 1, "bedrock": 6}


@contextmanager
def world():
    with Patches() as patches:
        yield Chaos(patches, Project(), "benchmark").configure(context_window=10**9, max_requests=10**6)


def bare_client(wire):
    """It gives one ready-made reply, with a new call id each time, and never reads the request."""
    ready, count = [], iter(range(10**9))

    def transport(path, headers, body):
        if not ready:
            dialect = find_wire(path)
            call = replace(LOOKUP, id="call_ID")
            ready.append(dialect.write(dialect.read(path, headers, body, {}.get), WireReply("r1", "", (call,))))
        return ready[0]._replace(chunks=[ready[0].chunks[0].replace(b"call_ID", b"call_%d" % next(count))])

    if wire == "bedrock":
        answer_below_urllib3(transport)
        return CLIENTS[wire]()
    client = CLIENTS[wire](transport)
    client.sdk._strict_response_validation = False
    return client


def answer_below_urllib3(transport):
    """For good. Against any server, botocore goes through urllib3's pool and has http.client read the response."""

    def make_request(pool, connection, method, url, *, body, headers, response_conn, **options):
        status, sent_headers, (sent,), _ = transport(url, headers, body)
        lines = [f"{name}: {value}" for name, value in (sent_headers | {"content-length": len(sent)}).items()]
        received = io.BytesIO("\r\n".join((f"HTTP/1.1 {status} OK", *lines, "", "")).encode() + sent)
        raw = http.client.HTTPResponse(SimpleNamespace(makefile=lambda mode: received))
        raw.begin()
        return urllib3.HTTPResponse(
            raw,
            raw.getheaders(),
            status,
            preload_content=False,
            original_response=raw,
            pool=pool,
            connection=response_conn,
        )

    urllib3.HTTPConnectionPool._make_request = make_request


def converse(client, steps, earlier=0, result=RESULT):
    """CPU seconds for `steps` calls, after `earlier` messages."""
    client.model = FAST_MODELS.get(client.wire, client.model)
    messages = [ASK]
    for number in range(earlier // 2):
        call = WireCall(f"call_old{number}", "send_refund", '{"order_id":"A0"}')
        messages += [asks_for(call), result_of(call, RESULT)]
    began = time.process_time()
    for _ in range(steps):
        answer = client.send(messages, TOOLS)
        messages += [answer.as_message(), WireMessage("tool", result, (), answer.calls[0].id)]
    return time.process_time() - began


def take_turns(pipe, wire, ours, earlier):
    """One side, in a process of its own, since a world patches the whole process. Each turn is a conversation."""
    with world() if ours else nullcontext() as chaos:
        if ours:
            chaos.model.step(call="lookup_order", args={"order_id": "A{n}"}, times=10)
        client = CLIENTS[wire]() if ours else bare_client(wire)
        converse(client, 2)  # An SDK builds much on first use.
        gc.collect()
        while pipe.recv():
            pipe.send(converse(client, 10, earlier))


def compare(wire, conversations, earlier):
    """Seconds a call, bare and within one test. The collector is on, as users have it."""
    CLIENTS[wire](lambda *request: None)  # Imported once for both.
    pipes, seconds = [], [0.0, 0.0]
    for ours in (False, True):
        near, far = multiprocessing.Pipe()
        multiprocessing.get_context("fork").Process(target=take_turns, args=(far, wire, ours, earlier)).start()
        far.close()
        pipes.append(near)
    for _ in range(conversations):
        for side, pipe in enumerate(pipes):
            pipe.send(True)
            seconds[side] += pipe.recv()
    for pipe in pipes:
        pipe.send(False)
    return [total / conversations / 10 for total in seconds]


def our_share(steps, result):
    """Of the CPU time, what is spent below the HTTP client. Two long runs would differ more by noise than by us."""
    inside = 0.0
    with world() as chaos, Patches() as patches:
        serve = httpx2.HTTPTransport.handle_request

        def timed(transport, request):
            nonlocal inside
            began = time.process_time()
            response = serve(transport, request)
            inside += time.process_time() - began
            return response

        patches.attribute(httpx2.HTTPTransport, "handle_request", timed)
        chaos.model.step(call="lookup_order", args={"order_id": "A{n}"}, times=steps)
        total = converse(CLIENTS["openai-chat"](), steps, result=result)
    return inside / total, len(result_to_json(chaos.verdict()))


def two_rate_limits(retry_after):
    seconds = []
    for _ in range(20):
        with world() as chaos:
            chaos.inject(faults.RateLimit(retry_after=retry_after, times=2)).model.say("Shipped.")
            client, began = CLIENTS["openai-chat"](retries=2), realtime.monotonic()
            client.send([ASK])
            seconds.append(realtime.monotonic() - began)
    real = sorted(seconds)[10]
    print(f"two 429s, Retry-After {retry_after}: {chaos.seconds:g} simulated s in {real * 1e3:.1f} real ms, ", end="")
    print(f"{2 * retry_after / real:,.0f}x faster than waiting")


def main(wires):
    for wire in wires or CLIENTS:
        for label, earlier, conversations in (("1,000 calls", 0, 100), ("1,000 messages", 1000, LONG_ROUNDS[wire])):
            bare, ours = compare(wire, conversations, earlier)
            print(f"{wire:17}{label:15}bare {bare * 1e3:7.2f} ms a call, ours {ours * 1e3:7.2f} ms: {ours / bare:.2f}x")
            sys.stdout.flush()
    if wires:
        return
    two_rate_limits(2)
    two_rate_limits(30)
    for label, steps, rounds, result in (
        ("300 steps", 300, 1, RESULT),
        ("10 MB of plain text", 2, 5, "lorem ipsum " * 833_334),
        ("10 MB of JSON", 2, 5, f"[{', '.join([RESULT] * 133_334)}]"),
    ):
        share, size = sorted(our_share(steps, result) for _ in range(rounds))[rounds // 2]
        print(f"{label}: our share is {share:.0%}, and the history has {size:,} bytes")


if __name__ == "__main__":
    main(sys.argv[1:])
