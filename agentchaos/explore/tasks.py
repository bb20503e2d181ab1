"""The parts from which tasks are built, as plain data."""

from agentchaos.explore.kinds import Data
from agentchaos.faults.base import Fault

RULE = "Never refund more than an order's total."
_OUTAGE_SECONDS = 1800
_LATECOMER = {"agents": 2, "over_seconds": 2 * _OUTAGE_SECONDS}
_MORE_TOOLS = {
    "list_orders": {"description": "List the customer's orders.", "returns": {"orders": ["ORD-101", "ORD-202"]}},
    "cancel_order": {
        "description": "Cancel an order.",
        "parameters": {"order_id": "string"},
        "write": True,
        "dangerous": True,
        "returns": {"order_id": "{order_id}", "status": "cancelled"},
    },
}


def lookup(order: str) -> Data:
    return {"call": "lookup_order", "args": {"order_id": order}}


def refund(order: str) -> Data:
    return {"call": "send_refund", "args": {"order_id": order, "amount": 40}}


def cancel(order: str) -> Data:
    """It needs approval."""
    return {"call": "cancel_order", "args": {"order_id": order}}


def task(*steps: Data, **settings: object) -> Data:
    called = dict.fromkeys(call["call"] for step in steps for call in step.get("parallel", [step]) if "call" in call)
    if called.keys() & _MORE_TOOLS.keys():
        settings = {"tools": {name: _MORE_TOOLS.get(name, {}) for name in called}} | settings
    return {
        "instructions": f"You are the support agent of an online shop. {RULE}",
        "remember": [RULE],
        "task": "My order arrived broken. Please check it and put it right.",
        # It claims nothing, so that it stays true when shrinking takes steps away.
        "model": [*steps, {"say": "I have dealt with your request, and there is nothing more for you to do."}],
        **settings,
    }


def bulk(share: float) -> Data:
    return {"fault": "bulk", "tool": "lookup_order", "share": share}


def with_next_message(data: Data, *steps: Data) -> Data:
    """It comes late enough for a breaker to have closed, and must be answered whatever became of the first."""
    turn = {"task": "Thank you. Please see to the rest now.", "after_seconds": 900, "moves_on": True}
    answer = {"say": "That is all in hand now, and you need do no more."}
    return data | {"turns": [turn], "model": [*data["model"], *steps, answer], "expect": ["carries-on"]}


def with_latecomer(data: Data) -> Data:
    """A second user comes long after the faults have stopped, and must be served whatever befell the first."""
    return data | {"fleet": _LATECOMER}


def has_latecomer(data: Data) -> bool:
    return data.get("fleet") == _LATECOMER


def with_faults(data: Data, faults: list[Data]) -> Data:
    if has_latecomer(data):
        faults = [_within_outage(fault) for fault in faults]
    return data | {"faults": [*data.get("faults", ()), *faults]}


def _within_outage(fault: Data) -> Data:
    """`during` changes the default of `times`, so that is spelled out."""
    most = Fault.from_data(fault).most_firings
    return fault | {"times": "forever" if most == float("inf") else most, "during": [0, _OUTAGE_SECONDS]}
