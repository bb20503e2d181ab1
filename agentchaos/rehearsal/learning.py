"""The parts of a rehearsal, in order."""

from collections.abc import Callable

from agentchaos.profile import Profile
from agentchaos.rehearsal.fields import learn_fields
from agentchaos.rehearsal.frames import learn_frames, learn_good_returns
from agentchaos.rehearsal.route import find_route
from agentchaos.rehearsal.stage import Stage, noticed
from agentchaos.rehearsal.tool_trials import set_aside_a_decoy, try_each_tool

_AFTER_THE_ROUTE: tuple[Callable[[Stage], None], ...] = (try_each_tool, learn_good_returns, learn_fields, learn_frames)
_MOST_DECOYS = 6


def rehearse(stage: Stage) -> Profile:
    find_route(stage)
    for _ in range(_MOST_DECOYS):
        if not (stage.profile.diagnosis and set_aside_a_decoy(stage)):
            break
        stage.profile.diagnosis, stage.profile.traceback = "", ()
        find_route(stage)
    if stage.calm and not stage.profile.diagnosis:
        for part in _AFTER_THE_ROUTE:
            part(stage)
    for tool in stage.profile.tools.values():
        tool.second_guess = {}
    for take in stage.takes:
        for libraries in noticed(take, "libraries"):
            stage.profile.libraries |= libraries
    return stage.profile
