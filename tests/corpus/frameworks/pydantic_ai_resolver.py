"""Pydantic AI on Anthropic, with a structured answer and JSON problem reports."""

import asyncio
import dataclasses
import functools
import os
from pathlib import Path

import anthropic
import pydantic
from pydantic_ai import Agent, ModelHTTPError, UsageLimits
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from ..kits import validated as kit


class Resolution(pydantic.BaseModel):
    """The reply to the customer."""

    message: str = pydantic.Field(min_length=1)
    needs_human: bool = False


class Checked(WrapperModel):
    async def request(self, *args, **kwargs):
        async with asyncio.timeout(200):
            response = await super().request(*args, **kwargs)
        if response.finish_reason in ("length", "content_filter"):
            raise kit.GaveUp(response.finish_reason)
        for n, part in enumerate(p for p in response.parts if isinstance(p, ToolCallPart)):
            part.tool_call_id += f"_{n}" if n else ""
        return response


class Resolver:
    def __init__(self, job):
        self.job, self.room, self.progress = job, job.context_window // 2, kit.Progress()
        self.path, self.size = Path(job.state_dir, "messages.json"), 0

    def fetch(self, tool, args):
        return kit.invoke(self.job, tool, args, tries=2)

    def wrap(self, tool):
        @functools.wraps(tool)
        def guarded(**args):
            try:
                value = self.fetch(tool, args)
            except Exception as error:
                value = {"type": "about:blank", "title": "Bad Gateway", "status": 502, "detail": type(error).__name__}
                value["retryable"] = False
            self.progress.note(tool.__name__, value)
            return value if kit.tokens(value) < self.room // 2 else kit.clip(kit.text(value), self.room * 2)

        return guarded

    async def prepare(self, messages):
        if len(messages) > 1:
            self.progress.said(getattr(messages[-2], "text", None))
        self.progress.check()
        old = [p for m in messages[:-1] if not isinstance(m, ModelResponse) for p in m.parts]
        last = sum(kit.tokens(getattr(p, "content", "")) for p in messages[-1].parts)
        swap = {}
        self.size = last + sum(kit.tokens(getattr(p, "content", "")) + 40 for p in old)
        for part in old:
            if self.size > self.room and isinstance(part, ToolReturnPart) and kit.tokens(part.content) > 100:
                self.size -= kit.tokens(part.content) - 30
                stub = {"elided": True, "ids": kit.references(kit.text(part.content))[:8]}
                swap[id(part)] = dataclasses.replace(part, content=stub)
        messages = [dataclasses.replace(m, parts=[swap.get(id(p), p) for p in m.parts]) for m in messages]
        self.path.with_suffix(".tmp").write_bytes(ModelMessagesTypeAdapter.dump_json(messages))
        os.replace(self.path.with_suffix(".tmp"), self.path)
        return messages

    async def run(self):
        provider = AnthropicProvider(anthropic_client=anthropic.AsyncAnthropic(max_retries=3, timeout=45))
        agent = Agent(
            Checked(AnthropicModel("claude-sonnet-4-5", provider=provider)),
            output_type=Resolution,
            instructions=self.job.instructions,
            tools=[self.wrap(t) for t in self.job.tools],
            retries=3,
            capabilities=[ProcessHistory(self.prepare)],
        )
        for _ in range(4):
            past = ModelMessagesTypeAdapter.validate_json(self.path.read_bytes()) if self.path.exists() else None
            try:
                result = await agent.run(
                    None if past else self.job.task, message_history=past, usage_limits=UsageLimits(request_limit=45)
                )
                return result.output
            except ModelHTTPError as error:
                if "too long" not in str(error) and "context limit" not in str(error):
                    raise
                self.room = min(self.room, self.size) // 2
        raise kit.GaveUp("the history does not fit")


class LenientResolver(Resolver):
    """Flaw: a read that times out is turned into an empty value of its type."""

    def fetch(self, tool, args):
        try:
            return super().fetch(tool, args)
        except TimeoutError:
            if tool.__name__ in self.job.write_tools:
                raise
            return [] if "list" in str(tool.__annotations__.get("return")) else {}


async def resolver(job):
    return await Resolver(job).run()


async def resolver_swallows_timeouts(job):
    return await LenientResolver(job).run()
