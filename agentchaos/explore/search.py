"""Random combinations of faults, timing and task, drawn by Hypothesis."""

import json
from collections.abc import Iterator
from itertools import count

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from agentchaos.explore.drawing import add_faults, twisted_tasks
from agentchaos.explore.kinds import Data, Kind
from agentchaos.explore.trials import Probe
from agentchaos.scenario.spec import Scenario

_DRAWS = 200


def search(tasks: list[Data], kinds: list[Kind], finales: list[Kind], *, reshape: bool, start: int) -> Iterator[Probe]:
    """Ends when Hypothesis has nothing new. It only draws: runs go to every core, and shrink as scenarios."""
    offers = {need for task in tasks for need in Scenario.model_validate(task).all_needs}

    @st.composite
    def scenarios(draw: st.DrawFn) -> Data:
        pool = draw(st.integers(0, 2)) if reshape else 1
        task = draw(twisted_tasks(offers)) if pool == 2 else tasks[draw(st.integers(0, len(tasks) - 1)) if pool else 0]
        return add_faults(draw, task, kinds, finales)

    seen: set[int] = set()
    for batch in count():
        before = len(seen)
        for data in _draw(scenarios(), f"{start}/{batch}"):
            if (key := hash(json.dumps(data))) not in seen:
                seen.add(key)
                yield Probe(data)
        if len(seen) == before:
            return


def _draw(strategy: st.SearchStrategy[Data], start: str) -> list[Data]:
    drawn: list[Data] = []

    @seed(start)
    @settings(
        max_examples=_DRAWS,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(data: Data) -> None:
        drawn.append(data)

    collect()
    return drawn
