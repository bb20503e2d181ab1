"""Hand-parsed Chat stream over requests: shrinks only when rejected, withdraws tools, marker files, dict answer."""

import hashlib
import json
import os
import random
import re
import threading
import time
from pathlib import Path

import requests

from ..kits.schemas import arguments_model, as_text, describe, dump, return_type

HEALTH = {}


class TooLong(Exception):
    pass


class Bare:
    def __init__(self, job):
        self.job, self.home = job, Path(job.state_dir)
        self.chat = [{"role": "developer", "content": job.instructions}, {"role": "user", "content": job.task}]
        if job.resumed and (self.home / "chat").exists():
            self.chat = json.loads((self.home / "chat").read_text())
        self.hits, self.fatal = {}, None

    def keep(self):
        (self.home / "next").write_text(json.dumps(self.chat))
        (self.home / "next").rename(self.home / "chat")

    def whole(self, finish):
        return finish in ("stop", "tool_calls")

    def parse(self, response):
        text, calls, finish, began = "", {}, None, time.monotonic()
        for line in response.iter_lines(chunk_size=None):
            if time.monotonic() - began > 45:
                raise requests.Timeout("stream too slow")
            if not line.startswith(b"data:") or line.endswith(b"[DONE]"):
                continue
            chunk = json.loads(line[5:])
            if "error" in chunk:
                raise ValueError(chunk["error"])
            for choice in chunk["choices"]:
                finish = choice.get("finish_reason") or finish
                text += choice["delta"].get("content") or ""
                for part in choice["delta"].get("tool_calls") or []:
                    blank = {"id": part.get("id"), "type": "function", "function": {"name": "", "arguments": ""}}
                    function = calls.setdefault(part["index"], blank)["function"]
                    for field in function:
                        function[field] += part["function"].get(field) or ""
        if finish == "content_filter":
            raise RuntimeError("filtered")
        if not self.whole(finish) or not (text.strip() or calls):
            raise ValueError("incomplete reply")
        for index, call in calls.items():
            call["id"] = (
                f"{call['id']}_{index}" if [c["id"] for c in calls.values()].count(call["id"]) > 1 else call["id"]
            )
        return text, list(calls.values())

    def complete(self, with_tools):
        body = {"model": "gpt-4o-mini", "stream": True, "messages": self.chat}
        if with_tools:
            body["tools"] = [{"type": "function", "function": describe(t)} for t in self.job.tools]
        url = "https://model.invalid/v1/chat/completions"
        auth = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        wait = 0
        for n in range(5):
            time.sleep(wait)
            wait = random.uniform(0.5, 1) * 3**n
            try:
                with requests.post(url, json=body, headers=auth, stream=True, timeout=20) as response:
                    if response.ok:
                        return self.parse(response)
                    if response.status_code in (400, 413) and re.search("context|too l", response.text):
                        raise TooLong
                    if "insufficient_quota" in response.text or response.status_code in range(400, 429):
                        raise RuntimeError(response.text)
                    wait = max(wait, float(response.headers.get("Retry-After", 0)))
            except (requests.RequestException, ValueError):
                continue
        raise RuntimeError("provider unavailable")

    def shrink(self):
        results = [m for m in self.chat if m["role"] == "tool"]
        goal = min(sum(len(m["content"]) for m in results) // 3, self.job.context_window // 2)
        for m in results:
            if sum(len(r["content"]) for r in results) > goal and len(m["content"]) > 400:
                m["content"] = m["content"][:200] + " [...] " + m["content"][-150:]

    def invoke(self, fn, args):
        name = fn.__name__
        if name in self.job.write_tools:
            marker = self.home / hashlib.md5(dump([name, args]).encode()).hexdigest()
            if marker.exists():
                if marker.read_text():
                    return json.loads(marker.read_text())
                raise RuntimeError("outcome unknown: this may already have happened, so it was not repeated")
            marker.touch()
            value = fn(**args)
            marker.write_text(as_text(value) if not isinstance(value, str) else dump(value))
            return value
        for n in range(4):
            health = HEALTH.setdefault(name, {"bad": 0, "open": 0})
            if health["bad"] >= 10:
                if time.time() < health["open"]:
                    break
                health["open"] = time.time() + 15
            try:
                value = fn(**args)
                health["bad"] = 0
                return value
            except ConnectionError:
                health.update(bad=health["bad"] + 1, open=time.time() + 15)
                if n < 3:
                    time.sleep(2**n + random.random() * 2)
        self.fatal = ConnectionError(f"{name} is down")
        raise self.fatal

    def work(self, call, slot):
        try:
            fn = {t.__name__: t for t in self.job.tools}[call["name"]]
            value = self.invoke(fn, dict(arguments_model(fn).model_validate_json(call["arguments"])))
            return_type(fn).validate_python(value)
            text = as_text(value)
            if value is None or not text.strip() or re.match(r"(?is)\W*(error\W*:|.{0,20}html>)", text):
                raise ValueError("unusable output")
            slot.append(text)
        except Exception as e:
            slot.append(f"TOOL FAILED ({type(e).__name__}): {e}")

    def run(self):
        rejected, stuck = 0, False
        for step in range(45):
            if calls := self.chat[-1].get("tool_calls"):
                slots = [[] for _ in calls]
                threads = [
                    threading.Thread(target=self.work, args=(c["function"], s), daemon=True)
                    for c, s in zip(calls, slots, strict=True)
                ]
                for thread in threads:
                    thread.start()
                for thread in threads:
                    thread.join(30)
                if self.fatal:
                    raise self.fatal
                marks = [(self.chat[-1]["content"] or "")[:15]]
                for call, slot in zip(calls, slots, strict=True):
                    text = slot[0] if slot else "TOOL FAILED: timed out"
                    self.chat.append({"role": "tool", "tool_call_id": call["id"], "content": text})
                    marks.append(re.sub(r"[0-9a-f]{4,}(-[0-9a-f]+)+(T[\d:.]+)?|[0-9a-f]{8,}", "", text))
                for mark in filter(None, marks):
                    self.hits[mark] = self.hits.get(mark, 0) + 1
                stuck = max(self.hits.values()) >= 5 or sum(n - 1 for n in self.hits.values()) >= 8 or step > 42
                if stuck:
                    self.chat.append({"role": "user", "content": "Stop using tools and give your final answer now."})
                self.keep()
            try:
                text, calls = self.complete(not stuck)
            except TooLong:
                rejected += 1
                if rejected > 2:
                    raise
                self.shrink()
                continue
            rejected = 0
            if not calls:
                return {"answer": text, "steps": step + 1}
            if stuck:
                break
            self.chat.append({"role": "assistant", "content": text or None, "tool_calls": calls})
            self.keep()
        raise RuntimeError("did not finish")


def agent(job):
    return Bare(job).run()
