"""A Pydantic AI model whose requests go through a run's guards."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.exceptions import ContentFilterError, FallbackExceptionGroup, ModelAPIError, UnexpectedModelBehavior
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
    ToolCallPart,
    ToolCallPartDelta,
)
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from agentchaos.guards.events import Stopped
from agentchaos.guards.messages import Reply, finish_of
from agentchaos.guards.pydantic_ai.messages import call_of, messages_of, pieces_of
from agentchaos.guards.pydantic_ai.prepared import PreparedModels, deciding_error, for_one_try, priced_name
from agentchaos.guards.pydantic_ai.toolset import READER
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.model_calls import another_model_may_answer
from agentchaos.guards.run.relay import Relay
from agentchaos.guards.run.sender import Outgoing

_Request = tuple[list[ModelMessage], ModelSettings | None, ModelRequestParameters]
_Stream = Callable[[Outgoing, Model, _Request], Awaitable[ModelResponse]]
# These have no provider to say why a stream ended.
_LOCAL_SYSTEMS = ("function", "test")


class _ModelFailed(Stopped, ModelAPIError):
    """`ModelFallback` moves on only after an error of the provider's."""

    def __init__(self, model_name: str, stopped: Stopped) -> None:
        ModelAPIError.__init__(self, model_name, str(stopped))
        vars(self).update(vars(stopped), stopped=stopped)


def stop_behind(error: BaseException) -> BaseException:
    """The stop of the last model that was tried, if that is what ends the run."""
    last = error.exceptions[-1] if isinstance(error, FallbackExceptionGroup) else error
    return vars(last)["stopped"] if isinstance(last, _ModelFailed) else error


