"""How a message meets its session, which may hold a turn that never got its answer."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial

from agentchaos import guards as g
from agentchaos.guards.failures import IN_DOUBT
from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.scope import Scope, within
from agentchaos.guards.threads import off_loop_if
from agentchaos.loop.tool_calls import has_result, journal_id, settle
from agentchaos.loop.transcript import Transcript


async def resumed(guards: Guards, session: str) -> Transcript:
    if (checkpoint := guards.checkpoint) is None:
        raise ValueError("only an agent with a checkpoint can resume: use Guards.on(store)")
    return Transcript(session, await off_loop_if(checkpoint.store.remote, lambda: checkpoint.restore(session)))


async def opened(guards: Guards, tools: Mapping[str, g.Tool], session: str, task: str) -> Transcript:
    transcript = await _load(guards, session)
    if not transcript.tasks or transcript.turn.answer is not None:
        transcript.begin_turn(task)
        return transcript
    if transcript.turn.task == g.as_text(task) and not await _was_stopped(guards, transcript):
        return transcript  # The same message again is the same turn.
    unanswered = transcript.turn.id
    while transcript.pending:
        # A write in flight is seen out, so that the model is told what really became of it.
        call, position = next(iter(transcript.pending.values())), len(transcript.exchanges)
        with scope_of(transcript, tools):
            result = await settle(call, position, tools, guards)
        transcript = await _load(guards, session)
        if len(transcript.exchanges) == position:
            if result is not None and call.id in transcript.pending:
                transcript.add_result(call, result, wrote=bool(tools[call.name].writes))
            break
    # The user has not heard what that turn did, so to the journal this is still that turn.
    transcript.begin_turn(task, unanswered)
    return transcript


def scope_of(transcript: Transcript, tools: Mapping[str, g.Tool]) -> AbstractContextManager[None]:
    writes = {name for name, tool in tools.items() if tool.writes}
    seen = (
        journal_id(position)
        for position, done in enumerate(transcript.exchanges)
        if done.tool in writes and (done.wrote or IN_DOUBT in done.result)
    )
    return within(Scope(transcript.session, transcript.turn.id, dict.fromkeys(seen), partial(has_result, transcript)))


async def note_stop(guards: Guards, transcript: Transcript, stopped: g.Stopped) -> None:
    """After a stop, the same message is a new try with a new allowance."""
    if guards.checkpoint and stopped.guard not in ("checkpoint", "store"):
        store = guards.checkpoint.store
        with suppress(g.StoreError):  # It must not hide the stop.
            await off_loop_if(store.remote, lambda: store.put(transcript.session, _stop_key(transcript), True))


async def _was_stopped(guards: Guards, transcript: Transcript) -> bool:
    if guards.checkpoint is None:
        return True
    store = guards.checkpoint.store
    return bool(await off_loop_if(store.remote, lambda: store.get(transcript.session, _stop_key(transcript))))


def _stop_key(transcript: Transcript) -> str:
    return f"stopped:{len(transcript.tasks)}"


async def _load(guards: Guards, session: str) -> Transcript:
    if sessions := guards.sessions:
        return Transcript(session, await off_loop_if(sessions.store.remote, lambda: sessions.open(session)))
    if checkpoint := guards.checkpoint:
        await off_loop_if(checkpoint.store.remote, lambda: checkpoint.store.forget(session))
    return Transcript(session)
