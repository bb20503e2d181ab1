"""An agent of the OpenAI Agents SDK, as it comes and hardened."""

from contextlib import closing

from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, SQLiteSession, function_tool
from openai import AsyncOpenAI

import agentchaos
from agentchaos import guards as g
from examples import hardening


async def stock(job: agentchaos.Job) -> str:
    agent = Agent(name="Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.tools])
    return (await Runner.run(agent, job.task)).final_output


@agentchaos.offers("turns", "approval")
async def hardened(job: agentchaos.Job) -> str:
    with hardening.Run(job) as run, closing(SQLiteSession(job.session_id, job.state_dir / "session.db")) as session:
        tools = [function_tool(tool) for tool in run.tools()]
        agent = Agent(name="Support", instructions=job.instructions, tools=tools, model=_GuardedModel(run))
        result = await Runner.run(
            agent,
            [] if job.resumed else job.task,
            session=session,
            max_turns=hardening.MAX_STEPS,
            run_config=RunConfig(tool_not_found_behavior="return_error_to_model"),
        )
        return run.answer(result.final_output)


class _GuardedModel(OpenAIResponsesModel):
    def __init__(self, run: hardening.Run) -> None:
        super().__init__("gpt-5.5", AsyncOpenAI(max_retries=0))
        self._ask = run.model(self._send, read=_read, write=hardening.write_chat_message)

    async def get_response(self, *, input, **options):
        return await self._ask(messages=input, options=options)

    async def _send(self, messages, options):
        response = await super().get_response(input=messages, **options)
        # The SDK raises on an incomplete response, but takes an empty one for the answer.
        calls = [item for item in response.output if item.type == "function_call"]
        hardening.require_whole("stop", calls or any(_read(item.model_dump()).text for item in response.output))
        for call, unique in zip(calls, hardening.unique_ids(call.call_id for call in calls), strict=True):
            call.call_id = unique
        return response


def _read(item) -> g.Message:
    if item.get("type") == "function_call":
        return g.Message("assistant", "", (g.ToolCall(item["call_id"], item["name"], item["arguments"]),))
    if item.get("type") == "function_call_output":
        return g.Message("tool", str(item["output"]), call_id=item["call_id"])
    content = item.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    return g.Message(item.get("role", "assistant"), text)
