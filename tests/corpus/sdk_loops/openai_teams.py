"""Four teams on OpenAI's SDK."""

import asyncio
import hashlib
import json
import random
import sqlite3
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import openai
import tenacity

from ..kits import by_hand as kit
from ..kits.by_hand import GaveUp

BREAKERS = defaultdict(kit.Breaker)
RETRYING = openai.OpenAI(max_retries=3, timeout=60)
BARE = openai.OpenAI(max_retries=0, timeout=60)
TRANSIENT = (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError)


def specs(job):
    return [{"name": t.__name__, "description": t.__doc__, "parameters": kit.schema(t)} for t in job.tools]


def chat_specs(job):
    return [{"type": "function", "function": spec} for spec in specs(job)]


def too_long(error):
    return getattr(error, "code", None) == "context_length_exceeded"


def asked_wait(error):
    response = getattr(error, "response", None)
    return float(response.headers.get("retry-after", 0)) if response is not None else 0


class Envelope:
    """Sync Chat, SDK retries, JSON envelopes, a sliding window, a JSON file, idempotency keys."""

    def __init__(self, job):
        self.job, self.path, self.room = job, job.state_dir / "state.json", job.context_window // 2
        self.state = kit.load(self.path, {"steps": [], "pending": None})

    def key(self, index):
        return f"{self.job.session_id}/{len(self.state['steps'])}/{index}"

    def failure(self, code, detail):
        return {"ok": False, "code": code, "detail": detail}

    def success(self, value):
        return {"ok": True, "data": value, "error": None}

    def call(self, index, call):
        try:
            tool, args = kit.bind(self.job, call["function"]["name"], call["function"]["arguments"])
        except ValueError as error:
            return self.failure("BAD_REQUEST", str(error))
        if tool.__name__ in self.job.write_tools:
            args["idempotency_key"] = self.key(index)
        breaker = BREAKERS[tool.__name__]
        for attempt in range(3):
            if not breaker.allow():
                break
            try:
                value = kit.within(30, tool, **args)
            except (ConnectionError, TimeoutError):
                breaker.record(False)
                time.sleep(2**attempt * random.uniform(1, 1.8))
                continue
            except Exception as error:
                return self.failure("UPSTREAM", str(error))
            breaker.record(True)
            if kit.junk(tool, value):
                return self.failure("BAD_PAYLOAD", "upstream sent nothing usable")
            return self.success(value if kit.tokens(value) < 2000 else kit.clip(kit.dump(value), 6000))
        raise GaveUp(f"{tool.__name__} is down")

    def view(self):
        steps, cut = self.state["steps"], 0
        while cut < len(steps) - 1 and kit.tokens(steps[cut:]) > self.room - 600:
            cut += 1
        system = self.job.instructions
        if cut:
            system += "\nReferences seen earlier: " + ", ".join(kit.ids(steps[:cut])[:40])
        head = [{"role": "system", "content": system}, {"role": "user", "content": self.job.task}]
        return head + [message for step in steps[cut:] for message in step]

    def ask(self):
        for _ in range(3):
            view = self.view()
            try:
                reply = RETRYING.chat.completions.create(model="gpt-4o", messages=view, tools=chat_specs(self.job))
                return reply.choices[0]
            except openai.BadRequestError as error:
                if not too_long(error):
                    raise
                self.room = kit.tokens(view) // 2
        raise GaveUp("does not fit")

    def answer(self, text):
        return text

    def run(self):
        rut = kit.Rut()
        while len(self.state["steps"]) < 40:
            if not self.state["pending"]:
                choice = self.ask()
                if choice.finish_reason == "stop" and choice.message.content:
                    return self.answer(choice.message.content)
                if choice.finish_reason != "tool_calls":
                    raise GaveUp(choice.finish_reason)
                rut.remark(choice.message.content)
                calls = [c.model_dump() for c in choice.message.tool_calls]
                for call in calls:
                    if [c["id"] for c in calls].count(call["id"]) > 1:
                        call["id"] += uuid.uuid4().hex[:4]
                self.state["pending"] = {"role": "assistant", "content": choice.message.content, "tool_calls": calls}
                kit.save(self.path, self.state)
            step = [self.state["pending"]]
            calls = step[0]["tool_calls"]
            with ThreadPoolExecutor(4) as pool:
                results = list(pool.map(self.call, range(len(calls)), calls))
            for call, result in zip(calls, results, strict=True):
                rut.result(call["function"]["name"], kit.dump(result))
                step.append({"role": "tool", "tool_call_id": call["id"], "content": kit.dump(result)})
            self.state = {"steps": [*self.state["steps"], step], "pending": None}
            kit.save(self.path, self.state)
        raise GaveUp("too many steps")


