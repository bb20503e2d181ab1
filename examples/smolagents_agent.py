"""A smolagents `ToolCallingAgent`, as it comes and hardened."""

import json

from smolagents import ChatMessage, LogLevel, OpenAIServerModel, ToolCallingAgent, tool

import agentchaos
from agentchaos import guards as g
from examples import hardening

_ROLES = {"user": "user", "assistant": "assistant", "tool-call": "assistant", "tool-response": "tool"}


def stock(job: agentchaos.Job) -> str:
    tools = [tool(function) for function in job.tools]
    return ToolCallingAgent(tools, OpenAIServerModel("gpt-5.5"), instructions=job.instructions).run(job.task)


@agentchaos.offers("turns", "approval")
def hardened(job: agentchaos.Job) -> str:
    with hardening.Run(job) as run:
        agent = ToolCallingAgent(
            [tool(function) for function in run.tools()],
            _GuardedModel(run),
            instructions=job.instructions,
            # At its own cap smolagents returns whatever it has, so our ceiling must come first.
            max_steps=hardening.MAX_STEPS + 1,
            verbosity_level=LogLevel.OFF,
        )
        answer = run.answer(str(agent.run(job.task)))
        run.continued(_plain(agent.write_memory_to_messages()))
        return answer


class _GuardedModel(OpenAIServerModel):
    def __init__(self, run: hardening.Run) -> None:
        super().__init__("gpt-5.5", client_kwargs={"max_retries": 0}, retry=False)
        self._run = run
        self._ask = run.model(self._send, read=_read, write=hardening.write_chat_message)

    def generate(self, messages, **options):
        return self._ask(messages=self._run.continued(_plain(messages)), options=options)

    def _send(self, messages, options):
        messages = [ChatMessage(m["role"], [{"type": "text", "text": m["content"]}]) for m in messages]
        reply = super().generate(messages, **options)
        calls = reply.tool_calls or []
        hardening.require_whole(reply.raw.choices[0].finish_reason, reply.content or calls)
        for call, unique in zip(calls, hardening.unique_ids(call.id for call in calls), strict=True):
            call.id, call.function.arguments = unique, call.function.arguments or "{}"
            try:
                json.loads(call.function.arguments)
            except ValueError:
                # smolagents would hand the broken text to the tool. An unknown argument makes it refuse.
                call.function.arguments = {"arguments that are not JSON": call.function.arguments}
        return reply


def _plain(messages):
    return [{"role": message.role.value, "content": message.content[0]["text"]} for message in messages]


def _read(message) -> g.Message | None:
    if message["role"] == "system":
        return None
    if message["role"] == "tool-call":
        return g.Message("assistant", "", (g.ToolCall("", "tools", message["content"]),))
    return g.Message(_ROLES[message["role"]], message["content"])
