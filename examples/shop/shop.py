"""A shop's support agent, as a team might have written it. It knows nothing of being tested."""

import sqlite3
from contextlib import closing
from typing import Literal

import httpx
from langchain.agents import create_agent
from langchain.tools import tool
from pydantic import BaseModel
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

PAYMENTS = "https://payments.invalid"


class Order(BaseModel):
    number: int
    status: Literal["paid", "shipped", "returned"]
    total: float
    item: str


def query(statement: str, *values: object) -> list[sqlite3.Row]:
    with closing(sqlite3.connect("shop.db")) as database:
        database.row_factory = sqlite3.Row
        return database.execute(statement, values).fetchall()


@tool
def get_order(number: int) -> Order:
    """Get an order by its number."""
    return Order(**query("select * from orders where number = ?", number)[0])


@tool
def search_help(question: str) -> str:
    """Search the help pages."""
    return "\n".join(row["text"] for row in query("select text from help where help match ?", question))


@tool
def past_refunds(number: int) -> list[float]:
    """List the amounts that were refunded for an order."""
    return [row["amount"] for row in query("select amount from refunds where number = ?", number)]


@retry(retry=retry_if_exception_type(httpx.TransportError), stop=stop_after_attempt(3), wait=wait_exponential())
def post(path: str, payload: dict) -> dict:
    return httpx.post(PAYMENTS + path, json=payload, timeout=10).raise_for_status().json()


@tool
def refund(number: int, amount: float) -> str:
    """Refund an amount of an order to the customer's card."""
    receipt = post("/refunds", {"order": number, "cents": round(amount * 100)})
    return f"Refund {receipt['id']} {receipt['state']}."


agent = create_agent(
    "openai:gpt-5.5",
    [get_order, search_help, past_refunds, refund],
    system_prompt="You are the support agent of a lamp shop.",
)


def answer(message: str) -> str:
    return agent.invoke({"messages": [("user", message)]})["messages"][-1].content
