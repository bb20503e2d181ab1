"""One run's requests to its models, through the guards."""

import asyncio
import json
import time
from dataclasses import replace
from typing import Any

from opentelemetry.trace import SpanKind

from agentchaos.guards import CallFailed, Message, Reply, Stopped, telemetry
from agentchaos.guards.calls.base import Call, chain
from agentchaos.guards.events import stop
from agentchaos.guards.failures import describe, is_overflow, is_transient, retry_after, status_of
from agentchaos.guards.messages import count_tokens, total_tokens
from agentchaos.guards.tools import ToolDefinition
from agentchaos.loop.guard_set import Guards
from agentchaos.loop.model import Model, Request
from agentchaos.loop.transcript import Transcript

_MAX_REJECTIONS = 3
_SHRINK = 0.8
_UNAVAILABLE = "Sorry, I cannot answer right now. Please try again later."


class ModelCalls:
    def __init__(self, model: Model, summary_model: Model, window: int, guards: Guards, transcript: Transcript) -> None:
        self.window = window
        """Lowered when the provider rejects a request that should have fitted."""
        self._model = model
        self._summary_model = summary_model
        self._guards = guards
        self._transcript = transcript
        self._started = time.monotonic()
        self._send = chain(
            [
                guards.model_fallback,
                guards.reply_check,
                guards.model_retry,
                guards.concurrency_cap,
                guards.rate_limit,
                guards.breaker,
                guards.model_timeout,
            ],
            self._attempt,
        )

    def check_budget(self) -> None:
        if budget := self._guards.budget:
            turn = self._transcript.turn
            budget.check(tokens=turn.tokens, usd=turn.usd, seconds=time.monotonic() - self._started)

    async def next_reply(self, system: str, tools: list[ToolDefinition]) -> Reply:
        compaction, transcript = self._guards.compaction, self._transcript
        fixed = count_tokens(system) + count_tokens(json.dumps(tools, ensure_ascii=False, default=dict))
        rejections = 0
        while True:
            if compaction and (
                cut := await compaction.shorten(
                    transcript.messages, window=self.window, summarise=self._summarise, fixed_tokens=fixed
                )
            ):
                transcript.cut(cut)
                await transcript.save(self._guards.checkpoint)
            try:
                return await self._ask(self._model, Request(system, transcript.messages, tools))
            except Stopped:
                raise
            except CallFailed as error:
                raise stop(error.guard, error.reason, _UNAVAILABLE) from error
            except Exception as error:
                if not is_overflow(error):
                    if self._guards.model_retry and status_of(error) and not is_transient(error):
                        raise stop("retry", f"waiting cannot cure {describe(error)}", _UNAVAILABLE) from error
                    raise
                rejections += 1
                if not compaction:
                    raise
                if rejections >= _MAX_REJECTIONS:
                    raise stop("compaction", f"rejected as too long {rejections} times in a row") from error
                self.window = int(_SHRINK * (fixed + total_tokens(transcript.messages)))

    async def _summarise(self, prompt: str) -> str:
        try:
            return (await self._ask(self._summary_model, Request("", [Message("user", prompt)]))).text
        except CallFailed as error:
            # The run goes on without a summary, but the wait that the model asked for binds the next request too.
            retry, wait = self._guards.model_retry, retry_after(error.__cause__ or error)
            if retry and wait and str(self._summary_model) == str(self._model):
                if wait > retry.max_retry_after_seconds:
                    raise stop(error.guard, error.reason, _UNAVAILABLE) from error
                await asyncio.sleep(wait)
            raise

    async def _ask(self, model: Model, request: Request) -> Reply:
        reply: Reply = await self._send(Call(str(model), {"request": request}, added={"model": model}))
        return reply

    async def _attempt(self, call: Call) -> Reply:
        # Checked here so that summaries and discarded replies are limited and paid for like the rest.
        if ceiling := self._guards.step_ceiling:
            ceiling.check(self._transcript.turn.model_calls)
        self.check_budget()
        model: Model = call.added["model"]
        request: Request = call.arguments["request"]
        labels = {"gen_ai.provider.name": model.provider, "gen_ai.request.model": model.name}
        with telemetry.operation("chat", model.name, labels, SpanKind.CLIENT) as span:
            reply = _with_usage(await model.complete(request), request)
            telemetry.record_usage(span, labels, reply.input_tokens, reply.output_tokens)
            span.set_attribute("gen_ai.response.finish_reasons", [reply.finish])
            if span.is_recording() and telemetry.captures_content():
                said = Message("assistant", reply.text, reply.calls)
                span.set_attribute("gen_ai.input.messages", json.dumps([_traced(m) for m in request.messages]))
                output = {**_traced(said), "finish_reason": reply.finish}
                span.set_attribute("gen_ai.output.messages", json.dumps([output]))
        budget = self._guards.budget
        usd = budget.cost(model.name, reply.input_tokens, reply.output_tokens) if budget else 0.0
        self._transcript.add_usage(reply.input_tokens + reply.output_tokens, usd)
        return reply


def _with_usage(reply: Reply, request: Request) -> Reply:
    """A cut stream reports no usage, but is still billed."""
    if reply.input_tokens and reply.output_tokens:
        return reply
    return replace(
        reply,
        input_tokens=reply.input_tokens or count_tokens(request.system) + total_tokens(request.messages),
        output_tokens=reply.output_tokens or Message("assistant", reply.text, reply.calls).tokens,
    )


def _traced(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        part = {"type": "tool_call_response", "id": message.call_id, "response": message.text}
        return {"role": "tool", "parts": [part]}
    parts = [{"type": "text", "content": message.text}] if message.text else []
    parts += [{"type": "tool_call", **call._asdict()} for call in message.calls]
    return {"role": "assistant" if message.role == "assistant" else "user", "parts": parts}
