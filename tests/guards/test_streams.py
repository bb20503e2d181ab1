"""A stream whose reader is cancelled as Starlette does it: by a scope that cancels every `await`."""

import asyncio
from contextlib import aclosing

import anyio
import pytest

from agentchaos import guards as g


async def run_that_tidies_up(log):
    try:
        yield "first"
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        log.append("tidied up")


@pytest.mark.parametrize(("wrap", "expected"), [(g.seen_out, ["tidied up"]), (aiter, [])])
def test_a_cancelled_reader_waits_for_the_run_to_stop(wrap, expected):
    async def serve():
        log = []
        with anyio.CancelScope() as scope:
            async for _ in wrap(run_that_tidies_up(log)):
                asyncio.get_running_loop().call_soon(scope.cancel)
        return scope.cancelled_caught, list(log)

    assert asyncio.run(serve()) == (True, expected)


def test_a_reader_that_leaves_closes_the_run():
    async def serve():
        log = []
        async with aclosing(g.seen_out(run_that_tidies_up(log))) as events:
            return await anext(events), log

    assert asyncio.run(serve()) == ("first", ["tidied up"])


def test_events_and_errors_pass_through_in_step_with_the_reader():
    log = []

    async def run():
        for event in (None, 0):
            log.append("made")
            yield event
        raise g.Stopped("budget", "spent", "Sorry.")

    async def serve():
        async for event in g.seen_out(run()):
            await asyncio.sleep(0)
            log.append(event)

    with pytest.raises(g.Stopped, match="spent"):
        asyncio.run(serve())
    assert log == ["made", None, "made", 0]
