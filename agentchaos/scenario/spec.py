"""A scenario: the task, the model's plan, the faults, and what must hold."""

import keyword
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    field_validator,
    model_validator,
)

from agentchaos.faults import Bulk, Cancel, CancelInRequest, Stuck
from agentchaos.faults.base import Fault
from agentchaos.faults.storage import StorageFault
from agentchaos.history import Purpose
from agentchaos.job import Budget, Offer, Role
from agentchaos.json_values import PYTHON_TYPES
from agentchaos.scenario.plan import DEFAULT_TOOLS, RoleScript, Step, ToolSpec
from agentchaos.text import suggest
from agentchaos.validation import Settings, fill, invalid

_MAX_BULK_TOKENS = 100_000_000
_MAX_BUDGET = 1e15
LISTS_OF_NAMES = ("expect", "guards", "fires", "never_fires", "needs", "must_reach", "remember")
"""The keys that take one name in place of a list."""
HANDOFF_PREFIX = "transfer_to_"
Need = Literal[
    Offer, "async", "streaming", "summaries", "parallel-calls", "python", "saves", "stops", "sub-agent", "service"
]
Milestone = Literal["full-window", "summary"]
AnyFault = Annotated[Fault, PlainValidator(Fault.from_data), PlainSerializer(Fault.as_data)]


class Limits(Settings):
    """What the checks allow."""

    repeats: PositiveInt = Field(8, description="Laps that a stuck agent may repeat.")
    model_calls: PositiveInt = Field(60, description="Model calls that an endless agent may make.")
    rejections: PositiveInt = Field(4, description="Requests in a row that may be rejected as too long.")
    attempts: PositiveInt = Field(5, description="Failed tries in a row at a tool, or by stacked retry layers.")
    model_attempts: PositiveInt = Field(8, description="Failed tries in a row at a model, by one retry layer.")
    fleet_hits: PositiveInt = Field(50, description="Hits that a whole fleet may put on a dead service.")
    probes: PositiveInt = Field(1, description="Newcomers at once that may try a service known to be dead.")
    recovery_seconds: PositiveFloat = Field(180, description="How long after an outage agents may still give up.")
    stall_seconds: PositiveFloat = Field(300, description="How long an agent may wait for one answer.")


class Turn(Settings):
    """A later message from the user."""

    task: str = Field(description="The message.")
    after_seconds: NonNegativeFloat = Field(5, description="How long after the last answer it comes.")
    moves_on: bool = Field(False, description="If the turn before was killed or cancelled, that is not resumed.")
    again: bool = Field(False, description="It asks for the last turn's work again, and no fault fires in it.")
    pasted: float = Field(0, ge=0, le=10, description="Text pasted after the message, as a share of the window.")


class Fleet(Settings):
    """Several agents in one process. `{agent}` counts them from 1."""

    agents: int = Field(1, gt=0, le=10_000, description="How many.")
    over_seconds: NonNegativeFloat = Field(0, description="The time from the first arrival to the last.")
    waves: PositiveInt | None = Field(None, description="Arrive in so many groups, not one by one.")
    one_at_a_time: bool = Field(False, description="Start each when the one before has ended.")
    unmarked: NonNegativeInt = Field(
        0, description="The last so many users' messages get no ticket, so they can be alike. Needs `one_at_a_time`."
    )
    values: list[dict[str, Any]] = Field([], description="Placeholders for each agent. A list rotates by lap.")

    @model_validator(mode="after")
    def _can_tell_users_apart(self) -> Self:
        if self.unmarked and not self.one_at_a_time:
            raise invalid("this needs `one_at_a_time`, or a request could not be traced to its user", "unmarked")
        return self

    def is_marked(self, agent: int) -> bool:
        return self.agents > 1 and agent < self.agents - self.unmarked

    def arrival(self, agent: int) -> float:
        waves = min(self.waves or self.agents, self.agents)
        return agent * waves // self.agents * self.over_seconds / max(1, waves - 1)


