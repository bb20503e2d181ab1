"""Hypothesis strategies for tasks and faults, as plain data."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from hypothesis import strategies as st

from agentchaos.explore.kinds import Data, Kind, Site, sites_of, suits
from agentchaos.explore.tasks import bulk, cancel, lookup, refund, task, with_faults, with_latecomer, with_next_message
from agentchaos.scenario.spec import Scenario

_T = TypeVar("_T")
_LASTING: tuple[int | str, ...] = (3, 5, "forever")
_WIDTHS = (1, 1, 2, 3, 1, 1, 2, 3, 1, 12)


def _pick(draw: st.DrawFn, options: Sequence[_T]) -> _T:
    """`sampled_from` hashes every option each time, which costs more than the run does."""
    return options[draw(st.integers(0, len(options) - 1))]


@st.composite
def plans(draw: st.DrawFn) -> list[Data]:
    """Reads and writes, alone or side by side, in batches of up to a dozen."""
    steps = []
    for step in range(1, draw(st.integers(1, 4)) + 1):
        tools = [_pick(draw, (lookup, refund)) for _ in range(_pick(draw, _WIDTHS))]
        calls = [tool(f"ORD-{step}{slot:02}") for slot, tool in enumerate(tools, 1)]
        preamble = {"say": f"I am on part {step} of the work."} if draw(st.booleans()) else {}
        steps.append(preamble | (calls[0] if len(calls) == 1 else {"parallel": calls}))
    return steps


@st.composite
def twisted_tasks(draw: st.DrawFn, offers: Collection[str]) -> Data:
    """A plan, sometimes with bulky results, a later user, or what else the agent `offers`."""
    steps = draw(plans())
    possible = [twist for twist in ("turns", "approval") if twist in offers]
    twist = _pick(draw, ("none", "bulk", "none", "latecomer", "none", *possible))
    if twist == "bulk" and "lookup_order" in str(steps) and all(len(s.get("parallel", ())) < 4 for s in steps):
        return task(*steps, faults=[bulk(0.22)])
    if twist == "turns":
        return with_next_message(task(*steps[:1]), *steps[1:])
    if twist == "approval":
        *earlier, last = steps
        beside = last.get("parallel") or [{"call": last["call"], "args": last["args"]}]
        batch = draw(st.permutations([*beside, cancel("ORD-900")]))
        return task(*earlier, {"parallel": [*batch]}, approves=[{"order_id": "ORD-900"}])
    return with_latecomer(task(*steps)) if twist == "latecomer" else task(*steps)


def add_faults(
    draw: st.DrawFn, data: Data, kinds: Sequence[Kind], finales: Sequence[Kind] = (), *, max_faults: int = 5
) -> Data:
    """The task with faults added. One of `finales`, which would end the run, may come last."""
    scenario = Scenario.model_validate(data)
    sites = sites_of(scenario)
    if scenario.faults:
        sites.append(Site(len(scenario.steps), "", "summary"))
    # With every family in every run, each would be too rare to meet itself or one partner twice.
    families = sorted({kind.family for kind in kinds if any(suits(kind, site, scenario) for site in sites)})
    swarm = {_pick(draw, families) for _ in range(draw(st.integers(1, 4)))} if families else set()
    shots = [(site, kind) for kind in kinds if kind.family in swarm for site in sites if suits(kind, site, scenario)]
    size = draw(st.integers(1, max_faults)) if shots else 0
    chosen = sorted((_pick(draw, shots) for _ in range(size)), key=lambda shot: shot[0])
    later = [site for site in sites if not chosen or site >= chosen[-1][0]]
    endings = [(site, kind) for kind in finales for site in later if suits(kind, site, scenario)]
    if endings and len(chosen) < max_faults and draw(st.booleans()):
        chosen.append(_pick(draw, endings))
    faults = [_timed(draw, kind, site) for site, kind in chosen]
    loops = [fault for fault, (_, kind) in zip(faults, chosen, strict=True) if kind.requires == "loop"]
    faults = [*loops[:1], *(fault for fault in faults if fault not in loops)]
    delays = _finishing_order(draw, sites) if any(kind.name == "slow" for kind in kinds) else []
    return with_faults(data, [*delays[: max_faults - len(faults)], *faults])


def _timed(draw: st.DrawFn, kind: Kind, site: Site) -> Data:
    if kind.requires == "loop":
        return kind.at(site)
    timing = _pick(draw, ("once", "twice", "once", "later", "once", "lasting"))
    if timing == "later":
        return kind.at(site._replace(after=site.after + draw(st.integers(1, 2))))
    if timing == "lasting" and kind.repeats:
        return kind.at(site, _pick(draw, _LASTING))
    return kind.at(site, 2 if timing == "twice" else 1)


def _finishing_order(draw: st.DrawFn, sites: list[Site]) -> list[Data]:
    """Delays that make the calls of one step end in any order."""
    steps = sorted({site.step for site in sites if site.place == "call" and site.width > 1})
    if not steps:
        return []
    step = _pick(draw, steps)
    calls = [site for site in sites if site.step == step and site.tool]
    order = draw(st.permutations(calls))
    return [
        {"fault": "slow", **site.trigger, "seconds": min(rank, 3), "times": 1}
        for rank, site in enumerate(order if order != calls else ())
        if rank
    ]
