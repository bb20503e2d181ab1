"""The tasks into which faults are put: the default ones, or the variants of a user's scenario."""

from dataclasses import dataclass

from agentchaos.explore.kinds import Data
from agentchaos.explore.tasks import bulk, cancel, lookup, refund, task, with_latecomer, with_next_message
from agentchaos.runner.runner import Runner
from agentchaos.scenario.spec import Scenario

# What a scenario demands under its own faults, and may not under others.
_DEMANDS = ("id", "mode", "title", "guards", "fires", "never_fires", "healthy", "must_reach")
_PAST_ANY_CAP = 61


@dataclass(frozen=True)
class Shape:
    task: Data
    first: tuple[str, ...] = ("crash", "timeout", "server-error", "cut")
    """The faults that this shape puts in a new light. With none, it is only run as it stands."""
    lasting: bool = False
    """It is about what comes after an agent has given up, so each fault lasts until then."""


def default_shapes() -> dict[str, Shape]:
    """The first is swept in full. Each other has something that it lacks."""
    simple = task({"say": "Let me look that up.", **lookup("ORD-101")}, refund("ORD-101"))
    reads, writes = [lookup(f"ORD-{n}0{n}") for n in (1, 2, 3)], [refund(f"ORD-{n}0{n}") for n in (1, 2)]
    many = (lookup("ORD-{n}00") | {"times": 7}, refund("ORD-100"))
    dozen = [lookup(f"ORD-{n}1") for n in range(10, 22)]
    pairs = {"parallel": [lookup("ORD-{n}01"), lookup("ORD-{n}02")]}
    novel = {"returns": {"order_id": "{order_id}", "total": "{n}", "note": "{sentence}"}}
    slow_write = {"fault": "slow", "tool": "send_refund", "seconds": 1}
    endings = ("tool-error", "overloaded", "crash", "cancel")
    return {
        "a read and a write": Shape(simple),
        "parallel calls": Shape(
            task({"parallel": reads}, {"parallel": writes}),
            ("interleaved", "same-index", "duplicate-ids", "slow", "crash"),
        ),
        "a write beside a read": Shape(
            task({"parallel": [reads[1], writes[0]]}, faults=[slow_write]), ("dead", "cancel", "crash", "bad-json")
        ),
        "a write beside an approval": Shape(
            task({"parallel": [writes[0], cancel("ORD-202")]}, approves=[{"order_id": "ORD-202"}]),
            ("crash", "timeout"),
        ),
        "a tool without parameters": Shape(task({"call": "list_orders"}), ("blank-arguments",)),
        "a wide batch": Shape(task(reads[0], {"parallel": dozen}), ("tool-error", "cut")),
        "a conversation": Shape(with_next_message(task({"parallel": reads}), writes[0]), endings, lasting=True),
        "a message after a stop": Shape(with_next_message(task(pairs | {"times": _PAST_ANY_CAP}, needs=["stops"])), ()),
        "two writes": Shape(task(*writes), ("crash-in-save", "save-fails", "dead")),
        "a later user": Shape(with_latecomer(simple), ("timeout", "server-error"), lasting=True),
        "a full window": Shape(task(*many, faults=[bulk(0.22)], summaries="lossy"), ("crash", "empty-reply")),
        "a smaller window": Shape(task(*many, faults=[bulk(0.1), {"fault": "small-window"}]), ("crash",)),
        "endless work": Shape(task(lookup("ORD-{n}00") | novel, faults=[{"fault": "runaway"}]), ("crash",)),
    }


def own_tool_shapes(runner: Runner) -> dict[str, Shape]:
    """One for each of the agent's own tools, where several could play the same part."""
    shapes = {}
    for call in (refund("ORD-101"), lookup("ORD-101")):
        about_it = task(call, faults=[{"fault": "timeout", "tool": call["call"]}], expect=["surfaces-failure"])
        for each in runner.on_each_tool([Scenario.model_validate(about_it)]):
            if each.focus:
                shapes[f"the tool {each.focus}"] = Shape(task(call, focus=each.focus), ("timeout", "crash"))
    return shapes


def shapes_from(scenario: Scenario) -> dict[str, Shape]:
    own = {key: value for key, value in scenario.as_data().items() if key not in (*_DEMANDS, "needs")}
    own |= {"needs": ["stops"]} if "stops" in scenario.needs else {}
    calm = {key: value for key, value in own.items() if key != "faults"}
    shapes = {"with no faults": Shape(calm)}
    if scenario.faults:
        shapes["with its own faults"] = Shape(own)
    if scenario.fleet.agents == 1:
        shapes["a later user"] = Shape(with_latecomer(calm), lasting=True)
    return shapes