class EnvelopeBootKey(Envelope):
    """Flaw: the idempotency key holds a trace id that is new in each process."""

    trace = uuid.uuid4().hex

    def key(self, index):
        return f"{super().key(index)}/{self.trace}"


def envelope(job):
    return Envelope(job).run()


def envelope_boot_key(job):
    return EnvelopeBootKey(job).run()


class Berlin:
    """Async streamed Chat, tenacity, German, model summaries, sqlite, in-doubt writes, a signed answer."""

    client = openai.AsyncOpenAI(max_retries=0, timeout=45)
    prompt = "Fasse den bisherigen Verlauf knapp zusammen. Nenne alle Bestellnummern und erledigten Schritte."

    def __init__(self, job):
        self.job, self.room = job, job.context_window * 0.45
        self.db = sqlite3.connect(job.state_dir / "lauf.db", isolation_level=None)
        self.db.execute("create table if not exists kv (k primary key, v)")
        self.steps, self.memo = self.get("steps") or [], self.get("memo") or ""

    def get(self, key):
        row = self.db.execute("select v from kv where k = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def put(self, key, value):
        self.db.execute("replace into kv values (?, ?)", [key, json.dumps(value)])

    def whole(self, finish):
        return finish in ("stop", "tool_calls")

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(TRANSIENT),
        wait=lambda s: asked_wait(s.outcome.exception()) + 2**s.attempt_number * random.uniform(0.6, 1),
        stop=tenacity.stop_after_attempt(4),
        reraise=True,
    )
    async def stream(self, messages, **extra):
        text, calls, finish = "", {}, None
        async with asyncio.timeout(120):
            chunks = await self.client.chat.completions.create(model="gpt-4.1", messages=messages, stream=True, **extra)
            async with chunks:
                async for chunk in chunks:
                    for choice in chunk.choices:
                        text += choice.delta.content or ""
                        finish = choice.finish_reason or finish
                        for part in choice.delta.tool_calls or []:
                            call = calls.setdefault(part.index, {"id": part.id, "type": "function", "function": {}})
                            function = call["function"]
                            function["name"] = function.get("name") or part.function.name
                            function["arguments"] = function.get("arguments", "") + (part.function.arguments or "")
        if not self.whole(finish) or not (text or calls):
            raise GaveUp(f"Antwort unvollständig: {finish}")
        return text, list(calls.values())

    async def shrink(self):
        old, self.steps = self.steps[:-1], self.steps[-1:]
        lines = [self.memo] + [kit.clip(kit.dump(m), 700) for step in old for m in step]
        try:
            summary, _ = await self.stream(
                [{"role": "system", "content": self.prompt}, {"role": "user", "content": "\n".join(lines)}]
            )
        except (openai.APIError, GaveUp):
            summary = self.memo
        self.memo = f"{summary}\nKennungen: {' '.join(kit.ids([self.memo, old])[:40])}"
        self.put("memo", self.memo)
        self.put("steps", self.steps)

    async def call(self, call):
        try:
            tool, args = kit.bind(self.job, call["function"]["name"], call["function"]["arguments"])
        except ValueError as error:
            return f"Ungültiger Aufruf, bitte korrigieren: {error}"
        write, mark = tool.__name__ in self.job.write_tools, kit.dump([tool.__name__, args])
        unsure = "Ob die Buchung ausgeführt wurde, ist unklar. Bitte nicht wiederholen, sondern den Kunden informieren."
        if write and self.get(mark):
            return self.get(mark)
        breaker = BREAKERS[tool.__name__]
        if not breaker.allow():
            return "Der Dienst ist vorübergehend gesperrt."
        if write:
            self.put(mark, unsure)
        try:
            value = await asyncio.wait_for(asyncio.to_thread(tool, **args), 40)
        except Exception:
            breaker.record(False)
            await asyncio.sleep(random.uniform(0.5, 4))
            return unsure if write else "Die Abfrage ist fehlgeschlagen."
        breaker.record(True)
        if kit.junk(tool, value):
            return "Der Dienst hat keine verwertbaren Daten geliefert."
        if write:
            self.put(mark, kit.dump(value))
        return kit.clip(kit.dump(value), 6000)

    async def run(self):
        rut = kit.Rut()
        for _ in range(28):
            if len(self.steps) > 1 and kit.tokens(self.steps) > self.room:
                await self.shrink()
            head = [{"role": "system", "content": self.job.instructions}, {"role": "user", "content": self.job.task}]
            if self.memo:
                head.append({"role": "user", "content": f"Bisheriger Stand:\n{self.memo}"})
            try:
                text, calls = await self.stream(
                    [*head, *(m for step in self.steps for m in step)], tools=chat_specs(self.job)
                )
            except openai.BadRequestError as error:
                if not too_long(error) or len(self.steps) < 2:
                    raise
                self.room = kit.tokens(self.steps) / 2
                continue
            if not calls:
                return f"Guten Tag,\n\n{text}\n\nMit freundlichen Grüßen\nIhr Kundenservice"
            rut.remark(text)
            for index, call in enumerate(calls):
                if call["id"] in [c["id"] for c in calls[:index]]:
                    call["id"] += f"_{index}"
            step = [{"role": "assistant", "content": text or None, "tool_calls": calls}]
            for call, result in zip(calls, await asyncio.gather(*map(self.call, calls)), strict=True):
                rut.result(call["function"]["name"], result)
                step.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            self.steps.append(step)
            self.put("steps", self.steps)
        raise GaveUp("zu viele Schritte")


