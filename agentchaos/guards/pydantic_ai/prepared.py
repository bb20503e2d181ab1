"""An application's model, made ready for one try at a time. A `FallbackModel` is treated as one model."""

import copy
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, StreamedResponse, infer_model
from pydantic_ai.models._sdk_retries import with_max_retries
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from agentchaos.guards.calls.rest import Rest
from agentchaos.guards.failures import is_overflow, is_transient


class PreparedModels:
    """It lasts for one run, since a provider may have another HTTP client in the next."""

    def __init__(self, *, compacts: bool) -> None:
        self._compacts = compacts
        self._copies: dict[int, tuple[object, Model]] = {}
        """By the id of the original, which is held so that the id is not used again."""

    def of(self, given: Model | str) -> Model:
        if (known := self._copies.get(id(given))) is None:
            model = _with_one_client(infer_model(given))
            known = self._copies[id(given)] = given, _with_careful_fallbacks(model, compacts=self._compacts)
        return known[1]


def for_one_try(model: Model, settings: ModelSettings | None) -> ModelSettings | None:
    """The SDK's own retries would multiply with the guards'."""
    asked = any(each and each.get("max_retries") for each in (settings, model.settings))
    if not asked and getattr(getattr(model, "client", None), "max_retries", None) == 0:
        return settings
    one_try: ModelSettings = {**(settings or {}), "max_retries": 0}
    if "max_retries" in model._unsupported_settings():
        del one_try["max_retries"]
    return one_try


def _with_one_client(model: Any) -> Model:
    """Given `max_retries` as a setting, Pydantic AI copies the SDK's client for each request, which is slow."""
    provider = vars(model).get("_provider")
    if type(getattr(provider, "_client", None)).__name__ in ("AsyncOpenAI", "AsyncAnthropic"):
        model = copy.copy(model)
        model._provider = provider = copy.copy(provider)
        provider._client = with_max_retries(provider._client, {"max_retries": 0})
    prepared: Model = model
    return prepared


def _with_careful_fallbacks(model: Model, *, compacts: bool) -> Model:
    """A model that asked for a wait is passed over. A request that is too long is not passed on, but shortened."""
    if isinstance(model, FallbackModel):
        theirs = model._predicates

        async def moves_on(error: Exception) -> bool:
            return not (compacts and is_overflow(error)) and await theirs.matches(error)

        model = copy.copy(model)
        model.models = [_Resting(_with_careful_fallbacks(each, compacts=compacts)) for each in model.models]
        model._predicates = replace(theirs, exception_handlers=[moves_on])
    elif isinstance(model, WrapperModel):
        inner = _with_careful_fallbacks(model.wrapped, compacts=compacts)
        if inner is not model.wrapped:
            model = copy.copy(model)
            model.wrapped = inner
    return model


class _Resting(WrapperModel):
    def __init__(self, wrapped: Model) -> None:
        super().__init__(wrapped)
        self._rest = Rest()

    async def request(self, *request: Any, **options: Any) -> ModelResponse:
        with self._rest.kept():
            return await super().request(*request, **options)

    @asynccontextmanager
    async def request_stream(self, *request: Any, **options: Any) -> AsyncGenerator[StreamedResponse]:
        with self._rest.kept():
            async with super().request_stream(*request, **options) as stream:
                yield stream


def deciding_error(error: Exception) -> Exception:
    """When every model has failed, another try is worth making if any of them may recover."""
    if not isinstance(error, ExceptionGroup):
        return error
    errors = [deciding_error(each) for each in error.exceptions]
    return next(filter(is_transient, errors), errors[0])


def priced_name(model: Model | str) -> str:
    """That of the model which is tried first."""
    if isinstance(model, str):
        return model.rpartition(":")[2]
    inner = model
    while isinstance(inner, WrapperModel):
        inner = inner.wrapped
    return priced_name(inner.models[0]) if isinstance(inner, FallbackModel) else model.model_name
