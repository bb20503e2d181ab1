"""What a fault is: when it fires (shared by all), and the two things that it can act on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from agentchaos.faults.variants import AT_MODEL, AT_TOOLS, Variants
from agentchaos.history import Move
from agentchaos.text import suggest
from agentchaos.validation import Settings, invalid
from agentchaos.wire.neutral import Framing

FOREVER = 1e9
"""A wait that outlasts any fuse."""
INSTANT = 1e-8
"""What a failure takes at least. Calls that were made together then overlap, and none looks like a retry."""
Requests = Literal["main", "summary", "aside", "sub-agent", "embedding", "any"]
Times = Annotated[int, Field(gt=0, strict=True)] | Literal["forever"]


@dataclass(slots=True)
class DraftCall:
    name: str
    arguments: str
    slot: int = 0
    id: str = ""
    sound: bool = True
    """False if running this call would be a mistake."""


@dataclass(slots=True)
class ModelTurn:
    """A reply that the model is about to send. A fault changes it in place."""

    text: str
    calls: list[DraftCall]
    move: Move
    stream: bool = False
    lap: int = 0
    tokens: int = 0
    """The size of the request."""
    window: int = 0
    fixed_tokens: int = 0
    """How much of the window the agent's prompt and tools take before any work is done."""
    reasoning_tokens: int = 0
    """Billed as output, and not shown."""
    seconds: float = 0.0
    """How long the provider takes."""
    problem: Literal[
        "rate-limit", "overloaded", "server-error", "quota", "auth", "context-overflow", "refused", None
    ] = None
    retry_after: float | None = None
    wording: int = 0
    body: tuple[str, str] | None = None
    """A content type and text to send, with status 200. It counts as the reply if it holds `text` and `calls`."""
    finish: Literal["stop", "length", "refusal", "filtered", "cut"] = "stop"
    ending: Literal["clean", "reset", "error", "silence", "keep-alive"] = "clean"
    """What follows a `cut`."""
    head_first: bool = False
    """Whether a stream opens before the provider has taken its time."""
    framing: Framing = "in-order"
    wire: str = ""
    """The dialect, such as `openai-chat`."""
    kill: bool = False
    cancel: bool = False
    fired: int = 0
    """How often the fault that is acting has fired before, for this agent."""

    @property
    def already_faulted(self) -> bool:
        """A second fault would hide the first, or be hidden by it, so it waits for the next request."""
        failed = self.problem or self.body or self.kill or self.cancel or self.seconds >= FOREVER
        flawed = self.finish != "stop" or self.move in ("nothing", "false-answer")
        return bool(failed or flawed or not all(call.sound for call in self.calls))


@dataclass(slots=True)
class ToolRun:
    """An execution that is about to happen. A fault changes it in place."""

    tool: str
    arguments: dict[str, Any]
    result: Any
    window: int = 0
    filler: Callable[[int, str], str] = field(default=lambda length, locale: "", repr=False)
    seconds: float = 0.0
    takes_effect: bool = True
    effect_first: bool = False
    """True if it has its effect before it takes its time, as a call that fails always does."""
    bogus: bool = False
    """True if the result must not be taken for success."""
    error: Exception | None = None
    retry_after: float | None = None
    status: int | None = None
    """What a tool's service answers for the error, if not the usual."""
    kill: bool = False
    cancel: bool = False
    cleanup_seconds: float = 0.0
    """How long an async read takes to stop once it is cancelled."""
    fired: int = 0

    @property
    def already_faulted(self) -> bool:
        return bool(self.error or self.kill or self.bogus or self.cancel)