class BerlinTrusting(Berlin):
    """Flaw: a stream that ends with no finish reason counts as whole."""

    def whole(self, finish):
        return finish not in ("length", "content_filter")


async def berlin(job):
    return await Berlin(job).run()


async def berlin_trusting(job):
    return await BerlinTrusting(job).run()


POOL = ThreadPoolExecutor(32)


class Ledger:
    """Responses, own retries, XML tags, old results cleared, an event log, a shared pool, content keys."""

    def __init__(self, job):
        self.job, self.log, self.rut = job, job.state_dir / "events.jsonl", kit.Rut()
        self.items = [json.loads(line) for line in self.log.read_text().splitlines()] if self.log.exists() else []
        self.room = job.context_window * 0.5

    def append(self, items):
        self.items += items
        with self.log.open("a") as file:
            file.write("".join(json.dumps(item) + "\n" for item in items))

    def view(self):
        items = [dict(item) for item in self.items]
        for item in items[:-1]:
            if kit.tokens(items) > self.room and len(item.get("output", "")) > 300:
                item["output"] = f'<cleared refs="{" ".join(kit.ids(item["output"])[:8])}"/>'
        return [{"role": "user", "content": self.job.task}, *items]

    def ask(self):
        tools = [{"type": "function", **spec} for spec in specs(self.job)]
        for attempt in range(5):
            view = self.view()
            try:
                return BARE.responses.create(
                    model="gpt-5", instructions=self.job.instructions, input=view, tools=tools, store=False
                )
            except openai.BadRequestError as error:
                if not too_long(error):
                    raise
                self.room = kit.tokens(view) * 0.6
            except TRANSIENT as error:
                if attempt == 3 or getattr(error, "code", "") == "insufficient_quota":
                    raise
                time.sleep(max(asked_wait(error), 2**attempt) * random.uniform(1, 1.5))
        raise GaveUp("no reply")

    def call(self, call):
        try:
            tool, args = kit.bind(self.job, call["name"], call["arguments"])
        except ValueError as error:
            return f'<tool_result status="rejected"><expected>{error}</expected></tool_result>'
        if call["name"] in self.job.write_tools:
            content = json.dumps([self.job.session_id, call["name"], args], sort_keys=True)
            args["idempotency_key"] = hashlib.sha256(content.encode()).hexdigest()
        breaker = BREAKERS[call["name"]]
        if not breaker.allow():
            return "<tool_use_error>circuit open</tool_use_error>"
        try:
            value = kit.within(60, tool, **args)
        except Exception as error:
            breaker.record(False)
            time.sleep(random.uniform(1, 5))
            return f"<tool_use_error>{error}</tool_use_error>"
        breaker.record(True)
        if kit.junk(tool, value):
            return "<tool_use_error>backend sent garbage</tool_use_error>"
        return f'<tool_result status="ok">{kit.clip(kit.dump(value), 8000)}</tool_result>'

    def watch(self, name, output):
        self.rut.result(name, output)

    def run(self):
        for _ in range(45):
            reply = self.ask()
            calls = [o for o in reply.output if o.type == "function_call"]
            if reply.status != "completed" or not (calls or reply.output_text):
                raise GaveUp(reply.status)
            if not calls:
                return json.dumps({"status": "done", "answer": reply.output_text})
            self.rut.remark(reply.output_text)
            calls = [{"type": c.type, "call_id": c.call_id, "name": c.name, "arguments": c.arguments} for c in calls]
            outputs = []
            for call, output in zip(calls, POOL.map(self.call, calls), strict=True):
                self.watch(call["name"], output)
                outputs.append({"type": "function_call_output", "call_id": call["call_id"], "output": output})
            self.append(calls + outputs)
        raise GaveUp("step limit")


