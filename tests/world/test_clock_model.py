"""Random programs of threads and tasks, whose logs must agree with a small model of time.

For a long run: CLOCK_PROGRAMS=20000 pytest tests/world/test_clock_model.py
"""

import asyncio
import os
import queue
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.world.clocks import in_threads, real_durations, simulated  # noqa: F401

SLACK = 3e-6
"""A timer falls on the next microsecond, and an event loop may need one more."""
seconds = st.floats(0, 100) | st.floats(0, 1e-5) | st.sampled_from([0.1, 1 / 3, 1.0])
THREADS_LOCKS, THREADS_QUEUES = ["lock", "rlock", "semaphore"], ["queue", "simple-queue"]


def actors(locks, queues):
    step = st.one_of(
        st.tuples(st.just("sleep"), st.none(), seconds, st.just(0)),
        st.tuples(st.just("hold"), st.sampled_from(locks), seconds, seconds),
        st.tuples(st.sampled_from(["put", "get"]), st.sampled_from(queues), seconds, st.just(0)),
    )
    return st.lists(st.lists(step, min_size=1, max_size=6), max_size=4)


class Program:
    """Tasks have a lock and a queue of their own, and reach the threads' queues through a pool."""

    def __init__(self, clock):
        self.clock, self.log = clock, []
        self.things = {
            "lock": threading.Lock(),
            "rlock": threading.RLock(),
            "semaphore": threading.Semaphore(),
            "queue": queue.Queue(),
            "simple-queue": queue.SimpleQueue(),
            "task-lock": asyncio.Lock(),
            "task-queue": asyncio.Queue(),
        }

    def note(self, actor, what, thing=None, timeout=None):
        self.log.append((self.clock.now(), actor, what, thing, timeout))

    def thread(self, actor, steps):
        for verb, name, timeout, held in steps:
            thing = self.things.get(name)
            if verb == "put":
                thing.put(1)
                self.note(actor, "give", name)
                continue
            self.note(actor, "wait", name, timeout)
            got = False
            if verb == "sleep":
                time.sleep(timeout)
            elif verb == "get":
                with suppress(queue.Empty):
                    got = thing.get(timeout=timeout)
            else:
                got = thing.acquire(timeout=timeout)
            self.note(actor, "take" if got else "expire", name)
            if got and verb == "hold":
                self.thread(actor, [("sleep", None, held, 0)])
                thing.release()
                self.note(actor, "give", name)

    async def task(self, actor, steps):
        for step in steps:
            verb, name, timeout, held = step
            thing = self.things.get(name)
            if name in THREADS_QUEUES:
                await asyncio.to_thread(self.thread, actor, [step])
            elif verb == "put":
                thing.put_nowait(1)
                self.note(actor, "give", name)
            else:
                self.note(actor, "wait", name, timeout)
                got = False
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if verb == "sleep" else timeout):
                        got = await (
                            asyncio.sleep(timeout)
                            if thing is None
                            else thing.get()
                            if verb == "get"
                            else thing.acquire()
                        )
                self.note(actor, "take" if got else "expire", name)
                if got and verb == "hold":
                    await self.task(actor, [("sleep", None, held, 0)])
                    thing.release()
                    self.note(actor, "give", name)


def play(threads, tasks, order):
    async def all_tasks():
        await asyncio.gather(*(program.task(f"task {n}", steps) for n, steps in enumerate(tasks)))

    with simulated(seed=order) as clock:
        program = Program(clock)
        jobs = [partial(program.thread, f"thread {n}", steps) for n, steps in enumerate(threads)]
        in_threads(*jobs, lambda: asyncio.run(all_tasks()))
    assert (clock.halts, clock.real_time) == ([], [])
    return program.log


def check_against_the_model(log):
    """Time moves only when nobody can go on, and then to the earliest deadline. No wait ends without its cause."""
    stock, waits, before = Counter([*THREADS_LOCKS, "task-lock"]), {}, 0.0
    for now, actor, what, thing, timeout in log:
        assert now >= before
        if now > before + SLACK:
            assert not any(stock[awaited] for awaited, _ in waits.values())
            assert abs(now - min(deadline for _, deadline in waits.values())) <= SLACK
        before = now
        if what == "wait":
            waits[actor] = thing, now + timeout
        elif what == "give":
            stock[thing] += 1
        elif what == "take":
            assert stock[thing] > 0
            assert now <= waits.pop(actor)[1] + SLACK
            stock[thing] -= 1
        else:
            assert -2e-8 <= now - waits.pop(actor)[1] <= SLACK
    assert not waits


def test_the_end_of_a_pool_does_not_change_the_order_of_other_threads():
    threads = [[("get", "queue", 0.1, 0), ("sleep", None, 0.1, 0)]] * 2
    tasks = [[("put", "simple-queue", 0.1, 0)]] * 2
    assert len({tuple(entry[1:] for entry in play(threads, tasks, 9)) for _ in range(12)}) == 1


@seed(14)
@settings(max_examples=int(os.environ.get("CLOCK_PROGRAMS", 120)), deadline=None, database=None)
@given(actors(THREADS_LOCKS, THREADS_QUEUES), actors(["task-lock"], ["task-queue", *THREADS_QUEUES]), st.integers(0, 9))
def test_random_programs_keep_to_the_model_and_repeat(threads, tasks, order):
    log = play(threads, tasks, order)
    check_against_the_model(log)
    assert [entry[1:] for entry in play(threads, tasks, order)] == [entry[1:] for entry in log]
