"""Counting tokens as today's tokenisers do, near enough, with nothing to download."""

import string
from operator import mul

from agentchaos.history import History, ModelRequest, RunStarted
from agentchaos.message import WireMessage

_MESSAGE_OVERHEAD = 4
# Each byte of UTF-8 becomes one character that names its kind. A character's first byte tells its script.
_KINDS = {
    b"a": string.ascii_letters.encode(),
    b"0": string.digits.encode(),
    b".": string.punctuation.encode() + b"\n",
    b"^": (*range(0xC2, 0xE0), 0xE1),  # Accented letters, Greek, Cyrillic, Hebrew, Arabic.
    b"~": (0xE0,),  # Thai and the scripts of India.
    b"#": range(0xE2, 0xF8),  # Chinese, Japanese, Korean, symbols.
}
_KIND_OF_BYTE = b"".join(next((kind for kind, held in _KINDS.items() if byte in held), b" ") for byte in range(256))
# A tokeniser splits where the kind changes, and within long runs. The weights follow o200k_base.
_WEIGHTS = {
    b"a": 0.05,
    b" a": 0.84,
    b".a": 0.6,
    b"0a": 0.9,
    b"0": 0.25,
    b" 0": 1.5,
    b".0": 0.8,
    b"a0": 0.7,
    b".": 0.6,
    b"^": 0.33,
    b"~": 0.5,
    b"#": 0.68,
}


def count_tokens(text: str) -> int:
    kinds = b" " + text.encode(errors="replace").translate(_KIND_OF_BYTE)
    tokens = sum(map(mul, map(kinds.count, _WEIGHTS), _WEIGHTS.values()))
    # Even a run of one character takes a token now and then.
    return int(max(tokens, len(text) / 8) + 0.99)


def message_tokens(message: WireMessage) -> int:
    tokens = _MESSAGE_OVERHEAD + count_tokens(message.text)
    for call in message.calls:
        tokens += count_tokens(call.name + call.arguments)
    return tokens


def fixed_tokens(history: History) -> int:
    """What an agent's prompt and tools take: its first request for a step, less the user's words."""
    task = ""
    for event in history:
        if isinstance(event, RunStarted):
            task = event.task
        elif isinstance(event, ModelRequest) and event.purpose == "main":
            return max(0, event.tokens - count_tokens(task))
    return 0
