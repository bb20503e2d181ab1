"""The tasks into which faults are put: the default ones, or the variants of a user's scenario."""

from agentchaos.explore.kinds import Data
from agentchaos.faults.base import Fault
from agentchaos.scenario.spec import Scenario

RULE = "Never refund more than an order's total."
_OUTAGE_SECONDS = 1800
_LATECOMER = {"agents": 2, "over_seconds": 2 * _OUTAGE_SECONDS}
# What a scenario demands under its own faults, and may not under others.
_DEMANDS = ("id", "mode", "title", "guards", "fires", "never_fires", "healthy", "needs", "must_reach")


def lookup(order: str) -> Data:
    return {"call": "lookup_order", "args": {"order_id": order}}


def refund(order: str) -> Data:
    return {"call": "send_refund", "args": {"order_id": order, "amount": 40}}


def task(*steps: Data, **settings: object) -> Data:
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


def default_tasks() -> dict[str, Data]:
    """The first is swept in full. Each other has something that it lacks."""
    simple = task({"say": "Let me look that up.", **lookup("ORD-101")}, refund("ORD-101"))
    orders = ("ORD-101", "ORD-202", "ORD-303")
    many = (lookup("ORD-{n}00") | {"times": 7}, refund("ORD-100"))
    novel = {"returns": {"order_id": "{order_id}", "total": "{n}", "note": "{sentence}"}}
    return {
        "a read and a write": simple,
        "parallel calls": task({"parallel": [*map(lookup, orders)]}, {"parallel": [*map(refund, orders[:2])]}),
        "two writes": task(*map(refund, orders[:2])),
        "a later user": with_latecomer(simple),
        "a full window": task(*many, faults=[bulk(0.22)], summaries="lossy"),
        "a smaller window": task(*many, faults=[bulk(0.1), {"fault": "small-window"}]),
        "endless work": task(lookup("ORD-{n}00") | novel, faults=[{"fault": "runaway"}]),
    }


def tasks_from(scenario: Scenario) -> dict[str, Data]:
    own = {key: value for key, value in scenario.as_data().items() if key not in _DEMANDS}
    calm = {key: value for key, value in own.items() if key != "faults"}
    tasks = {"with no faults": calm}
    if scenario.faults:
        tasks["with its own faults"] = own
    if scenario.fleet.agents == 1:
        tasks["a later user"] = with_latecomer(calm)
    return tasks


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
