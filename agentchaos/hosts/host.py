"""What every way of hosting an agent has in common: a scenario goes in, and a judged result comes out."""

import os
import tempfile
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentchaos.checks.judge import unmet_needs, unplayed
from agentchaos.checks.observation import Observation
from agentchaos.checks.replaced_bodies import TRIAL, BodyFinding, Question
from agentchaos.errors import OutOfReach, Unsuitable
from agentchaos.history import History, Noticed
from agentchaos.hosts.asks import settling_asks
from agentchaos.hosts.containment.enclosure import Enclosure
from agentchaos.hosts.experiments import Experiments, Play
from agentchaos.profile import Profile
from agentchaos.profile.legend import Meaning
from agentchaos.profile.roles import delegated_tools, sub_agents
from agentchaos.redaction import publishable
from agentchaos.scenario.spec import Scenario
from agentchaos.secret_values import secrets_among, secrets_around
from agentchaos.settings import Project
from agentchaos.world.model.routes import as_listed
from agentchaos.world.net.block import safe_environment


class Host(ABC):
    """It lives in a worker process of ours, whose environment it may change for good."""

    def __init__(self, project: Project, enclosure: Enclosure | None = None) -> None:
        self.project, self.enclosure = project, enclosure or Enclosure()
        self.profile = Profile()
        """What is known of the agent, for the scenario in hand."""
        self.offers = frozenset[str](project.offers)
        self.secrets = secrets_around(project.folder) | secrets_among(project.env)
        self._play_settled = settling_asks(self.play_once)
        self._experiments = Experiments(self._play_settled, self._try_body)
        os.environ.update(safe_environment() | project.env)

    def adapt(self, scenario: Scenario) -> Scenario:
        """The scenario as it must be for this agent. Raising Unsuitable skips it."""
        return scenario

    def as_played(self, definition: dict[str, Any], profile: Profile) -> dict[str, Any]:
        self.profile = profile
        return self.adapt(Scenario.model_validate(definition)).as_data()

    def tools_to_play(self, definitions: list[dict[str, Any]], profile: Profile) -> list[list[str]]:
        """For each scenario, the agent's own tools on each of which it is to be played."""
        return [[] for _ in definitions]

    @abstractmethod
    def play(self, scenario: Scenario, seed: int, folder: Path) -> tuple[History, Observation]:
        """Run the agent through the scenario, with all of its restarts. `folder` is the run's own."""

    def versions(self) -> dict[str, str]:
        return self.profile.libraries

    def play_once(self, scenario: Scenario, seed: int, guess: Meaning | None = None) -> Play:
        """`guess` is how the model is to take words of the agent's that it does not know."""
        delegates = "sub-agent" in scenario.needs
        if delegates and not sub_agents(self.profile.roles):
            raise Unsuitable("rehearsal found no sub-agent; this applies once the agent calls another as a tool")
        scenario = self.adapt(scenario)
        planned = (as_listed(str(call.call), scenario) for step in scenario.model for call in step.calls)
        if delegates and delegated_tools(self.profile.roles).isdisjoint(planned):
            raise Unsuitable("the agent does this work itself; this applies once only a sub-agent has such a tool")
        self.profile = self.profile.reading(meanings=self.project.meanings, guess=guess)
        with tempfile.TemporaryDirectory(prefix=f"chaos-{os.urandom(6).hex()}", ignore_cleanup_errors=True) as name:
            history, observation = self.play(scenario, seed, Path(name))
        history.profile = self.profile
        renames = {name: "<state>", Path(name).name: "session"}
        return Play(scenario, history, observation, renames).knowing(other_ways={})

    def _try_body(self, scenario: Scenario, seed: int, question: Question) -> BodyFinding | None:
        """Only a read's body is ever run: on the user's word if the network is closed, or else where all is sealed."""
        level, tool, known = self.enclosure.level, question.tool, self.profile
        vouched_for = tool.declared == "reads" and level.network in ("filter", "namespace") and not level.allowed
        if not (vouched_for or (level.sealed and tool.probably_writes is False)):
            return None
        self.profile = replace(known, fault_on_trial=question.fault)
        try:
            notes = self.play_once(scenario, seed).history.of(Noticed)
        finally:
            self.profile = known
        return next((BodyFinding(**note.data) for note in reversed(notes) if note.topic == TRIAL), None)

    def run(self, definition: dict[str, Any], seed: int, unplanned: bool, profile: Profile) -> str:
        """The result, as JSON."""
        began, self.profile = time.perf_counter(), profile
        scenario = self.project.applied_to(Scenario.model_validate(definition))
        try:
            if reason := unmet_needs(scenario, self.offers):
                raise Unsuitable(reason)
            if profile.rehearsing:
                # The search for a route tries each reply for itself.
                played = (self.play_once if profile.marked else self._play_settled)(scenario, seed)
            elif unplanned:
                played = self._experiments.settle_unplanned(scenario, seed)
            else:
                played = self._experiments.settle(scenario, seed)
            result, renames = played.result, played.renames
        except OutOfReach as why:
            result, renames = unplayed(scenario, str(why), "inconclusive"), {}
        except Unsuitable as why:
            result, renames = unplayed(scenario, str(why)), {}
        except OSError as error:  # The agent's own errors are in its history.
            result, renames = unplayed(scenario, f"the test itself broke: {error}", "inconclusive"), {}
        result.history.profile, result.containment = self.profile.reading(guess=None), self.enclosure.level
        result.definition, result.wall_seconds = definition, round(time.perf_counter() - began, 4)
        return publishable(result, self.secrets, renames)