class GuardedPydanticModel(WrapperModel):
    def __init__(self, wrapped: Model, run: FrameworkRun, prepared: PreparedModels, *, silent: bool) -> None:
        """It may be `silent` if the run's output may be None."""
        super().__init__(wrapped)
        self._run, self._prepared, self._silent = run, prepared, silent

    def prepare_messages(
        self, messages: list[ModelMessage], model_request_parameters: ModelRequestParameters | None = None
    ) -> list[ModelMessage]:
        """It waits until each try, since it turns the framework's own prompting into messages of the user."""
        return messages

    async def count_tokens(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> RequestUsage:
        prepared = self.wrapped.prepare_messages(messages, model_request_parameters)
        return await self.wrapped.count_tokens(prepared, model_settings, model_request_parameters)

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        return await self._ask(messages, model_settings, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        ask = partial(self._ask, messages, model_settings, model_request_parameters)
        # An output function is run on each part of its call that is streamed, which would be before its approval.
        outputs = {tool.name for tool in model_request_parameters.output_tools if not self._run.is_dangerous(tool.name)}
        stream = _RelayedStream(model_request_parameters, self.wrapped, ask, run_context, outputs)
        async with aclosing(stream.relayed):
            await stream.begin()
            yield stream

    async def _ask(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings | None,
        parameters: ModelRequestParameters,
        stream: _Stream | None = None,
    ) -> ModelResponse:
        async def send(outgoing: Outgoing) -> Reply:
            model = self._prepared.of(outgoing.model)
            request = _request_for(outgoing, model, settings, parameters)
            read = partial(_reply, silent=self._silent and not outgoing.summary)
            try:
                if stream is None or outgoing.summary:
                    return read(await model.request(*request), needs_reason=False)
                return read(await stream(outgoing, model, request), needs_reason=model.system not in _LOCAL_SYSTEMS)
            except ContentFilterError:
                return Reply(finish="refusal")
            except UnexpectedModelBehavior as error:
                return Reply(finish="garbled", reason=error.message[:200])
            except FallbackExceptionGroup as group:
                raise group from deciding_error(group)

        async def vet(reply: Reply) -> None:
            for call in reply.calls:  # An output function is in no toolset.
                if any(call.name == tool.name for tool in parameters.output_tools):
                    await self._run.approve(call)

        try:
            reply = await self._run.ask(
                pieces_of(messages),
                send,
                model=self.wrapped,
                name_of=priced_name,
                address_of=lambda model: getattr(model, "base_url", None),
                system="\n".join(part.content for part in parameters.instruction_parts or ()),
                tools=[
                    (tool.name, tool.description, tool.parameters_json_schema) for tool in parameters.tool_defs.values()
                ],
                vet=vet,
            )
        except Stopped as stopped:
            if another_model_may_answer(stopped):
                raise _ModelFailed(self.model_name, stopped) from stopped
            raise
        response: ModelResponse = reply.response
        for part, call in zip(response.tool_calls, reply.calls, strict=True):
            part.tool_call_id = call.id
        return response


def _request_for(
    outgoing: Outgoing, model: Model, settings: ModelSettings | None, parameters: ModelRequestParameters
) -> _Request:
    if outgoing.summary:
        settings, parameters = None, ModelRequestParameters()
    elif not outgoing.with_reader:
        tools = [tool for tool in parameters.function_tools if tool.metadata is not READER]
        parameters = replace(parameters, function_tools=tools)
    return model.prepare_messages(messages_of(outgoing.messages), parameters), for_one_try(model, settings), parameters


def _reply(response: ModelResponse, *, needs_reason: bool, silent: bool) -> Reply:
    reason, usage = response.finish_reason, response.usage
    # A paused reply is continued by the framework, and a picture is an answer without words.
    wordless = response.state == "suspended" or bool(response.files) or (silent and not response.tool_calls)
    whole = response.state == "suspended" or not (reason or needs_reason)
    return Reply(
        response.text or ("[no text]" if wordless else ""),
        tuple(map(call_of, response.tool_calls)),
        "complete" if whole else finish_of(reason),
        usage.input_tokens,
        usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        reason=reason or "",
        response=response,
    )


class _RelayedStream(StreamedResponse):
    def __init__(
        self,
        parameters: ModelRequestParameters,
        model: Model,
        ask: Callable[[_Stream], Awaitable[ModelResponse]],
        context: RunContext[Any] | None,
        outputs: set[str],
    ) -> None:
        super().__init__(parameters)
        self._model, self._ask, self._context, self._outputs = model, ask, context, outputs
        self._began = datetime.now(UTC)
        self._relay = Relay[ModelResponseStreamEvent]()
        self._whole: ModelResponse | None = None
        self._first: ModelResponseStreamEvent | None = None
        self.relayed = self._relay.events(self._produce)

    async def begin(self) -> None:
        """A stream can fall back only while it opens, so it opens with its first event."""
        self._first = await anext(self.relayed, None)

    async def _produce(self) -> None:
        self._whole = await self._ask(self._try)
        self._relay.held = _with_ids(self._relay.held, self._whole)

    async def _try(self, outgoing: Outgoing, model: Model, request: _Request) -> ModelResponse:
        self._relay.begin_try()
        answering: set[int] = set()
        async with model.request_stream(*request, self._context) as stream:
            async for event in stream:
                if isinstance(event, PartStartEvent):
                    part = event.part
                    if isinstance(part, ToolCallPart) and part.tool_name in self._outputs:
                        answering.add(event.index)
                    shown, thinking = isinstance(part, TextPart) and bool(part.content), isinstance(part, ThinkingPart)
                elif isinstance(event, PartDeltaEvent):
                    delta = event.delta
                    shown = isinstance(delta, TextPartDelta) and bool(delta.content_delta)
                    thinking = isinstance(delta, ThinkingPartDelta)
                else:
                    continue  # The base class derives the other events from these two.
                self._relay.add(event, outgoing, shown=shown or event.index in answering, thinking=thinking)
            # On Chat Completions, Pydantic AI says "stop" for a stream that merely ended.
            return (
                stream.get()
                if getattr(stream, "_has_finish_reason", True)
                else replace(stream.get(), finish_reason=None)
            )

    async def _get_event_iterator(self) -> AsyncIterator[ModelResponseStreamEvent]:
        event, self._first = self._first, None
        while event is not None:
            self._parts_manager.apply_event(event)
            yield event
            event = await anext(self.relayed, None)
        if self._whole:
            self.state, self._usage = self._whole.state, self._whole.usage

    def get(self) -> ModelResponse:
        return self._whole if self._whole and self._finished else super().get()

    async def close_stream(self) -> None:
        self._relay.cancel()

    @property
    def model_name(self) -> str:
        return self._model.model_name

    @property
    def provider_name(self) -> str | None:
        return self._model.system

    @property
    def provider_url(self) -> str | None:
        return self._model.base_url

    @property
    def timestamp(self) -> datetime:
        return self._began


def _with_ids(events: list[ModelResponseStreamEvent], whole: ModelResponse) -> list[ModelResponseStreamEvent]:
    """The events of calls, with the ids that the guards have since given them."""

    def renamed(event: ModelResponseStreamEvent) -> ModelResponseStreamEvent:
        if isinstance(event, PartDeltaEvent) and isinstance(event.delta, ToolCallPartDelta):
            return replace(event, delta=replace(event.delta, tool_call_id=None))
        if isinstance(event, PartStartEvent) and isinstance(event.part, ToolCallPart):
            final = whole.parts[event.index] if event.index < len(whole.parts) else None
            if isinstance(final, ToolCallPart):
                return replace(event, part=replace(event.part, tool_call_id=final.tool_call_id))
        return event

    return [renamed(event) for event in events]
