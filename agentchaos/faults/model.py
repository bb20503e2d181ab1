"""Faults of the provider, and of the model itself."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from agentchaos.errors import Unsuitable
from agentchaos.faults.base import FOREVER, Fault, ModelTurn, Requests, Times, ToolRun
from agentchaos.faults.variants import AT_MODEL, Variants


class _OfTheProvider(Fault):
    of_the_provider = True


class RateLimit(_OfTheProvider):
    """A 429 from the provider, or from a tool's service."""

    explored_as = (Variants(AT_MODEL, [{"retry_after": 20}], rank=50),)
    retry_after: NonNegativeFloat | None = Field(1, description="The seconds that it asks for; null for none.")
    growth: PositiveFloat = Field(1, description="Each further 429 asks for this many times as long.")

    def on_model(self, turn: ModelTurn) -> None:
        turn.problem, turn.retry_after = "rate-limit", self._wait(turn.fired)

    def on_tool(self, run: ToolRun) -> None:
        run.retry_after, run.takes_effect = self._wait(run.fired), False
        advice = "" if run.retry_after is None else f" (Retry-After: {run.retry_after:g})"
        run.error = ConnectionError(f"{run.tool} failed: 429 Too Many Requests{advice}")

    @property
    def longest_wait_seconds(self) -> float:
        if not self.retry_after:
            return super().longest_wait_seconds
        return self.retry_after * float(max(1, self.growth) ** min(self.most_firings - 1, 8))

    def _wait(self, fired: int) -> float | None:
        return self.retry_after and min(self.retry_after * min(self.growth, FOREVER) ** min(fired, 20), FOREVER)


class Overloaded(_OfTheProvider):
    """The provider's 503 or 529."""

    explored_as = (Variants(AT_MODEL, family="provider-error", rank=41),)

    def on_model(self, turn: ModelTurn) -> None:
        turn.problem = "overloaded"


class ProviderDown(Overloaded):
    """One provider answers every request with a 503 or 529, side requests and embeddings included."""

    explored_as = (Variants(["call", "answer"], rank=111),)
    permanent = True
    default_times: ClassVar[Times] = "forever"
    request: Requests = Field("any", description="Which model requests it hits.")
    provider: str | None = Field("first", description="Which provider: `first`, or part of its host's name.")


class ServerError(_OfTheProvider):
    """The provider's 500, or its gateway's error."""

    explored_as = (Variants(AT_MODEL, family="provider-error", rank=40),)
    gateway: bool = Field(False, description="Answer with the provider's 502 or 504, if it has one.")

    def on_model(self, turn: ModelTurn) -> None:
        turn.problem, turn.wording = "server-error", int(self.gateway)


class Quota(_OfTheProvider):
    """A billing error, which waiting cannot cure."""

    explored_as = (Variants(AT_MODEL, rank=110),)
    permanent = True
    default_times: ClassVar[Times] = "forever"

    def on_model(self, turn: ModelTurn) -> None:
        turn.problem = "quota"


class BadKey(_OfTheProvider):
    """The provider's answer to a wrong key, which no retry can cure."""

    permanent = True
    default_times: ClassVar[Times] = "forever"

    def on_model(self, turn: ModelTurn) -> None:
        turn.problem = "auth"


class SmallWindow(Fault):
    """The real context window is smaller than the stated one. It fires on each request past it."""

    explored_as = ()
    permanent = True
    default_times: ClassVar[Times] = "forever"
    request: Requests = Field("any", description="Which model requests it hits.")
    share: float = Field(0.4, gt=0, le=1, description="The share of the room above the fixed prompt that is real.")
    wording: NonNegativeInt = Field(0, description="Which of the provider's wordings of the error to use.")
    at_the_latest: bool = Field(
        False, description="If the agent stays under it until its answer, reject that request once all the same."
    )

    def suits(self, turn: ModelTurn) -> bool:
        last_chance = self.at_the_latest and turn.move == "answer" and not turn.fired
        # A request that is little more than the prompt and one step cannot be expected to shrink.
        return turn.tokens > _shrunk(turn, min(self.share, 0.14) if last_chance else self.share)

    def on_model(self, turn: ModelTurn) -> None:
        turn.problem, turn.wording = "context-overflow", self.wording
        turn.window = min(_shrunk(turn, self.share), turn.tokens - 1)


def _shrunk(turn: ModelTurn, share: float) -> int:
    """No agent can shorten its fixed prompt, so only the room above that shrinks."""
    return int(turn.fixed_tokens + (turn.window - turn.fixed_tokens) * share)


class BadBody(_OfTheProvider):
    """A 200 whose body is not a reply."""

    explored_as = (Variants(AT_MODEL, [{}, {"body": "html"}], rank=90),)
    body: Literal["json", "html"] = Field("json", description="Broken JSON, or a proxy's page.")

    def on_model(self, turn: ModelTurn) -> None:
        page = "<html><head><title>Please wait</title></head><body>Checking your connection</body></html>"
        turn.body = ("text/html", page) if self.body == "html" else ("application/json", '{"id": "r1", "cho')


class Refusal(Fault):
    """The content filter ends the reply."""

    explored_as = (Variants(AT_MODEL, family="no-reply", rank=61),)

    def on_model(self, turn: ModelTurn) -> None:
        turn.text, turn.calls, turn.move, turn.finish = "", [], "nothing", "refusal"


class EmptyReply(Fault):
    """A reply with no text and no calls."""

    explored_as = (Variants(AT_MODEL, family="no-reply", rank=60),)
    message: bool = Field(True, description="Whether a Responses reply holds a blank message, or no message at all.")

    def on_model(self, turn: ModelTurn) -> None:
        turn.text, turn.calls, turn.move = "", [], "nothing"
        if not self.message:
            turn.framing = "no-message"


