"""The clock alone. It needs only the standard library, and is the part most tied to a Python version."""

import asyncio
import datetime
import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from time import monotonic as early_monotonic
from time import sleep as early_sleep

import pytest

from agentchaos.clock.scheduler import Halt
from tests.world.clocks import in_threads, real_durations, simulated  # noqa: F401


def test_every_reading_of_time_moves_together():
    with simulated(epoch=2_000_000_000) as clock:
        began = time.monotonic(), time.perf_counter_ns()
        time.sleep(3600)
        assert clock.now() == 3600
        assert time.time() == 2_000_003_600
        assert (time.monotonic() - began[0], time.perf_counter_ns() - began[1]) == (3600, 3600 * 10**9)
        assert datetime.datetime.now(datetime.UTC).timestamp() == 2_000_003_600
        assert time.gmtime().tm_year == int(time.strftime("%Y")) == 2033


def test_functions_taken_before_the_clock_are_simulated():
    with simulated():
        began = early_monotonic()
        early_sleep(500)
        assert early_monotonic() - began == 500


@pytest.fixture
def on_alarm():
    before = signal.getsignal(signal.SIGALRM)
    yield lambda handler: signal.signal(signal.SIGALRM, handler)
    signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize(
    "wait", [lambda: time.sleep(900), lambda: threading.Event().wait(), lambda: asyncio.run(asyncio.sleep(900))]
)
def test_an_alarm_interrupts_a_wait(on_alarm, wait):
    def give_up(*_):
        raise TimeoutError

    on_alarm(give_up)
    with simulated() as clock:
        signal.alarm(60)
        time.sleep(20)
        assert signal.alarm(50) == 40
        with pytest.raises(TimeoutError):
            wait()
        assert (clock.now(), signal.getitimer(signal.ITIMER_REAL)) == (70, (0, 0))


def test_a_wait_goes_on_after_a_quiet_alarm_and_a_cancelled_one_never_rings(on_alarm):
    rung = []
    with simulated() as clock:
        on_alarm(lambda *_: rung.append(clock.now()))
        signal.setitimer(signal.ITIMER_REAL, 90.5)
        time.sleep(100)
        signal.alarm(60)
        signal.alarm(0)
        time.sleep(100)
        assert (rung, clock.now()) == ([90.5], 200)


def test_uvloop_keeps_simulated_time():
    uvloop = pytest.importorskip("uvloop")
    with simulated() as clock:
        uvloop.run(asyncio.sleep(5))
        assert clock.now() == pytest.approx(5, abs=0.01)


def test_nothing_stays_patched():
    def state():
        lock = type(threading.Lock())
        return time.sleep.__self__, lock.acquire, queue.SimpleQueue.get, threading.Thread.start

    before = state()
    with simulated(epoch=0):
        assert state() != before
    assert state() == before
    assert datetime.datetime.now().year > 2020


def test_parallel_waits_overlap():
    async def tasks():
        await asyncio.gather(asyncio.sleep(60), asyncio.to_thread(time.sleep, 60), asyncio.sleep(60))

    with simulated() as clock:
        in_threads(*[lambda: time.sleep(60)] * 3)
        assert clock.now() == 60
        asyncio.run(tasks())
        assert clock.now() == pytest.approx(120, abs=1e-3)


def test_timeouts_fire_in_simulated_time():
    with simulated() as clock:
        assert not threading.Event().wait(10)
        for line in (queue.Queue(), queue.SimpleQueue()):
            with pytest.raises(queue.Empty):
                line.get(timeout=10)
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(asyncio.sleep(100), 10))
        with ThreadPoolExecutor() as pool, pytest.raises(TimeoutError):
            pool.submit(time.sleep, 20).result(timeout=10)
        assert clock.now() == pytest.approx(60, abs=1e-3)


@pytest.mark.parametrize("make", [threading.Lock, threading.RLock, threading.Condition, threading.Semaphore])
def test_an_older_lock_may_be_held_across_a_sleep(make):
    lock = make()

    def hold():
        with lock:
            time.sleep(100)

    with simulated() as clock:
        in_threads(hold, hold, hold)
        assert clock.now() == 300


def test_an_older_pool_joins_each_run():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        for _ in range(3):
            with simulated() as clock:
                pool.submit(time.sleep, 500).result(timeout=600)
                assert clock.now() == 500
            time.sleep(0.05)  # The worker goes back to its real wait.


def test_threads_run_in_the_same_order_every_time():
    def order():
        seen = []
        with simulated():
            in_threads(*[lambda n=n: [(seen.append(n), time.sleep(n % 3)) for _ in range(20)] for n in range(8)])
        return seen

    assert len({tuple(order()) for _ in range(10)}) == 1


SLOW_CHILD = [sys.executable, "-c", "import time; time.sleep(0.3); print('done')"]


def test_real_io_gets_no_invented_timeout():
    async def spawn():
        child = await asyncio.create_subprocess_exec(*SLOW_CHILD, stdout=subprocess.PIPE)
        return (await asyncio.wait_for(child.communicate(), 20))[0]

    with simulated(), ThreadPoolExecutor() as pool:
        assert asyncio.run(spawn()).strip() == b"done"
        assert pool.submit(subprocess.check_output, SLOW_CHILD, timeout=20).result(20).strip() == b"done"
        assert subprocess.Popen(SLOW_CHILD, stdout=subprocess.DEVNULL).wait(20) == 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_process_pool_gets_no_invented_timeout():
    with simulated(), ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert pool.submit(time.sleep, 0.3).result(timeout=20) is None


def test_a_real_timeout_still_fires():
    with simulated(), pytest.raises(subprocess.TimeoutExpired):
        subprocess.run([sys.executable, "-c", "import time; time.sleep(30)"], capture_output=True, timeout=0.2)


def test_a_thread_blocked_for_real_lets_the_others_run():
    read_end, write_end = os.pipe()
    got = []
    with simulated():
        in_threads(lambda: got.append(os.read(read_end, 2)), lambda: os.write(write_end, b"ok"))
    os.close(read_end)
    os.close(write_end)
    assert got == [b"ok"]


def test_watching_the_clock_moves_it():
    with simulated() as clock:
        until = time.monotonic() + 5
        while time.monotonic() < until:
            pass
        assert clock.now() == pytest.approx(5, abs=0.01)


def test_an_endless_wait_blows_the_fuse():
    with simulated(max_seconds=1000) as clock, pytest.raises(Halt):
        while True:
            time.sleep(300)
    assert [cause for cause, _ in clock.halts] == ["time"]


def test_spinning_is_ended():
    with simulated(watchdog_seconds=0.2) as clock, pytest.raises(Halt):
        while True:
            abs(0)
    assert "in test_spinning_is_ended" in clock.halts[0][1]


def test_a_deadlock_is_ended():
    with simulated(watchdog_seconds=0.2) as clock, pytest.raises(Halt):
        threading.Event().wait()
    assert clock.halts[0][0] == "watchdog"
