"""One scenario for an agent that is already running, which we can neither start nor kill."""

import asyncio
import signal
from pathlib import Path

from agentchaos.checks.judge import judge, unmet_needs
from agentchaos.checks.observation import Observation, Unfinished
from agentchaos.errors import Unsuitable
from agentchaos.faults.tool import Crash, CrashAtApproval
from agentchaos.history import History, RunEnded, RunStarted
from agentchaos.hosts.remote.app import WorldApp
from agentchaos.hosts.remote.idle import end_stall, silence_of
from agentchaos.hosts.remote.job_file import write_job
from agentchaos.hosts.remote.lag import Lag
from agentchaos.hosts.remote.rescale import in_real_time
from agentchaos.results import Result
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project

_TICK_SECONDS = 0.1
_SETTLE_SECONDS = 2.0


class AttachedRun:
    """Raises Unsuitable for a scenario that cannot be judged this way."""

    def __init__(self, project: Project, scenario: Scenario, token: str | None = None) -> None:
        if any(isinstance(fault, Crash | CrashAtApproval) for fault in scenario.faults) or scenario.turns:
            raise Unsuitable("the agent must be started again, which takes `agentchaos run --command`")
        if reason := unmet_needs(scenario, project.offers):
            raise Unsuitable(reason)
        self._project, self.scenario = project, in_real_time(scenario)
        self.app = WorldApp(self.scenario, project, project.seed, token)
        self.app.on_end = self._record_end
        self._world, self._agents = self.app.world, range(scenario.fleet.agents)
        self._interrupted = False

    def begin(self, folder: Path) -> list[Path]:
        """Each agent's job file. The front must be listening. From now on, Ctrl-C asks for the verdict."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        jobs = []
        for agent in self._agents:
            self._world.record(started := RunStarted(agent=agent, task=self.scenario.task_for(agent)))
            jobs.append(write_job(self.app, started, folder))
        return jobs

    async def result(self, idle_seconds: float) -> Result:
        """Serve until the run is over, or Ctrl-C."""
        lag = Lag()
        measuring = asyncio.create_task(lag.measure())
        try:
            unfinished = await self._await_end(idle_seconds)
        finally:
            measuring.cancel()
        answered = all(map(self._reported_end, self._agents))
        observation = Observation(
            offers=self._project.offers,
            unfinished=unfinished,
            unseen={} if answered else {"answer": "needs the agent's answer, which was not posted to end_url"},
        )
        history = History(list(self._world.memory.history.events), lag.noise_seconds, self._world.profile)
        return judge(history, self.scenario, observation=observation)

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True

    def _record_end(self, agent: int, answer: str, error: str | None) -> None:
        self._world.record(RunEnded(agent=agent, outcome="raised" if error else "returned", text=error or answer))

    async def _await_end(self, idle_seconds: float) -> Unfinished | None:
        while not (self._world.halted or self._interrupted):
            await asyncio.sleep(_TICK_SECONDS)
            for agent in self._agents:
                silence = silence_of(self.app, agent)
                stalled = silence.after == "stall" and not self._reported_end(agent)
                if stalled and (unfinished := end_stall(self.app, agent, silence.seconds, idle_seconds)):
                    return unfinished
            if all(self._is_over(agent, idle_seconds) for agent in self._agents):
                return None
        # An agent that is still at work shows it within a moment.
        if not self._world.halted and any(self._world.memory.agents[agent].requests for agent in self._agents):
            await asyncio.sleep(_SETTLE_SECONDS)
        if self._world.halted or all(self._is_over(agent, _SETTLE_SECONDS) for agent in self._agents):
            return None
        return Unfinished("inconclusive", "serving was stopped before the agent had finished; let it end first")

    def _reported_end(self, agent: int) -> bool:
        return isinstance(self._world.memory.agents[agent].last_run_event, RunEnded)

    def _is_over(self, agent: int, idle_seconds: float) -> bool:
        silence, last = silence_of(self.app, agent), self._world.memory.agents[agent].last_run_event
        if isinstance(last, RunEnded):
            return self.app.clock.now() - last.at >= min(idle_seconds, _SETTLE_SECONDS)
        if silence.after == "answer":
            idle_seconds = min(idle_seconds, _SETTLE_SECONDS)
        return silence.after not in ("start", "stall") and silence.seconds >= idle_seconds
