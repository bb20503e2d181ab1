"""A concierge on the OpenAI Agents SDK, which leaves bookings to a sub-agent."""

from agents import Agent, RunConfig, Runner, function_tool

from tests.agents.roles import find_booking, refund_booking

_CONFIG = RunConfig(tracing_disabled=True)


@function_tool
def get_weather(city: str) -> str:
    raise AssertionError("the real tool ran")


async def _concierge(message, tool_name, **options):
    billing = Agent("Billing", instructions="Bookings.", tools=[*map(function_tool, (find_booking, refund_booking))])
    tools = [get_weather, billing.as_tool(tool_name, "", run_config=_CONFIG, **options)]
    lead = Agent("Concierge", instructions="Greet.", tools=tools)
    return (await Runner.run(lead, message, run_config=_CONFIG)).final_output


async def stock(message):
    return await _concierge(message, "Billing")  # The tool has its agent's name.


async def swallowing(message):
    async def report(result):
        return result.final_output or "Error: billing said nothing."

    return await _concierge(
        message, "ask_billing", custom_output_extractor=report, failure_error_function=lambda context, error: ""
    )
