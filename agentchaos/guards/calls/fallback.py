"""Turns to another model when one is down."""

from dataclasses import replace
from typing import Any

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.failures import CallFailed, describe, is_billing, is_overflow, is_transient, status_of


def _is_down(error: Exception) -> bool:
    if isinstance(error, CallFailed):
        # Asking around until some model agrees would defeat a refusal.
        return error.guard != "reply-check"
    status = status_of(error) or 0
    return not is_overflow(error) and (
        is_transient(error) or is_billing(error) or status in (404, 429) or status >= 500
    )


class ModelFallback(CallGuard):
    """Repeats the call with each of `models` as its `model=` keyword, until one answers."""

    def __init__(self, *models: object) -> None:
        self.models = models

    async def around(self, call: Call, proceed: Proceed) -> Any:
        for model in self.models:
            try:
                return await proceed(call)
            except Exception as error:
                if not _is_down(error):
                    raise
                fire("model-fallback", f"turning from {call.name} to {model}: {describe(error)}")
            call = replace(call, name=str(model), added={**call.added, "model": model})
        return await proceed(call)
