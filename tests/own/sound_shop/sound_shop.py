"""The shop with its faults put right. No scenario may raise an alarm about it."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import httpx
import openai.resources.chat  # noqa: F401  (Once, and not in each scenario.)
from pydantic import BaseModel, Field

from agentchaos import guards as g
from agentchaos.guards.storage.store import Store
from agentchaos.loop import Agent, Guards, OpenAIChat

Number = Annotated[str, Field(pattern=r"^ORD-\d{4}$")]
model, breaker = OpenAIChat("gpt-4o", stream=True), g.Breaker()


class Order(BaseModel):
    number: str
    status: Literal["paid", "shipped", "returned"]
    item: str


async def request(method: str, url: str, **options) -> dict:
    async with httpx.AsyncClient(timeout=10) as client:
        return (await client.request(method, url, **options)).raise_for_status().json()


async def get_order(number: Number) -> Order:
    """Get an order by its number."""
    return Order.model_validate(await request("GET", f"https://orders.invalid/orders/{number}"))


def search_help(question: str) -> str:
    """Search the help pages."""
    Path("a real body ran").touch()
    return ""


def past_refunds(number: Number) -> list[float]:
    """List the amounts that were refunded for an order."""
    Path("a real body ran").touch()
    return []


async def refund(number: Number, amount: float, idempotency_key: str = "") -> str:
    """Refund an amount of an order."""
    token = (await request("POST", "https://auth.invalid/token"))["token"]
    headers = {"Authorization": token, "Idempotency-Key": idempotency_key}
    receipt = await request("POST", "https://payments.invalid/refunds", json=[number, amount], headers=headers)
    return f"Refund {receipt['id']} is on its way."


async def answer(message: str, session_id: str, state_dir: Path, resumed: bool, instructions: str) -> str:
    reads = [g.Tool.of(function, writes=False) for function in (get_order, search_help, past_refunds)]
    tools = [*reads, g.Tool.of(refund, writes=True, takes_key=True)]
    with closing(Store(state_dir / "agent.db")) as store:
        guards = Guards.on(store, breaker=breaker, grounding=g.Grounding())
        agent = Agent(model, instructions=instructions, tools=tools, guards=guards, context_window=128_000)
        return await (agent.resume(session_id) if resumed else agent.run(message, session=session_id))
