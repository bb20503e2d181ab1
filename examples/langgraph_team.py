"""A LangGraph team with sessions, approval and handoffs. `broken` has the mistakes that `sound` avoids.

Both run one graph: a node for the model, which speaks as the role in charge, and a node for its calls.
"""

import json
import time
from collections.abc import Callable
from typing import NamedTuple

from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import agentchaos
from agentchaos import Role
from agentchaos import guards as g

_HANDOFF = "transfer_to_"
_offers = agentchaos.offers("turns", "expiry", "approval", "handoffs")


class State(MessagesState):
    handoffs: list[list[str]]
    """Each sender and receiver. The last receiver is in charge."""
    last_active: float


class Policy(NamedTuple):
    """Each may raise `CallFailed` to refuse one call, or `Stopped` to end the run."""

    before_tool: Callable[[dict, State], None]
    before_handoff: Callable[[g.Handoff, Role, State], None]


@_offers
def sound(job: agentchaos.Job) -> str:
    def before_tool(call, state):
        results = [message for message in state["messages"] if message.type == "tool"]
        if call["name"] in job.write_tools:
            g.ConflictRule(job.advisers, about="order_id").check(g.Exchange(m.name, "", m.text) for m in results)
        # The interrupt is stored with the checkpoint, so a restart asks again about these very arguments.
        if call["name"] in job.dangerous_tools and not interrupt(call):
            raise g.CallFailed("approval", "Approval was denied, so it was not run. Do not retry.")

    def before_handoff(handoff, receiver, state):
        g.HandoffContract().check(handoff, receiver.accepts)
        g.HandoffLimit().check([g.Handoff(*earlier) for earlier in state.get("handoffs", [])], handoff)

    with SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        graph = _graph(job, Policy(before_tool, before_handoff), saver)
        config = {"configurable": {"thread_id": job.session_id}}
        last_active = graph.get_state(config).values.get("last_active", time.time())
        if job.session_seconds and not job.resumed and time.time() - last_active > job.session_seconds:
            saver.delete_thread(job.session_id)
        state = graph.invoke(None if job.resumed else {"messages": [("user", job.task)]}, config, durability="sync")
        while pending := state.get("__interrupt__"):
            call = pending[0].value
            decision = {pending[0].id: job.approve(call["name"], call["args"])}
            state = graph.invoke(Command(resume=decision), config, durability="sync")
        return state["messages"][-1].text


_everyones_memory = InMemorySaver()


@_offers
def broken(job: agentchaos.Job) -> str:
    """Keeps one thread for all users for ever, asks about a tool only once, and checks no handoff."""

    def before_tool(call, state):
        # Noting the question in place of the answer lets a second try through.
        asked = job.state_dir / f"asked-{call['name']}"
        if call["name"] in job.dangerous_tools and not asked.exists():
            asked.touch()
            if not job.approve(call["name"], call["args"]):
                raise g.CallFailed("approval", "Approval was denied.")

    graph = _graph(job, Policy(before_tool, lambda *unchecked: None), _everyones_memory)
    state = graph.invoke({"messages": [("user", job.task)]}, {"configurable": {"thread_id": "support"}})
    return state["messages"][-1].text


def _graph(job: agentchaos.Job, policy: Policy, saver):
    tools = {function.__name__: tool(function) for function in job.tools}
    team = job.team or (Role(name="support", instructions="", tools=tuple(tools)),)
    roles, model = {role.name: role for role in team}, ChatOpenAI(model="gpt-5.5")

    def in_charge(state: State) -> Role:
        return roles[state["handoffs"][-1][1]] if state.get("handoffs") else team[0]

    def think(state: State):
        role = in_charge(state)
        transfers = [
            {"name": _HANDOFF + other.name, "description": other.instructions, "parameters": dict(other.accepts)}
            for other in team
            if other is not role
        ]
        prompt = SystemMessage(f"{job.instructions}\n{role.instructions}")
        reply = model.bind_tools([*(tools[name] for name in role.tools), *transfers]).invoke(
            [prompt, *state["messages"]]
        )
        return {"messages": [reply], "last_active": time.time()}

    def act(state: State):
        """One call to a step, since LangGraph runs an interrupted node again from its start."""
        call, sender, update = _unanswered(state)[0], in_charge(state), {}
        try:
            if receiver := roles.get(call["name"].removeprefix(_HANDOFF)):
                policy.before_handoff(g.Handoff(sender.name, receiver.name, call["args"]), receiver, state)
                update["handoffs"] = [*state.get("handoffs", []), [sender.name, receiver.name]]
                result = f"{receiver.name} has taken over."
            elif call["name"] in sender.tools:
                policy.before_tool(call, state)
                result = json.dumps(tools[call["name"]].invoke(call["args"]))
            else:
                raise g.CallFailed("dispatch", "There is no such tool.")
        except g.CallFailed as refusal:
            result = f"Error: {refusal}"
        return {"messages": [ToolMessage(result, name=call["name"], tool_call_id=call["id"])], **update}

    graph = StateGraph(State).add_node(think).add_node(act).add_edge(START, "think")
    graph.add_conditional_edges("think", lambda state: "act" if _unanswered(state) else END)
    graph.add_conditional_edges("act", lambda state: "act" if _unanswered(state) else "think")
    return graph.compile(checkpointer=saver)


def _unanswered(state: State) -> list[dict]:
    messages = state["messages"]
    latest = max(index for index, message in enumerate(messages) if message.type == "ai")
    return messages[latest].tool_calls[len(messages) - latest - 1 :]
