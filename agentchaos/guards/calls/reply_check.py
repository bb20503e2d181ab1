"""Keeps a cut, empty or refused reply from being used."""

from dataclasses import dataclass

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.failures import CallFailed
from agentchaos.guards.messages import Reply

_PROBLEMS = {
    "length": "the reply hit the token limit",
    "cut": "the reply ended early",
    "garbled": "the response was not a model's reply",
    "refusal": "the model or its content filter refused",
}


class ModelRefused(CallFailed):
    """The model or its content filter would not answer."""


@dataclass(frozen=True, kw_only=True)
class ReplyCheck(CallGuard):
    """Goes around a function that returns a `Reply`, and asks again for anything but a refusal."""

    attempts: int = 3

    def problem(self, reply: Reply) -> str | None:
        if reply.finish != "complete":
            return _PROBLEMS[reply.finish] + (f" ({reply.reason})" if reply.reason else "")
        return None if reply.calls or reply.text.strip() else "the reply was empty"

    async def around(self, call: Call, proceed: Proceed) -> Reply:
        attempt = 0
        while True:
            attempt += 1
            reply: Reply = await proceed(call)
            if not (problem := self.problem(reply)):
                return reply
            fire("reply-check", problem)
            if reply.finish == "refusal":
                raise ModelRefused("reply-check", problem)
            if attempt >= self.attempts:
                raise CallFailed("reply-check", problem)
