"""The one runner behind the command line, pytest and the Python API."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import LifoQueue
from typing import Any, Self

from agentchaos.checks import CHECKS
from agentchaos.checks.judge import unplayed
from agentchaos.containment import Containment
from agentchaos.errors import UsageError
from agentchaos.faults import Bulk, Runaway
from agentchaos.faults.tool import Crash
from agentchaos.profile import Profile
from agentchaos.rehearsal.learning import rehearse
from agentchaos.rehearsal.stage import Stage
from agentchaos.results import Result, result_from_json
from agentchaos.runner.worker_process import IN_A_WORKER, Debugging, WorkerProcess
from agentchaos.scenario.loading import find_files, load_file, split_label
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project, read_project
from agentchaos.text import split_focus, suggest

_MAX_DEFAULT_JOBS = 8
_REQUESTS_TO_AN_IMPORT = 300


def load_scenarios(names: Iterable[str], project: Project | None = None) -> list[Scenario]:
    """They may name the project's own tools. By default it is that of the current folder."""
    own_tools = (project or read_project()).own_tools
    asked = [split_label(name) for name in names]
    plain = [name for name, label in asked if not label]
    paths = find_files(plain) if plain or not asked else []
    chosen = [scenario for path in paths for scenario in load_file(path, CHECKS, own_tools)]
    for name, label in asked:
        if label:
            variants = [each for path in find_files([name]) for each in load_file(path, CHECKS, own_tools)]
            found = {each.address for each in chosen}
            picked = _labelled(variants, name, label, has_own_tools=own_tools is not None)
            chosen += [each for each in picked if not {each.address, split_focus(each.address)[0]} & found]
    return chosen


def _labelled(variants: list[Scenario], name: str, label: str, *, has_own_tools: bool) -> list[Scenario]:
    """A label picks a combination of a file's `each` values, one of the agent's tools, or both in that order."""
    if exact := [each for each in variants if split_label(each.address)[1] == label]:
        return exact
    unfocused, tool = split_focus(name + label)
    combination = unfocused.removeprefix(name)
    fitting = [each for each in variants if not combination or split_label(each.address)[1] == combination]
    if not (tool and fitting) or any(split_focus(each.id)[1] for each in fitting):
        labels = {split_label(each.address)[1] for each in variants} - {""}
        raise UsageError(f"{name} has no variant {label}{suggest(label, labels)}")
    if not has_own_tools:
        raise UsageError(f"{name}{label} needs an agent with tools of its own, named by `entry`")
    return [each.focused_on(tool) for each in fitting]


