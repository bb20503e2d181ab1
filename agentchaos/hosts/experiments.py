"""Playing a scenario again, differently, where one run does not settle it. The judge still gives the verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from agentchaos.checks import CHECKS
from agentchaos.checks.judge import judge
from agentchaos.checks.observation import Observation
from agentchaos.checks.pressure import kept_tokens, needs_full_window, share_to_lose_sight, window_filled
from agentchaos.checks.proof import wants_control
from agentchaos.checks.replaced_bodies import BodyFinding, Question, body_doubt, questions
from agentchaos.checks.unknowns import other_ways
from agentchaos.checks.views import finished
from agentchaos.errors import Unsuitable
from agentchaos.history import History
from agentchaos.hosts.final_tools import ReturnedResult, as_first_step, cut_short, noting, returned_results
from agentchaos.profile.legend import Meaning
from agentchaos.results import Result
from agentchaos.scenario.spec import Scenario
from agentchaos.scenario.variations import in_smaller_results, padded_by, padding_of, without_faults
from agentchaos.world.tokens import fixed_tokens

_MOST_REPLAYS = 5
_SMALLER_BY = 4
_WINDOWS_TO_A_PROMPT = 5


@dataclass(frozen=True)
class Play:
    scenario: Scenario
    """As it was rewritten for the agent."""
    history: History
    observation: Observation
    renames: Mapping[str, str]
    """Names that differ from run to run, and what to publish in their place."""

    @cached_property
    def result(self) -> Result:
        return judge(self.history, self.scenario, observation=self.observation)

    def knowing(self, **more: object) -> "Play":
        return replace(self, observation=replace(self.observation, **more))  # type: ignore[arg-type]


class Player(Protocol):
    def __call__(self, scenario: Scenario, seed: int, guess: Meaning | None = None) -> Play:
        """It takes a scenario as it was written, and may raise Unsuitable."""


Trial = Callable[[Scenario, int, Question], BodyFinding | None]
"""It plays a scenario, with a seed, up to the fault in question. None if the body may not run, or showed nothing."""


class Experiments:
    def __init__(self, play: Player, try_body: Trial) -> None:
        self._play_once, self._try_body = play, try_body
        self._controls: dict[tuple[str, int, bool], History | None] = {}

    def settle(self, scenario: Scenario, seed: int) -> Play:
        """The run that says the most about the scenario."""
        scenario, played = self._with_room(scenario, seed)
        scenario, played = self._just_past_attention(scenario, played, seed)
        scenario, played = self._under_pressure(scenario, played, seed)
        played = self._every_way(played, scenario, seed, lambda each: self._with_control(each, scenario, seed))
        return self._with_bodies(played, scenario, seed)

    def settle_unplanned(self, scenario: Scenario, seed: int) -> Play:
        """For faults that explore drew, which need no pressure and no control."""
        played = self._every_way(self._play(scenario, seed), scenario, seed, lambda each: each.knowing(unplanned=True))
        return self._with_bodies(played, scenario, seed)

    def _with_bodies(self, played: Play, scenario: Scenario, seed: int) -> Play:
        """A failure must not rest on a fault that the tool's real body would have dealt with."""
        doubts = [
            doubt
            for each in questions(played.history, played.scenario, played.result.violations)
            if (doubt := body_doubt(each, self._try_body(scenario, seed, each) if each.tool.uses_library else None))
        ]
        return played.knowing(body_doubts=doubts) if doubts else played

    def _play(self, scenario: Scenario, seed: int, guess: Meaning | None = None) -> Play:
        played = self._play_once(scenario, seed, guess)
        answers = [each for each in returned_results(played.history) if self._is_final(played.scenario, each, seed)]
        if not answers:
            return played
        unfinished = played.observation.unfinished or cut_short(played.history, played.scenario, answers)
        return replace(played, history=noting(played.history, answers)).knowing(unfinished=unfinished)

    def _is_final(self, scenario: Scenario, found: ReturnedResult, seed: int) -> bool:
        alone = self._control(as_first_step(scenario, found), seed, self._play_once)
        return alone is not None and any(returned_results(alone))

    def _every_way(self, played: Play, scenario: Scenario, seed: int, complete: Callable[[Play], Play]) -> Play:
        """Words of the agent's that the model does not know are played as each thing that they could mean."""
        played = complete(played)
        others = {way: complete(self._play(scenario, seed, way)).result for way in other_ways(played.result)}
        return played.knowing(other_ways=others) if others else played

    def _with_control(self, played: Play, scenario: Scenario, seed: int) -> Play:
        if played.result.verdict == "pass" and wants_control(played.history):
            played = played.knowing(control=self._control(scenario, seed))
        return played

    def _with_room(self, scenario: Scenario, seed: int) -> tuple[Scenario, Play]:
        """A window that the user did not choose must not be taken up by the agent's fixed prompt."""
        played = self._play(scenario, seed)
        roomy = round(fixed_tokens(played.history) * _WINDOWS_TO_A_PROMPT, -3)
        if "context_window" in scenario.model_fields_set or roomy <= scenario.context_window:
            return scenario, played
        if played.result.verdict == "pass" and not needs_full_window(scenario):
            return scenario, played
        scenario = scenario.changed(context_window=roomy)
        return scenario, self._play(scenario, seed)

    def _just_past_attention(self, scenario: Scenario, played: Play, seed: int) -> tuple[Scenario, Play]:
        """The step at stake must come when the model has just lost sight, before a late compaction hides that.

        Where that is depends on the agent's fixed prompt, and on how much it makes of a result.
        """
        padding = padding_of(scenario)
        if padding is None or scenario.attention == 1 or played.result.violations or not finished(played.history):
            return scenario, played
        share = share_to_lose_sight(played.history, played.scenario, padding.share)
        if share is None:
            return scenario, played
        scenario = padded_by(scenario, padding, share)
        return scenario, self._play(scenario, seed)

    def _under_pressure(self, scenario: Scenario, played: Play, seed: int) -> tuple[Scenario, Play]:
        """An agent that clips large results, or sets them aside, gets more and smaller ones until its window fills."""
        best = scenario
        padding = padding_of(scenario)
        if padding is None or not needs_full_window(scenario):
            return best, played
        tokens = padding.share * scenario.context_window
        for _ in range(_MOST_REPLAYS):
            if (
                played.result.violations
                or not finished(played.history)
                or window_filled(played.history, played.scenario)
            ):
                break
            kept = kept_tokens(played.history, played.scenario)
            if kept >= tokens * 0.9 and best is not scenario:
                break
            tokens = min(tokens, max(kept, tokens / _SMALLER_BY))
            heavier = in_smaller_results(scenario, padding, tokens)
            try:
                again = heavier and self._play(heavier, seed)
            except Unsuitable:
                break
            if not heavier or not again or self._too_long_a_job(heavier, again, seed):
                break
            best, played = heavier, again
        return best, played

    def _too_long_a_job(self, scenario: Scenario, played: Play, seed: int) -> bool:
        """An agent with a cap on its steps is not to blame for refusing work that we added."""
        if finished(played.history) or not all(CHECKS[found.check].symptom for found in played.result.violations):
            return False
        control = self._control(scenario, seed)
        return control is None or not finished(control)

    def _control(self, scenario: Scenario, seed: int, play: Player | None = None) -> History | None:
        calm = without_faults(scenario)
        if (key := (calm.model_dump_json(), seed, play is None)) not in self._controls:
            try:
                self._controls[key] = (play or self._play)(calm, seed).history
            except Unsuitable:
                self._controls[key] = None
        return self._controls[key]
