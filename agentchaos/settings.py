"""A project's settings, from `[tool.agentchaos]` in its pyproject.toml."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Self, TypedDict

from pydantic import Field, PositiveFloat, PositiveInt, PrivateAttr, ValidationError, model_validator

from agentchaos.clock.tolerances import REAL_IO_SECONDS
from agentchaos.errors import UsageError
from agentchaos.history import Purpose
from agentchaos.job import Offer
from agentchaos.profile.legend import Meaning
from agentchaos.results import replay_command
from agentchaos.scenario.plan import RoleScript
from agentchaos.scenario.spec import Limits, Scenario
from agentchaos.validation import Settings, describe, invalid

BUNDLED_TARGET = "agentchaos.bundled:guarded"
# Settings that describe the agent named beside them, and not one that is named on a command line.
_ABOUT_THE_TARGET = {"target", "entry", "command", "offers", "arguments", "request", "approval", "reads", "writes"}
_ABOUT_THE_TARGET |= {"resume_command"}
_WAYS_TO_NAME_AN_AGENT = ("target", "entry", "command")
USUAL_WINDOW = 128_000
"""The context window that an agent most likely assumes. It is for one that is not told, such as an entry point."""


class Declaration(Settings):
    """One of a project's own tools, or a service that its code uses. A bare string is the `tool`."""

    tool: str | None = Field(None, description="The name that the model calls, or `MODULE:NAME` of its function.")
    service: str | None = Field(None, description="`METHOD URL` to double in place of the tool, whose body then runs.")
    calls: str | None = Field(None, description="`MODULE:NAME` of a function to double in the same way.")
    name: str | None = Field(None, description="What the model calls it. By default, the tool's own name.")
    args: dict[str, Any] | None = Field(None, description="An example of the arguments that the model sends.")
    returns: Any = Field(None, description="An example of what the doubled function or service gives.")
    real: bool = Field(False, description="Run the doubled function's real body.")
    private: bool | None = Field(None, description="Whether the same call of a read gives each user their own result.")

    @model_validator(mode="wrap")
    @classmethod
    def _check_shape(cls, data: Any, validate: Any) -> Any:
        self = validate({"tool": data} if isinstance(data, str) else data)
        if not (self.tool or self.service or self.calls):
            raise invalid("a read or a write needs `tool`, `service` or `calls`")
        if self.service and (self.calls or self.real):
            other = "calls" if self.calls else "real"
            raise invalid(f"`service` cannot go with `{other}`", other)
        if self.args is not None and not self.tool:
            raise invalid("`args` needs the `tool` that takes them", "args")
        if self.private is not None and not self.tool:
            raise invalid("`private` needs the `tool` that gives the result", "private")
        return self


class AppRequest(Settings):
    """How to send a message to an ASGI application, and where its answer is."""

    path: str = Field(pattern="^/", description="The path, with any query.")
    method: str = Field("POST", description="The HTTP method.")
    headers: dict[str, str] = Field({}, description="The request's headers.")
    body: Any = Field(None, description="The JSON to send. `{task}` is the message, and any `Job` field may be used.")
    answer: str = Field("", description="The dotted path to the answer, in the JSON or in each server-sent event.")
    where: dict[str, str] = Field({}, description="Only the events with these values hold the answer.")


class Approvals(Settings):
    """The tools before which the agent pauses for a person, and how it is told the decision, `{approved}`."""

    tools: list[str] = Field(min_length=1, description="Their names, as the model calls them.")
    entry: str | None = Field(None, description="`MODULE:FUNCTION` that resumes. By default, the entry point.")
    arguments: dict[str, Any] = Field({}, description="Its arguments. Without `{approved}`, the decision goes first.")
    request: AppRequest | None = Field(None, description="The request that resumes, for an ASGI application.")


class Overrides(TypedDict, total=False):
    """The settings as keywords, but for `target` and `seed`, which each call spells out. None is no change."""

    entry: str | None
    arguments: Mapping[str, Any] | None
    request: Mapping[str, Any] | None
    approval: Mapping[str, Any] | None
    reads: Sequence[str | Mapping[str, Any]] | None
    writes: Sequence[str | Mapping[str, Any]] | None
    command: str | None
    resume_command: str | None
    real_time: bool | None
    offers: Sequence[Offer] | None
    context_window: int | None
    limits: Mapping[str, float] | None
    allow_hosts: Sequence[str] | None
    allow_writes: Sequence[str] | None
    env: Mapping[str, str] | None
    answer_tool: str | None
    meanings: Mapping[str, Meaning] | None
    answer: str | Mapping[str, Any] | None
    roles: Sequence[Mapping[str, Any]] | None
    purposes: Mapping[str, Purpose] | None
    plugins: Sequence[str] | None
    baseline: str | None
    jobs: int | None
    fork: bool | None
    watchdog_seconds: float | None
    max_simulated_seconds: float | None
    max_real_seconds: float | None
    real_io_seconds: float | None
    show_output: bool | None


