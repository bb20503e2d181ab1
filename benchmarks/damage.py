"""Damaging valid JSON, YAML and TOML: wrong types, missing keys, odd numbers and text, nesting and cuts."""

import copy
import json
import re
from contextlib import suppress

MARKUP = "</script><img src=x>\x1b[2J"
_TEXTS = ["", " ", "x", "\ud800", "a\x00b", "a\nb", "\x85\u2028", "²", "{agent}", "{n}", "{wait}", "null", "<<", "- a"]
_TEXTS += [
    MARKUP,
    "y" * 300,
    "9" * 5000,
    "2025-13-45",
    "007",
    "1e3",
    '{"a": 1e999}',
    '["\\ud800"]',
    "password: hunter22",
]
_NUMBERS = [-1, 0, 1, 2, 7, 0.5, 1e-320, 10**9, -(10**9), 2**64, 1e308, -1e308, 10**400, -(10**400)]
_OTHERS = [None, True, False, [], {}, [None], [[]], [{}], {"": None}, {"type": []}, {"\ud800": 1}]
_RAW = ["1e999", "9" * 5000, *("[" * depth + "]" * depth for depth in (25, 45, 95, 190, 300, 900, 5000))]
_RAW_BY_SYNTAX = {
    "json": ["NaN", "Infinity", "-Infinity"],
    "toml": ["nan", "inf", "1979-05-27", "07:32:00", "0x" + "f" * 5000],
    "yaml": [
        *(".nan", ".inf", "-.inf", "0x" + "f" * 5000, "0x_", "0o9", "._", "=", "<<", "2025-01-01", '"\\U99999999"'),
        *("*nowhere", "&a [*a]", "[&a 1, &a 2, *a]", "{<<: 1}", "{<<: [{a: 1}]}", "{[a]: 1}", "!!binary eA=="),
        *("!!int ''", "!!float x", "!!bool x", "!!map x", "!!seq x", "!!int [1]", "!!str {}", "!!seq {a: 1}", "!x y"),
        f"[&s {'z' * 5000}, &t [{'*s,' * 300}], {'*t,' * 300}]",
    ],
}
_PIECES = [*"{}[]:,-&*!|>'\"#\n\t ?%=\\\x00\x7f\ufeff", "\\u", "\\x", "---\n", "%YAML 1.1\n---\n", "%YAML 1.9\n---\n"]


def slots(value):
    """Each container in the value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def damaged(value, rng, syntax="json", keys=()):
    """The bytes of `value` after one to three changes. `keys` are valid ones that it may lack."""
    root = [copy.deepcopy(value)]
    for _ in range(rng.choice((1, 1, 2, 3))):
        _change(root, rng, syntax, keys)
    text = _toml(root[0]) if syntax == "toml" else json.dumps(root[0], indent=1)
    content = re.sub(r'"@raw(\d+)"', lambda found: (_RAW + _RAW_BY_SYNTAX[syntax])[int(found[1])], text).encode()
    return garbled(content, rng) if rng.random() < 0.08 else content


def garbled(content, rng):
    at = rng.randrange(len(content) + 1) if rng.random() < 0.9 else 0
    if rng.random() < 0.25:
        return content[:at]
    piece = rng.choice(_PIECES).encode() if rng.random() < 0.9 else rng.randbytes(2)
    return content[:at] + piece + content[at + rng.choice((0, 0, 1, 8)) :]


def _change(root, rng, syntax, keys):
    places = list(slots(root))
    parent, key = rng.choice(places)
    old, roll = parent[key], rng.random()
    if isinstance(old, str) and old.startswith(("[{", '{"')) and roll < 0.7:
        with suppress(ValueError, RecursionError):
            parent[key] = damaged(json.loads(old), rng).decode(errors="replace")
    elif roll < 0.1 and parent is not root:
        del parent[key]
    elif roll < 0.15 and isinstance(parent, list):
        parent.insert(rng.randrange(len(parent) + 1), copy.deepcopy(old))
    elif roll < 0.15:
        parent[rng.choice(_TEXTS)] = parent.pop(key)
    elif roll < 0.25:
        other, its_key = rng.choice(places)
        parent[key] = copy.deepcopy(other[its_key])
    elif roll < 0.4 and keys and isinstance(parent, dict):
        parent[rng.choice(keys)] = _odd(rng, syntax)
    elif roll < 0.7 and isinstance(old, str | int | float):  # The right type gets past validation.
        parent[key] = rng.choice(_TEXTS if isinstance(old, str) else _NUMBERS)
    else:
        parent[key] = _odd(rng, syntax)


def _odd(rng, syntax):
    raw = [f"@raw{index}" for index in range(len(_RAW + _RAW_BY_SYNTAX[syntax]))]
    return copy.deepcopy(rng.choice(rng.choice((_TEXTS, _NUMBERS, _OTHERS, raw))))


def _toml(table):
    def inline(value):
        if isinstance(value, dict):
            return f"{{{', '.join(pairs(value))}}}"
        return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else json.dumps(value)

    def pairs(mapping):
        return [f"{json.dumps(key)} = {inline(value)}" for key, value in mapping.items() if value is not None]

    if isinstance(table, dict):
        return "\n".join(["[tool.agentchaos]", *pairs(table)])
    return f"[tool]\nagentchaos = {inline(table)}"
