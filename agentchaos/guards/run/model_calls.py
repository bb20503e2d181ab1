"""One run's requests to its models, through the guards."""

import asyncio
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, NoReturn, Protocol

from agentchaos.guards.calls.base import Call, Proceed, chain
from agentchaos.guards.calls.reply_check import ModelRefused, ReplyCheck
from agentchaos.guards.calls.rest import Rests
from agentchaos.guards.events import Stopped, stop
from agentchaos.guards.failures import (
    CallFailed,
    describe,
    is_billing,
    is_overflow,
    is_transient,
    status_of,
)
from agentchaos.guards.messages import Message, Reply, count_tokens, total_tokens, well_formed
from agentchaos.guards.run.conversation import RunHistory
from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.tools import ToolDefinition

_MAX_REJECTIONS = 3
_SHRINK = 0.8
_FULL_SHARE = 0.95
_LEAST_PREVIEW_TOKENS = 60
# An error inside a stream has no status or 200, and gateways moderate with 403.
_ABOUT_CONTENT = (None, 200, 400, 403, 422, 451)
_UNAVAILABLE = "Sorry, I cannot answer right now. Please try again later."
_REJECTED = "Sorry, I could not process that message. Please try another way of putting it."
_BROKE_OFF = "Sorry, my answer broke off. Please ask again."
_TOO_LONG = "Your last reply hit the token limit and was discarded. Give a shorter one, or do the work in parts."
_EMPTY = "Your last reply was empty. Please continue."
# Providers add tokens of their own, which would make a short request look dense.
_STEADYING_SHARE = 0.05
_MAX_TOKEN_SCALE = 3.0
# Down to here, an estimate that is too high is kept as a margin. English is at 0.8.
_MARGIN_SCALE = 0.75


def another_model_may_answer(stopped: Stopped) -> bool:
    """Whether it was the model that failed, before the user had seen any of its reply."""
    return stopped.user_message in (_UNAVAILABLE, _REJECTED)


class Request(NamedTuple):
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolDefinition] = ()
    summary: bool = False


class Models(Protocol):
    """A run's way to its models."""

    main: Any
    summariser: Any
    blocking: bool

    @property
    def shown(self) -> bool:
        """Whether the user has been shown some of the latest try."""

    def name_of(self, model: Any) -> str:
        """The name that a model's price goes by."""

    def label_of(self, model: Any) -> str:
        """What tells a model from others of its name."""

    def address_of(self, model: Any) -> str:
        """Its URL. A fallback is often the same model at another host, which has a breaker and waits of its own."""

    async def complete(self, model: Any, request: Request) -> Reply: ...


