"""The parts that a model plays in one agent, and the ways from one to another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

ANY_READ, ANY_WRITE = "*read", "*write"
"""Among a role's tools these stand for a Job's, whose names change from one scenario to the next."""


@dataclass(kw_only=True)
class Way:
    """A call or a reply by which one role passes the work to others."""

    call: str = ""
    reply: Any = None
    """The text, or some of the fields, of the reply or of the call's arguments. It may hold placeholders."""
    to: list[str] = field(default_factory=list)
    """The roles that spoke next."""

    @property
    def carries_calls(self) -> bool:
        """Whether a planned call goes inside it, as code or as the arguments of a dispatcher."""
        return any(place in str(self.reply) for place in ("{json}", "{keywords}", "{arguments}"))


@dataclass(kw_only=True)
class KnownRole:
    """Requests of one role share the opening of their prompt, their tools, and the form of reply that they ask for."""

    opening: str = ""
    tools: list[str] = field(default_factory=list)
    form: str = ""
    """The tool that it is forced to call, or the fields of its schema."""
    fields: list[str] = field(default_factory=list)
    """Those of the reply, whether a tool or a schema asks for them."""
    model: str = ""
    job: Literal["works", "writes", "briefs", "summarises", "aside"] = "aside"
    """One that `works` takes the steps of the plan. What one `writes` is the agent's answer.

    What one says that `briefs` goes into another's prompt. An `aside` is read only by the agent's code.
    """
    reply: Any = None
    """The text, or some of the fields, that lead on to the work. None for the plainest reply."""
    closing: Any = None
    """The same for when the work is done, if it differs. An empty table is the plainest reply."""
    answer_tool: str = ""
    answers_beside: bool = False
    """The answer is the text that comes with the call of that tool, which only says that the work is done."""
    ways: list[Way] = field(default_factory=list)
    detour: Way | None = None
    """A way that it always takes, unless it is offered the tool that the plan calls next."""
    hands_back: bool = False
    """Whether another role carries on when it has had its say."""


def sub_agents(roles: Mapping[str, KnownRole]) -> set[str]:
    """The roles that another calls as a tool, and that report back to it."""
    called = {key for role in roles.values() for way in role.ways if way.call for key in way.to if key in roles}
    return {key for key in called if roles[key].job == "works" and roles[key].hands_back}


def delegated_tools(roles: Mapping[str, KnownRole]) -> set[str]:
    """Those that only a sub-agent is offered."""
    behind = sub_agents(roles)
    in_front = {name for key, role in roles.items() if key not in behind and role.job == "works" for name in role.tools}
    return {name for key in behind for name in roles[key].tools} - in_front
