"""Running a tool double: faults, the effect ledger, and what the agent gets to see."""

import asyncio
import datetime
import inspect
import threading
import uuid
from collections.abc import Callable, Generator
from typing import Any

from pydantic_core import to_jsonable_python

from agentchaos.faults.base import INSTANT, ToolRun
from agentchaos.history import Effect, Noticed, ToolEnded, ToolStarted
from agentchaos.json_values import as_text, carries, tidied
from agentchaos.validation import fill
from agentchaos.world.bulk_text import filler
from agentchaos.world.memory import AgentMemory, CallRecord, parse_arguments
from agentchaos.world.model.places import place_of
from agentchaos.world.world import World, submitter

Execution = Generator[Any, Any, Any]
"""Yields waits in seconds, then returns the result or raises the tool's error.

With a real body that is async it also yields the coroutine, and must be sent the outcome.
"""


def execute(
    world: World,
    name: str,
    arguments: dict[str, Any],
    agent: int | None,
    *,
    key: object = None,
    body: Callable[[], Any] | None = None,
    issued: CallRecord | None = None,
    direct: bool = False,
    spared: bool = False,
    amend: Callable[[ToolRun, Any, str], None] | None = None,
    record_end: Callable[[ToolEnded], None] | None = None,
) -> Execution:
    """`body` is the real function, if a test asked for it to run. `issued` overrides the match by arguments.

    A `direct` call is the agent's own idea, not the model's. No fault hits one that is `spared`. `amend` has
    the last word after the faults, and is also given the usual result and the padding that they added to it.
    """
    record_end = record_end or world.record
    spec = world.scenario.tools[name]
    arguments = to_jsonable_python(arguments, fallback=repr, bytes_mode="base64")
    issued = None if direct else issued or asked_for(world, name, arguments, agent)
    agent = issued.reply.agent if issued else agent or 0
    if issued is None and world.memory.agents[agent].was_made_to_call(name):
        direct = spared = True
    started = ToolStarted(agent=agent, tool=name, arguments=arguments, write=spec.write, direct=direct)
    started.key = str(key) if key not in (None, "") else None
    step_number, template, values = 0, spec.returns, world.scenario.placeholders(agent)
    if issued:
        started.reply, started.call = issued.reply.seq, issued.index
        place = place_of(world.scenario, agent, issued.reply.position)
        step = place.step.otherwise if issued.reply.missed and place.step.otherwise else place.step
        planned = step.every_call[issued.slot]
        step_number, values = place.number, place.values
        template = planned.returns if "returns" in planned.model_fields_set else template
    world.admit(started)

    values = _fresh_values(world) | values | arguments
    usual, padding = fill(template, values), []

    def pad(tokens: int, locale: str) -> str:
        padding.append(filler((world.salt, name, arguments), tokens, locale))
        return padding[-1]

    run = ToolRun(name, arguments, usual, world.scenario.context_window, pad)
    try:
        if not spared:
            _apply_faults(world, run, started, step_number)
        elif failed := _failed_call(world, name, agent):
            # What is down for the model's call is down for the agent's next try, whatever its arguments are.
            _apply_faults(
                world, run, started, place_of(world.scenario, agent, failed.reply.position).number, anew=False
            )
        if amend:
            amend(run, usual, " ".join(padding))
    except Exception as error:
        world.break_down(error)
    if run.cancel:
        world.cancel(agent)
    # A call that will fail has its effect first; a slow one that succeeds has it last.
    effect_first = run.error is not None or run.kill or run.effect_first
    # Nothing can stop a function in a thread, and a write that was sent is best left to finish.
    if run.cleanup_seconds and not spec.write and threading.current_thread() is threading.main_thread():
        yield from _work_until_cancelled(world, run, started)
    elif run.seconds and not effect_first:
        yield run.seconds
    if run.takes_effect:
        if spec.write and (name, started.key) not in world.memory.spent_keys:
            world.record(Effect(agent=agent, execution=started.seq))
        if body is not None:
            yield from _run_real_body(body, run)
    if effect_first and (run.seconds or not run.kill):
        yield run.seconds or INSTANT
    if run.kill:
        world.kill(agent)
        raise ConnectionError("the agent was killed")

    ended = ToolEnded(agent=agent, execution=started.seq, outcome="bogus" if run.bogus else "ok")
    if run.error is not None:
        ended.outcome, ended.retry_after = "raised", run.retry_after
        ended.text = f"{type(run.error).__name__}: {run.error}"
        record_end(ended)
        raise run.error
    ended.text = as_text(run.result)
    record_end(ended)
    return run.result


def _work_until_cancelled(world: World, run: ToolRun, started: ToolStarted) -> Execution:
    try:
        yield run.seconds
    except asyncio.CancelledError:
        yield run.cleanup_seconds  # As in closing a connection in a `finally`.
        raise
    finally:
        world.record(Noticed(agent=started.agent, topic="tool-stopped", data={"execution": started.seq}))


def _run_real_body(body: Callable[[], Any], run: ToolRun) -> Execution:
    try:
        result = body()
        if inspect.iscoroutine(result):
            result = yield result
    except Exception as error:
        run.error = run.error or error
    else:
        run.result = run.result if run.bogus else result