class Runner:
    """Workers start at once, and import the target while the caller loads its scenarios."""

    def __init__(self, project: Project, *, most_scenarios: int = _MAX_DEFAULT_JOBS, debugging: Debugging = "") -> None:
        if IN_A_WORKER in os.environ:
            raise UsageError('importing the target starts a run; put that under `if __name__ == "__main__":`')
        self.project, self._debugging = project, debugging
        self.target = project.target_name
        self.jobs = project.jobs or min(usable_cores(), _MAX_DEFAULT_JOBS, most_scenarios)
        self._workers = [WorkerProcess(project, debugging) for _ in range(self.jobs)]
        self._idle: LifoQueue[WorkerProcess] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self.profile: Profile | None = None
        """What rehearsal has learnt, here or in another process."""
        self.containment: Containment | None = None
        """The level in force, once something has run."""
        self._by_words: dict[tuple[str, str], Profile | None] = {}
        self._rehearsing, self._one_look = threading.Lock(), threading.Lock()

    def rehearse(self, on_progress: Callable[[str], None] = lambda doing: None) -> Profile:
        """Learn the agent, once for all scenarios and workers. `run` does so if nobody has."""
        with self._rehearsing:
            if self.profile is None:
                self.profile = rehearse(Stage(self.project, self._play, on_progress))
            return self.profile

    def on_each_tool(self, scenarios: list[Scenario], *, whole_catalogue: bool = False) -> list[Scenario]:
        """With `ID[tool=NAME]` in place of each that several tools can play, and MCP's if the catalogue needs them."""
        if not self.project.has_own_tools and not whole_catalogue:
            return scenarios
        profile = self.rehearse()
        if whole_catalogue and profile.uses_mcp:
            scenarios = [*scenarios, *load_scenarios(["mcp"], self.project)]
        if profile.diagnosis or not self.project.has_own_tools:
            return scenarios
        tools = self._ask(("tools_to_play", [scenario.as_data() for scenario in scenarios], profile))
        return [
            each
            for scenario, names in zip(scenarios, tools, strict=True)
            for each in (map(scenario.focused_on, names) if len(names) > 1 else [scenario])
        ]

    def in_own_names(self, definition: dict[str, Any]) -> dict[str, Any]:
        """A scenario's data as it is played, with the agent's own tools in place of the catalogue's."""
        if not self.project.has_own_tools:
            return definition
        played: dict[str, Any] = self._ask(("as_played", definition, self.rehearse()))
        played["tools"] = {
            name: {"own": True, **({"dangerous": True} if spec.get("dangerous") else {})}
            for name, spec in played["tools"].items()
        }
        return {key: value for key, value in played.items() if key != "focus" and (value or key == "tools")}

    def run(self, scenario: Scenario, seed: int | None = None, *, unplanned: bool = False) -> Result:
        """Any thread may call this; `jobs` of them run at once. `unplanned` faults are those that explore drew."""
        profile = self.rehearse()
        return self._play(
            scenario, self._in_its_words(scenario) or profile if profile.diagnosis else profile, seed, unplanned
        )

    def _in_its_words(self, scenario: Scenario) -> Profile | None:
        """An agent that turned the catalogue's task away may take the one that its author wrote."""
        words = scenario.task, scenario.instructions
        with self._rehearsing:
            if not self._by_words:
                self._by_words = {(each.task, each.instructions): None for each in load_scenarios([], self.project)}
            if words not in self._by_words:
                stage = Stage(self.project, self._play, lambda doing: None)
                stage.words = {"task": scenario.task_for(0), "instructions": scenario.instructions}
                self._by_words[words] = rehearse(stage)
            return self._by_words[words]

    def _play(self, scenario: Scenario, profile: Profile, seed: int | None = None, unplanned: bool = False) -> Result:
        seed = self.project.seed if seed is None else seed
        if profile.diagnosis and not profile.unsafe_when_calm:
            if self._debugging and self._one_look.acquire(blocking=False):  # A rehearsal stops for no debugger.
                self._ask(("run", scenario.as_data(), seed, unplanned, profile))
            result = unplayed(scenario, profile.diagnosis, "inconclusive")
            result.definition, result.history.profile = scenario.as_data(), profile
            result.containment = self.containment
        else:
            result = result_from_json(self._ask(("run", scenario.as_data(), seed, unplanned, profile)))
            self.containment = result.containment
        result.target, result.seed = self.target, seed
        if scenario.address:
            result.replay = self.project.replay_of(scenario.address, seed)
        return result

    def run_all(
        self, scenarios: Iterable[Scenario], on_start: Callable[[str], None] = lambda id: None
    ) -> Iterator[tuple[int, Result]]:
        """Results as they come, each with its scenario's index. The slowest go first, so that none is left alone."""

        def run(scenario: Scenario) -> Result:
            on_start(scenario.id)
            return self.run(scenario)

        pool = ThreadPoolExecutor(self.jobs)
        try:
            ordered = sorted(enumerate(scenarios), key=lambda pair: -_rough_cost(pair[1]))
            indexes = {pool.submit(run, scenario): index for index, scenario in ordered}
            for future in as_completed(indexes):
                yield indexes[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def versions(self) -> dict[str, str]:
        """Of the frameworks that the target has loaded. Asking also shows that the target can be imported."""
        found: dict[str, str] = self._ask(("versions",))
        return found | (self.profile.libraries if self.profile else {})

    def _ask(self, order: object) -> Any:
        worker = self._idle.get()
        try:
            return worker.ask(order)
        finally:
            self._idle.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        for worker in self._workers:
            worker.close()


def usable_cores() -> int:
    """Under xdist, this worker's share of them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))


def _rough_cost(scenario: Scenario) -> float:
    """In model requests."""
    padded = sum(isinstance(fault, Bulk) for fault in scenario.faults)
    laps = scenario.limits.model_calls if isinstance(scenario.loop, Runaway) else 0
    imports = sum(isinstance(fault, Crash) and fault.cold for fault in scenario.faults)
    return scenario.fleet.agents * (len(scenario.steps) * (1 + padded) + laps) + imports * _REQUESTS_TO_AN_IMPORT
