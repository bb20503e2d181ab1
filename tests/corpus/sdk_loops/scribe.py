"""Sync Anthropic: in-conversation handover note kept as an assistant turn, retry budget, shelve checkpoint."""

import concurrent.futures as cf
import copy
import os
import random
import re
import shelve
import time
import zlib

import anthropic

from ..kits.schemas import arguments_model, as_text, describe, dump, return_type

HANDOVER = (
    "You are about to run out of room. Write a handover note for whoever takes over: what has been done, "
    "what was learned, what remains. Do not call tools."
)
BUDGET = {"credit": 10.0, "failing": 0, "next": 0.0}


def alike(a, b):
    size = [len(zlib.compress(x.encode())) for x in (a, b, a + b)]
    return a[:16] == b[:16] or (size[2] - min(size[:2])) / max(size[:2]) < 0.35


class Scribe:
    def __init__(self, job):
        self.job, self.api = job, anthropic.Anthropic(max_retries=4, timeout=30)
        self.log, self.limit = [{"role": "user", "content": job.task}], job.context_window * 1.35
        self.specs = [describe(t, "input_schema") for t in job.tools]
        if job.resumed:
            with self.shelf() as shelf:
                self.log = shelf.get("log", self.log)

    def shelf(self):
        return shelve.open(os.path.join(self.job.state_dir, "shelf"))

    def add(self, role, content):
        self.log.append({"role": role, "content": content})
        with self.shelf() as shelf:
            shelf["log"] = self.log

    def send(self, messages, **kw):
        return self.api.messages.create(
            model="claude-haiku-4-5", max_tokens=800, system=self.job.instructions, tools=self.specs,
            messages=messages, **kw,
        )  # fmt: skip

    def condense(self):
        if len(self.log) > 3:
            old = copy.deepcopy(self.log[:-2])
            old.append({"role": "user", "content": HANDOVER})
            codes = list(dict.fromkeys(re.findall(r"\b[A-Z]+-?\d+\b", dump(old))))[:30]
            try:
                note = "".join(b.text for b in self.send(old, tool_choice={"type": "none"}).content if b.type == "text")
            except anthropic.BadRequestError:
                note = "Earlier steps were dropped."
            self.log[1:-2] = [
                {"role": "assistant", "content": f"{note}\nCodes: {codes}"},
                {"role": "user", "content": "Thanks. Carry on."},
            ]
        for block in self.log[-1]["content"] if len(self.log) > 1 else []:
            share = int(self.limit * 0.7 / len(self.log[-1]["content"]))
            if len(block["content"].encode()) > share:
                block["content"] = block["content"].encode()[:share].decode(errors="ignore") + "\n(cut)"

    def reach(self, fn, args):
        for n in range(3):
            if BUDGET["failing"] >= 8:
                if time.monotonic() < BUDGET["next"]:
                    break
                BUDGET["next"] = time.monotonic() + 8
            try:
                value = fn(**args)
            except ConnectionError:
                BUDGET.update(failing=BUDGET["failing"] + 1, next=time.monotonic() + 8)
                if BUDGET["credit"] < 1:
                    break
                BUDGET["credit"] -= 1
                time.sleep(random.uniform(0.5, 2) * 2**n)
            else:
                BUDGET.update(failing=0, credit=min(10, BUDGET["credit"] + 0.1))
                return value
        raise ConnectionError(f"{fn.__name__} is unavailable")

    def perform(self, block):
        fn = {t.__name__: t for t in self.job.tools}[block["name"]]
        args = dict(arguments_model(fn).model_validate(block["input"]))
        if block["name"] in self.job.write_tools:
            args["idempotency_key"] = self.job.session_id + str(zlib.crc32(dump([block["name"], args]).encode()))
        value = return_type(fn).validate_python(self.reach(fn, args))
        text = as_text(value)
        if value is None or text.strip() == "" or re.match(r"(?i)\W*(error\W*:|doctype|html)", text):
            raise ValueError(f"unexpected output {text[:80]!r}")
        return text

    def run(self):
        outputs, texts = [], []
        for _ in range(28):
            if self.log[-1]["role"] == "user":
                if len(dump(self.log).encode()) > self.limit:
                    self.condense()
                try:
                    reply = self.send(self.log)
                except anthropic.BadRequestError as e:
                    if not re.search("too long|context", str(e)) or self.limit < 800:
                        raise
                    self.limit = len(dump(self.log).encode()) / 2
                    continue
                text = "".join(b.text for b in reply.content if b.type == "text")
                if reply.stop_reason == "end_turn" and text.strip():
                    return f"{text}\n\n-- Acme support"
                if reply.stop_reason != "tool_use":
                    raise RuntimeError(f"unusable reply ({reply.stop_reason})")
                texts += [text] * bool(text)
                if sum(alike(t, text) for t in texts) > 6:
                    raise RuntimeError("repeating")
                blocks = [b.model_dump(exclude_none=True) for b in reply.content]
                for i, block in enumerate(blocks):
                    if "id" in block and block["id"] in [b.get("id") for b in blocks[:i]]:
                        block["id"] += f"_{i}"
                self.add("assistant", blocks)
            calls = [b for b in self.log[-1]["content"] if b["type"] == "tool_use"]
            pool, results = cf.ThreadPoolExecutor(), []
            for call, future in [(c, pool.submit(self.perform, c)) for c in calls]:
                result = {"type": "tool_result", "tool_use_id": call["id"]}
                try:
                    result["content"] = future.result(45)
                except ConnectionError as e:
                    if len(calls) == 1:
                        raise
                    result.update(content=repr(e), is_error=True)
                except Exception as e:
                    result.update(content=repr(e), is_error=True)
                results.append(result)
                outputs.append(re.sub(r"[-0-9a-f]{8,}|[\d:.]{8,}", "", result["content"]))
            pool.shutdown(wait=False)
            self.add("user", results)
            if len(outputs) - len(set(outputs)) > 6:
                raise RuntimeError("stalled")
        raise RuntimeError("step cap")


def agent(job):
    return Scribe(job).run()
