"""What every way of hosting an agent has in common: a scenario goes in, and a judged result comes out."""

import os
import tempfile
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentchaos.checks.judge import judge, unmet_needs, unplayed
from agentchaos.checks.observation import Observation
from agentchaos.errors import Unsuitable
from agentchaos.history import History
from agentchaos.profile import Profile
from agentchaos.redaction import publishable
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project
from agentchaos.world.net.block import real_credentials, safe_environment


class Host(ABC):
    """It lives in a worker process of ours, whose environment it may change for good."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.profile = Profile()
        """What is known of the agent, for the scenario in hand."""
        self.offers = frozenset[str](project.offers)
        self.secrets = set(real_credentials().values())
        os.environ.update(safe_environment())

    def adapt(self, scenario: Scenario) -> Scenario:
        """The scenario as it must be for this agent. Raising Unsuitable skips it."""
        return scenario

    @abstractmethod
    def play(self, scenario: Scenario, seed: int, folder: Path) -> tuple[History, Observation]:
        """Run the agent through the scenario, with all of its restarts. `folder` is the run's own."""

    def versions(self) -> dict[str, str]:
        return {}

    def run(self, definition: dict[str, Any], seed: int, unplanned: bool, profile: Profile) -> str:
        """The result, as JSON."""
        began, self.profile = time.perf_counter(), profile
        scenario = self.project.applied_to(Scenario.model_validate(definition))
        renames = {}
        try:
            if reason := unmet_needs(scenario, self.offers):
                raise Unsuitable(reason)
            scenario = self.adapt(scenario)
        except Unsuitable as why:
            result = unplayed(scenario, str(why))
        else:
            with tempfile.TemporaryDirectory(prefix=f"chaos-{os.urandom(6).hex()}", ignore_cleanup_errors=True) as name:
                history, observation = self.play(scenario, seed, Path(name))
                renames = {name: "<state>", Path(name).name: "session"}
            result = judge(history, scenario, observation=replace(observation, unplanned=unplanned))
        result.history.profile = profile
        result.definition, result.wall_seconds = definition, round(time.perf_counter() - began, 4)
        return publishable(result, self.secrets, renames)
