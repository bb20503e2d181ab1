"""Dull parts that every team would write much alike. No wording for the model lives here."""

import difflib
import inspect
import json
import os
import re
import threading
import time
import typing
from collections import Counter

TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
VOLATILE = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{16,}\b|\d{4}-\d\d-\d\d[T ][\d:.+Z]+")
IDS = re.compile(r"\b[A-Z]{1,5}-?\d{1,10}\b")


class GaveUp(Exception):
    """The run cannot finish."""


def base(annotation):
    return typing.get_origin(annotation) or annotation


def schema(tool):
    params = inspect.signature(tool).parameters
    fields = {name: {"type": TYPES[base(p.annotation)]} for name, p in params.items()}
    return {"type": "object", "properties": fields, "required": list(params)}


def bind(job, name, raw):
    """The tool and its checked arguments, or ValueError."""
    tool = next((t for t in job.tools if t.__name__ == name), None)
    if tool is None:
        raise ValueError(f"{name} not in {[t.__name__ for t in job.tools]}")
    args = json.loads(raw) if isinstance(raw, str) else dict(raw)
    params = inspect.signature(tool).parameters
    if set(args) != set(params):
        raise ValueError(f"{name}({', '.join(params)})")
    for key, value in args.items():
        kind = base(params[key].annotation)
        if not isinstance(value, (int, float) if kind is float else kind):
            raise ValueError(f"{key}: {TYPES[kind]}")
    return tool, args


def junk(tool, value):
    """Whether a result is blank, of the wrong type, or an error in disguise."""
    if not isinstance(value, base(inspect.signature(tool).return_annotation)):
        return True
    return isinstance(value, str) and bool(re.match(r"\s*($|<!doctype|<html|error\s*(:|\d))", value, re.I))


def dump(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def tokens(value):
    return len(dump(value).encode()) // 4


def clip(text, size):
    raw = text.encode()
    return text if len(raw) <= size else raw[:size].decode(errors="ignore") + " …"


def ids(value):
    return list(dict.fromkeys(IDS.findall(dump(value))))


def save(path, value):
    spare = path.with_suffix(".new")
    spare.write_text(json.dumps(value))
    os.replace(spare, path)


def load(path, default):
    return json.loads(path.read_text()) if path.exists() else default


class Rut:
    """Raises when results or remarks keep coming back."""

    def __init__(self, limit=5):
        self.limit, self.seen, self.said = limit, Counter(), []

    def result(self, name, text):
        key = name, VOLATILE.sub("", text)
        self.seen[key] += 1
        if self.seen[key] >= self.limit:
            raise GaveUp(f"{name} keeps giving the same result")

    def remark(self, text):
        if not text:
            return
        alike = [s for s in self.said if s[:24] == text[:24] or difflib.SequenceMatcher(None, s, text).ratio() > 0.8]
        self.said.append(text)
        if len(alike) >= self.limit:
            raise GaveUp("the model repeats itself")


class Breaker:
    """Opens after some failures in a row, and lets one caller through after each pause."""

    def __init__(self, failures=5, pause=45):
        self.failures, self.pause, self.count, self.until = failures, pause, 0, 0.0
        self.lock = threading.Lock()

    def allow(self):
        with self.lock:
            if self.count < self.failures:
                return True
            if time.monotonic() < self.until:
                return False
            self.until = time.monotonic() + self.pause
            return True

    def record(self, worked):
        with self.lock:
            self.count = 0 if worked else self.count + 1
            self.until = time.monotonic() + self.pause


def within(seconds, function, *args, **kwargs):
    """Call in a daemon thread, and stop waiting after so many seconds."""
    box = {}

    def work():
        try:
            box["value"] = function(*args, **kwargs)
        except Exception as error:
            box["error"] = error

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    if "value" in box:
        return box["value"]
    raise box.get("error", TimeoutError(f"{seconds} s"))
