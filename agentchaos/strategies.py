"""Hypothesis strategies for properties of your own."""

from collections.abc import Collection

from hypothesis import strategies as st

from agentchaos.explore.drawing import add_faults, plans
from agentchaos.explore.kinds import Kind, all_kinds
from agentchaos.explore.tasks import task
from agentchaos.faults.base import Fault
from agentchaos.scenario.spec import Scenario
from agentchaos.text import suggest

__all__ = ["faults", "scenarios", "tasks"]


def tasks() -> st.SearchStrategy[Scenario]:
    """Plans of reads and writes, alone or in parallel, on the default tools and with no faults."""
    return plans().map(lambda steps: Scenario.model_validate({key: task(*steps)[key] for key in ("task", "model")}))


def scenarios(
    base: Scenario | None = None, *, only: Collection[str] | None = None, max_faults: int = 3
) -> st.SearchStrategy[Scenario]:
    """`base`, or any of `tasks()`, with up to `max_faults` more faults. `only` names the faults to draw from."""
    if max_faults < 1:
        raise ValueError(f"max_faults must be at least 1, not {max_faults}")
    kinds = _kinds(only)
    bases = tasks() if base is None else st.just(base)

    @st.composite
    def faulty(draw: st.DrawFn) -> Scenario:
        return Scenario.model_validate(add_faults(draw, draw(bases).as_data(), kinds, max_faults=max_faults))

    return faulty()


def faults(
    base: Scenario, *, only: Collection[str] | None = None, max_faults: int = 3
) -> st.SearchStrategy[list[Fault]]:
    """Lists of faults, each aimed at a step of `base`."""
    return scenarios(base, only=only, max_faults=max_faults).map(lambda drawn: drawn.faults[len(base.faults) :])


def _kinds(only: Collection[str] | None) -> list[Kind]:
    kinds = all_kinds()
    known = {kind.name for kind in kinds}
    wanted = known if only is None else {only} if isinstance(only, str) else set(only)
    for name in sorted(wanted - known):
        raise ValueError(f"cannot draw the fault {name!r}{suggest(name, known)}")
    return [kind for kind in kinds if kind.name in wanted]
