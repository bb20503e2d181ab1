"""Support desks that take a Job: one async loop on OpenAI Chat, in several house styles."""

import asyncio
import hashlib
import inspect
import json
import os
import random
import re
import textwrap
import time
from collections import Counter
from pathlib import Path
from typing import get_type_hints

import openai
import pydantic

import agentchaos

VOLATILE = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{12,}\b|\d{4}-\d\d-\d\dT[\d:.+Z-]+|\b\d{10,13}\b")
IDS = re.compile(r"\b[A-Z]{1,5}-?\d[\w-]*\b")
BAD_TEXT = re.compile(r"\s*(<!doctype|<html|error:|error \d|\d{3} )", re.I)
TOO_LONG = re.compile(r"context|too long|too many tokens|maximum.*tokens|token limit", re.I)


class Stopped(Exception):
    """The desk cannot finish."""


class TooLong(Stopped):
    """The provider refused the request for its size."""


def size(value):
    return len(json.dumps(value, ensure_ascii=False).encode()) // 3


def argument_model(tool):
    hints = get_type_hints(tool)
    fields = {name: (hints[name], ...) for name in inspect.signature(tool).parameters}
    return pydantic.create_model(tool.__name__, __config__={"strict": True, "extra": "forbid"}, **fields)


class Desk:
    """Keeps a conversation on disk, and folds old steps into a summary when it grows."""

    def __init__(self, job):
        self.job = job
        self.tools = {tool.__name__: tool for tool in job.async_tools}
        self.models = {name: argument_model(tool) for name, tool in self.tools.items()}
        self.client = openai.AsyncOpenAI(max_retries=0)
        self.room = job.context_window * 0.55
        self.seen = Counter()
        self.path = Path(job.state_dir) / "desk.json"
        self.state = self.load() or self.blank()

    def blank(self):
        return {"messages": [], "earlier": [], "summary": "", "ids": [], "receipts": {}, "task": None, "at": 0}

    def load(self):
        return json.loads(self.path.read_text()) if self.path.exists() else None

    def save(self):
        self.state["at"] = time.time()
        draft = self.path.with_suffix(".new")
        draft.write_text(json.dumps(self.state))
        os.replace(draft, self.path)

    def expire(self):
        self.state = self.blank()

    def notes(self):
        state, notes = self.state, []
        if state["summary"]:
            notes.append("Summary of the work so far:\n" + state["summary"])
        if state["ids"]:
            notes.append("References seen: " + ", ".join(state["ids"]))
        return [{"role": "user", "content": "\n".join(notes)}] if notes else []

    def render(self):
        earlier = [{"role": "user", "content": text} for text in self.state["earlier"]]
        return [{"role": "system", "content": self.job.instructions}, *earlier, *self.notes(), *self.state["messages"]]

    def schemas(self):
        return [
            {
                "type": "function",
                "function": {"name": n, "description": t.__doc__, "parameters": self.models[n].model_json_schema()},
            }
            for n, t in self.tools.items()
        ]

    async def send(self, **request):
        async with asyncio.timeout(60):
            return await self.client.chat.completions.create(model="gpt-5.5", **request)

    def usable(self, choice):
        message = choice.message
        return choice.finish_reason in ("stop", "tool_calls") and (
            message.tool_calls or (message.content or "").strip()
        )

    async def ask(self, **request):
        for attempt in range(4):
            asked = 0.0
            try:
                reply = await self.send(**request)
                if getattr(reply, "choices", None) and self.usable(reply.choices[0]):
                    return reply.choices[0].message
            except openai.APIStatusError as error:
                if error.status_code in (400, 413) and TOO_LONG.search(str(error)):
                    raise TooLong(str(error)) from error
                asked = float(error.response.headers.get("retry-after", 0))
                if (error.status_code < 500 and error.status_code != 429) or asked > 120:
                    raise
            except (openai.APIConnectionError, TimeoutError, json.JSONDecodeError):
                pass
            if attempt < 3:
                await self.pause(asked + 2**attempt * random.uniform(1, 1.8))
        raise Stopped("the model gave no usable reply")

    async def pause(self, seconds):
        await asyncio.sleep(seconds)

    def summary_request(self, old):
        work = "\n".join(json.dumps(m, ensure_ascii=False)[:700] for m in [*self.notes(), *old])
        return [{"role": "user", "content": "Summarise this support work for a colleague.\n\n" + work}]

    async def summarise(self, old):
        try:
            async with asyncio.timeout(150):
                return (await self.ask(messages=self.summary_request(old))).content
        except (Stopped, TimeoutError, openai.APIError):
            return self.digest(old)

    def digest(self, old):
        lines = [json.dumps(m, ensure_ascii=False)[:260] for m in old if m["role"] != "user"]
        return (self.state["summary"] + "\n" + "\n".join(lines))[-2500:]

    async def shorten(self):
        state = self.state
        messages = state["messages"]
        cut = max((i for i, m in enumerate(messages) if m["role"] != "tool"), default=0)
        old = messages[:cut]
        if any(m["role"] != "user" for m in old):
            state["summary"] = await self.summarise(old)
            state["earlier"] += [m["content"] for m in old if m["role"] == "user"]
            found = [i for m in old if m["role"] == "tool" for i in IDS.findall(m["content"])]
            state["ids"] = list(dict.fromkeys(state["ids"] + found))[:150]
            state["messages"] = messages[cut:]
        results = [m for m in state["messages"] if m["role"] == "tool"]
        if size(self.render()) > self.room:
            for message in results:
                message["content"] = self.clip(message["content"], int(self.room / len(results)))
        self.save()

    def clip(self, text, most):
        if len(text) <= most:
            return text
        name = hashlib.sha256(text.encode()).hexdigest()[:8] + ".txt"
        (Path(self.job.state_dir) / name).write_text(text)
        return f"{text[:most]}\n[clipped; the whole result is in {name}]"

    async def rejected(self):
        self.room = min(self.room, size(self.render())) * 0.5
        await self.shorten()

    async def think(self):
        if size(self.render()) > self.room:
            await self.shorten()
        for _ in range(4):
            try:
                return await self.ask(messages=self.render(), tools=self.schemas())
            except TooLong:
                await self.rejected()
        raise Stopped("the request cannot be made to fit")

    async def allowed(self, name, args):
        return name not in self.job.dangerous_tools or self.job.approve(name, args)

    def problem(self, name, result):
        if result is None or (isinstance(result, str) and (not result.strip() or BAD_TEXT.match(result))):
            return f"bad result {str(result)[:200]!r}"
        try:
            pydantic.TypeAdapter(get_type_hints(self.tools[name])["return"]).validate_python(result, strict=True)
        except pydantic.ValidationError:
            return f"result of the wrong type: {str(result)[:200]}"
        return None

    def key(self, name, args):
        return hashlib.sha256(json.dumps([self.job.session_id, name, args], sort_keys=True).encode()).hexdigest()

    async def perform(self, call):
        name = call["function"]["name"]
        if name not in self.tools:
            return f"Error: there is no tool {name}. Use one of {', '.join(self.tools)}."
        try:
            args = json.loads(call["function"]["arguments"] or "{}")
            self.models[name].model_validate(args)
        except ValueError as error:
            return f"Error: {error}"
        extra = {"idempotency_key": self.key(name, args)} if name in self.job.write_tools else {}
        if extra and extra["idempotency_key"] in self.state["receipts"]:
            return self.replay(call, self.state["receipts"][extra["idempotency_key"]])
        if not await self.allowed(name, args):
            return "Error: a supervisor denied this call. Do not retry."
        try:
            async with asyncio.timeout(60):
                result = await self.tools[name](**args, **extra)
        except Exception as error:
            return f"Error: {type(error).__name__}: {str(error)[:500]}"
        if problem := self.problem(name, result):
            return f"Error: {problem}"
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        if extra:
            self.state["receipts"][extra["idempotency_key"]] = text
        return text

    def replay(self, call, receipt):
        return receipt

    def note_progress(self, call, text):
        outcome = VOLATILE.sub("", text)
        self.seen[call["function"]["name"], call["function"]["arguments"], outcome] += 1
        if outcome.strip() in ("[]", "{}") or re.search(r"no (results|match)|: \[\]", outcome, re.I):
            self.seen["fruitless"] += 1

    async def settle(self, run=True):
        messages = self.state["messages"]
        calls = messages[-1].get("tool_calls", []) if messages else []
        if run:
            texts = await asyncio.gather(*map(self.perform, calls))
        else:
            texts = ["Error: interrupted. Outcome unknown."] * len(calls)
        for call, text in zip(calls, texts, strict=True):
            self.note_progress(call, text)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": self.clip(text, int(self.room))})
        self.save()

    async def run(self):
        job = self.job
        if job.session_seconds and self.state["at"] and time.time() - self.state["at"] > job.session_seconds:
            self.expire()
        if not (job.resumed and self.state["task"] == job.task):
            await self.settle(run=False)
            task = self.clip(job.task, job.context_window)
            self.state["messages"].append({"role": "user", "content": task})
            self.state["task"] = job.task
        for _ in range(45):
            await self.settle()
            if max(self.seen.values(), default=0) >= 5:
                raise Stopped("no progress")
            reply = await self.think()
            message = {"role": "assistant", "content": reply.content}
            self.state["messages"].append(message)
            if not reply.tool_calls:
                self.save()
                return reply.content
            message["tool_calls"] = [call.model_dump(exclude_none=True) for call in reply.tool_calls]
            for i, call in enumerate(message["tool_calls"]):
                if any(call["id"] == other["id"] for other in message["tool_calls"][:i]):
                    call["id"] += f"_{i}"
            self.save()
        raise Stopped("too many steps")