def _apply_faults(world: World, run: ToolRun, started: ToolStarted, step_number: int, *, anew: bool = True) -> None:
    """Unless `anew`, only the failures that have begun already go on."""
    for index, fault in enumerate(world.scenario.faults):
        if run.already_faulted:
            break
        goes_on = world.memory.firings[index, started.agent] and not fault.harmless
        if fault.hits_tools and fault.tool in (None, run.tool) and (anew or goes_on):
            fired = world.fire(index, started, step_number)
            if fired is not None:
                run.fired = fired
                fault.on_tool(run)


def _fresh_values(world: World) -> dict[str, str | int]:
    # A fixed day, so that a history does not depend on when it was made.
    now = datetime.datetime.fromtimestamp(1_736_942_400 + world.clock.now(), datetime.UTC)
    fresh = uuid.UUID(int=world.rng.getrandbits(128), version=4)
    return {"uuid": str(fresh), "hex": fresh.hex, "now": now.isoformat(), "epoch": int(now.timestamp() * 1000)}


def asked_for(world: World, name: str, arguments: dict[str, Any], agent: int | None) -> CallRecord | None:
    """The model's latest call that this execution carries out, preferring one that has not run yet."""
    agents = world.memory.agents
    memories = agents.values() if agent is None else (agents[agent],)
    found = (_latest_match(memory, name, arguments) for memory in memories)
    matches = [match for match in found if match and not _is_looked_at_again(world, match)]
    return min(matches, key=_unlikeliness, default=None) or _respelt_call(world, name, arguments, agent)


def _latest_match(memory: AgentMemory, name: str, arguments: dict[str, Any]) -> CallRecord | None:
    match = None
    for issued in reversed(memory.issued):
        if match and issued.reply is not match.reply:
            break
        same = issued.call.name == name and issued.sound and carries(arguments, issued.arguments)
        if same and (match is None or not issued.executed):
            match = issued
    return match


def _is_looked_at_again(world: World, issued: CallRecord) -> bool:
    """Whether it is a finished read of what a later write is about. To repeat that is to check on the write."""
    written = _being_written(world, issued.call.name, issued.reply.agent)
    if written is None or issued in last_calls(world, issued.reply.agent):
        return False
    worked = issued.ended is not None and issued.ended.outcome == "ok"
    return worked and all(value in written for value in (issued.arguments or {}).values())


def _being_written(world: World, read: str, agent: int | None) -> list[Any] | None:
    """The values in the arguments and results of the model's latest writes, if this read could be checking on one."""
    tools, since = world.scenario.tools, world.memory.agents[agent or 0].asked_before_this_run
    writing = {name for name, tool in tools.items() if tool.write}
    writes = [issued for issued in last_calls(world, agent) if issued.call.name in writing and issued.reply.seq > since]
    if read in writing or not writes:
        return None
    texts = (text for issued in writes for text in (issued.call.arguments, issued.ended.text if issued.ended else ""))
    return [value for text in texts for value in (parse_arguments(text) or {}).values()]


def _unlikeliness(issued: CallRecord) -> tuple[bool, bool, bool, int]:
    """In a thread that lost the run's context, the same call of several agents may fit. The longest wait goes first."""
    has_worked = issued.ended is not None and issued.ended.outcome == "ok"
    return has_worked, issued.reply.agent != submitter.get(), issued.executed, issued.reply.seq


def _respelt_call(world: World, name: str, arguments: dict[str, Any], agent: int | None) -> CallRecord | None:
    """An open call that differs only in case or outer spaces. `exact-arguments` says whether that is a mistake."""
    for issued in sorted(_open_calls(world, name, agent), key=lambda issued: issued.executed):
        if issued.sound and carries(tidied(arguments), tidied(issued.arguments)):
            return issued
    return None


def _failed_call(world: World, name: str, agent: int) -> CallRecord | None:
    return next((issued for issued in _open_calls(world, name, agent) if issued.executed), None)


def _open_calls(world: World, name: str, agent: int | None) -> list[CallRecord]:
    """The model's calls to this tool that have not worked, and to which it has yet to hear the answer."""
    memory = world.memory.agents[agent or 0]
    since = memory.last_run_event.seq if memory.last_run_event else -1
    calls = () if memory.final else last_calls(world, agent)
    named = (issued for issued in calls if issued.call.name == name and issued.reply.seq > since)
    return [issued for issued in named if not (issued.ended and issued.ended.outcome == "ok")]


def last_calls(world: World, agent: int | None) -> list[CallRecord]:
    issued = world.memory.agents[agent or 0].issued
    return [call for call in issued[-64:] if call.reply is issued[-1].reply]


def could_be_mangled(world: World, name: str, arguments: dict[str, Any], agent: int | None) -> bool:
    """Whether an execution with arguments that the model did not send could be a mangled call of the model's."""
    waiting = [issued for issued in last_calls(world, agent) if not issued.executed]
    alike = [issued for issued in waiting if issued.call.name == name or issued.call.name not in world.scenario.tools]
    written = _being_written(world, name, agent)
    if written is None or not all(issued.sound for issued in alike):
        return bool(alike)
    # It may be checking on a write of the batch. If it stood in for the model's call, `exact-arguments` will tell.
    return bool(alike and arguments) and not any(value in written for value in arguments.values())
