"""Running a tool's real body once, against services that all show one fault, to see whether it passes that on."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NoReturn

from agentchaos.checks.replaced_bodies import TRIAL, BodyFinding
from agentchaos.clock.scheduler import Halt
from agentchaos.errors import describe_error
from agentchaos.faults.base import FOREVER, ToolRun
from agentchaos.history import Blocked, FaultFired, Noticed
from agentchaos.json_values import as_text
from agentchaos.text import excerpt
from agentchaos.world.exchange import HttpExchange, HttpRequest, silence
from agentchaos.world.tools.execution import Execution
from agentchaos.world.world import World

_in_the_body: ContextVar[bool] = ContextVar("agentchaos_body_trial", default=False)


class BodyTrial:
    """For one hit on a double. Each finding that it records replaces the one before."""

    def __init__(self, world: World) -> None:
        self._world, self._service = world, ""
        self.faulted: ToolRun | None = None

    def take_over(self, run: ToolRun) -> None:
        """If the fault on trial has just hit this run, it is kept for the body."""
        last = self._world.memory.history.events[-1]
        if isinstance(last, FaultFired) and last.index == self._world.profile.fault_on_trial:
            self.faulted, run.seconds, run.error = replace(run), 0, None

    def hold(self, run: ToolRun, body: Callable[[], Any]) -> Execution:
        world, began = self._world, self._world.memory.history.events[-1]
        until = began.at + world.scenario.limits.stall_seconds
        world.services.insert(0, lambda request, _: self._serve(run, request, until) if _in_the_body.get() else None)
        _in_the_body.set(True)
        result, raised = None, ""
        try:
            result = body()
            if inspect.iscoroutine(result):
                result = yield result
        except Exception as error:
            raised = f"raised {excerpt(describe_error(error), 120)}"
        blocked = [event.address for event in world.memory.history.events[began.seq :] if isinstance(event, Blocked)]
        if not self._service and (blocked or raised):
            self._end(f"needs {blocked[0]}, which cannot be made to fail" if blocked else f"{raised} when it was tried")
        if self._service and run.seconds >= FOREVER:
            self._end(f"gives up on a silent service after {world.clock.now() - began.at:.3g} s")
        if run.bogus and raised:
            self._end(f"{raised} when its service answered {excerpt(as_text(run.result))}")
        self._end("", changes_it=run.bogus and as_text(result).strip() != as_text(run.result).strip())

    def _serve(self, run: ToolRun, request: HttpRequest, until: float) -> HttpExchange:
        from agentchaos.user_tools.routes import response_to

        hangs = run.seconds >= FOREVER
        if self._service and run.error and not hangs:
            self._end("tries a failed request again")
        self._service = self._service or _route(request, run.arguments)
        self._note("")  # The agent may give up first.
        if hangs:
            yield from silence(max(0, until - self._world.clock.now()), request)
            self._end("")
        yield response_to(run, request)

    def _note(self, protection: str, *, changes_it: bool = False) -> None:
        finding = BodyFinding(protection, self._service, changes_it)
        self._world.record(Noticed(topic=TRIAL, data=finding._asdict()))

    def _end(self, protection: str, *, changes_it: bool = False) -> NoReturn:
        self._note(protection, changes_it=changes_it)
        self._world.halt("unsuitable", "the trial of a tool's body is over")
        raise Halt(TRIAL)


def _route(request: HttpRequest, arguments: dict[str, Any]) -> str:
    """As the `service` setting would give it."""
    import httpx

    url, names = httpx.URL(str(request.url)), {str(value): f"{{{name}}}" for name, value in arguments.items()}
    path = "/".join(names.get(segment, segment) for segment in request.path.split("/"))
    return f"{request.method} {url.scheme}://{url.netloc.decode()}{path}"