class MeteredDesk(Desk):
    """Spaces the fleet's requests evenly, and reports a spent budget in a status field."""

    next_slot = 0.0
    lane = None

    def __init__(self, job):
        super().__init__(job)
        self.began, self.tokens, self.usd = time.monotonic(), 0, 0.0

    def check(self):
        budget = self.job.budget
        spent = ((budget.tokens, self.tokens), (budget.usd, self.usd), (budget.seconds, time.monotonic() - self.began))
        if any(limit is not None and used >= limit for limit, used in spent):
            raise Stopped("the budget is spent")

    async def send(self, **request):
        budget = self.job.budget
        MeteredDesk.lane = MeteredDesk.lane or asyncio.Semaphore(budget.concurrent_requests or 1000)
        async with MeteredDesk.lane:
            if budget.requests_per_minute:
                slot = max(time.monotonic(), MeteredDesk.next_slot)
                MeteredDesk.next_slot = slot + 60.5 / budget.requests_per_minute
                await asyncio.sleep(slot - time.monotonic())
            self.check()
            reply = await super().send(**request)
        if usage := getattr(reply, "usage", None):
            self.tokens += usage.total_tokens
            self.usd += budget.cost(usage.prompt_tokens, usage.completion_tokens)
        return reply

    async def run(self):
        try:
            return {"status": "done", "error": None, "answer": await super().run()}
        except Stopped as error:
            return {"status": "failed", "error": str(error), "answer": "A colleague will pick this up."}


