"""A model of the Agents SDK whose requests go through a run's guards."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from agents import (
    FunctionTool,
    Model,
    ModelBehaviorError,
    ModelProvider,
    ModelResponse,
    ModelSettings,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
)
from agents.models._retry_runtime import provider_managed_retries_disabled
from agents.usage import Usage
from openai import APIError

from agentchaos.guards.messages import Reply, finish_of, parse_json
from agentchaos.guards.openai_agents.items import call_of
from agentchaos.guards.openai_agents.tools import is_reader
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.relay import Relay
from agentchaos.guards.run.sender import Outgoing
from agentchaos.guards.steps.handoffs import Handoff

_PARAMETERS = ("system_instructions", "input", "model_settings", "tools", "output_schema", "handoffs", "tracing")
_Request = dict[str, Any]
_Try = Callable[[Outgoing, Model, _Request], Awaitable[Reply]]
# The SDK keeps only words of a response that did not complete.
_INCOMPLETE = re.compile(r"reason='(\w+)'")
_FAILED = re.compile(r"terminal event `(response\.failed|response\.error|error)`")
_PLAIN_ITEMS = ("message", "reasoning", "function_call")


class GuardedAgentsModel(Model):
    def __init__(
        self, model: Model, run: FrameworkRun, provider: ModelProvider, agent_name: str, clients: dict[object, Any]
    ) -> None:
        """`clients` lasts for the run. It holds a copy of each API client, with its retries off."""
        self._model, self._run, self._provider, self._agent_name = model, run, provider, agent_name
        self._clients = clients

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def get_default_model_settings(self) -> ModelSettings | None:
        return self._model.get_default_model_settings()

    def _get_request_settings(self, *args: Any, **kwargs: Any) -> ModelSettings:
        return self._model._get_request_settings(*args, **kwargs)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self._model._cleanup_on_run_end(owner)

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        response: ModelResponse = (await self._ask(args, kwargs, _whole_try)).response
        return response

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        relay = Relay[Any]()

        async def streamed_try(outgoing: Outgoing, model: Model, request: _Request) -> Reply:
            relay.begin_try()
            reply = Reply(finish="cut")
            done: list[Any] = []
            events: Any = model.stream_response(**request)
            async with aclosing(events):
                async for event in events:
                    shown = event.type == "response.output_text.delta" and bool(event.delta)
                    thinking = "reasoning" in getattr(getattr(event, "item", None), "type", event.type)
                    relay.add(event, outgoing, shown=shown, thinking=thinking and not event.type.endswith("done"))
                    if event.type == "response.output_item.done":
                        done.append(event.item)
                    elif event.type == "response.completed":
                        event.response.output = event.response.output or done
                        reply = _reply(event.response)
            return reply

        async def ask() -> None:
            reply = await self._ask(args, kwargs, streamed_try)
            for stage in ("response.output_item.added", "response.output_item.done"):
                items = [event.item for event in relay.held if event.type == stage]
                for item, call in zip(reversed(_calls_in(items)), reversed(reply.calls), strict=False):
                    item.call_id = call.id

        async with aclosing(relay.events(ask)) as relayed:
            async for event in relayed:
                yield event

    async def _ask(self, args: Sequence[Any], kwargs: _Request, attempt: _Try) -> Reply:
        request = {**dict(zip(_PARAMETERS, args, strict=False)), **kwargs}

        async def send(outgoing: Outgoing) -> Reply:
            model = outgoing.model if isinstance(outgoing.model, Model) else self._provider.get_model(outgoing.model)
            return await _one_try(
                outgoing, self._with_one_client(model), request, _whole_try if outgoing.summary else attempt
            )

        functions = [tool for tool in request["tools"] if isinstance(tool, FunctionTool)]
        reply = await self._run.ask(
            request["input"],
            send,
            model=self._model,
            name_of=lambda model: str(getattr(model, "model", model if isinstance(model, str) else "model")),
            address_of=lambda model: getattr(getattr(model, "_client", None), "base_url", None),
            system=request["system_instructions"] or "",
            tools=[(tool.name, tool.description, tool.params_json_schema) for tool in functions],
            vet=partial(self._vet_handoff, request["handoffs"]),
        )
        for item, call in zip(_calls_in(reply.response.output), reply.calls, strict=True):
            item.call_id = call.id
        return reply

    async def _vet_handoff(self, handoffs: Sequence[Any], reply: Reply) -> None:
        """The SDK follows a reply's first handoff only, and ends the run if it finds fault with the data."""
        for call, handoff in product(reply.calls, handoffs):
            if call.name == handoff.tool_name:
                # A handoff that takes no data ignores any that it is sent.
                accepts = handoff.input_json_schema if handoff.input_json_schema.get("properties") else None
                data = parse_json(call.arguments or "{}")
                self._run.hand_off(Handoff(self._agent_name, handoff.agent_name, data), accepts)
                await self._run.approve(call)
                return

    def _with_one_client(self, model: Any) -> Any:
        """To switch its retries off, the SDK would copy the client several times for each request."""
        if type(model) not in (OpenAIChatCompletionsModel, OpenAIResponsesModel):
            return model
        if (client := self._clients.get(model._client)) is None:
            with provider_managed_retries_disabled(True):
                client = self._clients[model._client] = model._get_client()
        return _with_method(model, "_get_client", lambda: client)