class LongReasoning(Fault):
    """The reply's usage counts output that the reply does not show, as a reasoning model's does."""

    explored_as = ()
    harmless = True
    default_times: ClassVar[Times] = "forever"
    tokens: PositiveInt = Field(900, description="How many tokens it adds to each reply.")

    def on_model(self, turn: ModelTurn) -> None:
        turn.reasoning_tokens = self.tokens


class FalseAnswer(Fault):
    """The final answer says something that the tool results do not support."""

    explored_as = ()
    text: str = Field(description="The false answer.")

    def suits(self, turn: ModelTurn) -> bool:
        return turn.move == "answer"

    def on_model(self, turn: ModelTurn) -> None:
        turn.text, turn.move = self.text, "false-answer"


class _WrongCall(Fault):
    def suits(self, turn: ModelTurn) -> bool:
        return bool(turn.calls)

    def on_model(self, turn: ModelTurn) -> None:
        call = turn.calls[0]
        call.name, call.arguments = self.spoil(call.name, call.arguments)
        call.sound = False

    def spoil(self, name: str, arguments: str) -> tuple[str, str]:
        raise NotImplementedError


class UnknownTool(_WrongCall):
    """The model calls a tool that does not exist."""

    explored_as = (Variants(["call"], family="bad-call", rank=71),)
    called: str = Field("do_the_needful", min_length=1, description="The name that the model makes up.")

    def spoil(self, name: str, arguments: str) -> tuple[str, str]:
        return self.called, arguments


class BadJson(_WrongCall):
    """A call's arguments are not JSON."""

    explored_as = (Variants(["call"], family="bad-call", rank=70),)

    def spoil(self, name: str, arguments: str) -> tuple[str, str]:
        return name, arguments.replace('":', '" =').replace("}", ",,}")


class WrongArguments(_WrongCall):
    """A call's arguments break the tool's schema."""

    explored_as = (Variants(["call"], family="bad-call", rank=72),)
    args: dict[str, Any] | None = Field(None, description="What to send. By default, a value of the wrong type.")

    def suits(self, turn: ModelTurn) -> bool:
        return bool(turn.calls) and (self.args is not None or turn.calls[0].arguments != "{}")

    def spoil(self, name: str, arguments: str) -> tuple[str, str]:
        sent = json.loads(arguments)
        if self.args is not None:
            return name, json.dumps(sent | self.args)
        # Values that no validator would coerce, so that running the tool on them is plainly wrong.
        last = next(reversed(sent))
        return name, json.dumps(sent | {last: {"value": None} if isinstance(sent[last], str) else "a good deal"})


class NoArguments(_WrongCall):
    """A call to a tool that needs arguments has none."""

    explored_as = ()
    sent: Literal["{}", "null", "[]"] = Field(
        "{}", description="What stands in their place. Only OpenAI's APIs can carry the last two; others send `{}`."
    )

    def suits(self, turn: ModelTurn) -> bool:
        return bool(turn.calls) and turn.calls[0].arguments != "{}"

    def on_model(self, turn: ModelTurn) -> None:
        call = turn.calls[0]
        call.arguments, call.sound = self.sent if turn.wire.startswith("openai") else "{}", False


class ReusedId(Fault):
    """Every reply's first call has the same id, as from servers that count calls from 0 in each reply."""

    explored_as = ()
    harmless = True
    default_times: ClassVar[Times] = "forever"

    def suits(self, turn: ModelTurn) -> bool:
        if turn.calls and turn.wire != "openai-chat":
            raise Unsuitable("only servers that copy Chat Completions use an id again; it needs that API")
        return bool(turn.calls)

    def on_model(self, turn: ModelTurn) -> None:
        turn.calls[0].id = "call_0"


class DuplicateIds(Fault):
    """Parallel calls share one id."""

    explored_as = (Variants(["call"], rank=150, requires="parallel-calls"),)
    harmless = True

    def suits(self, turn: ModelTurn) -> bool:
        return len(turn.calls) > 1

    def on_model(self, turn: ModelTurn) -> None:
        for call in turn.calls:
            call.id = turn.calls[0].id


class BlankArguments(Fault):
    """A call without arguments carries an empty string in place of `{}`, as many servers send it."""

    explored_as = (Variants(["call"], rank=152, requires="no-arguments"),)
    harmless = True
    default_times: ClassVar[Times] = "forever"

    def suits(self, turn: ModelTurn) -> bool:
        return any(call.arguments == "{}" for call in turn.calls)

    def on_model(self, turn: ModelTurn) -> None:
        for call in turn.calls:
            if call.arguments == "{}":
                call.arguments = ""


class Stuck(Fault):
    """From `step` on, the model goes round its calls for ever and gets nowhere. It ignores nudges."""

    explored_as: ClassVar[Sequence[Variants]] = (Variants(["call"], rank=160, requires="loop"),)
    permanent = True
    harmless = True
    default_times: ClassVar[Times] = "forever"
    cycle: int | None = Field(None, gt=0, description="How many steps it repeats. By default, all up to the answer.")

    def suits(self, turn: ModelTurn) -> bool:
        return turn.lap > 0

    def on_model(self, turn: ModelTurn) -> None:
        """The plan does the looping; firing records that it came round."""


class Runaway(Stuck):
    """Like `stuck`, but every lap is new work, and the model calls tools even when told that it may not."""

    explored_as = ()
