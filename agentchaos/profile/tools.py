"""What is behind a tool that an agent offers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

# Only for proposals. No verdict rests on them.
_READING = {"get", "list", "search", "find", "lookup", "look", "read", "fetch", "query", "check", "show", "view"}
_READING |= {"describe", "count", "retrieve", "browse", "calculate", "think", "status", "info"}
_WRITING = {"create", "update", "delete", "remove", "add", "set", "send", "write", "post", "put", "save", "insert"}
_WRITING |= {"cancel", "refund", "charge", "pay", "book", "issue", "schedule", "email", "transfer", "redeem", "edit"}
_WRITING |= {"submit", "publish", "assign", "place", "run", "execute", "upload", "move", "close", "reserve", "notify"}
_WRITING |= {"deploy", "approve", "merge", "drop"}

Mishap = Literal["error", "wait", "result"]
Body = str
"""`MODULE:QUALNAME:LINE` of a function's code, which is the same in every process."""


def modules_of(bodies: Iterable[Body]) -> set[str]:
    return {body.partition(":")[0] for body in bodies}


@dataclass(kw_only=True)
class FoundTool:
    name: str
    kind: Literal["function", "schema", "agent", "unknown"] = "unknown"
    """A `function` has a double, so it is safe to call. An `agent` is a handoff or a sub-agent, and is safe too.

    A `schema` has no body that could be found, and the agent's code may act on it by hand.
    """
    args: dict[str, Any] = field(default_factory=dict)
    """Arguments that it accepts."""
    declared: Literal["reads", "writes"] | None = None
    """The setting that lists it."""
    runs_body: bool = False
    """Whether its own code runs, because the settings put the double inside it."""
    declared_as: str = ""
    """Its name in scenarios and histories, if the agent puts a prefix on that."""
    parameters: dict[str, Any] = field(default_factory=dict)
    bodies: list[Body] = field(default_factory=list)
    returns: dict[str, Any] = field(default_factory=dict)
    """The JSON Schema of its result."""
    typed: bool = False
    """Whether the tool itself states that schema."""
    passed_on: list[str] = field(default_factory=list)
    """The fields of its result that reach the model, if the agent picks among them."""
    when_it_works: str = ""
    """What its own code returned for a good result, if that code runs."""
    inert: bool = False
    """Its body calls nothing, so it may really run when it carries the model's answer."""
    own_guards: dict[Mishap, str] = field(default_factory=dict)
    """Where its body, which the double replaces, deals with each kind of mishap itself."""
    uses_library: str = ""
    """Where that body first uses a library, which may deal with mishaps out of sight."""
    mcp_name: str = ""
    wraps_result: bool = False
    """Its MCP server gives a plain result as `{"result": ...}`."""
    read_only: bool | None = None
    """What its MCP server says of it."""
    flaw: str = ""
    """Why it can play no part in a scenario, although it is a function."""
    second_guess: dict[str, Any] = field(default_factory=dict)
    """The fields that it has if the first guess at what is behind it proves wrong. Only a rehearsal keeps them."""

    def guessed_again(self) -> "FoundTool":
        return replace(self, **self.second_guess, second_guess={})

    @property
    def probably_writes(self) -> bool | None:
        """What the settings say, or else its server, or else the verbs in its name. None if they do not say."""
        if self.declared:
            return self.declared == "writes"
        if self.read_only is not None:
            return not self.read_only
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", self.name)]
        verbs = [word in _WRITING for word in words if word in _READING | _WRITING]
        return verbs[0] if verbs and verbs[0] == any(verbs) else None

    @property
    def obstacle(self) -> str:
        """Why no scenario can be played on it, if none can."""
        if self.kind == "function" or self.flaw:
            return self.flaw
        if self.kind == "agent":
            return "it leads to another agent"
        return "no function was found behind it; if it has one, list that in `reads` or `writes` as MODULE:NAME"
