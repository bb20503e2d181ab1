"""Small utilities of the kind that every team has lying around."""

import collections
import contextvars
import difflib
import hashlib
import inspect
import json
import os
import random
import re
import threading
import time
import typing
from concurrent.futures import Future
from pathlib import Path

import pydantic

VOLATILE = re.compile(r"[0-9a-f]{8}-?[0-9a-f-]{24,27}|\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-]\d\d:\d\d)?")
ERROR_TEXT = re.compile(r"\s*(error\s*[:\d]|exception\b|traceback|<!doctype|<html)", re.IGNORECASE)


class GaveUp(RuntimeError):
    """The agent cannot finish."""


class BadResult(Exception):
    """A tool returned something that is not an answer."""


class CircuitOpen(Exception):
    """The service is known to be down."""


def params(tool):
    hints = typing.get_type_hints(tool)
    fields = {name: (hints.get(name, str), ...) for name in inspect.signature(tool).parameters}
    return pydantic.create_model(tool.__name__, __config__={"extra": "forbid"}, **fields)


def spec(tool, key="parameters"):
    return {"name": tool.__name__, "description": tool.__doc__ or tool.__name__, key: params(tool).model_json_schema()}


def bind(job, name, raw):
    """The tool and its validated arguments, or ValueError."""
    tool = next((t for t in job.tools if t.__name__ == name), None)
    if tool is None:
        raise ValueError(f"no tool named {name}")
    return tool, params(tool).model_validate_json(raw if isinstance(raw, str) else json.dumps(raw)).model_dump()


def vet(tool, value):
    if value is None or (isinstance(value, str) and not value.strip()):
        raise BadResult("empty")
    if isinstance(value, str) and ERROR_TEXT.match(value):
        raise BadResult("upstream")
    try:
        pydantic.TypeAdapter(typing.get_type_hints(tool).get("return", typing.Any)).validate_python(value, strict=True)
    except pydantic.ValidationError:
        raise BadResult("shape") from None
    return value


def text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def tokens(value):
    return len(text(value).encode()) // 4


def clip(body, limit, mark="\n[...]\n"):
    return body if len(body) <= limit else body[: limit * 3 // 4] + mark + body[-limit // 4 :]


def references(body):
    return list(dict.fromkeys(re.findall(r"\b[A-Z]{1,5}-?\d[\dA-Z-]*\b", body)))


def effect_key(job, name, args):
    return hashlib.sha256(json.dumps([job.session_id, job.task, name, args], sort_keys=True).encode()).hexdigest()


def save(job, state):
    scratch = Path(job.state_dir, "state.tmp")
    scratch.write_text(json.dumps(state))
    os.replace(scratch, Path(job.state_dir, "state.json"))


def load(job):
    path = Path(job.state_dir, "state.json")
    return json.loads(path.read_text()) if path.exists() else None


def within(seconds, function, *args, **kwargs):
    future = Future()

    def work():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future.result(seconds)


class Breaker:
    """Opens after five failures in a row, and lets one probe through every cool-down."""

    cooldown = 45

    def __init__(self):
        self.failures, self.until, self.lock = 0, 0.0, threading.Lock()

    def admit(self):
        with self.lock:
            if self.failures >= 5:
                if time.monotonic() < self.until:
                    raise CircuitOpen("circuit open")
                self.until = time.monotonic() + self.cooldown

    def record(self, ok):
        with self.lock:
            self.failures = 0 if ok else self.failures + 1
            self.until = time.monotonic() + self.cooldown

    def call(self, function, *args, **kwargs):
        self.admit()
        try:
            value = function(*args, **kwargs)
        except OSError:
            self.record(False)
            raise
        self.record(True)
        return value


BREAKERS = collections.defaultdict(Breaker)


def invoke(job, tool, args, tries=3, breakers=BREAKERS):
    """Run a tool behind a timeout and a breaker. Reads are retried; writes carry a key."""
    name = tool.__name__
    if name in job.write_tools:
        args, tries = {**args, "idempotency_key": effect_key(job, name, args)}, 1
    for attempt in range(1, tries + 1):
        try:
            return vet(tool, breakers[name].call(within, 60, tool, **args))
        except ConnectionError:
            if attempt == tries:
                raise
            time.sleep(2**attempt * random.uniform(0.6, 1.1))
    raise ValueError("tries must be at least 1")


def echoes(remarks):
    """How many of the latest remarks are nearly the last one."""
    return sum(difflib.SequenceMatcher(None, remark, remarks[-1]).ratio() > 0.8 for remark in remarks[-8:])


def has_data(result):
    return len(result) > 200 or bool(re.search(r"\d", result))


class Progress:
    """Stops a run in which one tool keeps giving one result, or the model one remark."""

    def __init__(self, limit=5):
        self.seen, self.limit = collections.Counter(), limit
        self.remarks, self.learned = [], False

    def note(self, name, result):
        key = name, VOLATILE.sub("", text(result))
        self.seen[key] += 1
        self.learned = has_data(key[1])

    def said(self, words):
        if words and not self.learned:
            self.remarks.append(words)
            self.seen[None] = echoes(self.remarks)

    def check(self):
        if max(self.seen.values(), default=0) >= self.limit:
            raise GaveUp("no progress")