class Project(Settings):
    target: str | None = Field(None, description="`MODULE:FUNCTION`. By default, the bundled guarded loop.")
    entry: str | None = Field(None, description="`MODULE:FUNCTION` that takes the user's message, in place of a Job.")
    arguments: dict[str, Any] = Field({}, description="The entry point's other arguments, such as `{session_id}`.")
    request: AppRequest | None = Field(None, description="The request to send, if `entry` is an ASGI application.")
    approval: Approvals | None = Field(
        None, description="The agent's own tools that need approval, and how to give it."
    )
    reads: list[Declaration] = Field([], description="The agent's own tools that have no side effect.")
    writes: list[Declaration] = Field([], description="The agent's own tools that have one.")
    command: str | None = Field(None, description="A program to test, in place of a Python target.")
    resume_command: str | None = Field(None, description="The command after a crash, and for each later turn.")
    real_time: bool = Field(False, description="Never skip the waits of a command that runs on Node.")
    offers: list[Offer] = Field([], description="What the target supports, as `@agentchaos.offers` would say.")
    context_window: PositiveInt | None = Field(None, description="For scenarios that do not set their own.")
    limits: Limits = Field(Limits.model_construct(), description="For scenarios that do not set their own.")
    allow_hosts: list[str] = Field([], description="`HOST`, `HOST:PORT` or `/UNIX/SOCKET` that a run may really reach.")
    allow_writes: list[str] = Field([], description="Files and folders in HOME or the project that a run may change.")
    env: dict[str, str] = Field({}, description="Environment variables for the agent, such as a test database's URL.")
    answer_tool: str | None = Field(None, description="The tool by which the agent expects its final answer.")
    answer: str | dict[str, Any] | None = Field(
        None, description="The text or fields of the final answer, where `{answer}` is the model's own words."
    )
    roles: list[RoleScript] = Field([], description="What the model says to a guardrail, a router or another role.")
    purposes: dict[str, Purpose] = Field(
        {}, description="What a request that has these words [asks for](rehearsal.md#requests-made-under-pressure)."
    )
    meanings: dict[str, Meaning] = Field(
        {}, description="What the agent's own words about a call [mean](modes.md#telling-the-model-of-a-failure)."
    )
    plugins: list[str] = Field([], description="Modules that define custom faults and checks.")
    baseline: str | None = Field(None, description="A file of known failures, which do not fail the build.")
    seed: int = Field(0, description="Seeds `random`, ids and generated data.")
    jobs: int | None = Field(None, gt=0, le=256, description="Scenarios at once. By default, one a core, up to 8.")
    fork: bool | None = Field(None, description="Fork a warm process for each scenario. By default, on Linux.")
    watchdog_seconds: PositiveFloat = Field(
        10,
        description="Real seconds of computing (or three times as many of waiting) with no model or tool call.",
    )
    max_simulated_seconds: PositiveFloat = Field(86_400, description="The fuse on simulated time.")
    max_real_seconds: PositiveFloat = Field(300, description="A run that lasts longer in real time is inconclusive.")
    real_io_seconds: PositiveFloat = Field(
        REAL_IO_SECONDS, description="How long the agent's timers run at real speed beside real I/O that is silent."
    )
    show_output: bool = Field(False, description="Let what the agent prints through.")
    _file: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _check_agent(self) -> Self:
        named = [key for key in _WAYS_TO_NAME_AN_AGENT if getattr(self, key)]
        if self.entry and len(named) > 1:
            raise invalid(f"give `{named[0]}` or `{named[1]}`, not both", named[1])
        if (self.reads or self.writes) and not (self.entry or self.target):
            raise invalid("own tools need an `entry` or a `target` that uses them", "reads" if self.reads else "writes")
        for key in ("arguments", "request", "approval"):
            if getattr(self, key) and not self.entry:
                raise invalid(f"`{key}` needs an `entry` to go with", key)
        if self.resume_command and not self.command:
            raise invalid("`resume_command` needs a `command` to go with", "resume_command")
        if self.request and self.arguments:
            raise invalid("an application takes a `request`, and a function `arguments`, not both", "arguments")
        if self.approval and self.approval.request and not self.request:
            raise invalid("only an application, with a `request` of its own, can be resumed by one", "approval")
        return self

    @model_validator(mode="after")
    def _check_containment(self) -> Self:
        for name, value in self.env.items():
            if not name or "=" in name or "\0" in name + value:
                raise invalid(f"{name!r} cannot be set as an environment variable", "env", name)
        for index, path in enumerate(self.allow_writes):
            if not path or "\0" in path:
                raise invalid(f"{path!r} is not a path", "allow_writes", index)
        return self

    @property
    def target_name(self) -> str:
        return self.command or self.entry or self.target or BUNDLED_TARGET

    @property
    def names_an_agent(self) -> bool:
        return bool(self.target or self.entry or self.command)

    @property
    def has_own_tools(self) -> bool:
        """False if the agent takes its tools from a Job or a server of ours."""
        return bool(self.entry or self.reads or self.writes)

    @property
    def tool_names(self) -> list[str]:
        """What scenario files may call the agent's own tools."""
        return [own.name or re.sub(r".*:(.*\.)?", "", own.tool) for own in (*self.reads, *self.writes) if own.tool]

    @property
    def own_tools(self) -> list[str] | None:
        return self.tool_names if self.has_own_tools else None

    @property
    def folder(self) -> Path | None:
        """Where the settings were found."""
        return self._file and self._file.parent

    def replay_of(self, address: str, seed: int) -> str:
        """The command that plays one scenario on this agent again."""
        option = "--command" if self.command else "--target"
        return replay_command("run", address, option, self.target_name, "--seed", str(seed))

    def mistake(self, cause: str, *location: str | int) -> UsageError:
        """An error in a setting that shows only once the agent is imported."""
        if self._file is None or location[0] not in _table(text := self._file.read_text(encoding="utf-8-sig")):
            return UsageError(cause)
        return _mistake(self._file, text, location, cause)

    def but(self, **options: object) -> "Project":
        """With the options that were given on a command line or in a call."""
        given = {name: value for name, value in options.items() if value is not None}
        if not given:
            return self
        if given.keys() >= {"target", "command"}:
            raise UsageError("give --target or --command, not both")
        chosen = next((given[key] for key in _WAYS_TO_NAME_AN_AGENT if key in given), None)
        dropped = None
        if self.entry and chosen == self.entry:
            given.pop("target", None)  # As a replay command names it.
        elif chosen and chosen != self.target_name and self.names_an_agent:
            dropped = _ABOUT_THE_TARGET
        try:
            project = Project.model_validate(self.model_dump(exclude_unset=True, exclude=dropped) | given)
        except ValidationError as error:
            raise UsageError(describe(error)[1]) from None
        project._file = self._file
        return project

    def applied_to(self, scenario: Scenario) -> Scenario:
        changes: dict[str, Any] = {}
        window = self.context_window or (self.entry and USUAL_WINDOW)
        if window and "context_window" not in scenario.model_fields_set:
            changes["context_window"] = window
        if limits := self.limits.model_dump(exclude_unset=True):
            changes["limits"] = limits | scenario.limits.model_dump(exclude_unset=True)
        if self.answer is not None and scenario.answer is None:
            changes["answer"] = self.answer
        if self.purposes:
            changes["purposes"] = self.purposes | scenario.purposes
        if self.roles:
            changes["roles"] = [script.model_dump(exclude_unset=True) for script in (*scenario.roles, *self.roles)]
        return scenario.changed(**changes) if changes else scenario


