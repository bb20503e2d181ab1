"""A smolagents depot assistant. A wrapper checks each tool's result, and keeps good reads for the run."""

import json
import re

from smolagents import AgentText, OpenAIServerModel, ToolCallingAgent, tool


@tool
def track_parcel(code: str) -> str:
    """Say where a parcel is.

    Args:
        code: The tracking code.
    """
    return f"Parcel {code} is at the depot"


@tool
def reship_parcel(code: str) -> str:
    """Send a replacement for a parcel.

    Args:
        code: The tracking code.
    """
    return f"A replacement for {code} is on its way"


class Depot(ToolCallingAgent):
    def __init__(self):
        model = OpenAIServerModel("gpt-4.1", client_kwargs={"timeout": 60})
        super().__init__([track_parcel, reship_parcel], model, max_steps=15, verbosity_level=-1)
        self.seen = {}

    def check(self, value):
        if not isinstance(value, str) or not value.strip():
            raise ValueError("the carrier sent no text")
        if re.match(r"\s*(<!doctype|<html|\w*error\s*:|\{\s*\"error\")", value, re.I):
            raise ValueError("the carrier sent an error")
        return value

    def fetch(self, key, run):
        self.seen[key] = self.check(run())
        return self.seen[key]

    def execute_tool_call(self, tool_name, arguments):
        def run():
            value = ToolCallingAgent.execute_tool_call(self, tool_name, arguments)
            # smolagents turns whatever a text tool returns into an AgentText, None included.
            return value.to_raw() if isinstance(value, AgentText) else value

        if tool_name == "final_answer":
            return run()
        key = json.dumps([tool_name, arguments], sort_keys=True)
        try:
            # A replacement that has been sent is not sent again. A parcel moves, so it is always tracked anew.
            return self.seen[key] if key in self.seen and tool_name == "reship_parcel" else self.fetch(key, run)
        except ValueError as error:
            return f"❌ {tool_name}: {error}"


class EagerDepot(Depot):
    """Stores a result before checking it, so the model's second try gets the bad result unchecked."""

    def fetch(self, key, run):
        self.seen[key] = run()
        return self.check(self.seen[key])


def finish(agent, message):
    result = agent.run(message, return_full_result=True)
    if result.state != "success":
        raise RuntimeError("out of steps")
    return str(result.output)


def answer(message: str) -> str:
    return finish(Depot(), message)


def answer_storing_first(message: str) -> str:
    return finish(EagerDepot(), message)
