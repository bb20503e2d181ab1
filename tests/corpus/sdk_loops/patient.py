"""Async streaming Anthropic: nudges then forbids tools, clears old results, journals writes, waits for the probe."""

import asyncio
import json
import os
import random
import re
import time

import anthropic

from ..kits.schemas import arguments_model, as_text, describe, dump, return_type

OUTAGES = {}


def essence(text):
    words = re.findall(r"[\w:.+-]+", text)
    return " ".join(w for w in words if not (len(w) >= 8 and re.search(r"\d", w)))


def trigrams(text):
    return {text[i : i + 3] for i in range(len(text) - 2)}


class Patient:
    single_probe = True

    def __init__(self, job):
        self.job, self.fns = job, {f.__name__: f for f in job.tools}
        self.path = os.path.join(job.state_dir, "patient.json")
        self.turns, self.journal = [{"role": "user", "content": job.task}], {}
        if job.resumed and os.path.exists(self.path):
            with open(self.path) as f:
                self.turns, self.journal = json.load(f)
        self.room = job.context_window * 1.4

    def commit(self):
        with open(self.path + "~", "w") as f:
            json.dump([self.turns, self.journal], f)
        os.replace(self.path + "~", self.path)

    def retry_after(self, seconds):
        return seconds

    def clear(self):
        groups = [t["content"] for t in self.turns[1:] if t["role"] == "user"]
        for group in groups:
            for block in group:
                if block["type"] != "tool_result" or len(dump(self.turns).encode()) <= self.room:
                    continue
                text = block["content"]
                keep = int(self.room / 2 / len(group)) if group is groups[-1] else 160
                if len(text.encode()) > keep + 200:
                    ids = list(dict.fromkeys(re.findall(r"\b[A-Z]{1,5}-?\d+\b", text)))[:8]
                    start = text.encode()[:keep].decode(errors="ignore")
                    block["content"] = f"{start} [rest cleared to save space; it mentioned {', '.join(ids)}]"

    async def once(self, **kw):
        specs = [describe(f, "input_schema") for f in self.job.tools]
        blocks, raw, reason, closed = [], {}, None, False
        stream = await self.client.messages.create(
            model="claude-sonnet-4-5", max_tokens=1024, system=self.job.instructions,
            messages=self.turns, tools=specs, stream=True, **kw,
        )  # fmt: skip
        async with stream:
            async for event in stream:
                if event.type == "content_block_start":
                    blocks.append(event.content_block.model_dump(exclude_none=True))
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    blocks[event.index]["text"] += event.delta.text
                elif event.type == "content_block_delta":
                    raw[event.index] = raw.get(event.index, "") + event.delta.partial_json
                elif event.type == "message_delta":
                    reason = event.delta.stop_reason
                closed = event.type == "message_stop"
        if reason == "refusal":
            raise PermissionError("the model refused")
        if not closed or reason not in ("end_turn", "tool_use") or not blocks:
            raise EOFError("incomplete reply")
        for index, text in raw.items():
            try:
                blocks[index]["input"] = json.loads(text or "{}")
            except ValueError:
                blocks[index]["input"] = {"INVALID_JSON": text}
        return [b for b in blocks if b["type"] != "text" or b["text"].strip()]

    async def ask(self, **kw):
        for n in range(5):
            self.clear()
            delay = 2**n + random.uniform(0, 2**n)
            try:
                async with asyncio.timeout(40):
                    return await self.once(**kw)
            except PermissionError:
                raise
            except Exception as e:
                status = getattr(e, "status_code", 200)
                if n == 4:
                    raise
                if status in (400, 413) and re.search("too long|context|too large", str(e)):
                    self.room = len(dump(self.turns).encode()) * 0.45
                    continue
                if 400 <= status < 500 and status != 429:
                    raise
                if status != 200 and "retry-after" in e.response.headers:
                    delay = self.retry_after(float(e.response.headers["retry-after"]))
                await asyncio.sleep(delay)
        return None

    async def read(self, name, args):
        give_up, hits = time.monotonic() + 90, 0
        while hits < 4 and time.monotonic() < give_up:
            outage = OUTAGES.get(name)
            if outage and time.monotonic() < outage["next"]:
                gap = outage["next"] - time.monotonic()
                await asyncio.sleep(random.uniform(1, 6) if self.single_probe else gap + 0.001)
                continue
            if outage and self.single_probe:
                outage["next"] = time.monotonic() + 25
            hits += 1
            try:
                value = await asyncio.wait_for(asyncio.to_thread(self.fns[name], **args), 20)
            except ConnectionError:
                gap = OUTAGES.get(name, {"gap": 1})["gap"]
                gap = min(gap * 2, 15)
                OUTAGES[name] = {"gap": gap, "next": time.monotonic() + gap}
            else:
                OUTAGES.pop(name, None)
                return value
        raise SystemError(f"{name} is down")

    async def write(self, name, args):
        key = dump([name, args])
        if key not in self.journal:
            self.journal[key] = None
            self.commit()
            self.journal[key] = [await asyncio.wait_for(asyncio.to_thread(self.fns[name], **args), 20)]
            self.commit()
        if self.journal[key] is None:
            raise SystemError(f"{name} may or may not have taken effect; a person must check")
        return self.journal[key][0]

    async def use(self, block):
        out, name = {"type": "tool_result", "tool_use_id": block["id"]}, block["name"]
        try:
            args = dict(arguments_model(self.fns[name])(**block["input"]))
            value = await (self.write if name in self.job.write_tools else self.read)(name, args)
            return_type(self.fns[name]).validate_python(value)
        except SystemError:
            raise
        except Exception as e:
            return {**out, "is_error": True, "content": repr(e)}
        text = "" if value is None else as_text(value).strip()
        if not text or re.match(r"(?i)error:|<(!doctype|html)|\W*error\W*:", text):
            return {**out, "is_error": True, "content": text[:300] or "(no output)"}
        return {**out, "content": text}

    async def run(self):
        known, stale, echo, last = set(), 0, 0, ""
        async with anthropic.AsyncAnthropic(max_retries=0) as self.client:
            for step in range(40):
                force = stale >= 5 or echo >= 5 or step == 39
                if self.turns[-1]["role"] == "user":
                    blocks = await self.ask(**({"tool_choice": {"type": "none"}} if force else {}))
                    text = "".join(b["text"] for b in blocks if b["type"] == "text")
                    calls = [b for b in blocks if b["type"] == "tool_use"]
                    if not calls and text:
                        return text.strip()
                    if force or not calls:
                        break
                    a, b = trigrams(text), trigrams(last)
                    echo = echo + 1 if a and (len(a & b) > 0.6 * len(a | b) or text[:20] == last[:20]) else 0
                    last = text
                    for i, call in enumerate(calls):
                        if call["id"] in [c["id"] for c in calls[:i]]:
                            call["id"] += f"x{i}"
                    self.turns.append({"role": "assistant", "content": blocks})
                    self.commit()
                calls = [b for b in self.turns[-1]["content"] if b["type"] == "tool_use"]
                results = list(await asyncio.gather(*map(self.use, calls)))
                fresh = {essence(r["content"]) for r in results} - known
                known |= fresh
                stale = 0 if fresh else stale + 1
                if stale == 3 or echo == 3:
                    results.append({"type": "text", "text": "You are going round in circles. Try something else."})
                self.turns.append({"role": "user", "content": results})
                self.commit()
        raise RuntimeError("the model would not finish")


async def agent(job):
    return await Patient(job).run()
