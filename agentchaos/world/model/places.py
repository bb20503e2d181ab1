"""Where a position falls in the plan."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from agentchaos.scenario.plan import OWN_PLAN_SPAN, Step
from agentchaos.scenario.spec import Scenario
from agentchaos.world.bulk_text import sentence

_LAST_WORD = Step.model_construct(say="Done.")


@dataclass(slots=True)
class Place:
    step: Step
    number: int
    looping: bool
    lap: int
    n: int
    position: int
    agent: int
    scenario: Scenario

    @property
    def values(self) -> dict[str, Any]:
        """What the placeholders stand for here."""
        values = self.scenario.placeholders(self.agent, self.lap)
        values["n"], values["sentence"] = self.n, partial(sentence, self.position)
        return values


def place_of(scenario: Scenario, agent: int, position: int) -> Place:
    steps, loop = scenario.steps, scenario.loop_of(agent)
    (plan, index), lap, looping = divmod(position, OWN_PLAN_SPAN), 0, False
    if plan:
        steps, loop = [(step, n + 1) for step in scenario.roles[plan - 1].model for n in range(step.times)], None
    start = (loop.step or 1) - 1 if loop else 0
    if loop and position >= start:
        to_answer = next((i for i in range(start, len(steps)) if not steps[i][0].calls), len(steps)) - start
        cycle = max(1, min(loop.cycle or to_answer, to_answer))
        lap = int(min((position - start) // cycle, loop.most_firings))
        index -= lap * cycle
        looping = index < start + cycle
        lap *= looping
    if index < len(steps):
        step, n = steps[index]
    else:
        step, n = steps[-1] if steps and not steps[-1][0].calls else (_LAST_WORD, 1)
    return Place(step, plan * OWN_PLAN_SPAN + index + 1, looping, lap, n + lap, position, agent, scenario)
