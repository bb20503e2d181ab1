"""The parts of a rehearsal, in order."""

from collections.abc import Callable

from agentchaos.profile import Profile
from agentchaos.rehearsal.route import find_route
from agentchaos.rehearsal.stage import Stage

_AFTER_THE_ROUTE: tuple[Callable[[Stage], None], ...] = ()


def rehearse(stage: Stage) -> Profile:
    find_route(stage)
    if stage.calm and not stage.profile.diagnosis:
        for part in _AFTER_THE_ROUTE:
            part(stage)
    return stage.profile
