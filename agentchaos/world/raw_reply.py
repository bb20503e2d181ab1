"""Telling whether a body that a custom fault wrote is the model's reply, or is no reply at all."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from agentchaos.errors import UsageError
from agentchaos.faults.base import ModelTurn
from agentchaos.json_values import strings_in

# Where the dialects keep a reply's words, and the name of a tool that it calls.
_TEXT_KEYS = ("content", "text", "delta")
_NAME_KEY = "name"


def holds_reply(body: str, turn: ModelTurn) -> bool:
    """Raises UsageError if it holds some other reply, which the history could not record."""
    found: dict[str, list[str]] = defaultdict(list)
    for document in _documents(body):
        for path, text in strings_in(document):
            found[path.rpartition(".")[2]].append(text)
    texts, names = ["".join(found[key]) for key in _TEXT_KEYS], found[_NAME_KEY]
    if turn.calls:
        whole = all(call.name in names for call in turn.calls)
    else:
        whole = bool(turn.text) and not names and any(turn.text in text for text in texts)
    broken_off = all(turn.text.startswith(text) for text in texts) and set(names) <= {c.name for c in turn.calls}
    if not (whole or broken_off):
        raise UsageError("a fault's `body` holds another reply; set `turn.text` and `turn.calls` to what it says")
    return whole


def _documents(body: str) -> Iterator[object]:
    """The body as JSON, or else the events of a stream."""
    try:
        yield json.loads(body)
    except ValueError:
        for line in body.splitlines():
            with suppress(ValueError):
                yield json.loads(line.removeprefix("data:"))
