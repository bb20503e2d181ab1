"""Finding the function that runs the agent under test."""

import inspect
import os
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.errors import UsageError, describe_error
from agentchaos.job import Job
from agentchaos.profile import Profile
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project
from agentchaos.text import suggest
from agentchaos.world.world import World


@dataclass(frozen=True)
class Target:
    call: Callable[[Job], Any]
    is_async: bool
    offers: frozenset[str]
    adapt: Callable[[Scenario, Profile], Scenario] = lambda scenario, profile: scenario
    """Rewrites a scenario for the target's own tools, or raises Unsuitable."""
    tools_to_play: Callable[[Scenario, Profile], list[str]] = lambda scenario, profile: []
    """The target's own tools on each of which a scenario is to be played."""
    install: Callable[[Patches, World], None] = lambda patches, world: None
    """Doubles the target's own tools, before it first runs."""
    started: Callable[[], Awaitable[None]] | None = None
    """Waits for a start-up that all of a fleet's agents share."""


def job_target(function: Any, project: Project) -> Target:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise UsageError(f"the target {project.target_name} must take one argument, an agentchaos.Job") from None
    is_async = any(map(inspect.iscoroutinefunction, (function, function.__call__)))
    offers = {*project.offers, *getattr(function, "agentchaos_offers", ()), *(["async"] if is_async else [])}
    return Target(function, is_async, frozenset(offers))


def find_function(name: str) -> Any:
    function = find_object(name)
    if not callable(function):
        raise UsageError(f"{name} is a {type(function).__name__}, not a function")
    return function


def find_object(name: str) -> Any:
    """Import `MODULE:FUNCTION` or `path/to/file.py:FUNCTION`, from the current folder first."""
    module_name, _, attribute = name.rpartition(":")
    if not module_name or not attribute:
        raise UsageError(f"{name!r} should be written MODULE:FUNCTION")
    folders = [os.getcwd()]
    if module_name.endswith(".py"):
        path = Path(module_name).resolve()
        folders, module_name = [*folders, str(path.parent)], path.stem
    sys.path[:0] = [folder for folder in reversed(folders) if folder not in sys.path[:2]]
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        if error.name and f"{module_name}.".startswith(f"{error.name}."):
            raise UsageError(f"cannot find {name}: no module named {error.name!r} in {folders[-1]}") from None
        raise UsageError(f"cannot import {module_name}: {describe_error(error)}") from None
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot import {module_name}: {describe_error(error)}") from None
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module_name]
        raise UsageError(f"{module_name} has no {attribute!r}{suggest(attribute, own)}") from None