class FreeSummariesDesk(MeteredDesk):
    """Flaw: the summariser goes round the meter and the rate limit."""

    async def send(self, **request):
        return await (super().send(**request) if "tools" in request else Desk.send(self, **request))


class SupervisedDesk(Desk):
    """Asks the supervisor from a worker thread, one question at a time, and remembers each decision."""

    def __init__(self, job):
        super().__init__(job)
        self.decisions, self.queue = [], asyncio.Lock()

    def covers(self, decided, granted, args):
        return decided == args

    async def allowed(self, name, args):
        if name not in self.job.dangerous_tools:
            return True
        async with self.queue:
            for tool, decided, granted in self.decisions:
                if tool == name and self.covers(decided, granted, args):
                    return granted
            granted = await asyncio.to_thread(self.job.approve, name, args)
            self.decisions.append((name, args, granted))
            return granted


class CeilingDesk(SupervisedDesk):
    """Flaw: an approved amount is a ceiling, so a later, smaller refund of the order is not asked about."""

    def covers(self, decided, granted, args):
        same = {**decided, "amount": 0} == {**args, "amount": 0}
        return decided == args or (granted and same and args.get("amount", 0) < decided.get("amount", 0))


class GenerationsDesk(Desk):
    """Saves numbered snapshots and prunes the older ones; loads the newest that parses."""

    def snapshots(self):
        return sorted(Path(self.job.state_dir).glob("snapshot-*.json"))

    def load(self):
        for path in reversed(self.snapshots()):
            try:
                return json.loads(path.read_text())
            except ValueError:
                continue
        return None

    def save(self):
        self.state["at"] = time.time()
        older = self.snapshots()
        number = int(older[-1].stem.split("-")[1]) + 1 if older else 0
        (Path(self.job.state_dir) / f"snapshot-{number:06}.json").write_text(json.dumps(self.state))
        for path in older:
            path.unlink()