def read_project(folder: Path | None = None) -> Project:
    """From the nearest pyproject.toml, in this folder or above."""
    folder = (folder or Path.cwd()).resolve()
    path = next((file for f in (folder, *folder.parents) if (file := f / "pyproject.toml").is_file()), None)
    if path is None:
        return Project.model_construct()
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = _table(text)
        project = Project.model_validate(table) if table != {} else Project.model_construct()
    except ValidationError as error:
        raise _mistake(path, text, *describe(error)) from None
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML in UTF-8: {error}") from None
    project._file = path
    return project


def _table(text: str) -> Any:
    tools = tomllib.loads(text).get("tool")
    return tools.get("agentchaos", {}) if isinstance(tools, dict) else {}


def _mistake(path: Path, text: str, location: tuple[str | int, ...], cause: str) -> UsageError:
    return UsageError(f"{path}:{_line_of(text, location)}: [tool.agentchaos]: {cause}")


def _line_of(text: str, location: tuple[str | int, ...]) -> int:
    """tomllib keeps no positions, so find the shortest start of the file that holds the setting."""
    lines = text.split("\n")
    first = next((number for number, line in enumerate(lines, 1) if "agentchaos" in line), 1)
    for depth in range(len(location), -1, -1):
        if not _holds(text, location[:depth]):
            continue
        for count in range(first, len(lines) + 1):
            if any(_holds("\n".join((*lines[:count], closing)), location[:depth]) for closing in ("", "]")):
                return count
    return 1


def _holds(text: str, location: tuple[str | int, ...]) -> bool:
    try:
        reduce(getitem, ("tool", "agentchaos", *location), tomllib.loads(text))  # type: ignore[arg-type]
    except (ValueError, LookupError, TypeError):
        return False
    return True
