"""A Pydantic AI agent, as it comes and hardened."""

from openai import AsyncOpenAI
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest, UserPromptPart
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers.openai import OpenAIProvider

import agentchaos
from agentchaos import guards as g
from examples import hardening


async def stock(job: agentchaos.Job) -> str:
    agent = Agent("openai:gpt-5.5", instructions=job.instructions, tools=job.tools)
    return (await agent.run(job.task)).output


@agentchaos.offers("turns", "approval")
async def hardened(job: agentchaos.Job) -> str:
    with hardening.Run(job) as run:
        agent = Agent(_GuardedModel(run), instructions=job.instructions, tools=run.tools())
        history = ModelMessagesTypeAdapter.validate_python(run.saved)
        result = await agent.run(None if job.resumed and history else job.task, message_history=history)
        answer = run.answer(result.output)
        run.save(ModelMessagesTypeAdapter.dump_python(result.all_messages(), mode="json"))
        return answer


class _GuardedModel(WrapperModel):
    def __init__(self, run: hardening.Run) -> None:
        provider = OpenAIProvider(openai_client=AsyncOpenAI(max_retries=0))
        super().__init__(OpenAIResponsesModel("gpt-5.5", provider=provider))
        self._run = run
        self._ask = run.model(self._send, read=_read, write=lambda text: ModelRequest([UserPromptPart(text)]))

    async def request(self, messages, *settings):
        self._run.save(ModelMessagesTypeAdapter.dump_python(messages, mode="json"))
        return await self._ask(messages=messages, settings=settings)

    async def _send(self, messages, settings):
        response = await self.wrapped.request(messages, *settings)
        calls = response.tool_calls
        hardening.require_whole(response.finish_reason, response.text or calls)
        for call, unique in zip(calls, hardening.unique_ids(call.tool_call_id for call in calls), strict=True):
            call.tool_call_id = unique
        return response


def _read(message) -> g.Message:
    if message.kind == "response":
        calls = tuple(g.ToolCall(c.tool_call_id, c.tool_name, c.args_as_json_str()) for c in message.tool_calls)
        return g.Message("assistant", message.text or "", calls)
    call_id = getattr(message.parts[0], "tool_call_id", "")
    text = "\n".join(str(part.content) for part in message.parts)
    return g.Message("tool" if call_id else "user", text, call_id=call_id)