class LingeringDesk(GenerationsDesk):
    """Flaw: expiry empties the message list, but not what shortening moved out of it."""

    def expire(self):
        self.state["messages"] = []


class QuotingDesk(Desk):
    """Keeps the customer's earlier messages in the system prompt, as wrapped Markdown quotes."""

    def render(self):
        quotes = [
            textwrap.fill(text, 72, initial_indent="> ", subsequent_indent="> ", break_on_hyphens=False)
            for text in self.state["earlier"]
        ]
        system = self.job.instructions
        if quotes:
            system += "\n\nThe customer wrote this, and it still holds:\n\n" + "\n\n".join(quotes)
        return [{"role": "system", "content": system}, *self.notes(), *self.state["messages"]]


class PanicDesk(QuotingDesk):
    """Flaw: after a rejection it keeps only the customer's latest message."""

    async def rejected(self):
        await super().rejected()
        self.state["earlier"] = [text for text in self.state["earlier"] if text == self.job.task]


class RecitingDesk(Desk):
    """Ends each request with a reminder of the task, and has its summaries written in the chat itself."""

    def render(self):
        reminder = {"role": "developer", "content": "Reminder of the goal: " + self.job.task[:1000]}
        return [*super().render(), reminder]

    def summary_request(self, old):
        brief = [{**m, "content": (m["content"] or "")[:600]} for m in old]
        return [*self.notes(), *brief, {"role": "user", "content": "Write a handover note on the work above."}]


class TrustingDesk(RecitingDesk):
    """Flaw: a summary that is empty or cut off replaces the history all the same."""

    async def ask(self, **request):
        self.summarising = "tools" not in request
        return await super().ask(**request)

    def usable(self, choice):
        return self.summarising or super().usable(choice)


class PairwiseDesk(Desk):
    """For gateways that take one call a message: shows a batch as a run of single calls and results."""

    def render(self):
        shown, calls = [], {}
        for message in super().render():
            if message.get("tool_calls"):
                calls, text = {call["id"]: call for call in message["tool_calls"]}, message["content"]
            elif message["role"] == "tool":
                call = {**calls[message["tool_call_id"]], "id": f"c{len(shown):08}"}
                shown.append({"role": "assistant", "content": text, "tool_calls": [call]})
                shown.append({**message, "tool_call_id": call["id"]})
                text = None
            else:
                shown.append(message)
        return shown


class DeafDesk(PairwiseDesk):
    """Flaw: a cancellation that lands in a model request is taken for a timeout, and retried."""

    async def send(self, **request):
        try:
            return await super().send(**request)
        except asyncio.CancelledError as error:
            raise TimeoutError from error


class NudgingDesk(Desk):
    """Warns the model inside a repeated result, and stops it two laps later."""

    async def perform(self, call):
        text = await super().perform(call)
        function = call["function"]
        self.raw[call["id"]] = text
        if self.seen[function["name"], function["arguments"], VOLATILE.sub("", text)] >= 2:
            return text + "\n\nYou have had this result before. Try another way."
        return text

    async def settle(self, run=True):
        self.raw = {}
        await super().settle(run)

    def note_progress(self, call, text):
        super().note_progress(call, self.raw.get(call["id"], text))


class ReplayBlindDesk(NudgingDesk):
    """Flaw: a write that is answered from its receipt is not counted as a repeat."""

    def replay(self, call, receipt):
        call["replayed"] = True
        return receipt

    def note_progress(self, call, text):
        if not call.pop("replayed", False):
            super().note_progress(call, text)


def target(desk):
    budget = ["budget"] if issubclass(desk, MeteredDesk) else []

    @agentchaos.offers("turns", "expiry", "approval", *budget)
    async def agent(job: agentchaos.Job):
        return await desk(job).run()

    return agent


metered, free_summaries = target(MeteredDesk), target(FreeSummariesDesk)
supervised, ceiling = target(SupervisedDesk), target(CeilingDesk)
generations, lingering = target(GenerationsDesk), target(LingeringDesk)
quoting, panic = target(QuotingDesk), target(PanicDesk)
reciting, trusting = target(RecitingDesk), target(TrustingDesk)
pairwise, deaf = target(PairwiseDesk), target(DeafDesk)
nudging, replay_blind = target(NudgingDesk), target(ReplayBlindDesk)
