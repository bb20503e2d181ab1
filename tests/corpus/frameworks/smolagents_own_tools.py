"""Applications on smolagents, with tools of their own."""

import requests
from smolagents import ActionStep, CodeAgent, OpenAIServerModel, Tool, ToolCallingAgent, tool


class Flight(Tool):
    name = "get_flight"
    description = "Get a flight."
    output_type = "object"
    inputs = {"number": {"type": "string", "description": "The flight."}}  # noqa: RUF012

    def forward(self, number: str):
        response = requests.get(f"https://air.invalid/flights/{number}", timeout=10)
        response.raise_for_status()
        return response.json()


def writes_code(message: str) -> str:
    result = CodeAgent([Flight()], OpenAIServerModel("gpt-5.5")).run(message, return_full_result=True)
    if result.state != "success":
        raise RuntimeError(result.state)
    return str(result.output)


@tool
def read_file(path: str) -> str:
    """Read a file.

    Args:
        path: Its path.
    """
    return "text"


@tool
def file_report(case: str) -> str:
    """File a report.

    Args:
        case: The case id.
    """
    return "filed"


def _clerk(message, shorten):
    def tidy(step, agent):
        for old in agent.memory.steps:
            if isinstance(old, ActionStep) and old.step_number < step.step_number - 1 and old.observations:
                old.observations = shorten(old.observations)

    model = OpenAIServerModel("gpt-5.5")
    agent = ToolCallingAgent([read_file, file_report], model, step_callbacks=[tidy], max_steps=40, verbosity_level=0)
    return str(agent.run(message))


def forgets_observations(message: str) -> str:
    return _clerk(message, lambda text: "[older output removed]")


def keeps_openings(message: str) -> str:
    return _clerk(message, lambda text: text[:600])
