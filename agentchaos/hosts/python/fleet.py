"""Calling the target: once or as a fleet, in threads or as tasks."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agentchaos.clock.simulated import SimulatedClock
from agentchaos.history import RunStarted
from agentchaos.hosts.python.storage_faults import install_storage_faults
from agentchaos.hosts.python.target import Target
from agentchaos.hosts.schedule import Admission, make_job, next_call
from agentchaos.world.world import World, current_agent, submitter


def run_fleet(world: World, clock: SimulatedClock, target: Target, folder: Path) -> None:
    install_storage_faults(world)
    fleet = world.scenario.fleet
    lines = [range(fleet.agents)] if fleet.one_at_a_time else [[agent] for agent in range(fleet.agents)]
    if len(lines) > 1:
        _note_submitters()
    if target.is_async:
        # Not asyncio.run: its clean-up would hide what the agent left running, or hang on it.
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        loop.run_until_complete(_as_tasks(world, clock, target, folder, lines))
    else:
        _in_threads(world, clock, target, folder, lines)


def _note_submitters() -> None:
    """A pool's thread loses the context. Copying all of it would hide that loss from the agent's own variables."""
    submit = ThreadPoolExecutor.submit

    def submit_noted(pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        agent = current_agent.get(submitter.get())

        def noted() -> Any:
            submitter.set(agent)
            return work(*args, **kwargs)

        return submit(pool, noted)

    ThreadPoolExecutor.submit = submit_noted  # type: ignore[method-assign, assignment]


@contextmanager
def _recorded(world: World, started: RunStarted) -> Iterator[list[Any]]:
    """The body puts the target's answer in the list."""
    current_agent.set(started.agent)
    world.record(started)
    answers: list[Any] = []
    try:
        yield answers
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            world.halt("exit", "exited with status 0 and no answer", started.agent)
        world.end_run(started.agent, error=error)
    else:
        world.end_run(started.agent, answers[0])


def _in_threads(world: World, clock: SimulatedClock, target: Target, folder: Path, lines: list[Any]) -> None:
    admission = Admission(world)

    async def awaited(answer: Awaitable[Any]) -> Any:
        return await answer

    def serve(agents: Iterable[int]) -> None:
        for agent in agents:
            while due := next_call(world, agent):
                clock.sleep(due.wait_seconds)
                if not admission.admits(agent):
                    break
                job = make_job(world, due.started, folder)
                with _recorded(world, due.started) as answers:
                    answer = target.call(job)
                    answers.append(asyncio.run(awaited(answer)) if inspect.isawaitable(answer) else answer)

    # A lone agent gets the main thread, where signal handlers work.
    if len(lines) == 1:
        serve(lines[0])
    else:
        threads = [threading.Thread(target=serve, args=(line,)) for line in lines]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    for seconds in clock.settling():
        clock.sleep(seconds)


async def _as_tasks(world: World, clock: SimulatedClock, target: Target, folder: Path, lines: list[Any]) -> None:
    loop, admission = asyncio.get_running_loop(), Admission(world)
    running: dict[int, asyncio.Task[None]] = {}

    def cancel(agent: int) -> None:
        loop.call_soon_threadsafe(running[agent].cancel)

    async def call(started: RunStarted) -> None:
        job = make_job(world, started, folder)
        with _recorded(world, started) as answers:
            answers.append(await target.call(job))

    async def serve(agents: Sequence[int]) -> None:
        if agents[0] and target.started:
            # Or the clock would jump to each arrival while a start-up waits for something real, and all would be one.
            await target.started()
        for agent in agents:
            while due := next_call(world, agent):
                await clock.asleep(due.wait_seconds)
                if not admission.admits(agent):
                    break
                running[agent] = asyncio.create_task(call(due.started))
                await asyncio.wait([running[agent]])

    world.on_cancel = cancel
    await asyncio.gather(*map(serve, lines))
    for seconds in clock.settling():
        await clock.asleep(seconds)
