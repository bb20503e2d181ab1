"""What providers serve beside a conversation: embeddings, a model's details, and APIs that we do not speak."""

import math
import re
from collections import Counter
from collections.abc import Collection
from urllib.parse import urlsplit
from zlib import crc32

from agentchaos.clock.scheduler import Halt
from agentchaos.faults.base import ModelTurn
from agentchaos.history import EMBEDDING, ModelError, ModelReply, ModelRequest
from agentchaos.text import words
from agentchaos.wire import find_wire
from agentchaos.wire.embeddings import EmbeddingRequest, errors_path, read_embedding
from agentchaos.wire.neutral import Conversation, Wire
from agentchaos.wire.reading import Json, Unreadable
from agentchaos.wire.writing import json_response, parse_object
from agentchaos.world.exchange import Head, HttpExchange, HttpRequest
from agentchaos.world.model_faults import Attempt, apply_faults, takes
from agentchaos.world.net.block import host_and_port
from agentchaos.world.tokens import count_tokens
from agentchaos.world.world import World

_MODEL_IN_PATH = re.compile(r"/models?/(.+)(?:/invoke|/invoke-with-response-stream|/predictions|:\w+)$")
_MODEL_INPUTS = {"messages", "message", "prompt", "input", "inputs", "contents", "texts", "documents"}
_IN_COMMON = 0.8
"""The similarity of texts that share no word. It is high, so that a threshold does not leave a search empty."""


def serve_side_request(world: World, request: HttpRequest, agent: int) -> HttpExchange | None:
    body = parse_object(request.body)
    if body is None:
        return None
    if wire := find_wire(errors_path(request.path) or ""):
        try:
            return _embed(world, wire, request, read_embedding(request.path, body), agent)
        except Unreadable as error:
            if "model" in body:
                return _answer(400, {"error": {"message": f"Invalid '{error.where}': expected {error.expected}."}})
    if request.path.endswith("/api/show") and ("model" in body or "name" in body):
        details = {"general.architecture": "llama", "llama.context_length": world.scenario.context_window}
        return _answer(200, {"model_info": details, "capabilities": ["completion", "tools"]})
    return None


def vector(text: str, size: int) -> list[float]:
    """The same for the same text in every run, and nearer for texts that share more words."""
    counts = Counter(crc32(word.encode(errors="replace")) % size for word in words(text))
    length = math.hypot(*counts.values()) or 1
    values = [math.sqrt(_IN_COMMON / size)] * size
    for place, count in counts.items():
        values[place] += (-1) ** place * math.sqrt(1 - _IN_COMMON) * count / length
    length = math.hypot(*values) or 1
    return [round(value / length, 6) for value in values]


def _embed(world: World, wire: Wire, request: HttpRequest, wanted: EmbeddingRequest, agent: int) -> HttpExchange:
    asked = _side_request(request, wire.name, wanted.model, agent)
    asked.role = EMBEDDING
    # An index may take hundreds of requests, which are no steps of the agent's. They are recorded only under fire.
    if any(takes(fault, asked) for fault in world.scenario.faults):
        failures = sum(times for (_, whose), times in world.memory.firings.items() if whose == agent)
        if failures > world.max_requests:
            world.halt("fuse", f"was still going after {failures:,} failed requests", agent)
            raise Halt("the fuse has blown")
        world.record(asked)
        turn = ModelTurn("", [], "aside")
        apply_faults(world, turn, asked, step_number=0)
        if (yield from Attempt(world, wire, request, Conversation(wanted.model), asked).play_failure(turn)):
            return
        world.record(ModelReply(agent=agent, request=asked.seq, move="aside"))
    vectors = [vector(text, wanted.size) for text in wanted.texts]
    yield from _answer(200, wanted.write(vectors, sum(map(count_tokens, wanted.texts))))


def refuse_unspoken(
    world: World, allow_hosts: Collection[str], request: HttpRequest, agent: int | None
) -> HttpExchange | None:
    """Left to the network block, it would be met with advice to let a test reach a real model."""
    body, agent = parse_object(request.body) or {}, agent or 0
    in_path, url = _MODEL_IN_PATH.search(request.path), urlsplit(str(request.url))
    model = in_path[1] if in_path and body else body.keys() & _MODEL_INPUTS and body.get("model")
    # A listener on this machine may be the agent's own.
    host, allowed = url.hostname or "", {host_and_port(entry)[0] for entry in allow_hosts}
    if type(model) is not str or host in {*allowed, "localhost", "127.0.0.1", "::1"}:
        return None
    world.admit(asked := _side_request(request, "", model, agent))
    why = (
        f"agentchaos does not speak the API at {host}{request.path}, which the agent uses for {model}; "
        "for tests, call the model through one of the APIs in docs/providers.md"
    )
    world.record(ModelError(agent=agent, request=asked.seq, problem="unsupported", status=400, message=why))
    return _answer(400, {"message": why, "error": {"message": why}})


def _side_request(request: HttpRequest, dialect: str, model: str, agent: int) -> ModelRequest:
    provider, retry = request.provider(dialect), request.sdk_retry
    return ModelRequest(agent=agent, wire=dialect, provider=provider, model=model, purpose="aside", sdk_retry=retry)


def _answer(status: int, body: Json) -> HttpExchange:
    response = json_response(status, body, {})
    yield Head(status, response.headers, response.chunks[0])