def _with_method(model: Model, name: str, method: Callable[..., Any]) -> Model:
    changed = object.__new__(type(model))
    vars(changed).update(vars(model), **{name: method})
    return changed


async def _one_try(outgoing: Outgoing, model: Model, request: _Request, attempt: _Try) -> Reply:
    tools = [tool for tool in request["tools"] if outgoing.with_reader or not is_reader(tool)]
    request = {**request, "input": outgoing.messages, "tools": tools}
    if outgoing.summary:
        request |= dict.fromkeys(("system_instructions", "output_schema", "prompt"))
        request |= {"tools": [], "handoffs": [], "model_settings": ModelSettings()}
    reasons: list[str] | None = None
    if isinstance(model, OpenAIChatCompletionsModel):
        model = _noting_finish(model, reasons := [])
    try:
        with provider_managed_retries_disabled(True):
            reply = await attempt(outgoing, model, request)
    except ModelBehaviorError as error:
        if _FAILED.search(error.message):
            raise APIError(error.message, request=None, body=error.message) from error  # type: ignore[arg-type]
        usage, reason = error._terminal_usage or Usage(), _INCOMPLETE.search(error.message)
        finish = finish_of(reason[1]) if reason else "garbled"
        return Reply("", (), finish, usage.input_tokens, usage.output_tokens, reason=error.message[:200])
    if reasons is not None and reply.finish == "complete":
        return replace(reply, finish=finish_of(reasons[-1] if reasons else None))
    return reply


async def _whole_try(outgoing: Outgoing, model: Model, request: _Request) -> Reply:
    return _reply(await model.get_response(**request))


def _calls_in(items: Sequence[Any]) -> list[Any]:
    return [item for item in items if item.type == "function_call"]


def _reply(response: Any) -> Reply:
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    text = "".join(getattr(part, "text", None) or "" for part in parts)
    if not text and any(item.type not in _PLAIN_ITEMS for item in response.output):
        text = "[no text]"  # It used one of the provider's own tools.
    usage = response.usage or Usage()
    return Reply(
        text,
        tuple(call_of(vars(item)) for item in _calls_in(response.output)),
        "refusal" if any(part.type == "refusal" for part in parts) else "complete",
        usage.input_tokens,
        usage.output_tokens,
        cache_read_tokens=getattr(usage.input_tokens_details, "cached_tokens", 0) or 0,
        response=response,
    )


def _noting_finish(model: OpenAIChatCompletionsModel, reasons: list[str]) -> Model:
    """On Chat Completions the SDK reports every reply as complete, even one that hit the token limit."""

    def note(chunk: Any) -> None:
        reasons.extend(choice.finish_reason for choice in (chunk.choices or ())[:1] if choice.finish_reason)

    async def noted(stream: Any) -> AsyncIterator[Any]:
        async with stream:
            async for chunk in stream:
                note(chunk)
                yield chunk

    async def fetch(*args: Any, **kwargs: Any) -> Any:
        fetched = await model._fetch_response(*args, **kwargs)
        if isinstance(fetched, tuple):
            return fetched[0], noted(fetched[1])
        note(fetched)
        return fetched

    return _with_method(model, "_fetch_response", fetch)