class ModelCalls:
    def __init__(self, window: int, guards: Guards, transcript: RunHistory) -> None:
        self._window = window
        """Lowered when the provider rejects a request that should have fitted."""
        self._advice: list[Message] = []
        """Why the last reply to this request was no use."""
        self._measured: object = None
        self._fixed = 0
        """The size of the instructions and tools that were last `_measured`."""
        self._guards = guards
        self._transcript = transcript
        self.started = time.monotonic()
        self._send = chain(
            [
                guards.model_fallback,
                Rests(guards.model_retry.max_retry_after_seconds) if guards.model_retry else None,
                guards.reply_check,
                guards.model_retry,
                guards.concurrency_cap,
                guards.rate_limit,
                guards.breaker,
            ],
            partial(_unless_shown, chain([guards.model_timeout], self._attempt)),
        )

    @property
    def window(self) -> int:
        """The room for new results, in estimated tokens. They may be denser than the text so far."""
        return int(self._window / max(self._transcript.token_scale, 1.0))

    def check_budget(self) -> None:
        if budget := self._guards.budget:
            turn = self._transcript.turn
            budget.check(tokens=turn.tokens, usd=turn.usd, seconds=time.monotonic() - self.started)

    async def next_reply(self, models: Models, system: str, offer: Callable[[], Sequence[Any]]) -> Reply:
        transcript, rejections = self._transcript, 0
        while True:
            tools = list(offer())
            if self._measured != (system, tools):
                self._measured, self._fixed = (system, tools), _fixed_tokens(system, _schemas_as_text(tools))
            fixed = self._fixed
            if await self._set_aside_latest(fixed, models.blocking):
                continue
            await self._compact(fixed, models)
            try:
                reply = await self._ask(models, models.main, Request(system, transcript.messages, tools))
            except Stopped:
                raise
            except Exception as error:
                rejections += 1
                if not (is_overflow(error) and self._guards.compaction and rejections < _MAX_REJECTIONS):
                    await self._give_up(error, models)
                self._window = int(
                    _SHRINK * min(transcript.token_scale, 1.0) * (fixed + total_tokens(transcript.messages))
                )
            else:
                self._learn_token_scale(reply.input_tokens, fixed + total_tokens(transcript.messages))
                return reply

    async def _set_aside_latest(self, fixed_tokens: int, blocking: bool) -> bool:
        """Compaction keeps the latest results, so those that cannot all fit are offloaded. Whether any was."""
        offloading, messages = self._guards.offloading, self._transcript.messages
        room = _FULL_SHARE * self.window - fixed_tokens
        if not offloading or total_tokens(messages) <= room:
            return False
        asked = max((index for index, message in enumerate(messages) if message.role == "assistant"), default=0)
        results = {index: message for index, message in enumerate(messages) if index > asked and message.role == "tool"}
        room -= total_tokens(m for index, m in enumerate(messages) if index == asked or m.role in ("user", "facts"))
        if not results or total_tokens(results.values()) <= room:
            return False
        index, largest = max(results.items(), key=lambda result: result[1].tokens)
        share = max(int(room / len(results) / 2), _LEAST_PREVIEW_TOKENS)
        if largest.tokens <= 2 * share:
            return False

        async def result(call: Call) -> str:
            return largest.text

        batch = Call("a batch", blocking=blocking)
        self._transcript.set_aside(index, await replace(offloading, max_tokens=share).around(batch, result))
        return True

    async def _compact(self, fixed_tokens: int, models: Models) -> None:
        if not (compaction := self._guards.compaction):
            return
        transcript = self._transcript
        try:
            cut = await compaction.shorten(
                transcript.messages,
                window=self._window,
                summarise=partial(self._summarise, models),
                fixed_tokens=fixed_tokens,
                token_scale=transcript.token_scale,
            )
        except Stopped as stopped:
            if stopped.guard == "compaction":
                await self._mark_rejected(models)
            raise
        if cut:
            transcript.cut(cut)
            await transcript.save(self._guards.checkpoint, blocking=models.blocking)

    async def _give_up(self, error: Exception, models: Models) -> NoReturn:
        rejected = _blames_the_messages(error)
        if rejected:
            await self._mark_rejected(models)
        apology = _REJECTED if rejected else _UNAVAILABLE
        if isinstance(error, CallFailed):
            raise stop(error.guard, error.reason, apology) from error
        if is_overflow(error):
            if self._guards.compaction:
                raise stop("compaction", f"rejected as too long {_MAX_REJECTIONS} times in a row") from error
        elif self._guards.model_retry and _is_the_providers(error) and not is_transient(error):
            raise stop("retry", f"waiting cannot cure {describe(error)}", apology) from error
        raise error

    async def _mark_rejected(self, models: Models) -> None:
        self._transcript.mark_rejected()
        await self._transcript.save(self._guards.checkpoint, blocking=models.blocking)

    def _learn_token_scale(self, reported: int, estimated: int) -> None:
        steadying = _STEADYING_SHARE * self._window + 1
        scale = min((reported + steadying) / (estimated + steadying), _MAX_TOKEN_SCALE)
        # Some servers report only the tokens that were not cached, so a low count needs a script that explains it.
        if scale < 1 and (scale > _MARGIN_SCALE or reported < estimated - _wide_tokens(self._transcript.messages)):
            scale = 1.0
        if not math.isclose(scale, self._transcript.token_scale, rel_tol=0.05):
            self._transcript.set_token_scale(round(scale, 2))

    async def _summarise(self, models: Models, prompt: str) -> str:
        return (await self._ask(models, models.summariser, Request("", [Message("user", prompt)], summary=True))).text

    async def _ask(self, models: Models, model: Any, request: Request) -> Reply:
        self._advice = []
        arguments = {"request": request, "models": models, "address": models.address_of(model)}
        call = Call(models.label_of(model), arguments, added={"model": model}, blocking=models.blocking)
        reply: Reply = await self._send(call)
        return reply

    async def _attempt(self, call: Call) -> Reply:
        # Checked here so that summaries and discarded replies are limited and paid for like the rest.
        if ceiling := self._guards.step_ceiling:
            ceiling.check(self._transcript.turn.model_calls)
        self.check_budget()
        models: Models = call.arguments["models"]
        name = models.name_of(call.added["model"])
        if budget := self._guards.budget:
            budget.check_priced(name)
        request: Request = call.arguments["request"]
        if self._advice:
            request = request._replace(messages=[*request.messages, *self._advice])
        try:
            reply = with_usage(_sendable(await models.complete(call.added["model"], request)), request)
        except asyncio.CancelledError:
            self._pay(name, with_usage(Reply(), request))
            raise
        self._pay(name, reply)
        # The same request would get the same reply.
        if reply.finish == "length":
            self._advice = [Message("note", _TOO_LONG)]
        elif reply.finish == "complete" and not (reply.calls or reply.text.strip()):
            self._advice = [Message("note", _EMPTY)]
        return reply

    def _pay(self, model: str, reply: Reply) -> None:
        usd = 0.0
        if budget := self._guards.budget:
            cached = {"cache_read_tokens": reply.cache_read_tokens, "cache_write_tokens": reply.cache_write_tokens}
            usd = budget.cost(model, reply.input_tokens, reply.output_tokens, **cached)
        self._transcript.add_usage(reply.input_tokens + reply.output_tokens, usd)


