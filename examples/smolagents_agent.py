"""A smolagents `ToolCallingAgent`, as it comes and hardened."""

import json

from smolagents import ChatMessage, LogLevel, OpenAIServerModel, ToolCallingAgent, tool
from smolagents.models import get_tool_json_schema

import agentchaos
from agentchaos import guards as g
from agentchaos.bundled import guard_options


def stock(job: agentchaos.Job) -> str:
    tools = [tool(function) for function in job.tools]
    return ToolCallingAgent(tools, OpenAIServerModel("gpt-5.5"), instructions=job.instructions).run(job.task)


@agentchaos.offers("turns", "expiry", "budget", "approval")
def hardened(job: agentchaos.Job) -> str:
    run = g.RunGuard(**guard_options(job)).open()
    functions = g.RunFunctions(run, job.tools)
    agent = ToolCallingAgent(
        [tool(function) for function in functions.guarded()],
        _GuardedModel(run, functions),
        instructions=job.instructions,
        # At its own cap smolagents returns whatever it has, so the guards' ceiling must come first.
        max_steps=g.StepCeiling().max_steps + 1,
        verbosity_level=LogLevel.OFF,
    )
    return str(agent.run(job.task))


class _GuardedModel(OpenAIServerModel):
    """smolagents runs a step's results together as prose, so this keeps a history with one for each call."""

    def __init__(self, run: g.FrameworkRun, functions: g.RunFunctions) -> None:
        super().__init__("gpt-5.5", client_kwargs={"max_retries": 0}, retry=False)
        self._run, self._functions, self._history = run, functions, []

    def generate(self, messages, tools_to_call_from=(), **options):
        said = [{"role": message.role.value, "content": message.content[0]["text"]} for message in messages]
        self._history = self._history or self._run.restore_sync(said)
        self._history += self._functions.results_sync(self._run.pending)
        for call in self._run.latest_calls:  # One that has not run was refused by smolagents, which says why.
            result = self._functions.told.get(call.id, f"Error: it was not run. {said[-1]['content']}")
            self._history.append({"role": "tool", "tool_call_id": call.id, "content": result})
        schemas = [get_tool_json_schema(each) for each in tools_to_call_from if each.name != "final_answer"]

        def send(request: g.Outgoing) -> g.Reply:
            tools = {} if request.summary else {"tools": schemas}
            return g.chat_reply(
                self.client.chat.completions.create(model=request.model, messages=request.messages, **tools)
            )

        reply = self._run.ask_sync(self._history, send, model=self.model_id, tools=schemas)
        self._history.append(g.chat_message(reply))
        (self._run.save_sync if reply.calls else self._run.finish_sync)(self._history)
        calls = reply.calls or [g.ToolCall("answer", "final_answer", json.dumps({"answer": reply.text}))]
        return ChatMessage("assistant", reply.text, [_to_run(call) for call in calls])


def _to_run(call: g.ToolCall):
    try:
        arguments = json.loads(call.arguments or "{}")
    except ValueError:
        # smolagents would hand the broken text to the tool. An unknown argument makes it refuse.
        arguments = {"arguments that are not JSON": call.arguments}
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
