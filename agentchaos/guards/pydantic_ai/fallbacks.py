"""A `FallbackModel`, which the guards treat as one model."""

import copy
from dataclasses import replace

from pydantic_ai.models import Model
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from agentchaos.guards.failures import is_overflow, is_transient


def stopping_at_overflow(model: Model) -> Model:
    """A request that is too long is to be shortened, not sent as it is to the next model."""
    if isinstance(model, FallbackModel):
        theirs = model._predicates

        async def moves_on(error: Exception) -> bool:
            return not is_overflow(error) and await theirs.matches(error)

        model = copy.copy(model)
        model.models = [stopping_at_overflow(each) for each in model.models]
        model._predicates = replace(theirs, exception_handlers=[moves_on])
    elif isinstance(model, WrapperModel) and (inner := stopping_at_overflow(model.wrapped)) is not model.wrapped:
        model = copy.copy(model)
        model.wrapped = inner
    return model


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
