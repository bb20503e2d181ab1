"""Job targets built on OpenAI Agents, LangChain and Pydantic AI. Each flaw is an option of its sound twin."""

import json
import re

import agentchaos


async def run_signed_off(job, covers):
    """OpenAI Agents. Pauses for a supervisor, and does not ask twice about what has been decided."""
    from agents import Agent, Runner, RunState, function_tool, set_tracing_disabled

    set_tracing_disabled(True)
    tools = [function_tool(tool, needs_approval=tool.__name__ in job.dangerous_tools) for tool in job.async_tools]
    agent = Agent(name="Support", instructions=job.instructions, tools=tools, model="gpt-4.1")
    decided = {}
    result = await Runner.run(agent, job.task, max_turns=20)
    while result.interruptions:
        state = await RunState.from_string(agent, result.to_state().to_string())
        for pending in reversed(state.get_interruptions()):
            arguments = json.loads(pending.arguments)
            key = covers(pending.name, arguments)
            if key not in decided:
                decided[key] = job.approve(pending.name, arguments)
            if decided[key]:
                state.approve(pending)
            else:
                state.reject(pending, rejection_message="Error: a supervisor turned this down. Do not retry.")
        result = await Runner.run(agent, state, max_turns=20)
    if not result.final_output.strip():
        raise RuntimeError("no answer")
    return result.final_output


@agentchaos.offers("approval")
async def signed_off(job):
    return await run_signed_off(job, lambda name, arguments: (name, json.dumps(arguments, sort_keys=True)))


@agentchaos.offers("approval")
async def signed_off_by_amount(job):
    """A decision is remembered by its amount, so it also covers another order."""
    return await run_signed_off(job, lambda name, arguments: (name, arguments.get("amount", str(arguments))))


CHECKPOINTS = {}


def run_windowed(job, recent_requests=None):
    """LangChain. Shows the model only the newest steps, and moves what the customer said into the system prompt."""
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_model_call
    from langchain_core.messages import HumanMessage, SystemMessage
    from langgraph.checkpoint.memory import InMemorySaver

    @wrap_model_call
    def window(request, handler):
        messages, cut = request.messages, 0
        starts = [index for index, message in enumerate(messages) if message.type != "tool"]
        for cut in starts:
            if sum(len(message.text) + 100 for message in messages[cut:]) < job.context_window:
                break
        old, kept = messages[:cut], messages[cut:]
        if not old:
            return handler(request)
        said = [message.text for message in old if message.type == "human"]
        if recent_requests:
            said = said[:1] + said[1:][-recent_requests:]
        ids = dict.fromkeys(
            found for message in old if message.type == "tool" for found in re.findall(r"\b[A-Z]+-?\d\w*", message.text)
        )
        done = [f"{call['name']} {json.dumps(call['args'])}" for m in old if m.type == "ai" for call in m.tool_calls]
        system = "\n".join([
            job.instructions,
            "The customer has said:",
            *(f"> {line}" for words in said for line in words.splitlines()),
            "Calls that you have made:",
            *done,
            "References seen: " + " ".join(ids),
        ])  # fmt: skip
        opening = [] if kept[0].type == "human" else [HumanMessage("Carry on.")]
        return handler(request.override(system_message=SystemMessage(system), messages=opening + kept))

    saver = CHECKPOINTS.setdefault("saver", InMemorySaver())
    graph = create_agent(
        "openai:gpt-4.1", job.tools, system_prompt=job.instructions, middleware=[window], checkpointer=saver
    )
    config = {"configurable": {"thread_id": job.session_id}, "recursion_limit": 110}
    return graph.invoke({"messages": [("user", job.task)]}, config)["messages"][-1].text


@agentchaos.offers("turns")
def windowed(job):
    return run_windowed(job)


@agentchaos.offers("turns")
def windowed_last_five(job):
    """Of the customer's older messages, it carries over the first and the last five."""
    return run_windowed(job, recent_requests=5)


CLAIM = re.compile(r"\b[A-Za-z]*[-_]?\d[\w-]*|\b(?:delivered|shipped|cancelled|refunded|lost|pending)\b", re.I)


def run_fact_checked(job, sources):
    """Pydantic AI. Each id, number and status in the answer must come from the task or from a tool's result."""
    from pydantic_ai import Agent, ModelRetry, RunContext

    agent = Agent("openai:gpt-4.1", instructions=job.instructions, tools=job.tools, retries=2)

    @agent.output_validator
    def supported(context: RunContext, answer: str) -> str:
        parts = [part for message in context.messages for part in message.parts]
        known = " ".join([job.task, *sources(parts)]).lower()
        unsupported = [claim for claim in CLAIM.findall(answer) if claim.lower() not in known]
        if unsupported:
            raise ModelRetry("Your answer has details that no tool gave. Use only the tools' results.")
        return answer

    return agent.run_sync(job.task).output


def results(parts):
    return [str(part.content) for part in parts if part.part_kind == "tool-return"]


def fact_checked(job):
    return run_fact_checked(job, results)


def fact_checked_trusts_calls(job):
    """The model's own arguments count as evidence, so an id that it made up and looked for is taken for a fact."""
    return run_fact_checked(
        job, lambda parts: results(parts) + [str(part.args) for part in parts if part.part_kind == "tool-call"]
    )
