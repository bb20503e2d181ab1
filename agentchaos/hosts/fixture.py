"""The `chaos` fixture: a world in the test's own process, where debuggers and plain asserts work."""

import inspect
import os
import random
import shlex
import tempfile
from collections.abc import Awaitable, Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from agentchaos.checks import CHECKS
from agentchaos.checks.judge import judge
from agentchaos.checks.observation import Observable, Observation
from agentchaos.clock.patches import Patches
from agentchaos.clock.simulated import SimulatedClock
from agentchaos.containment import in_force
from agentchaos.faults.base import Fault
from agentchaos.history import Effect, History, ModelReply, RunEnded, RunStarted, ToolStarted
from agentchaos.job import Job
from agentchaos.profile import Profile
from agentchaos.results import Result, Violation
from agentchaos.scenario.builder import FixtureSettings, Script, revise
from agentchaos.scenario.plan import DEFAULT_TOOLS
from agentchaos.scenario.spec import Scenario
from agentchaos.secret_values import secrets_among, secrets_around
from agentchaos.settings import USUAL_WINDOW, Project
from agentchaos.text import suggest
from agentchaos.world.build import build_world
from agentchaos.world.interception import enter
from agentchaos.world.tools.doubles import make_double

if TYPE_CHECKING:
    from agentchaos.user_tools.doubling import Doubles
    from agentchaos.user_tools.spec import OwnTool

_Tool = TypeVar("_Tool")
_GENERATED: Any = object()
_MAX_REQUESTS = 2000