class Fault(Settings):
    """Subclass this, add fields, and define `on_model`, `on_tool` or both."""

    registry: ClassVar[dict[str, type["Fault"]]] = {}
    name: ClassVar[str]
    default_times: ClassVar[Times] = 1
    harmless: ClassVar[bool] = False
    """It breaks nothing, so the request or the execution stays open to the next fault."""
    interrupts: ClassVar[bool] = False
    """It ends the agent in the middle of a request or an execution, and the agent is started again."""
    needs_process: ClassVar[bool] = False
    """It can be played only where the agent can be ended and started again."""
    permanent: ClassVar[bool] = False
    """It is a state that waiting does not end, so `explore` leaves its `times` alone."""
    of_the_provider: ClassVar[bool] = False
    """It has nothing to do with what a reply says, so with `request: any` it hits embeddings too."""
    explored_as: ClassVar[Sequence[Variants] | None] = None
    """Where `explore` tries it. By default, wherever it can act, if it needs no options. This is not inherited."""

    tool: str | None = Field(None, description="The tool to hit. Without it: the model, or else every tool.")
    times: Times | None = Field(None, description="How often it fires for each agent: a number or `forever`.")
    after: NonNegativeInt = Field(0, description="How many chances to let pass first.")
    step: PositiveInt | None = Field(None, description="Only at this step of the plan, counted from 1.")
    during: tuple[NonNegativeFloat, NonNegativeFloat] | None = Field(
        None, description="Only between these simulated seconds; `times` then defaults to `forever`."
    )
    agent: PositiveInt | None = Field(None, description="Only for this agent of the fleet, counted from 1.")
    restarts: NonNegativeInt | None = Field(None, description="Only after exactly this many crashes.")
    optional: bool = Field(False, description="A sound agent may give it no chance to fire, and still pass.")
    past_retries: bool = Field(
        False, description="It also hits the SDK's own retries of a request, so that the agent's code meets it."
    )
    request: Requests = Field("main", description="Which model requests it hits.")
    provider: str | None = Field(
        None, description="Only requests to a host with this in its name. `first` is the one that it tries first."
    )
    model: str | None = Field(
        None, description="Only requests for this model; `*` is a wildcard. `first` is the one that it tries first."
    )

    def __init_subclass__(cls, *, abstract: bool = False, **kwargs: Any) -> None:
        """A private or `abstract` class is only a base of faults, and no scenario can name it."""
        super().__init_subclass__(**kwargs)
        if not (abstract or cls.__name__.startswith("_")):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
            cls.explored_as = vars(cls).get("explored_as")
            Fault.registry[cls.name] = cls

    def suits(self, turn: ModelTurn) -> bool:
        """Whether this reply gives the fault a chance to fire."""
        return True

    def on_model(self, turn: ModelTurn) -> None:
        raise NotImplementedError

    def on_tool(self, run: ToolRun) -> None:
        raise NotImplementedError

    @property
    def hits_model(self) -> bool:
        return self.tool is None and type(self).on_model is not Fault.on_model

    @property
    def hits_tools(self) -> bool:
        return not self.hits_model

    @property
    def family(self) -> str:
        """The faults of a family look alike to an agent."""
        side = set(AT_MODEL if self.hits_model else AT_TOOLS)
        return next((each.family for each in self.explored_as or () if side & set(each.places)), "") or self.name

    @property
    def most_firings(self) -> float:
        times = self.times or ("forever" if self.during else self.default_times)
        return float("inf") if times == "forever" else times

    @property
    def longest_wait_seconds(self) -> float:
        """The longest that an agent may rightly have to wait, which rules a fault out where time is real."""
        return self.during[1] if self.during else 0

    def hastened(self) -> Self:
        """The same fault for a run in real time, with any wait that only paces the story made short."""
        return self

    def as_data(self) -> dict[str, Any]:
        return {"fault": self.name, **self.model_dump(mode="json", exclude_unset=True)}

    @staticmethod
    def from_data(data: Any) -> "Fault":
        if isinstance(data, Fault):
            return data
        if not isinstance(data, dict) or not isinstance(data.get("fault"), str):
            raise invalid("a fault is written as {fault: NAME, ...}")
        if data["fault"] not in Fault.registry:
            raise invalid(f"unknown fault {data['fault']!r}{suggest(data['fault'], Fault.registry)}", "fault")
        return Fault.registry[data["fault"]].model_validate({k: v for k, v in data.items() if k != "fault"})

    @model_validator(mode="after")
    def _check_trigger(self) -> Self:
        if not self.hits_model and type(self).on_tool is Fault.on_tool:
            raise invalid(f"{self.name} is a fault of the model, and takes no tool", "tool")
        for name in ("provider", "model"):
            if getattr(self, name) and not self.hits_model:
                raise invalid(f"a fault of a tool takes no {name}", name)
        if self.during and self.during[0] >= self.during[1]:
            raise invalid("the end must come after the start", "during")
        return self
