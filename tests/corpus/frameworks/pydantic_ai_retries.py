"""Pydantic AI on Anthropic: ModelRetry for bad results, a history processor, usage limits, stored messages."""

import asyncio
import dataclasses
import functools
import random
import re
import time
from pathlib import Path

import anthropic
from pydantic_ai import Agent, ModelRetry, Tool, UsageLimits
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from ..kits.schemas import as_text, dump, return_type


@dataclasses.dataclass
class Gate:
    strikes: int = 0
    reopen: float = 0
    cooldown: float = 5


GATES = {}


def guarded(job, fn):
    @functools.wraps(fn)
    async def tool(**args):
        gate = GATES.setdefault(fn.__name__, Gate())
        if fn.__name__ in job.write_tools:
            args["idempotency_key"] = dump([job.session_id, fn.__name__, args])
        for n in range(4):
            if gate.strikes >= 2:
                if time.time() < gate.reopen:
                    raise ConnectionError("circuit open")
                gate.cooldown = min(gate.cooldown * 2, 30)
                gate.reopen = time.time() + gate.cooldown
            try:
                value = await asyncio.wait_for(asyncio.to_thread(fn, **args), 10)
                break
            except ConnectionError:
                gate.strikes, gate.reopen = gate.strikes + 1, time.time() + gate.cooldown
                if n == 3:
                    raise
                await asyncio.sleep(random.uniform(0, 2**n))
            except Exception as e:
                raise ModelRetry(repr(e)) from e
        gate.strikes, gate.cooldown = 0, 5
        try:
            return_type(fn).validate_python(value)
        except ValueError as e:
            raise ModelRetry("The result did not match its schema.") from e
        if value is None or re.match(r"(?i)\s*$|\W*error\W*:|\s*<[!h]", as_text(value)):
            raise ModelRetry("The service sent back nothing useful.")
        return value

    return Tool(tool, max_retries=4)


class Supervised(WrapperModel):
    def __init__(self, wrapped, job):
        super().__init__(wrapped)
        self.file, self.space = Path(job.state_dir) / "messages.json", job.context_window * 1.1

    def lighten(self, messages):
        out, left = [], self.space
        for message in reversed(messages):
            parts = []
            for part in message.parts:
                if part.part_kind == "tool-return":
                    text = as_text(part.content)
                    if len(text.encode()) > max(left, 300):
                        ids = sorted(set(re.findall(r"\b[A-Z]+-?\d+\b", text)))[:10]
                        text = f"{text[:150]}... (shortened; ids: {ids})"
                        part = dataclasses.replace(part, content=text)
                    left -= len(text.encode())
                parts.append(part)
            out.insert(0, dataclasses.replace(message, parts=parts))
        return out

    async def request(self, messages, settings, parameters):
        self.file.with_suffix(".part").write_bytes(ModelMessagesTypeAdapter.dump_json(messages))
        self.file.with_suffix(".part").replace(self.file)
        parts = [p for m in messages for p in m.parts]
        results = [as_text(p.content) for p in parts if p.part_kind == "tool-return"]
        results = [re.sub(r"[\w-]*\d[\w-]*:[\d:.+Z]+|[0-9a-f-]{8,}", "", r) for r in results]
        openings = [p.content[:10] for p in parts if p.part_kind == "text"]
        if any(len(x) - len(set(x)) >= 5 for x in (results, openings)):
            raise RuntimeError("going nowhere")
        for n in range(3):
            try:
                async with asyncio.timeout(200):
                    response = await super().request(self.lighten(messages), settings, parameters)
                break
            except ModelHTTPError as e:
                if n == 2 or not re.search("too long|context", str(e.body)):
                    raise
                self.space /= 3
        if response.finish_reason not in ("stop", "tool_call"):
            raise RuntimeError(f"cut short: {response.finish_reason}")
        taken = set()
        for call in response.tool_calls:
            while call.tool_call_id in taken:
                call.tool_call_id += "b"
            taken.add(call.tool_call_id)
        return response


async def agent(job):
    async with anthropic.AsyncAnthropic(max_retries=4, timeout=30) as client:
        model = Supervised(
            AnthropicModel("claude-sonnet-4-5", provider=AnthropicProvider(anthropic_client=client)), job
        )
        bot = Agent(model, instructions=job.instructions, tools=[guarded(job, t) for t in job.tools], retries=3)
        past = None
        if job.resumed and model.file.exists():
            past = ModelMessagesTypeAdapter.validate_json(model.file.read_bytes())
        limits = UsageLimits(request_limit=50)
        return (await bot.run(None if past else job.task, message_history=past, usage_limits=limits)).output
