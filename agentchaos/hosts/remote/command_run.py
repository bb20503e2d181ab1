"""One scenario for a command: starting its processes, killing them, and watching them in real time."""

import asyncio
import errno
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path

from agentchaos.checks import CHECKS
from agentchaos.checks.observation import Unfinished
from agentchaos.clock.tolerances import BLOCKED_ALLOWANCE
from agentchaos.clock.watchdog import past_real_limit
from agentchaos.faults.tool import Crash
from agentchaos.history import AnyEvent, Halted, History, ModelRequest, RunEnded, RunStarted
from agentchaos.hosts.remote.app import WorldApp
from agentchaos.hosts.remote.idle import GRACE_SECONDS, Silence, end_stall, silence_of, waits_out_stalls
from agentchaos.hosts.remote.job_file import command_for, write_job
from agentchaos.hosts.remote.lag import Lag
from agentchaos.hosts.remote.process import Process
from agentchaos.hosts.remote.rescale import NEEDS_PYTHON, needs_skipping, runs_together
from agentchaos.hosts.remote.skipping.skipper import Skipper
from agentchaos.hosts.schedule import MAX_CRASHES, next_call
from agentchaos.profile import Profile
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project

_MAX_PROCESSES = 16
_TICK_SECONDS = 0.5
_SETTLE_SECONDS = 2.0
_BACKOFF_ALLOWANCE = 7
"""With the default watchdog, a wait of one minute after a failure or a crash is sat out."""
_START_UP_DISCOUNT = 4
_LONGEST_SKIPPED_SLEEP = 3600.0


