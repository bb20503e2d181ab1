"""What each part of a rehearsal works with."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentchaos.history import Noticed
from agentchaos.profile import Profile
from agentchaos.results import Result
from agentchaos.scenario.plan import PLAIN_ANSWER
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project

ANSWER = {"say": PLAIN_ANSWER}
Play = Callable[[Scenario, Profile], Result]


class Stage:
    def __init__(self, project: Project, play: Play, on_progress: Callable[[str], None]) -> None:
        self.project, self._play, self._on_progress = project, play, on_progress
        self.words: dict[str, str] = {}
        """A task and instructions to use in place of the usual ones."""
        self.profile = Profile()
        """What is known so far. Each part adds to it."""
        self.takes: list[Result] = []
        self.calm: Result | None = None
        """The run that proved the route: a healthy scenario, played with what was learnt."""

    @property
    def may_call_real_tools(self) -> bool:
        """A tool that has no double may do anything, so only where it can reach nothing."""
        return bool(self.takes and self.takes[0].containment and self.takes[0].containment.sealed)

    def play(self, scenario: Scenario, doing: str, profile: Profile | None = None) -> Result:
        """Run the agent once. `doing` is shown to the user, and `profile` is one to try in place of what is known."""
        self._on_progress(f"run {len(self.takes) + 1}, {doing}")
        self.takes.append(self._play(scenario, replace(profile or self.profile, rehearsing=True)))
        return self.takes[-1]


def noticed(take: Result, topic: str) -> list[dict[str, Any]]:
    """What the agent's process passed to `World.notice` in a run."""
    return [event.data for event in take.history.of(Noticed) if event.topic == topic]
