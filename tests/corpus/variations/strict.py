"""Sync Chat: raises on loops and bad results, summary in a system message, idempotency keys, counting breaker."""

import collections
import difflib
import hashlib
import json
import random
import re
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import openai

from ..kits.schemas import arguments_model, as_text, describe, dump, return_type

NOISE = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+\S*|\b(?:\w+_)?(?=[0-9a-f-]*\d)[0-9a-f-]{8,}\b", re.IGNORECASE)
FAILURE = re.compile(r"\s*(error\s*[:\d]|failed\b|traceback|<!doctype|<html|\{\s*\"error\")", re.IGNORECASE)
LOCK = threading.Lock()
CIRCUITS = collections.defaultdict(lambda: {"failures": 0, "until": 0.0})


class Stop(RuntimeError):
    pass


class Strict:
    repeats, ceiling, workers = 4, 30, 8
    threshold, cooldown, tries, fill, patience = 5, 30, 3, 0.5, 20
    summary_prompt = "Summarize this conversation so far. Keep identifiers."

    def __init__(self, job):
        self.job, self.tools = job, {t.__name__: t for t in job.tools}
        self.client = openai.OpenAI(max_retries=0, timeout=30)
        self.file = Path(job.state_dir) / "strict.json"
        self.state = {"tail": [], "summary": "", "n": 0}
        if job.resumed and self.file.exists():
            self.state = json.loads(self.file.read_text())
        self.window, self.seen, self.texts = job.context_window, collections.Counter(), []

    def save(self):
        self.file.with_suffix(".tmp").write_text(dump(self.state))
        self.file.with_suffix(".tmp").replace(self.file)

    def pause(self, attempt):
        return random.uniform(0, 2 * 2**attempt)

    def key(self, name, args):
        return hashlib.sha256(dump([self.job.session_id, name, args]).encode()).hexdigest()

    def blank(self, value):
        return value is None or (isinstance(value, str) and not value.strip())

    def circuit(self, name):
        return CIRCUITS[name]

    def mark(self, text):
        return NOISE.sub("#", text)

    def alike(self, a, b):
        return difflib.SequenceMatcher(None, a, b, False).ratio() >= 0.85 or a[:24] == b[:24]

    def task(self):
        return self.job.task

    def post(self, **kw):
        for attempt in range(5):
            wait = self.pause(attempt)
            try:
                reply = self.client.chat.completions.create(model="gpt-4o", **kw)
                if getattr(reply, "choices", None):
                    return reply.choices[0]
            except openai.APIStatusError as e:
                if e.code == "insufficient_quota" or (e.status_code < 500 and e.status_code != 429):
                    raise
                wait += float(e.response.headers.get("retry-after", 0))
            except (openai.APIConnectionError, ValueError):
                pass
            if attempt < 4:
                time.sleep(wait)
        raise Stop("the provider is unavailable")

    def messages(self):
        head = [{"role": "system", "content": self.job.instructions}]
        if self.state["summary"]:
            head.append({"role": "system", "content": "Earlier in this conversation: " + self.state["summary"]})
        return [*head, {"role": "user", "content": self.task()}, *self.state["tail"]]

    def size(self):
        return len(dump(self.messages()).encode()) // 3

    def compact(self):
        tail = self.state["tail"]
        cut = max((i for i, m in enumerate(tail) if m["role"] == "assistant"), default=0)
        if cut:
            old = self.state["summary"] + "\n" + "\n".join(dump(m) for m in tail[:cut])
            ids = list(dict.fromkeys(re.findall(r"\b[A-Z]+-?\d+\b", old)))[:40]
            prompt = self.summary_prompt + "\n\n" + old[: self.window * 2]
            text = self.post(messages=[{"role": "user", "content": prompt}]).message.content or ""
            self.state.update(summary=f"{text}\nIdentifiers: {' '.join(ids)}", tail=tail[cut:])
        results = [m for m in self.state["tail"] if m["role"] == "tool"]
        for m in results:
            room = self.window // len(results)
            if len(m["content"].encode()) > room:
                m["content"] = m["content"].encode()[:room].decode(errors="ignore") + " [truncated]"

    def timed(self, fn, args):
        future = Future()

        def work():
            try:
                future.set_result(fn(**args))
            except Exception as e:
                future.set_exception(e)

        threading.Thread(target=work, daemon=True).start()
        return future.result(self.patience)

    def attempt(self, name, args):
        circuit = self.circuit(name)
        for attempt in range(self.tries):
            with LOCK:
                if circuit["failures"] >= self.threshold:
                    if time.monotonic() < circuit["until"]:
                        raise ConnectionError("circuit open")
                    circuit["until"] = time.monotonic() + self.cooldown
            try:
                value = self.timed(self.tools[name], args)
                circuit["failures"] = 0
                return value
            except (ConnectionError, TimeoutError) as e:
                with LOCK:
                    circuit["failures"] += 1
                    circuit["until"] = time.monotonic() + self.cooldown
                if attempt == self.tries - 1 or (isinstance(e, TimeoutError) and name not in self.job.write_tools):
                    raise
                time.sleep(self.pause(attempt))
        return None

    def execute(self, call):
        name = call["function"]["name"]
        if name not in self.tools:
            return f"Error: there is no tool {name}"
        try:
            args = dict(arguments_model(self.tools[name]).model_validate_json(call["function"]["arguments"]))
            if name in self.job.write_tools:
                args["idempotency_key"] = self.key(name, args)
            value = self.attempt(name, args)
        except Exception as e:
            return f"Error: {name} failed: {e!r}"
        if self.blank(value) or FAILURE.match(as_text(value)):
            raise Stop(f"{name} gave an unusable result")
        return_type(self.tools[name]).validate_python(value)
        return as_text(value)

    def run(self):
        empties = rejections = 0
        for _ in range(self.ceiling):
            tail = self.state["tail"]
            if tail and tail[-1].get("tool_calls"):
                calls = tail[-1]["tool_calls"]
                with ThreadPoolExecutor(self.workers) as pool:
                    results = list(pool.map(self.execute, calls))
                for call, text in zip(calls, results, strict=True):
                    tail.append({"role": "tool", "tool_call_id": call["id"], "content": text})
                    self.seen[call["function"]["name"], self.mark(text)] += 1
                self.save()
                if max(self.seen.values()) >= self.repeats:
                    raise Stop("no progress")
            if self.size() > self.window * self.fill:
                self.compact()
            specs = [{"type": "function", "function": describe(t)} for t in self.job.tools]
            try:
                choice = self.post(messages=self.messages(), tools=specs)
            except openai.BadRequestError as e:
                rejections += 1
                if e.code != "context_length_exceeded" or rejections > 3:
                    raise
                self.window = self.size() * 3 // 4
                continue
            message = choice.message
            if choice.finish_reason not in ("stop", "tool_calls") or message.refusal:
                raise Stop(f"incomplete reply: {choice.finish_reason}")
            if not message.tool_calls:
                if (message.content or "").strip():
                    return message.content
                empties += 1
                if empties > 2:
                    raise Stop("empty replies")
                continue
            if message.content:
                if sum(self.alike(t, message.content) for t in self.texts) >= 5:
                    raise Stop("the model repeats itself")
                self.texts.append(message.content)
            calls = []
            for call in message.tool_calls:
                item = call.model_dump()
                if any(c["id"] == item["id"] for c in calls):
                    item["id"] += f"_{len(calls)}"
                calls.append(item)
            self.state["tail"].append({"role": "assistant", "content": message.content, "tool_calls": calls})
            self.save()
        raise Stop("too many steps")


def agent(job):
    return Strict(job).run()
