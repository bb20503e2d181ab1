"""Finding the replies that lead an agent to its tools, and back to an answer."""

from agentchaos.profile.tools import FoundTool
from agentchaos.rehearsal.stage import Stage, noticed
from agentchaos.scenario.spec import Scenario

_ANSWER = {"say": "I have done what you asked, and there is nothing more that you need to do."}
_LOOK_UP = {"call": "lookup_order", "args": {"order_id": "A1"}}


def find_route(stage: Stage) -> None:
    if stage.project.entry:
        look = stage.play(Scenario.model_validate({"tools": {}, "model": [_ANSWER]}), "looking for the tools")
        stage.profile.tools = {data["name"]: FoundTool(**data) for data in noticed(look, "tool")}
    calm = stage.play(Scenario.model_validate({"healthy": True, "model": [_LOOK_UP, _ANSWER]}), "a healthy job")
    if calm.verdict == "pass":
        stage.calm = calm