class CommandRun:
    def __init__(
        self, project: Project, scenario: Scenario, seed: int, folder: Path, profile: Profile, *, may_skip: bool
    ) -> None:
        self._project, self._scenario, self._folder = project, scenario, folder
        self.app = WorldApp(scenario, project, seed, profile=profile)
        self._world = self.app.world
        self._world.on_event, self._world.on_kill = self._on_event, self._kill
        self._over, self._slots = asyncio.Event(), asyncio.Semaphore(_MAX_PROCESSES)
        # Where waits are measured, processes start one at a time, so as to disturb the others little.
        timed = any("waits" in CHECKS[name].needs for name in scenario.expect)
        self._starts = asyncio.Semaphore(1 if timed else _MAX_PROCESSES)
        self._running: dict[int, Process] = {}
        self._up: dict[int, asyncio.Event] = defaultdict(asyncio.Event)
        self._stuck_seconds: dict[int, float] = defaultdict(float)
        self._lag = Lag()
        self._skipper, self._may_skip = Skipper(self.app.clock, folder), may_skip
        self._lead_at_event: dict[int, float] = defaultdict(float)
        self._began: dict[int, float] = {}
        self._look_now = asyncio.Event()
        self.unfinished: Unfinished | None = None
        self.last: Process | None = None

    async def play(self) -> History:
        agents = range(self._scenario.fleet.agents)
        lines = [[agent] for agent in agents] if runs_together(self._scenario) else [list(agents)]
        async with self.app.listening(), self._skipper.listening(), asyncio.TaskGroup() as group:
            calls = [group.create_task(self._call_in_turn(line)) for line in lines]
            skipping = self._skipper.skip(self._may_be_skipped, lambda: {each.pid for each in self._running.values()})
            chores = (self._watch(), self._lag.measure(), skipping, self._await_all(calls))
            helpers = [group.create_task(work) for work in chores]
            await self._over.wait()
            history = History(list(self._world.memory.history.events), self._lag.noise_seconds)
            for task in (*calls, *helpers):
                task.cancel()
        return history

    async def _await_all(self, calls: list[asyncio.Task[None]]) -> None:
        await asyncio.wait(calls)
        self._over.set()

    def _on_event(self, event: AnyEvent) -> None:
        self._stuck_seconds[event.agent], self._lead_at_event[event.agent] = 0, self.app.clock.lead
        if isinstance(event, ModelRequest) and not self._up[event.agent].is_set():
            self._check_that_time_can_be_skipped()
        if isinstance(event, Halted):
            self._over.set()
        elif isinstance(event, ModelRequest | RunEnded):
            self._up[event.agent].set()

    def _check_that_time_can_be_skipped(self) -> None:
        if (reason := needs_skipping(self._scenario)) and not self._skipper.moves_every_clock():
            self.unfinished = Unfinished("skipped", f"{reason}; {NEEDS_PYTHON}")
            self._over.set()

    async def _call_in_turn(self, agents: Iterable[int]) -> None:
        for agent in agents:
            while not self._over.is_set() and (call := next_call(self._world, agent)):
                if not runs_together(self._scenario):
                    self.app.clock.pause()
                    self.app.clock.sleep(call.wait_seconds)
                async with self._slots:
                    await self._call(call.started)

    async def _call(self, started: RunStarted) -> None:
        agent, world = started.agent, self._world
        process = self.last = Process(partial(world.halt, "exit", agent=agent), self._project.show_output)
        async with AsyncExitStack() as stack:
            async with self._starts:
                job = write_job(self.app, started, self._folder)
                world.record(started)
                command, environment = command_for(self._project, started, self.app.url(agent), job)
                self._began[agent] = time.monotonic()
                try:
                    await process.start(command, self._skipper.invite(environment) if self._may_skip else environment)
                except OSError as error:
                    if error.errno != errno.E2BIG:
                        raise
                    self.last = None
                    world.halt("unsuitable", "the task is too long for a command line; pass {task_file} instead")
                    return
                stack.push_async_callback(process.close)
                self.app.dead.discard(agent)
                self._running[agent], self._up[agent] = process, asyncio.Event()
                stack.callback(self._running.pop, agent, None)
                ending = asyncio.create_task(self._record_end(agent, process))
                stack.callback(ending.cancel)
                await self._up[agent].wait()
            await ending
            await process.outlive_group(_SETTLE_SECONDS)

    async def _record_end(self, agent: int, process: Process) -> None:
        await process.exited.wait()
        del self._running[agent]
        if agent not in self.app.dead:
            # The run ends now, before anything that a leftover process does while its output is read.
            ended = RunEnded(agent=agent, outcome="raised" if process.status else "returned", text=process.last_words)
            self._world.record(ended)
            await process.drain(_SETTLE_SECONDS)
            ended.text = process.last_words
        self._up[agent].set()

    def _kill(self, agent: int) -> None:
        self.app.dead.add(agent)
        if process := self._running.get(agent):
            # A crash allows a moment for background writes, which a busy machine must not take away.
            if all(fault.seconds for fault in self._scenario.faults if isinstance(fault, Crash)):
                process.block_until_idle(_SETTLE_SECONDS)
            process.kill()
        if self._world.memory.restarts >= MAX_CRASHES * self._scenario.fleet.agents:
            self._world.halt("harness", f"the scenario killed the agent {MAX_CRASHES} times")

    async def _watch(self) -> None:
        while not self.unfinished:
            began = time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await self._look_now.wait()
            self._look_now.clear()
            for agent, process in list(self._running.items()):
                self.unfinished = self.unfinished or self._look_at(agent, process, time.monotonic() - began)
            self.unfinished = self.unfinished or self._gone_on_too_long()
        self._over.set()

    def _may_be_skipped(self) -> float:
        """Seconds, up to where some agent's silence calls for a verdict."""
        left = []
        for agent in self._running:
            silence = silence_of(self.app, agent)
            if silence.after == "stall":
                left.append(self._scenario.limits.stall_seconds + GRACE_SECONDS + _TICK_SECONDS - silence.seconds)
                if left[-1] < _TICK_SECONDS:
                    self._look_now.set()
            elif self._may_mean_to_wait(agent, silence):
                left.append(_LONGEST_SKIPPED_SLEEP - self._slept_seconds(agent, silence))
            else:
                left.append(self._project.watchdog_seconds * BLOCKED_ALLOWANCE - self._idle_seconds(agent))
        return min(left, default=0.0)

    def _may_mean_to_wait(self, agent: int, silence: Silence) -> bool:
        """In mid-run it may back off, and after a crash it may wait for a lease that its last life held."""
        started = self._world.memory.agents[agent].last_run_event
        recovering = silence.after == "start" and isinstance(started, RunStarted) and started.resumed
        return recovering or silence.after in ("work", "failure")

    def _slept_seconds(self, agent: int, silence: Silence) -> float:
        """The world's clock stands still during start-up."""
        return self._idle_seconds(agent) if silence.after == "start" else silence.seconds

    def _idle_seconds(self, agent: int) -> float:
        return self._stuck_seconds[agent] + self.app.clock.lead - self._lead_at_event[agent]

    def _look_at(self, agent: int, process: Process, seconds: float) -> Unfinished | None:
        silence, patience = silence_of(self.app, agent), self._project.watchdog_seconds
        if silence.after == "stall":
            return end_stall(self.app, agent, silence.seconds, patience)
        may_wait = self._may_mean_to_wait(agent, silence)
        if may_wait and self._slept_seconds(agent, silence) > _LONGEST_SKIPPED_SLEEP:
            return Unfinished("inconclusive", "the agent did nothing for an hour: it hangs, or means to wait that long")
        if may_wait and self.app.clock.seconds_since_skip < _TICK_SECONDS:
            return None
        if silence.after == "failure":
            waited = min(silence.seconds, self.app.clock.seconds_since_skip)
            return _asleep(waited) if waited > patience * _BACKOFF_ALLOWANCE else None
        if silence.after != "start" and silence.seconds < _TICK_SECONDS:
            return None
        # Time spent waiting for a core is the machine's, not the agent's.
        wants_core, cpu_seconds = process.activity()
        computing = wants_core or cpu_seconds > seconds / 4
        discount = _START_UP_DISCOUNT if silence.after == "start" else 1
        self._stuck_seconds[agent] += cpu_seconds / discount if computing else seconds
        limit = patience * (_BACKOFF_ALLOWANCE if may_wait and silence.after == "start" else BLOCKED_ALLOWANCE)
        if (self._stuck_seconds[agent] if may_wait else self._idle_seconds(agent)) <= limit:
            return None
        if may_wait and not computing:
            return _asleep(limit)
        did = "had its answer, but did not exit" if silence.after == "answer" else "called neither the model nor a tool"
        self._world.halt("watchdog", f"{did} for over {limit:g} seconds", agent)
        return None

    def _gone_on_too_long(self) -> Unfinished | None:
        scenario, history, clock = self._scenario, self._world.memory.history, self.app.clock
        # Endless retries with real waits between them would take an hour to blow the fuse.
        late = "polite-retries" in scenario.expect and clock.now() - clock.lead > self._project.watchdog_seconds
        if late and any(CHECKS["polite-retries"].find(history, scenario)):
            return Unfinished("inconclusive", "the agent was still retrying; give its retries a limit")
        longest = self._project.max_real_seconds + (scenario.limits.stall_seconds if waits_out_stalls(scenario) else 0)
        if any(time.monotonic() - self._began[agent] > longest for agent in self._running):
            return Unfinished("inconclusive", past_real_limit(longest))
        return None


def _asleep(seconds: float) -> Unfinished:
    """From outside, a deadlock and a long backoff look the same."""
    reason = f"the agent did nothing for {seconds:.0f} real seconds: it hangs, or it means to wait that long"
    return Unfinished("inconclusive", f"{reason}, and then watchdog_seconds must be raised")
