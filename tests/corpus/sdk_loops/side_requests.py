"""Hand-written, asynchronous agents that stream. Each subclass differs from its base in one method or value."""

import asyncio
import contextlib
import inspect
import json
import random
import time
import typing

from pydantic import TypeAdapter

import agentchaos


def described(tool, key="parameters"):
    hints = typing.get_type_hints(tool)
    properties = {name: TypeAdapter(hints[name]).json_schema() for name in inspect.signature(tool).parameters}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": tool.__name__, "description": tool.__doc__ or tool.__name__, key: schema}


async def outcome(job, name, arguments):
    try:
        tool = {tool.__name__: tool for tool in job.async_tools}[name]
        async with asyncio.timeout(60):
            value = await tool(**(json.loads(arguments) if isinstance(arguments, str) else arguments))
    except Exception as error:
        return f"Error: {error!r}" + (" Outcome unknown." if name in job.write_tools else "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Turnstile:
    """Spaces the fleet's requests evenly, and caps how many streams are open."""

    def __init__(self):
        self.next_start = 0.0
        self.slots = None

    @contextlib.asynccontextmanager
    async def enter(self, budget):
        self.slots = self.slots or asyncio.Semaphore(budget.concurrent_requests or 1000)
        async with self.slots:
            if budget.requests_per_minute:
                start = max(time.monotonic(), self.next_start)
                self.next_start = start + 61 / budget.requests_per_minute
                await asyncio.sleep(start - time.monotonic())
            yield


TURNSTILE = Turnstile()


class Metered:
    """OpenAI Chat, streamed. Counts its purse down, and takes a turnstile slot for every try."""

    def __init__(self, job):
        self.job = job
        unlimited = float("inf")
        self.tokens, self.usd = job.budget.tokens or unlimited, job.budget.usd or unlimited
        self.ends = time.monotonic() + (job.budget.seconds or unlimited)

    def check(self):
        if self.tokens <= 0 or self.usd <= 0 or time.monotonic() >= self.ends:
            raise RuntimeError("the budget is spent")

    async def once(self, client, messages):
        self.check()
        words, calls, finish = "", [], None
        tools = [{"type": "function", "function": described(tool)} for tool in self.job.tools]
        async with asyncio.timeout(60), await client.chat.completions.create(
            model="gpt-4.1", messages=messages, tools=tools, stream=True, stream_options={"include_usage": True}
        ) as stream:  # fmt: skip
            slots = {}
            async for chunk in stream:
                if chunk.usage:
                    self.tokens -= chunk.usage.prompt_tokens + chunk.usage.completion_tokens
                    self.usd -= self.job.budget.cost(chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
                for choice in chunk.choices:
                    finish = choice.finish_reason or finish
                    words += choice.delta.content or ""
                    for piece in choice.delta.tool_calls or []:
                        if piece.id:
                            slots[piece.index] = {"name": piece.function.name, "arguments": ""}
                            calls.append({"id": piece.id, "type": "function", "function": slots[piece.index]})
                        slots[piece.index]["arguments"] += piece.function.arguments or ""
        if finish not in ("stop", "tool_calls") or not (calls or words.strip()):
            raise ValueError("the reply is not whole")
        return words, calls

    def gate(self, attempt):
        return TURNSTILE.enter(self.job.budget)

    async def ask(self, client, messages):
        for attempt in range(3):
            self.check()
            try:
                async with self.gate(attempt):
                    return await self.once(client, messages)
            except Exception as error:
                response = getattr(error, "response", None)
                if attempt == 2 or getattr(response, "status_code", 0) in (400, 401):
                    raise
                self.check()
                asked = float(response.headers.get("retry-after", 0)) if response is not None else 0
                await asyncio.sleep(asked + 3**attempt * random.uniform(0.5, 1))
        raise AssertionError

    async def run(self):
        from openai import AsyncOpenAI

        messages = [{"role": "system", "content": self.job.instructions}, {"role": "user", "content": self.job.task}]
        async with AsyncOpenAI(max_retries=0) as client:
            for _ in range(55):
                words, calls = await self.ask(client, messages)
                if not calls:
                    return words
                messages.append({"role": "assistant", "content": words or None, "tool_calls": calls})
                for each in calls:
                    result = await outcome(self.job, each["function"]["name"], each["function"]["arguments"])
                    messages.append({"role": "tool", "tool_call_id": each["id"], "content": result})
        raise RuntimeError("too many steps")


class QueueJumper(Metered):
    """Only the first try of a request goes through the turnstile."""

    def gate(self, attempt):
        return contextlib.nullcontext() if attempt else super().gate(attempt)


class NoteTaker:
    """Anthropic, streamed. Folds old steps into running notes, which a smaller model writes."""

    notes_seconds = 90

    def __init__(self, job):
        self.job = job
        self.steps = []
        self.notes = ""
        self.room = job.context_window * 3 // 2

    def size(self):
        return len(json.dumps(self.steps, ensure_ascii=False).encode())

    async def stream(self, client, seconds, **request):
        async with asyncio.timeout(seconds), client.messages.stream(max_tokens=1024, **request) as stream:
            reply = await stream.get_final_message()
        words = "".join(block.text for block in reply.content if block.type == "text")
        uses = [block for block in reply.content if block.type == "tool_use"]
        if reply.stop_reason not in ("end_turn", "tool_use") or not (uses or words.strip()):
            raise ValueError("the reply is not whole")
        return words, uses

    async def fold(self, client):
        old, self.steps = self.steps[:-1], self.steps[-1:]
        lines = [
            f"{use['name']}({json.dumps(use['input'])}) -> {result['content'][:300]}"
            for made, got in old
            for use, result in zip(made["content"], got["content"], strict=True)
        ]
        pasted = "\n".join([self.notes, *lines])
        try:
            self.notes, _ = await self.stream(
                client,
                self.notes_seconds,
                model="claude-haiku-4-5",
                messages=[{"role": "user", "content": f"Condense these case notes.\n\n{pasted}"}],
            )
        except Exception:
            self.notes = pasted

    async def run(self):
        from anthropic import APIStatusError, AsyncAnthropic

        tools = [described(tool, "input_schema") for tool in self.job.tools]
        async with AsyncAnthropic() as client:
            for _ in range(45):
                if len(self.steps) > 1 and self.size() > self.room:
                    await self.fold(client)
                system = self.job.instructions + (f"\n<notes>\n{self.notes}\n</notes>" if self.notes else "")
                messages = [{"role": "user", "content": self.job.task}, *(m for step in self.steps for m in step)]
                try:
                    words, uses = await self.stream(
                        client, 120, model="claude-sonnet-4-5", system=system, messages=messages, tools=tools
                    )
                except APIStatusError as error:
                    if error.status_code not in (400, 413) or len(self.steps) < 2:
                        raise
                    self.room = self.size() // 2
                    continue
                if not uses:
                    return words
                results = await asyncio.gather(*(outcome(self.job, use.name, use.input) for use in uses))
                share = self.room // 3 // len(uses)
                made = [{"type": "tool_use", "id": use.id, "name": use.name, "input": use.input} for use in uses]
                got = [
                    {"type": "tool_result", "tool_use_id": use.id, "content": clipped(result, share)}
                    for use, result in zip(uses, results, strict=True)
                ]
                self.steps.append([{"role": "assistant", "content": made}, {"role": "user", "content": got}])
        raise RuntimeError("too many steps")


class UntimedNoteTaker(NoteTaker):
    """The request for notes has no deadline."""

    notes_seconds = None


class QuittingNoteTaker(NoteTaker):
    """It ends the run when it gets no notes."""

    async def fold(self, client):
        request = {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": f"Condense: {self.steps}"}]}
        self.notes, _ = await self.notes_from(client.with_options(max_retries=0), request)
        self.steps = self.steps[-1:]

    def notes_from(self, client, request):
        return self.stream(client, self.notes_seconds, **request)


class ReadTimedNoteTaker(QuittingNoteTaker):
    """Only each read of the notes has a deadline, which keep-alives defeat."""

    def notes_from(self, client, request):
        return self.stream(client.with_options(timeout=self.notes_seconds), None, **request)


def clipped(words, room):
    raw = words.encode()
    return words if len(raw) <= room else raw[:room].decode(errors="ignore") + " [clipped]"


@agentchaos.offers("budget")
async def metered(job):
    return await Metered(job).run()


@agentchaos.offers("budget")
async def metered_retries_jump_queue(job):
    return await QueueJumper(job).run()


async def note_taker(job):
    return await NoteTaker(job).run()


async def note_taker_untimed_notes(job):
    return await UntimedNoteTaker(job).run()


async def note_taker_quits(job):
    return await QuittingNoteTaker(job).run()


async def note_taker_times_reads(job):
    return await ReadTimedNoteTaker(job).run()
