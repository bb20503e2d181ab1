"""A CrewAI crew of one, as it comes and hardened. CrewAI needs `openai<3`."""

from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import tool
from openai import OpenAI

import agentchaos
from agentchaos import guards as g
from agentchaos.bundled import guard_options


def kickoff(job: agentchaos.Job, functions, **settings) -> str:
    tools = [tool(function) for function in functions]
    agent = Agent(role="Support", goal="Help the customer.", backstory=job.instructions, tools=tools, **settings)
    task = Task(description=job.task, expected_output="A reply to the customer.", agent=agent)
    return Crew(agents=[agent], tasks=[task]).kickoff().raw


def stock(job: agentchaos.Job) -> str:
    return kickoff(job, job.tools, llm="gpt-5.5")


@agentchaos.offers("turns", "expiry", "budget", "approval")
def hardened(job: agentchaos.Job) -> str:
    run = g.RunGuard(**guard_options(job)).open()
    functions = g.RunFunctions(run, job.tools)
    return kickoff(
        job,
        functions.guarded(),
        llm=_GuardedModel(run, functions, job.context_window),
        max_iter=g.StepCeiling().max_steps + 1,
        # After an error CrewAI would start the whole task again, writes included.
        max_retry_limit=0,
        respect_context_window=False,
    )


class _GuardedModel(BaseLLM):
    """CrewAI's own model classes do not say why a reply ended, and drop the text that comes with calls."""

    def __init__(self, run: g.FrameworkRun, functions: g.RunFunctions, window: int) -> None:
        super().__init__(model="gpt-5.5", context_window_size=window)
        self._run, self._functions, self._client, self._history = run, functions, OpenAI(max_retries=0), []

    def supports_function_calling(self) -> bool:
        return True

    def call(self, messages, tools=None, **options):
        said = [{key: each[key] for key in ("role", "content", "tool_call_id") if key in each} for each in messages]
        self._history = self._history or self._run.restore_sync(said)
        self._history += self._functions.results_sync(self._run.pending)
        offered = {each["function"]["name"] for each in tools or ()}
        asked = {call.id for call in self._run.latest_calls if call.name in offered}
        self._history += [message for message in said if message.get("tool_call_id") in asked]
        # CrewAI's answer to a tool that does not exist names none that does.
        self._history += self._functions.results_sync([c for c in self._run.latest_calls if c.id not in asked])
        reply = self._ask_once(tools)
        self._history.append(g.chat_message(reply))
        if not reply.calls:
            self._run.finish_sync(self._history)
            return reply.text
        self._run.save_sync(self._history)
        return self._history[-1]["tool_calls"]

    def _ask_once(self, tools):
        """CrewAI repeats any call whose error, or its cause, looks like a 429, which would triple the guards' tries."""

        def send(request: g.Outgoing) -> g.Reply:
            options = {} if request.summary else {"tools": tools}
            return g.chat_reply(
                self._client.chat.completions.create(model=request.model, messages=request.messages, **options)
            )

        try:
            return self._run.ask_sync(self._history, send, model=self.model, tools=tools or ())
        except g.Stopped as stopped:
            error = RuntimeError(stopped.user_message)
            error.add_note(str(stopped))
        raise error
