"""The box office's graph: a guardrail, a router, and an agent with tools."""

from typing import Literal

from langchain_core.messages import AIMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from pydantic import BaseModel
from theatre import TOOLS, serve

SCREEN = SystemMessage("Is this message abusive? Answer only ALLOW or BLOCK.")
SORT = SystemMessage("Decide which desk should answer this message.")
SELL = SystemMessage("You sell theatre tickets. Look a show up before you buy.")


class Desk(BaseModel):
    name: Literal["lost property", "tickets"]


def graph() -> StateGraph:
    small = ChatOpenAI(model="gpt-5.4-mini", tags=["nostream"])
    screener, sorter = small, small.with_structured_output(Desk)
    seller = ChatOpenAI(model="gpt-5.5").bind_tools(TOOLS)
    tools = ToolNode(TOOLS)

    async def guardrail(state: MessagesState) -> Command:
        if (await screener.ainvoke([SCREEN, state["messages"][-1]])).text.strip() == "ALLOW":
            return Command(goto="router")
        return Command(goto=END, update={"messages": [AIMessage("I cannot help with that.")]})

    async def router(state: MessagesState) -> Command:
        if (await sorter.ainvoke([SORT, state["messages"][-1]])).name == "tickets":
            return Command(goto="agent")
        return Command(goto=END, update={"messages": [AIMessage("Please ask at the cloakroom.")]})

    async def agent(state: MessagesState) -> dict:
        return {"messages": [await seller.ainvoke([SELL, *state["messages"]])]}

    built = StateGraph(MessagesState).add_node(guardrail).add_node(router).add_node(agent).add_node("tools", tools)
    return built.add_edge(START, "guardrail").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")


app = serve(graph)
