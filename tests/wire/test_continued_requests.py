"""A request is read from where the last one ended, which must never change how it reads."""

import gc
import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from agentchaos.wire import find_wire

ANTHROPIC = {
    "path": "/v1/messages",
    "text": lambda text: {"type": "text", "text": text},
    "call": lambda id: {"type": "tool_use", "id": id, "name": "look", "input": {}},
    "result": lambda id: {"type": "tool_result", "tool_use_id": id, "content": "found"},
}
BEDROCK = {
    "path": "/model/claude/converse",
    "text": lambda text: {"text": text},
    "call": lambda id: {"toolUse": {"toolUseId": id, "name": "look", "input": {}}},
    "result": lambda id: {"toolResult": {"toolUseId": id, "content": [{"text": "found"}]}},
}


def requests(dialect, rng):
    """Mostly longer than the last, and now and then rewritten, cut short or malformed."""
    turns, system = [], "Be brief."
    for number in range(400):
        said = {"role": "user", "content": [dialect["text"](f"Question {number}")]}
        call = {"role": "assistant", "content": [dialect["call"](f"c{number}")]}
        result = {"role": "user", "content": [dialect["result"](f"c{number}")]}
        odd = [call], [result], [{"role": "assistant", "content": []}], [{"role": "user", "content": []}], [{}]
        turns = turns + rng.choice([*odd, *[[said], [call, result]] * 12])
        if rng.random() < 0.1:
            turns[rng.randrange(len(turns))] = said
        if rng.random() < 0.1:
            system = rng.choice(["Be brief.", "Be kind."])
        request = {"model": "claude", "max_tokens": 9, "system": [dialect["text"](system)], "toolConfig": {}}
        yield json.dumps(request | {"messages": turns}).encode()
        if rng.random() < 0.2:
            turns = turns[: rng.randrange(3)]


@pytest.mark.parametrize("dialect", [ANTHROPIC, BEDROCK], ids=["anthropic", "bedrock"])
def test_a_request_reads_the_same_after_any_other(dialect):
    def read(body):
        return find_wire(dialect["path"]).read(dialect["path"], {}, body, {}.get)

    def read_in_a_new_thread(body):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(read, body).result()

    bodies = list(requests(dialect, random.Random(0)))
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
