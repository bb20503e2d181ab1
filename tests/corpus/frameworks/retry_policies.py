"""Applications whose framework tries again after only some kinds of error."""

import hashlib

import httpx
import openai
from agents import Agent, RunConfig, Runner, function_tool
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import RetryPolicy
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential


def get_invoice(number: str) -> dict:
    """Get an invoice."""
    return {"number": number, "status": "open"}


def _pay(number, amount, headers=None):
    payment = {"invoice": number, "amount": amount}
    response = httpx.post("https://billing.invalid/payments", json=payment, headers=headers, timeout=3)
    return response.raise_for_status().json()


def pay_invoice(number: str, amount: float) -> dict:
    """Pay an invoice."""
    return _pay(number, amount)


@tool
def settle_invoice(number: str, amount: float, runtime: ToolRuntime) -> dict:
    """Settle an invoice."""
    intent = f"{runtime.config['configurable']['thread_id']}|{number}|{amount}"
    return _pay(number, amount, {"Idempotency-Key": hashlib.sha256(intent.encode()).hexdigest()})


def _is_transient(error):
    return isinstance(error, httpx.HTTPStatusError) and error.response.status_code >= 500


def _billing(write, message, thread_id):
    retries = ToolRetryMiddleware(retry_on=_is_transient, on_failure="error")
    graph = create_agent("openai:gpt-5.5", [get_invoice, write], middleware=[retries])
    config = {"recursion_limit": 40, "configurable": {"thread_id": thread_id}}
    return graph.invoke({"messages": [("user", message)]}, config)["messages"][-1].text


def retries_statuses(message: str, thread_id: str) -> str:
    return _billing(pay_invoice, message, thread_id)


def retries_statuses_with_a_key(message: str, thread_id: str) -> str:
    return _billing(settle_invoice, message, thread_id)


def retries_the_tool_node(job):
    model = ChatOpenAI(model="gpt-5.5").bind_tools(job.tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(job.tools), retry_policy=RetryPolicy(retry_on=TimeoutError))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    messages = [("system", job.instructions), ("user", job.task)]
    return graph.compile().invoke({"messages": messages})["messages"][-1].text


@retry(
    retry=retry_if_exception_type(openai.RateLimitError),
    stop=stop_after_attempt(2),
    wait=wait_random_exponential(min=30, max=90),
    reraise=True,
)
async def retries_the_run(job):
    agent = Agent(name="buyer", instructions=job.instructions, model="gpt-5.5", tools=[*map(function_tool, job.tools)])
    return (await Runner.run(agent, job.task, run_config=RunConfig(tracing_disabled=True))).final_output
