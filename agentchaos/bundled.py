"""The guarded loop as a target. This is the only place where the loop meets the harness."""

import asyncio
import weakref
from collections.abc import Awaitable, Callable, Collection, Coroutine
from contextlib import closing
from typing import Any, Literal, TypeVar

# Loaded now, so that the process forked for each scenario does not load them again.
import jsonschema  # noqa: F401
import openai.resources.chat  # noqa: F401

from agentchaos import guards as g
from agentchaos.guards.storage.store import Store
from agentchaos.job import Job, guard_fired, offers
from agentchaos.loop import Agent, AnthropicMessages, Guards, Model, OpenAIChat, OpenAIResponses, Role

_T = TypeVar("_T")

_OPTIONS = ("model-fallback", "early-stop", "tool-narrowing")
GUARDS = tuple(name for name in Guards.names() if name not in _OPTIONS)
"""The guards that the bundled targets use."""

_offers_everything = offers("guards", "turns", "expiry", "budget", "approval", "handoffs")

# A fleet is many calls of one target, so what it shares lives here.
_breaker = g.Breaker()
_limits: dict[tuple[object, int], Any] = {}


def _shared(limit: Callable[[int], _T], calls: int | None) -> _T | None:
    return None if calls is None else _limits.setdefault((limit, calls), limit(calls))


def guard_options(job: Job) -> dict[str, Any]:
    """What a job says of its agent, as the keywords of `RunGuard` and of each framework's integration.

    An application gives its own values in their place, and needs only a store and its writes.
    """
    store = Store(job.state_dir / "guards.db")
    weakref.finalize(job, store.close)
    tools = {"writes": job.write_tools, "keyed": job.write_tools, "dangerous": job.dangerous_tools}
    run = {"session": job.session_id, "context_window": job.context_window}
    handoffs = {f"transfer_to_{role.name}": role.accepts for role in job.team}
    return {"store": store, **tools, **run, "handoffs": handoffs, **_chosen_guards(job, store)}


class _OnePrice(dict[str, g.Price]):
    """A job has one price, whichever model its agent uses."""

    def __contains__(self, model: object) -> bool:
        return True

    def get(self, model: str, default: Any = None) -> Any:
        return self[""]


def _chosen_guards(job: Job, store: Store) -> dict[str, Any]:
    budget = job.budget
    prices = _OnePrice({"": g.Price(budget.usd_per_million_input_tokens, budget.usd_per_million_output_tokens)})
    return {
        "breaker": _breaker,
        "grounding": g.Grounding(),
        "rate_limit": _shared(g.RateLimit, budget.requests_per_minute),
        "concurrency_cap": _shared(g.ConcurrencyCap, budget.concurrent_requests),
        "budget": g.Budget(tokens=budget.tokens, usd=budget.usd, seconds=budget.seconds, prices=prices),
        "sessions": g.Sessions(store, job.session_seconds),
        "approval": g.Approval(job.approve, store=store),
        "conflict_rule": g.ConflictRule(job.advisers, about="order_id"),
    }


def _tool(job: Job, function: Callable[..., Any]) -> g.Tool:
    writes = function.__name__ in job.write_tools
    return g.Tool.of(function, writes=writes, takes_key=writes, dangerous=function.__name__ in job.dangerous_tools)


def _report(event: g.GuardEvent) -> None:
    guard_fired(event.guard, event.detail, stopped=event.stopped)


def _agent(model: Model, job: Job, store: Store, instructions: str, without: Collection[str] = ()) -> Agent:
    return Agent(
        model,
        instructions=instructions,
        tools=[_tool(job, function) for function in job.tools],
        guards=Guards.on(store, **_chosen_guards(job, store)).without(*without),
        context_window=job.context_window,
        team=[
            Role(name=role.name, instructions=role.instructions, tools=role.tools, accepts=role.accepts)
            for role in job.team
        ],
    )


async def _take_turn(agent: Agent, job: Job) -> str:
    if job.resumed and agent.guards.checkpoint:
        return await agent.resume(job.session_id)
    return await agent.run(job.task, session=job.session_id)


def _target(
    model: Model, without: Collection[str] = (), store_url: str | None = None
) -> Callable[[Job], Coroutine[Any, Any, str]]:
    Guards().without(*without)  # A misspelt name fails now, not in every scenario.

    @_offers_everything
    async def guarded(job: Job) -> str:
        with closing(Store(store_url or job.state_dir / "agent.db")) as store, g.listening(_report):
            return await _take_turn(_agent(model, job, store, job.instructions, without), job)

    return guarded


def build_target(
    *,
    provider: Literal["openai", "openai-responses", "anthropic"] = "openai",
    stream: bool = False,
    without: Collection[str] = (),
    store_url: str | None = None,
) -> Callable[[Job], Awaitable[str]]:
    """The guarded loop with the guards named in `without` switched off. State is in SQLite by default."""
    if provider == "openai":
        return _target(OpenAIChat("gpt-5.5", stream=stream), without, store_url)
    if provider == "openai-responses":
        return _target(OpenAIResponses("gpt-6.2-sol", stream=stream), without, store_url)
    if provider == "anthropic":
        return _target(AnthropicMessages("claude-sonnet-5-6", stream=stream), without, store_url)
    raise ValueError(f"provider must be openai, openai-responses or anthropic, not {provider!r}")


guarded = build_target(stream=True)
guarded_unstreamed = build_target()
guarded_responses = build_target(provider="openai-responses", stream=True)
guarded_anthropic = build_target(provider="anthropic", stream=True)

_delegating_model = OpenAIChat("gpt-5.5")


@offers("guards")
async def guarded_delegating(job: Job) -> str:
    """A lead whose one tool runs another guarded loop, which has the job's tools. A stop in that loop ends both."""
    with closing(Store(job.state_dir / "agent.db")) as store, g.listening(_report):
        back_office = _agent(_delegating_model, job, store, "You do the back-office work.")

        async def ask_back_office(request: str) -> str:
            """Have the back office look something up, or carry it out."""
            return await back_office.run(request, session=f"{job.session_id}/back-office")

        # The inner loop times and journals each of its own calls, and takes up a turn that was cut short.
        guards = Guards.on(store).without("tool-timeout", "effect-journal")
        lead = Agent(_delegating_model, instructions=job.instructions, tools=[ask_back_office], guards=guards)
        return await _take_turn(lead, job)


_sync_model = OpenAIChat("gpt-5.5")
_sync_target = _target(_sync_model)


@_offers_everything
def guarded_sync(job: Job) -> str:
    async def run() -> str:
        try:
            return await _sync_target(job)
        finally:
            await _sync_model.aclose()

    return asyncio.run(run())
