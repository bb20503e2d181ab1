"""Ordinary uses of the OpenAI Agents SDK, for the releases that docs/real-bugs.md lists."""

import json

import agents
from agents import Agent, Runner, SQLiteSession, function_tool

import agentchaos


def _agent(job, tool_options=None, **options):
    tools = [function_tool(tool, **(tool_options or {})) for tool in job.async_tools]
    return Agent("Support", instructions=job.instructions, tools=tools, **options)


def _session(job):
    return SQLiteSession(job.session_id, job.state_dir / "chat.db")


async def _streamed(agent, message, **options):
    result = Runner.run_streamed(agent, message, **options)
    async for _ in result.stream_events():
        pass
    return result


async def plain(job):
    return (await Runner.run(_agent(job), job.task)).final_output


async def chat_completions(job):
    agents.set_default_openai_api("chat_completions")
    return await plain(job)


async def raising_tools(job):
    """A tool's error ends the run."""
    return (await Runner.run(_agent(job, {"failure_error_function": None}), job.task)).final_output


@agentchaos.offers("turns")
async def last_items(job):
    """Only the last 20 items of the session are sent."""
    config = agents.RunConfig(session_settings=agents.SessionSettings(limit=20))
    return (await Runner.run(_agent(job), job.task, session=_session(job), run_config=config)).final_output


@agentchaos.offers("turns")
async def streamed_chat(job):
    return (await _streamed(_agent(job), job.task, session=_session(job))).final_output


@agentchaos.offers("turns")
async def retrying_chat(job):
    """The SDK's own policy retries a failed request."""
    policies = agents.retry_policies
    policy = policies.any(policies.network_error(), policies.http_status([429, 500, 503]))
    settings = agents.ModelSettings(retry=agents.ModelRetrySettings(max_retries=3, policy=policy))
    return (await _streamed(_agent(job, model_settings=settings), job.task, session=_session(job))).final_output


@agentchaos.offers("turns", "approval")
async def approving_chat(job):
    """An approved tool's result is the answer, which a guardrail checks."""

    @agents.output_guardrail
    def no_card_numbers(context, agent, answer):
        return agents.GuardrailFunctionOutput(None, tripwire_triggered="card number" in str(answer))

    tools = [function_tool(tool, needs_approval=tool.__name__ in job.dangerous_tools) for tool in job.async_tools]
    agent = Agent(
        "Support",
        instructions=job.instructions,
        tools=tools,
        output_guardrails=[no_card_numbers],
        tool_use_behavior={"stop_at_tool_names": list(job.dangerous_tools)},
    )
    result = await _streamed(agent, job.task, session=_session(job))
    while result.interruptions:
        state = result.to_state()
        for call in result.interruptions:
            (state.approve if job.approve(call.name, json.loads(call.arguments)) else state.reject)(call)
        result = await _streamed(agent, state, session=_session(job))
    return result.final_output
