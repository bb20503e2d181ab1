"""A CrewAI crew of one, as it comes and hardened. CrewAI needs `openai<3`."""

from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import tool
from openai import OpenAI

import agentchaos
from agentchaos import guards as g
from examples import hardening


def kickoff(job: agentchaos.Job, functions, **settings) -> str:
    tools = [tool(function) for function in functions]
    agent = Agent(role="Support", goal="Help the customer.", backstory=job.instructions, tools=tools, **settings)
    task = Task(description=job.task, expected_output="A reply to the customer.", agent=agent)
    return Crew(agents=[agent], tasks=[task]).kickoff().raw


def stock(job: agentchaos.Job) -> str:
    return kickoff(job, job.tools, llm="gpt-5.5")


@agentchaos.offers("turns", "approval")
def hardened(job: agentchaos.Job) -> str:
    with hardening.Run(job) as run:
        return kickoff(
            job,
            run.tools(),
            llm=_GuardedModel(run, job.context_window),
            max_iter=hardening.MAX_STEPS + 1,
            # After an error CrewAI would start the whole task again, writes included.
            max_retry_limit=0,
            respect_context_window=False,
        )


class _GuardedModel(BaseLLM):
    """CrewAI's own model classes do not say why a reply ended, and drop the text that comes with calls."""

    def __init__(self, run: hardening.Run, window: int) -> None:
        super().__init__(model="gpt-5.5", context_window_size=window)
        self._run, self._client, self._said = run, OpenAI(max_retries=0), {}
        self._ask = run.model(self._send, read=hardening.read_chat_message, write=hardening.write_chat_message)

    def supports_function_calling(self) -> bool:
        return True

    def call(self, messages, tools=None, **options):
        messages = [self._plain(message) for message in messages]
        reply = self._ask_once(self._run.continued(messages), tools)
        if calls := reply.tool_calls:
            for call, unique in zip(calls, hardening.unique_ids(call.id for call in calls), strict=True):
                call.id = unique
            self._said[calls[0].id] = reply.content
            return calls
        self._run.continued([*messages, {"role": "assistant", "content": self._run.answer(reply.content)}])
        return reply.content

    def _ask_once(self, messages, tools):
        """CrewAI repeats any call whose error, or its cause, looks like a 429, which would triple the guards' tries."""
        try:
            return self._ask(messages=messages, tools=tools)
        except g.CallFailed as failure:
            error = RuntimeError("the model could not be reached")
            error.add_note(str(failure))
        raise error

    def _send(self, messages, tools):
        choice = self._client.chat.completions.create(model=self.model, messages=messages, tools=tools).choices[0]
        hardening.require_whole(choice.finish_reason, choice.message.content or choice.message.tool_calls)
        return choice.message

    def _plain(self, message):
        plain = {key: message[key] for key in ("role", "content", "tool_calls", "tool_call_id") if key in message}
        if calls := plain.get("tool_calls"):
            plain["content"] = self._said.get(calls[0]["id"])
        return plain