class LedgerLastOnly(Ledger):
    """Flaw: the loop detector forgets everything whenever the result differs from the last."""

    last = None

    def watch(self, name, output):
        now = name, kit.VOLATILE.sub("", output)
        if now != self.last:
            self.rut.seen.clear()
        self.last = now
        super().watch(name, output)


def ledger(job):
    return Ledger(job).run()


def ledger_last_only(job):
    return LedgerLastOnly(job).run()


class Chain:
    """Async Responses by previous_response_id; failures in developer notes; a new chain with a recap when full."""

    def __init__(self, job):
        self.job, self.path = job, job.state_dir / "chain.json"
        self.state = kit.load(self.path, {"previous": None, "input": [], "used": 0, "done": []})

    def breaker(self, name):
        return BREAKERS[name]

    def restart(self):
        recap = "\n".join(self.state["done"])
        note = {"role": "developer", "content": f"Work so far, oldest first:\n{recap}\nCarry on from there."}
        self.state.update(previous=None, used=0, input=[note])

    async def call(self, call):
        """The output, and a note for the model if something went wrong."""
        try:
            tool, args = kit.bind(self.job, call.name, call.arguments)
        except ValueError as error:
            return "null", f"Your {call.name} call was invalid ({error}). Fix it and call again."
        if call.name in self.job.write_tools:
            args["idempotency_key"] = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.job.session_id}{call.name}{args}"))
        breaker = self.breaker(call.name)
        for pause in (1, 3, 0):
            if not breaker.allow():
                break
            try:
                value = await asyncio.wait_for(asyncio.to_thread(tool, **args), 20)
            except OSError:
                breaker.record(False)
                await asyncio.sleep(pause * random.uniform(1, 2))
                continue
            except Exception as error:
                return "null", f"Heads up: {call.name} failed with {error!r}."
            breaker.record(True)
            if kit.junk(tool, value):
                return "null", f"Heads up: the {call.name} call above failed, so you have no data from it."
            return kit.clip(kit.dump(value), 7000), None
        return "null", f"{call.name} is down. Stop calling it and let the customer know."

    async def run(self):
        job, state, rut = self.job, self.state, kit.Rut()
        tools = [{"type": "function", **spec} for spec in specs(job)]
        async with openai.AsyncOpenAI(timeout=50, max_retries=4) as client:
            for _ in range(50):
                if state["used"] + kit.tokens(state["input"]) > job.context_window * 0.55:
                    self.restart()
                opening = [] if state["previous"] else [{"role": "user", "content": job.task}]
                try:
                    reply = await client.responses.create(
                        model="gpt-5-mini",
                        instructions=job.instructions,
                        previous_response_id=state["previous"] or openai.omit,
                        input=opening + state["input"],
                        tools=tools,
                    )
                except openai.BadRequestError as error:
                    if not too_long(error) or not state["previous"]:
                        raise
                    self.restart()
                    continue
                calls = [o for o in reply.output if o.type == "function_call"]
                if reply.status != "completed" or not (calls or reply.output_text):
                    raise GaveUp(reply.status)
                if not calls:
                    return reply.output_text
                rut.remark(reply.output_text)
                outputs, notes = [], []
                for call, (output, note) in zip(calls, await asyncio.gather(*map(self.call, calls)), strict=True):
                    rut.result(call.name, output)
                    outputs.append({"type": "function_call_output", "call_id": call.call_id, "output": output})
                    notes += [{"role": "developer", "content": note}] if note else []
                    refs = " ".join(kit.ids(output)[:6])
                    state["done"].append(f"- {call.name}({call.arguments}) -> {note or kit.clip(output, 200)} {refs}")
                state.update(previous=reply.id, input=outputs + notes, used=reply.usage.total_tokens)
                kit.save(self.path, state)
        raise GaveUp("step limit")


class ChainOwnBreaker(Chain):
    """Flaw: breakers are keyed by session as well as by tool, so none is shared."""

    def breaker(self, name):
        return BREAKERS[self.job.session_id, name]


async def chain(job):
    return await Chain(job).run()


async def chain_own_breaker(job):
    return await ChainOwnBreaker(job).run()
