"""A project's settings, from `[tool.agentchaos]` in its pyproject.toml."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from agentchaos.errors import UsageError
from agentchaos.job import Offer
from agentchaos.scenario.base import Settings, describe
from agentchaos.scenario.spec import Limits, Scenario

BUNDLED_TARGET = "agentchaos.bundled:guarded"
# Settings that describe the agent named beside them, and not one that is named on a command line.
_ABOUT_THE_TARGET: dict[str, Any] = {"target": None, "command": None, "offers": []}


class Project(Settings):
    target: str | None = Field(None, description="`MODULE:FUNCTION`. By default, the bundled guarded loop.")
    command: str | None = Field(None, description="A program to test, in place of a Python target.")
    offers: list[Offer] = Field([], description="What the target supports, as `@agentchaos.offers` would say.")
    context_window: PositiveInt | None = Field(None, description="For scenarios that do not set their own.")
    limits: Limits = Field(Limits.model_construct(), description="For scenarios that do not set their own.")
    allow_hosts: list[str] = Field([], description="`HOST` or `HOST:PORT` that a run may really connect to.")
    answer_tool: str | None = Field(None, description="The tool by which the agent expects its final answer.")
    plugins: list[str] = Field([], description="Modules that define custom faults and checks.")
    baseline: str | None = Field(None, description="A file of known failures, which do not fail the build.")
    seed: int = Field(0, description="Seeds `random`, ids and generated data.")
    jobs: PositiveInt | None = Field(None, description="Scenarios at once. By default, one a core, up to 8.")
    fork: bool | None = Field(None, description="Fork a warm process for each scenario. By default, on Linux.")
    watchdog_seconds: PositiveFloat = Field(
        10,
        description="Real seconds of computing (or three times as many of waiting) with no model or tool call.",
    )
    max_simulated_seconds: PositiveFloat = Field(86_400, description="The fuse on simulated time.")
    show_output: bool = Field(False, description="Let what the agent prints through.")

    @property
    def target_name(self) -> str:
        return self.command or self.target or BUNDLED_TARGET

    def but(self, **options: Any) -> "Project":
        """With the options that were given on a command line or in a call."""
        given = {name: value for name, value in options.items() if value is not None}
        if not given:
            return self
        if given.keys() >= {"target", "command"}:
            raise UsageError("give --target or --command, not both")
        chosen = given.get("target", given.get("command"))
        if chosen and chosen != self.target_name and (self.target or self.command):
            given = _ABOUT_THE_TARGET | given
        try:
            return Project.model_validate(self.model_dump(exclude_unset=True) | given)
        except ValidationError as error:
            raise UsageError(describe(error)[1]) from None

    def applied_to(self, scenario: Scenario) -> Scenario:
        changes: dict[str, Any] = {}
        if self.context_window and "context_window" not in scenario.model_fields_set:
            changes["context_window"] = self.context_window
        if limits := self.limits.model_dump(exclude_unset=True):
            changes["limits"] = limits | scenario.limits.model_dump(exclude_unset=True)
        return scenario.changed(**changes) if changes else scenario


def read_project(folder: Path | None = None) -> Project:
    """From the nearest pyproject.toml, in this folder or above."""
    folder = (folder or Path.cwd()).resolve()
    path = next((file for f in (folder, *folder.parents) if (file := f / "pyproject.toml").is_file()), None)
    if path is None:
        return Project.model_construct()
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text).get("tool", {}).get("agentchaos")
        return Project.model_construct() if table is None else Project.model_validate(table)
    except ValidationError as error:
        location, cause = describe(error)
        raise UsageError(f"{path}:{_line_of(text, location)}: [tool.agentchaos]: {cause}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML in UTF-8: {error}") from None


def _line_of(text: str, location: tuple[str | int, ...]) -> int:
    """tomllib keeps no positions, so follow the keys down from the table's header."""
    offset = max(0, text.find("tool.agentchaos"))
    for key in location:
        if found := re.compile(rf"(?<![\w-]){re.escape(str(key))}[\"']?\s*[=.\]]").search(text, offset):
            offset = found.start()
    return text.count("\n", 0, offset) + 1