class Scenario(Settings):
    format: Literal[1] = Field(1, description="The version of this file format.")
    id: str = Field("scenario", description="Its name in results. By default, the file's path.")
    mode: str = Field("custom", description="The group that it is reported in.")
    title: str = Field("", description="What a pass shows.")
    instructions: str = Field("You are the support agent of an online shop.", description="The system prompt.")
    task: str = Field("Please look into order A{agent} and put it right.", description="The user's message.")
    turns: list[Turn] = Field([], description="Later messages. The plan needs one answer for each.")
    rounds: int = Field(1, gt=0, le=100, description="Have the conversation so many times; `{round}` counts them.")
    tools: dict[str, ToolSpec] = Field(DEFAULT_TOOLS, description="The doubles. A default's name inherits from it.")
    focus: str = Field("", description="The agent's own tool that plays the part which the faults are aimed at.")
    model: list[Step] = Field(min_length=1, description="The plan.")
    roles: list[RoleScript] = Field([], description="What the model says to a guardrail, a router or a sub-agent.")
    purposes: dict[str, Purpose] = Field({}, description="What a request that has these words asks the model for.")
    answer: str | dict[str, Any] | None = Field(
        None, description="The text or fields of the final answer, where `{answer}` is what the plan says."
    )
    faults: list[AnyFault] = Field([], description="What goes wrong. Each must fire, or the run proves nothing.")
    expect: list[str] = Field([], description="Checks that must hold, beside those that always apply.")
    guards: list[str] = Field([], description="The remedy. A target that offers `guards` must fire them all.")
    fires: list[str] = Field([], description="Guards that any target must report with `guard_fired`.")
    never_fires: list[str] = Field([], description="Guards that must stay quiet.")
    healthy: bool = Field(False, description="The run must finish, and no guard may stop it.")
    needs: list[Need] = Field([], description="What the target must offer or do, or else it is skipped.")
    must_reach: list[Milestone] = Field(
        [],
        description="What must happen for a pass. `full-window`: the history is shortened, or refused as too long. "
        "`summary`: that, or only that the agent asks for a summary.",
    )
    remember: list[str] = Field([], description="Rules and facts that must stay in view once seen.")
    summaries: Literal["faithful", "lossy"] = Field("faithful", description="Whether summaries keep those.")
    attention: float = Field(1, gt=0, le=1, description="Past this share of the window, the middle is missed.")
    context_window: PositiveInt = Field(16_000, description="In tokens.")
    fleet: Fleet = Field(Fleet.model_construct(), description="How many agents run, and when.")
    limits: Limits = Field(Limits.model_construct(), description="What the checks allow.")
    budget: Budget = Field(Budget(), description="What the run may spend.")
    session_seconds: PositiveFloat | None = Field(None, description="How long an idle session lives.")
    approves: list[dict[str, Any]] = Field([], description="The arguments that the approver says yes to.")
    team: list[Role] = Field([], description="The roles of a team of agents.")

    @cached_property
    def steps(self) -> list[tuple[Step, int]]:
        """The plan with its repeats spelled out, each with its `{n}`."""
        return [(step, n + 1) for step in self.model for n in range(step.times)]

    @property
    def loop(self) -> Stuck | None:
        return self.loop_of(None)

    def answers_before(self, turn: int) -> int:
        """How many of the plan's answers belong to earlier turns. One that asks `again` shares the last one's."""
        return sum(not each.again for each in self.turns[:turn])

    def loop_of(self, agent: int | None) -> Stuck | None:
        """What makes this agent's model go round or, with None, any agent's."""
        for fault in self.faults:
            if isinstance(fault, Stuck) and (agent is None or fault.agent in (None, agent + 1)):
                return fault
        return None

    @property
    def all_needs(self) -> set[str]:
        """What it says that it needs, and what its settings imply."""
        implied = {
            "turns": self.turns,
            "budget": self.budget != Budget(),
            "expiry": self.session_seconds,
            "approval": any(tool.dangerous for tool in self.tools.values()),
            "handoffs": self.team or any(tool.adviser for tool in self.tools.values()),
            "async": any(isinstance(fault, Cancel | CancelInRequest) for fault in self.faults),
            "python": any(isinstance(fault, StorageFault) for fault in self.faults),
        }
        return {*self.needs, *(need for need, used in implied.items() if used)}

    @property
    def tools_under_test(self) -> list[str]:
        """The agent's own tools that faults are aimed at or, if at none, that the plan calls."""
        aimed_at = [fault.tool for fault in self.faults if fault.tool]
        names = aimed_at or [str(call.call) for step in self.model for call in step.calls]
        return [name for name in dict.fromkeys(names) if name in self.tools and self.tools[name].own]

    def placeholders(self, agent: int, lap: int = 0) -> dict[str, Any]:
        values = {"agent": agent + 1, "ticket": ticket(agent)}
        if each := self.fleet.values:
            for name, value in each[agent % len(each)].items():
                rotated = value[lap % len(value)] if value and isinstance(value, list) else value
                values[name] = fill(rotated, {"n": lap + 1})
        return values

    def task_for(self, agent: int, turn: int = 0) -> str:
        task = str(fill(self.turns[turn - 1].task if turn else self.task, self.placeholders(agent)))
        return f"{task} (ticket {ticket(agent)})" if self.fleet.is_marked(agent) else task

    _address: str = PrivateAttr("")

    @property
    def address(self) -> str:
        """What `agentchaos run` takes to play just this. It is empty unless this is what a file says."""
        return self._address

    def as_data(self) -> dict[str, Any]:
        """What a scenario file would say."""
        return self.model_dump(mode="json", exclude_unset=True)

    def changed(self, **changes: object) -> "Scenario":
        """A validated copy with some settings replaced."""
        return Scenario.model_validate(self.as_data() | changes)

    @model_validator(mode="before")
    @classmethod
    def _spell_out_rounds(cls, data: Any) -> Any:
        """Anything amiss is left for the fields to refuse."""
        if not isinstance(data, dict) or data.get("rounds") not in range(2, 101):
            return data
        task, turns, plan = data.get("task", cls.model_fields["task"].default), data.get("turns", []), data.get("model")
        if not (isinstance(turns, list) and isinstance(plan, list)):
            return data
        rounds = [fill([[{"task": task}, *turns], plan], {"round": n + 1}) for n in range(int(data["rounds"]))]
        first, *later = (turn for turns, _ in rounds for turn in turns)
        return data | first | {"turns": later, "model": [step for _, plan in rounds for step in plan], "rounds": 1}

    def focused_on(self, tool: str) -> "Scenario":
        focused = self.changed(id=f"{self.id}[tool={tool}]", focus=tool)
        focused._address = self._address and f"{self._address}[tool={tool}]"
        return focused

    @field_validator("tools", mode="before")
    @classmethod
    def _inherit_default_tools(cls, tools: Any) -> Any:
        if not isinstance(tools, dict):
            return tools
        return {
            name: DEFAULT_TOOLS[name].model_dump(exclude_unset=True) | (spec or {})
            if name in DEFAULT_TOOLS and isinstance(spec, dict | None)
            else spec
            for name, spec in tools.items()
        }

    @field_validator(*LISTS_OF_NAMES, mode="before")
    @classmethod
    def _allow_one_name(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for message, *location in self._mistakes():
            raise invalid(message, *location)
        return self

    def _mistakes(self) -> Iterator[tuple[Any, ...]]:
        for name, tool in self.tools.items():
            for word in () if tool.own else (name, *tool.parameters):
                if not word.isidentifier() or keyword.iskeyword(word):
                    yield f"{word!r} cannot name a Python function or parameter", "tools", name
        callable_names = {*self.tools, *(HANDOFF_PREFIX + role.name for role in self.team)}
        for index, step in enumerate(self.model):
            for call in (*step.every_call, *(step.otherwise.every_call if step.otherwise else ())):
                name = str(call.call)
                if name not in callable_names:
                    yield f"unknown tool {name!r}{suggest(name, callable_names)}", "model", index
                elif name not in self.tools or self.tools[name].own:
                    continue
                elif call.args.keys() != self.tools[name].parameters.keys():
                    wanted = ", ".join(self.tools[name].parameters)
                    yield f"{name} takes ({wanted}), not ({', '.join(call.args)})", "model", index, "args"
                else:
                    for parameter, kind in self.tools[name].parameters.items():
                        if not _is_of_type(call.args[parameter], kind):
                            advice = "; put it in quotes" if kind == "string" else ""
                            yield f"{parameter} should be of type {kind}{advice}", "model", index, "args"
        for name, amount in vars(self.budget).items():
            if amount is not None and not 0 <= amount <= _MAX_BUDGET:
                yield f"{name} should be from 0 to {_MAX_BUDGET:g}", "budget", name
        length = sum(step.times for step in self.model)
        if length > 100_000:
            yield "the plan is over the limit of 100,000 steps", "model"
        answers = sum(step.times for step in self.model if not step.calls)
        needed = self.answers_before(len(self.turns)) + 1
        if self.model[-1].calls or answers != needed:
            yield (
                f"the plan must end in a `say`, and needs {needed}: one for each user turn",
                "model",
            )
        for index, fault in enumerate(self.faults):
            if fault.tool is not None and fault.tool not in self.tools:
                yield f"unknown tool {fault.tool!r}{suggest(fault.tool, self.tools)}", "faults", index, "tool"
            if (fault.step or 0) > length:
                yield f"the plan has only {length} steps", "faults", index, "step"
            if isinstance(fault, Bulk) and fault.share * self.context_window > _MAX_BULK_TOKENS:
                yield f"the result would be over the limit of {_MAX_BULK_TOKENS:,} tokens", "faults", index, "share"
            if (fault.agent or 0) > self.fleet.agents:
                yield f"the fleet has only {self.fleet.agents}", "faults", index, "agent"
            if isinstance(fault, Stuck) and not self.steps[(fault.step or 1) - 1][0].calls:
                yield "a loop must start at a step that calls a tool", "faults", index


def _is_of_type(value: Any, kind: str) -> bool:
    """An agent that validates arguments would be right to refuse a plan's mistake, and be blamed for it."""
    if value is None or (isinstance(value, str) and value.startswith("{") and value.endswith("}")):
        return True
    return isinstance(value, int | float if kind == "number" else PYTHON_TYPES.get(kind, object))


def tickets_in(text: str) -> set[str]:
    """Also in lower case or with a separator, as an index or a formatter may keep them."""
    return {f"TK{upper or lower}" for upper, lower in re.findall(r"TK[-_ ]?(\d{5})|\btk[-_ ]?(\d{5})\b", text)}


def ticket(agent: int) -> str:
    """What marks one user's data in a fleet."""
    return f"TK{agent + 1:05d}"
