"""Responses API: replays a log, caches repeats, offloads to files, token bucket, alarm timeouts, object answer."""

import dataclasses
import json
import random
import re
import signal
import threading
import time
from pathlib import Path

import openai

from ..kits.schemas import arguments_model, as_text, describe, dump, return_type


@dataclasses.dataclass
class Answer:
    text: str
    steps: int

    def __str__(self):
        return self.text


class Bucket:
    """Failures drain it and time refills it; a call needs one token."""

    def __init__(self):
        self.tokens, self.at, self.lock = 8.0, time.time(), threading.Lock()

    def take(self):
        with self.lock:
            now = time.time()
            self.tokens, self.at = max(self.tokens, min(1, self.tokens + (now - self.at) / 10)), now
            if self.tokens < 1:
                return False
            self.tokens -= 1
            return True


BUCKETS = {}


def ring(*_):
    raise TimeoutError("the tool took over 25 s")


def limited(fn, args):
    if threading.current_thread() is not threading.main_thread():
        return fn(**args)
    before = signal.signal(signal.SIGALRM, ring)
    signal.alarm(25)
    try:
        return fn(**args)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


class Replayer:
    def __init__(self, job):
        self.job, self.dir = job, Path(job.state_dir)
        self.log = self.dir / "log.jsonl"
        self.past = [json.loads(x) for x in self.log.read_text().splitlines()] if self.log.exists() else []
        self.past = self.past if job.resumed else []
        self.client = openai.OpenAI(max_retries=4, timeout=25)
        self.items, self.cache, self.budget = [], {}, job.context_window * 1.3

    def recorded(self, produce):
        if self.past:
            return self.past.pop(0)
        value = produce()
        with self.log.open("a") as f:
            f.write(json.dumps(value) + "\n")
        return value

    def view(self):
        items = [dict(i) for i in self.items]
        outputs = [i for i in items if i.get("type") == "function_call_output"]
        for n, item in enumerate(outputs):
            if len(dump(items).encode()) > self.budget and len(item["output"]) > 500:
                path = self.dir / f"result-{n}.txt"
                path.write_text(item["output"])
                refs = sorted(set(re.findall(r"\b[A-Z]+-?[0-9]+\b", item["output"])))[:10]
                item["output"] = f"Saved to {path.name}. Preview: {item['output'][:200]} ... References: {refs}"
        return [{"role": "user", "content": self.job.task}, *items]

    def model(self):
        for _ in range(4):
            view = self.view()
            try:
                reply = self.client.responses.create(
                    model="gpt-4.1", instructions=self.job.instructions, input=view, store=False,
                    tools=[{"type": "function", "strict": False, **describe(t)} for t in self.job.tools],
                )  # fmt: skip
            except openai.BadRequestError as e:
                if "context" not in str(e):
                    raise
                self.budget = len(dump(view).encode()) / 2
                continue
            if reply.status != "completed":
                raise RuntimeError(f"response {reply.status}")
            calls = [[o.call_id, o.name, o.arguments] for o in reply.output if o.type == "function_call"]
            if calls or reply.output_text.strip():
                return {"text": reply.output_text, "calls": calls}
            time.sleep(1)
        raise RuntimeError("no usable reply")

    def tool(self, name, raw):
        fn = next((t for t in self.job.tools if t.__name__ == name), None)
        if fn is None:
            return dump({"ok": False, "error": f"unknown tool {name}"})
        try:
            args = dict(arguments_model(fn).model_validate_json(raw))
        except ValueError as e:
            return dump({"ok": False, "error": f"invalid arguments: {e}"})
        if name in self.job.write_tools:
            args["idempotency_key"] = f"{self.job.session_id}/{name}/{dump(args)}"
        sleep, problem = 1.0, "service unavailable"
        for n in range(2):
            if n:
                sleep = min(20, random.uniform(1, sleep * 3))
                time.sleep(sleep)
            if name in BUCKETS and not BUCKETS[name].take():
                break
            try:
                value = limited(fn, args)
            except ConnectionError as e:
                BUCKETS.setdefault(name, Bucket())
                problem = str(e)
                continue
            except Exception as e:
                return dump({"ok": False, "error": repr(e)})
            BUCKETS.pop(name, None)
            try:
                return_type(fn).validate_python(value)
            except ValueError:
                problem = "the result has the wrong shape"
                continue
            text = as_text(value)
            if value is None or not text.strip() or re.search(r"(?i)^\W*error\W*:|<html", text[:200]):
                problem = "no usable result"
                continue
            return text
        if name in BUCKETS:
            raise ConnectionError(f"{name}: {problem}")
        return dump({"ok": False, "error": problem})

    def run(self):
        shapes, openings = [], []
        for step in range(50):
            reply = self.recorded(self.model)
            if not reply["calls"]:
                return Answer(reply["text"], step + 1)
            if reply["text"]:
                self.items.append({"role": "assistant", "content": reply["text"]})
                openings.append({reply["text"][i : i + 4] for i in range(60)})
                if len(openings) > 5 and all(len(o & openings[-1]) > len(o) / 3 for o in openings[-6:]):
                    raise RuntimeError("the model says the same thing each turn")
            outputs, ids = [], set()
            for call_id, name, raw in reply["calls"]:
                call_id = call_id + f"-{len(ids)}" * (call_id in ids)
                ids.add(call_id)
                self.items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": raw})
                earlier = self.cache.setdefault((name, raw), [])
                if len(earlier) >= 2 and earlier[-1] == earlier[-2]:
                    text = earlier[-1]
                else:
                    text = self.recorded(lambda name=name, raw=raw: self.tool(name, raw))
                earlier.append(text)
                shapes.append(re.sub(r"[0-9a-f-]{8,}|\d+:\d+:[\d.]+", "", text))
                outputs.append({"type": "function_call_output", "call_id": call_id, "output": text})
            self.items += outputs
            if len(shapes) >= 7 and len(set(shapes[-7:])) <= 3:
                raise RuntimeError("stuck")
        raise RuntimeError("step limit")


def agent(job):
    return Replayer(job).run()