async def _unless_shown(attempt: Proceed, call: Call) -> Reply:
    """Another try would add to the text that the user already has, so a failure after that ends the run."""
    models: Models = call.arguments["models"]
    try:
        reply: Reply = await attempt(call)
    except Exception as error:
        if models.shown and not isinstance(error, Stopped):
            raise stop("reply-check", f"the reply broke off: {describe(error)}", _BROKE_OFF) from error
        raise
    if models.shown and (problem := ReplyCheck().problem(reply)):
        raise stop("reply-check", problem, _BROKE_OFF)
    return reply


def _wide_tokens(messages: Sequence[Message]) -> int:
    """The part of an estimate that is owed to characters of several bytes, which a tokeniser may count as one."""
    return (
        sum(len(each.text.encode(errors="replace")) - len(each.text) for each in messages if not each.text.isascii())
        // 4
    )


def _schema(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else str(value)


_schemas_as_text = json.JSONEncoder(ensure_ascii=False, default=_schema).encode


@lru_cache(maxsize=64)
def _fixed_tokens(system: str, tools: str) -> int:
    return count_tokens(system) + count_tokens(tools)


def _is_the_providers(error: Exception) -> bool:
    """An error inside a stream has a body, but no status."""
    return bool(status_of(error) or getattr(error, "body", None))


def _blames_the_messages(error: Exception) -> bool:
    if isinstance(error, CallFailed):
        return isinstance(error, ModelRefused)
    if is_overflow(error) or isinstance(error, UnicodeError):
        return True
    if is_transient(error) or is_billing(error):
        return False
    return _is_the_providers(error) and status_of(error) in _ABOUT_CONTENT


def _sendable(reply: Reply) -> Reply:
    if reply.text.isascii() and all(call.arguments.isascii() for call in reply.calls):
        return reply
    calls = tuple(call._replace(arguments=well_formed(call.arguments)) for call in reply.calls)
    return replace(reply, text=well_formed(reply.text), calls=calls)


def with_usage(reply: Reply, request: Request) -> Reply:
    """A cut or abandoned stream reports no usage, but is still billed."""
    if reply.input_tokens and reply.output_tokens:
        return reply
    return replace(
        reply,
        input_tokens=reply.input_tokens or count_tokens(request.system) + total_tokens(request.messages),
        output_tokens=reply.output_tokens or Message("assistant", reply.text, reply.calls).tokens,
    )
