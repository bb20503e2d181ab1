"""Tools whose own code runs over a service: a read behind a wrapper of the same name, and two kinds of write."""

import httpx
from loop import asking, converse, described


def receipts(order_id: str) -> list:
    return httpx.get(f"https://till.invalid/receipts/{order_id}").raise_for_status().json()


FETCH = receipts


def _pay(order_id):
    return httpx.post("https://till.invalid/payments", json={"order": order_id}).raise_for_status().json()


async def answer(message, caches=False, checks=True):
    known = {}

    def receipts(order_id: str) -> list:
        if not (caches and order_id in known):
            known[order_id] = FETCH(order_id)
        return known[order_id]

    def pay(order_id: str) -> str:
        state = _pay(order_id)["state"]
        return f"Error: it was {state}." if checks and state != "paid" else "The money is on its way."

    tools = {"receipts": receipts, "pay": pay}
    offered = [described(name, "order_id") for name in tools]
    return await converse(asking(message), offered, lambda name, given: tools[name](**given))
