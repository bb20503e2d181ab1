"""A request is read from where the last one ended, which must never change how it reads."""

import gc
import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from agentchaos.wire import find_wire

# For each dialect: a user's words, a call, its result, and an empty reply.
TURNS = {
    "/v1/messages": lambda id: (
        {"role": "user", "content": id},
        {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "look", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": "found"}]},
        {"role": "assistant", "content": []},
    ),
    "/model/claude/converse": lambda id: (
        {"role": "user", "content": [{"text": id}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": id, "name": "look", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": id, "content": [{"text": "found"}]}}]},
        {"role": "assistant", "content": []},
    ),
    "/v1/chat/completions": lambda id: (
        {"role": "user", "content": id},
        {"role": "assistant", "tool_calls": [{"id": id, "function": {"name": "look", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": id, "content": "found"},
        {"role": "assistant", "content": None},
    ),
    "/v1beta/models/gemini-2.5-flash:generateContent": lambda id: (
        {"role": "user", "parts": [{"text": id}]},
        {"role": "model", "parts": [{"functionCall": {"id": id, "name": "look", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": id, "name": "look", "response": {}}}]},
        {"role": "model", "parts": []},
    ),
}


def requests(path, rng):
    """Mostly longer than the last, and now and then rewritten, cut short or malformed."""
    turns, prompt = [], "Be brief."
    for number in range(300):
        said, call, result, empty = TURNS[path](f"c{number}")
        turns = turns + rng.choice([[call], [result], [empty], [{}], *[[said], [call, result]] * 10])
        if rng.random() < 0.1:
            turns[rng.randrange(len(turns))] = said
        if rng.random() < 0.1:
            prompt = rng.choice(["Be brief.", "Be kind."])
        system = [{"type": "text", "text": prompt}]
        request = {"model": "claude", "max_tokens": 9, "system": system, "systemInstruction": {"parts": system}}
        yield json.dumps(request | {"toolConfig": {}, "messages": turns, "contents": turns}).encode()
        if rng.random() < 0.2:
            turns = turns[: rng.randrange(3)]


@pytest.mark.parametrize("path", TURNS)
def test_a_request_reads_the_same_after_any_other(path):
    def read(body):
        return find_wire(path).read(path, {}, body, {}.get)

    def read_in_a_new_thread(body):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(read, body).result()

    bodies = list(requests(path, random.Random(0)))
    in_turn = [read(body) for body in bodies]
    assert in_turn == [read_in_a_new_thread(body) for body in bodies]
    continued = [new for old, new in pairwise(in_turn) if set(map(id, old.messages)) & set(map(id, new.messages))]
    assert {new.flaw is None for new in continued} == {True, False}


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_reading_leaves_the_collector_as_it_was(switch):
    switch()
    find_wire("/v1/messages").read("/v1/messages", {}, b"{", {}.get)
    collecting = gc.isenabled()
    gc.enable()
    assert collecting == (switch is gc.enable)
