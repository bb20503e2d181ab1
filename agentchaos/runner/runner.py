"""The one runner behind the command line, pytest and the Python API."""

import os
import pickle
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from queue import LifoQueue
from typing import Any, Self

from agentchaos.checks import CHECKS
from agentchaos.checks.judge import unplayed
from agentchaos.containment import Containment
from agentchaos.errors import UsageError
from agentchaos.hosts.cleanup import scratch_folder
from agentchaos.hosts.extensions import extension_files
from agentchaos.profile import Profile
from agentchaos.rehearsal.learning import rehearse
from agentchaos.rehearsal.stage import Stage
from agentchaos.results import Result, result_from_json
from agentchaos.scenario.loading import find_files, load_file
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project, read_project
from agentchaos.text import split_focus

_MAX_DEFAULT_JOBS = 8
_IN_A_WORKER = "AGENTCHAOS_WORKER"


def load_scenarios(names: Iterable[str], project: Project | None = None) -> list[Scenario]:
    """They may name the project's own tools. By default it is that of the current folder."""
    own_tools = (project or read_project()).own_tools
    names = list(names)
    plain = [name for name in names if not split_focus(name)[1]]
    paths = find_files(plain) if plain or not names else []
    chosen = [scenario for path in paths for scenario in load_file(path, CHECKS, own_tools)]
    found = {scenario.id for scenario in chosen}
    for name, tool in (split_focus(name) for name in names if name not in plain):
        for scenario in (each for path in find_files([name]) for each in load_file(path, CHECKS, own_tools)):
            if split_focus(scenario.id)[1]:  # The file's own `each` has a `tool`.
                chosen += [scenario] * (split_focus(scenario.id)[1] == tool)
            elif own_tools is None:
                raise UsageError(f"{name}[tool={tool}] needs an agent with tools of its own, named by `entry`")
            elif scenario.id not in found:
                chosen.append(scenario.focused_on(tool))
    return chosen


class _Worker:
    """A worker process. It is not this one, which may have threads, or may have run the target."""

    def __init__(self, project: Project) -> None:
        self._target = project.target_name
        search_path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
        # A command that is under test gets the user's own search path back.
        paths = {"PYTHONPATH": search_path, "AGENTCHAOS_USER_PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        # An entry point keeps its state where it likes, and may rename a temporary file to there.
        self._scratch = scratch_folder(in_memory=not project.entry)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "agentchaos.runner.worker", self._scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | paths | {"PYTHONHASHSEED": "0", _IN_A_WORKER: "1"},
            start_new_session=True,  # Ctrl-C comes to us, and we end it in good order.
        )
        self._send((project, extension_files(), threading.current_thread() is threading.main_thread()))

    def ask(self, order: object) -> Any:
        self._send(order)
        try:
            answer = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise UsageError(
                f"the process that imports {self._target} died, or never finished importing; "
                "--show-output shows what it printed"
            ) from None
        if isinstance(answer, UsageError):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(BrokenPipeError):
                pipe.close()
        self._scratch.cleanup()

    def _send(self, message: object) -> None:
        with suppress(BrokenPipeError):  # Its last words are still there to be read.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()


class Runner:
    """Workers start at once, and import the target while the caller loads its scenarios."""

    def __init__(self, project: Project, *, most_scenarios: int = _MAX_DEFAULT_JOBS) -> None:
        if _IN_A_WORKER in os.environ:
            raise UsageError('importing the target starts a run; put that under `if __name__ == "__main__":`')
        self.project = project
        self.target = project.target_name
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        cores = max(1, cores // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))  # Its other workers need theirs.
        self.jobs = project.jobs or min(cores, _MAX_DEFAULT_JOBS, most_scenarios)
        self._workers = [_Worker(project) for _ in range(self.jobs)]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self.profile: Profile | None = None
        """What rehearsal has learnt, here or in another process."""
        self.containment: Containment | None = None
        """The level in force, once something has run."""
        self._by_words: dict[tuple[str, str], Profile | None] = {}
        self._rehearsing = threading.Lock()

    def rehearse(self, on_progress: Callable[[str], None] = lambda doing: None) -> Profile:
        """Learn the agent, once for all scenarios and workers. `run` does so if nobody has."""
        with self._rehearsing:
            if self.profile is None:
                self.profile = rehearse(Stage(self.project, self._play, on_progress))
            return self.profile

    def on_each_tool(self, scenarios: list[Scenario], *, whole_catalogue: bool = False) -> list[Scenario]:
        """With `ID[tool=NAME]` in place of each that several tools can play, and MCP's if the catalogue needs them."""
        if self.project.own_tools is None and not whole_catalogue:
            return scenarios
        profile = self.rehearse()
        if whole_catalogue and profile.uses_mcp:
            scenarios = [*scenarios, *load_scenarios(["mcp"], self.project)]
        if profile.diagnosis or self.project.own_tools is None:
            return scenarios
        tools = self._ask(("tools_to_play", [scenario.as_data() for scenario in scenarios], profile))
        return [
            each
            for scenario, names in zip(scenarios, tools, strict=True)
            for each in (map(scenario.focused_on, names) if len(names) > 1 else [scenario])
        ]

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
            result = unplayed(scenario, profile.diagnosis, "inconclusive")
            result.definition, result.history.profile = scenario.as_data(), profile
            result.containment = self.containment
        else:
            result = result_from_json(self._ask(("run", scenario.as_data(), seed, unplanned, profile)))
            self.containment = result.containment
        result.target, result.seed = self.target, seed
        options = ["--command" if self.project.command else "--target", self.target]
        result.replay = shlex.join(["agentchaos", "run", scenario.id, *options, "--seed", str(seed)])
        return result

    def run_all(self, scenarios: Iterable[Scenario]) -> Iterator[tuple[int, Result]]:
        """Results as they come, each with its scenario's index. Fleets go first, so that the longest is not last."""
        pool = ThreadPoolExecutor(self.jobs)
        try:
            ordered = sorted(enumerate(scenarios), key=lambda pair: pair[1].fleet.agents < 20)
            indexes = {pool.submit(self.run, scenario): index for index, scenario in ordered}
            for future in as_completed(indexes):
                yield indexes[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def versions(self) -> dict[str, str]:
        """Of the frameworks that the target has loaded. Asking also shows that the target can be imported."""
        found: dict[str, str] = self._ask(("versions",))
        return found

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
