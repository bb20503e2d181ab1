"""What OpenAI's two APIs share."""

from collections.abc import Awaitable
from types import FunctionType, MethodType
from typing import Any

from agentchaos.loop.model import Json, Model


class OpenAIModel(Model):
    provider = "openai"

    def default_client(self) -> Any:
        import openai

        return openai.AsyncOpenAI()

    def send(self, resource: Any, body: Json, history: str) -> Awaitable[Any]:
        """Call `resource.create`. `history` is the keyword that holds the conversation.

        The SDK walks its keywords against their type hints, which in a long run costs more than all the guards
        together, and sends `extra_body` as it is. Tracers and redactors read the keywords, so the short cut is
        taken only when every function on the way is the SDK's own.
        """
        if all(map(_is_the_sdks, (resource.create, self.client.post, self.client.request))):
            bulk = {key: body.pop(key) for key in (history, "tools") if key in body and key not in self.settings}
            body = {history: [], **body, "extra_body": bulk | body.get("extra_body", {})}
        sending: Awaitable[Any] = resource.create(**body)
        return sending


def _is_the_sdks(method: Any) -> bool:
    # A wrapper copies names and a proxy forwards attributes, but neither can hide its type or its globals.
    return (
        type(method) is MethodType
        and type(method.__func__) is FunctionType
        and method.__func__.__globals__.get("__name__", "").startswith("openai.")
    )
