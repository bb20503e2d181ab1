"""A box office's tools, and its web application around a graph."""

import json
from contextlib import asynccontextmanager

import httpx
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command, interrupt
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route

SEATS = "https://seats.invalid"


def post(path: str, body: dict) -> dict:
    return httpx.post(f"{SEATS}{path}", json=body, timeout=10).raise_for_status().json()


def release_seats(ticket_id: str) -> dict:
    return post("/returns", {"ticket_id": ticket_id})


@tool
def find_show(title: str) -> dict:
    """Find a show's date, price and free seats."""
    return httpx.get(f"{SEATS}/shows", params={"title": title}, timeout=10).raise_for_status().json()


@tool
def buy_tickets(show_id: str, seats: int, config: RunnableConfig) -> dict:
    """Buy seats with the customer's card on file."""
    return post("/tickets", {"customer": config["configurable"]["thread_id"], "show_id": show_id, "seats": seats})


@tool
def return_tickets(ticket_id: str) -> dict:
    """Give tickets back. The customer is asked to confirm."""
    if not interrupt({"return": ticket_id}):
        return {"error": "The customer said no. Do not retry."}
    return release_seats(ticket_id)


TOOLS = [find_show, buy_tickets, return_tickets]


def serve(graph) -> Starlette:
    """`graph()` gives the graph to compile. POST /chat takes a `message`, or the answer to a question as `approve`."""

    @asynccontextmanager
    async def lifespan(app):
        async with AsyncSqliteSaver.from_conn_string("threads.db") as saver:
            app.state.agent = graph().compile(checkpointer=saver)
            yield

    async def chat(request):
        body = await request.json()
        given = Command(resume=body["approve"]) if "approve" in body else {"messages": [("user", body["message"])]}
        config = {"configurable": {"thread_id": body["thread"]}}

        async def events():
            modes = ["messages", "updates"]
            async for mode, part in request.app.state.agent.astream(
                given, config, stream_mode=modes, durability="sync"
            ):
                if mode == "updates" and "__interrupt__" in part:
                    yield f"data: {json.dumps({'confirm': part['__interrupt__'][0].value})}\n\n"
                elif mode == "messages" and isinstance(part[0], AIMessage) and part[0].text:
                    yield f"data: {json.dumps({'text': part[0].text})}\n\n"

        return StreamingResponse(events(), media_type="text/event-stream")

    return Starlette(routes=[Route("/chat", chat, methods=["POST"])], lifespan=lifespan)
