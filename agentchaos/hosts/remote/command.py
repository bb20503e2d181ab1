"""Hosting a program, in any language, as the agent under test."""

import asyncio
import os
import signal
from pathlib import Path

from agentchaos.checks.judge import judge, suspicions
from agentchaos.checks.observation import Observation, Unfinished
from agentchaos.errors import UsageError, describe_error
from agentchaos.faults.tool import Bulk
from agentchaos.history import Halted, History, ModelRequest
from agentchaos.hosts.cleanup import leaving_no_process
from agentchaos.hosts.containment.enclosure import Enclosure
from agentchaos.hosts.host import Host
from agentchaos.hosts.remote.command_run import CommandRun
from agentchaos.hosts.remote.rescale import in_real_time
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project
from agentchaos.world.bulk_text import sentences

_SHELL_COULD_NOT_RUN = (126, 127)
_MOST_PLAYS = 3
_MOST_HUNG_STARTS = 2


class CommandHost(Host):
    def __init__(self, project: Project, enclosure: Enclosure) -> None:
        if os.name != "posix":
            raise UsageError("--command needs process groups; on Windows, use WSL or `agentchaos serve`")
        super().__init__(project, enclosure)
        # Whatever else the agent could reach would keep real time.
        self._may_skip = enclosure.level.network == "filter" and not (project.allow_hosts or project.real_time)
        self._hung_starts = 0
        self._has_called_model = False

    def adapt(self, scenario: Scenario) -> Scenario:
        return in_real_time(scenario, may_skip=self._may_skip)

    def play(self, scenario: Scenario, seed: int, folder: Path) -> tuple[History, Observation]:
        """A run whose waits are too close to call is played again."""
        if self._hung_starts >= _MOST_HUNG_STARTS and not self._has_called_model:
            why = Unfinished(
                "inconclusive",
                "not run: the command keeps hanging before any model request; see why with --show-output",
            )
            return History(), Observation(unfinished=why)
        for fault in scenario.faults:
            if isinstance(fault, Bulk):
                sentences(fault.locale)  # Now, and not while an agent's timeout is running.
        # Most of a Node agent's run is compiling its SDK, which it then does once.
        os.environ.setdefault("NODE_COMPILE_CACHE", str(folder.parent / "node-cache"))
        suspected: set[str] = set()
        for number in range(_MOST_PLAYS):
            (own_folder := folder / f"{folder.name}-{number + 1}").mkdir()
            history, unfinished = self._play_once(scenario, seed, own_folder)
            observation = Observation(
                offers=self.offers, unfinished=unfinished, suspected=frozenset(suspected), other_ways={}
            )
            found = suspicions(history, scenario)
            if unfinished or not found or judge(history, scenario, observation=observation).verdict == "fail":
                break
            suspected |= {name for name, by_chance in found.items() if by_chance}
        return history, observation

    def _play_once(self, scenario: Scenario, seed: int, folder: Path) -> tuple[History, Unfinished | None]:
        run = CommandRun(self.project, scenario, seed, folder, self.profile, may_skip=self._may_skip)
        self.secrets.add(run.app.token)
        on_term = signal.getsignal(signal.SIGTERM)
        try:
            with self.enclosure.fresh_files(), leaving_no_process():
                self.enclosure.refusals.from_now([]).report_to(run.app.world)
                history = asyncio.run(_until_terminated(run))
                history = self.enclosure.unless_out_of_room(history, folder)
        except asyncio.CancelledError:
            raise SystemExit(1) from None
        except ExceptionGroup as error:
            history = History([Halted(cause="harness", detail=describe_error(error))])
        finally:
            signal.signal(signal.SIGTERM, on_term)
        self._has_called_model |= bool(history.of(ModelRequest))
        self._hung_starts += any(halt.cause == "watchdog" for halt in history.of(Halted))
        if (last := run.last) and last.status in _SHELL_COULD_NOT_RUN and not self._has_called_model:
            raise UsageError(f"cannot run the command {self.project.command!r}: {last.last_words}")
        return history, run.unfinished


async def _until_terminated(run: CommandRun) -> History:
    """An exception from a signal handler could land in a request, where the server would swallow it."""
    playing = asyncio.ensure_future(run.play())
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(playing.cancel))
    return await playing