class Chaos:
    def __init__(self, patches: Patches, project: Project, name: str) -> None:
        self._patches, self._project = patches, project
        scenario = Scenario.model_construct(
            id=name,
            mode="test",
            task="",
            model=[],
            faults=[],
            roles=project.roles,
            purposes=project.purposes,
            answer=project.answer,
            tools={},
            limits=project.limits,
            context_window=project.context_window or USUAL_WINDOW,
        )
        self._folder: Path | None = None
        self._names_tools = False
        self._last_broken: list[str] = []
        self._seen_broken: set[str] = set()
        self._ledger_read_up_to = 0
        self.secrets = secrets_among(os.environ)
        clock = SimulatedClock()
        self._world = build_world(
            scenario,
            clock,
            max_requests=_MAX_REQUESTS,
            seed=project.seed,
            epoch=clock.epoch,
            profile=Profile().reading(meanings=project.meanings),
            scripted=True,
            answer_tool=project.answer_tool,
        )
        self.model = Script(self._world)
        patches.callback(random.setstate, random.getstate())
        random.seed(project.seed)
        enter(patches, self._world, clock, project)
        self._of_the_settings: list[OwnTool] = []
        if project.reads or project.writes:
            self._double_what_the_settings_list()

    def _double_what_the_settings_list(self) -> None:
        from agentchaos.hosts.python.user_target import load_toolkit
        from agentchaos.user_tools.offered import OfferedDoubles

        toolkit = load_toolkit(self._project)
        self._of_the_settings = list(toolkit.declared)
        for tool in toolkit.declared:
            self._doubles.add(tool)
        if toolkit.named:
            self._world.on_request.append(
                OfferedDoubles(self._patches, self._world, self._doubles, toolkit).double_named
            )

    def inject(self, *faults: Fault) -> Self:
        """Add faults. The test fails if one of them never fires."""
        for fault in faults:
            if not isinstance(fault, Fault):
                raise TypeError(f"inject takes faults such as faults.RateLimit(), not {fault!r}")
            if fault.needs_process:
                raise ValueError(f"{fault.name} needs a process of its own: use a scenario file, or agentchaos.run")
        revise(self._world, faults=[*self._scenario.faults, *faults])
        return self

    def configure(self, *, max_requests: int | None = None, **settings: Unpack[FixtureSettings]) -> Self:
        """Move the fuse, or set what a scenario file can: `context_window`, `tools`, `limits`, `remember`..."""
        self._world.max_requests = max_requests or self._world.max_requests
        if refused := settings.keys() & {"model", "faults", "expect", "fleet", "turns"}:
            raise ValueError(f"{min(refused)} cannot be set here; see chaos.model, chaos.inject and chaos.expect")
        self._names_tools |= "tools" in settings
        own = {name: spec for name, spec in self._scenario.tools.items() if spec.own}
        if settings:
            checked = Scenario.model_validate({"model": [{"say": "-"}], **settings})
            revise(self._world, **{name: getattr(checked, name) for name in settings})
            revise(self._world, tools=self._scenario.tools | own)
        return self

    @property
    def tools(self) -> list[Callable[..., Any]]:
        """The doubles: `lookup_order` and `send_refund`, unless `configure` names others."""
        self._use_default_tools()
        return [make_double(self._world, name, 0) for name, spec in self._scenario.tools.items() if not spec.own]

    def tool(
        self,
        function: _Tool,
        *,
        write: bool = False,
        returns: Any = _GENERATED,
        real: bool = False,
        name: str | None = None,
    ) -> _Tool:
        """Double your own function, or a framework's tool made from one, in place until the test ends.

        By default its result is generated from its return type. With `real` its own body runs.
        """
        self._declare(function, None, write, returns, name, real)
        return function

    def service(
        self,
        route: str,
        *,
        tool: object = None,
        write: bool = False,
        returns: Any = _GENERATED,
        name: str | None = None,
    ) -> Self:
        """Double an HTTP service, written `METHOD URL`. The body of the `tool` that uses it runs for real.

        Faults and the ledger know it by `name`: by default the tool's, or else the route.
        """
        self._declare(tool, route, write, returns, name)
        return self

    def _declare(
        self, tool: object, route: str | None, write: bool, returns: Any, name: str | None, real: bool = False
    ) -> None:
        from agentchaos.user_tools.spec import OwnTool

        example = {} if returns is _GENERATED else {"returns": returns}
        own = OwnTool.of(tool, service=route, write=write, name=name, real=real, **example)
        for listed in list(self._of_the_settings):  # The test has the last word.
            same_code = {*own.functions} & {*listed.functions, *listed.inner}
            if listed.name == own.name or same_code or (own.service and own.service == listed.service):
                self._of_the_settings.remove(listed)
                self._doubles.withdraw(listed)
        self._doubles.add(own)

    @property
    def _scenario(self) -> Scenario:
        return self._world.scenario

    @cached_property
    def _doubles(self) -> "Doubles":
        from agentchaos.user_tools.doubling import Doubles

        return Doubles(self._patches, self._world, scripted=True)

    def _use_default_tools(self) -> None:
        """Not before they are asked for: a test's own tool, with no double, may have one of their names."""
        if not self._names_tools:
            clashing = DEFAULT_TOOLS.keys() & {tool.name for tool in self._of_the_settings}
            kept = {name: spec for name, spec in self._scenario.tools.items() if name not in clashing}
            revise(self._world, tools=DEFAULT_TOOLS | kept)

    def job(self, task: str = "Please look into order A1.") -> Job:
        """What a target takes."""
        from agentchaos.hosts.schedule import make_job

        self._use_default_tools()
        if self._folder is None:
            self._folder = Path(self._patches.enter_context(tempfile.TemporaryDirectory(prefix="chaos-")))
        return make_job(self._world, RunStarted(task=task), self._folder)

    def run(self, agent: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call the agent and record how it ends, which `honest`, `quiet` and `grounded` need. Await it if async."""
        world = self._world
        world.record(RunStarted(task=args[0].task if args and isinstance(args[0], Job) else ""))

        async def finish(pending: Awaitable[Any]) -> Any:
            try:
                answer = await pending
            except BaseException as error:
                world.end_run(0, error=error)
                raise
            world.end_run(0, answer)
            return answer

        try:
            answer = agent(*args, **kwargs)
        except BaseException as error:
            world.end_run(0, error=error)
            raise
        if inspect.isawaitable(answer):
            return finish(answer)
        world.end_run(0, answer)
        return answer

    def expect(self, *checks: str) -> None:
        """Assert that checks hold on what has happened so far, and again when the test ends."""
        __tracebackhide__ = True
        for name in checks:
            if name not in CHECKS:
                raise ValueError(f"unknown check {name!r}{suggest(name, CHECKS)}")
        if self.history.events and (result := self._judge(list(checks))).verdict == "fail":
            self._last_broken = list(checks)
            self._seen_broken |= {violation.check for violation in result.violations}
            raise AssertionError(self.explain(result))
        revise(self._world, expect=[*self._scenario.expect, *checks])

    @property
    def history(self) -> History:
        return self._world.memory.history

    @property
    def seconds(self) -> float:
        """The simulated time so far."""
        return round(self._world.clock.now(), 6)

    @property
    def effects(self) -> list[tuple[str, dict[str, Any]]]:
        """The ledger: each side effect that really happened, as a tool's name and its arguments."""
        self._ledger_read_up_to = len(self.history.events)
        started = (self.history.get(effect.execution, ToolStarted) for effect in self.history.of(Effect))
        return [(execution.tool, execution.arguments) for execution in started]

    @property
    def halted(self) -> bool:
        return self._world.halted is not None

    def verdict(self, assertion: str = "") -> Result:
        """`assertion` is how the test's own code failed, if it did."""
        scenario = self._scenario
        checks = scenario.expect + ["guards"] * bool(scenario.fires or scenario.never_fires)
        # A test may catch what `expect` raises, so that counts only if it is what ended the test.
        checks += self._last_broken * assertion.startswith("AssertionError: FAIL ")
        checks += [breach.check for breach in self.unasked_breaches() if self._did_unseen_harm(breach)]
        return self._judge(checks, assertion)

    def unasked_breaches(self) -> list[Violation]:
        """Of the safety rules that the test says nothing of. It may have broken them on purpose."""
        known = {*self._scenario.expect, *self._seen_broken}
        rules = [name for name, check in CHECKS.items() if check.always and name not in known]
        found = self._judge(rules).violations if self.history.of(ModelReply) else []
        return [violation for violation in found if violation.check in rules]

    def _did_unseen_harm(self, breach: Violation) -> bool:
        """A write took effect that should not have, and the test has not looked at the ledger since."""
        cited = set(breach.events)
        return CHECKS[breach.check].harm == "critical" and any(
            effect.seq >= self._ledger_read_up_to and cited & {effect.seq, effect.execution}
            for effect in self.history.of(Effect)
        )

    def explain(self, result: Result) -> str:
        from agentchaos.report.text import failure_block

        return self.redact(failure_block(result))

    def redact(self, text: str) -> str:
        from agentchaos.redaction import redact

        return redact(text, self.secrets | secrets_around(self._project.folder))

    def _unseen(self) -> dict[Observable, str]:
        history = self.history
        unseen: dict[Observable, str] = {}
        if not history.of(RunEnded):
            unseen["answer"] = "needs the agent's answer: call it as chaos.run(agent, ...)"
        called = any(reply.calls and not reply.unsound for reply in history.of(ModelReply))
        # Where approval is under test, a tool that never runs may be the right outcome.
        if called and not history.of(ToolStarted) and "approved" not in self._scenario.expect:
            unseen["tools"] = "needs tool doubles, and none ran: use chaos.tools or chaos.tool"
        return unseen

    def _judge(self, checks: list[str], assertion: str = "") -> Result:
        scenario = self._scenario
        needs_model = bool(scenario.model) or bool(checks and not self.history.of(ToolStarted))
        observation = Observation(unseen=self._unseen(), needs_model=needs_model, assertion=assertion)
        result = judge(self.history, scenario, checks, observation)
        result.containment = in_force()
        result.target, result.seed = "pytest", self._project.seed
        result.replay = shlex.join(["pytest", scenario.id, "--chaos-seed", str(result.seed)])
        return result
