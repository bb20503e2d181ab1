"""Where simulated time meets the real: short waits, older threads, files, processes and other libraries."""

import asyncio
import datetime
import os
import queue
import select
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from agentchaos.clock import cpython, realtime
from agentchaos.clock.scheduler import Halt
from agentchaos.clock.support import ClockUnavailable
from tests.world.clocks import in_threads, real_durations, simulated  # noqa: F401


@pytest.mark.parametrize("seconds", [1 / 3, 1.2345672, 1e-7, 1e-300])
@pytest.mark.parametrize("now", [time.monotonic, time.time])
def test_waiting_for_what_is_left_comes_to_an_end(now, seconds):
    with simulated() as clock:
        end = now() + seconds
        while (left := end - now()) > 0:
            time.sleep(left)
        with pytest.raises(queue.Empty):
            queue.Queue().get(timeout=seconds)
        assert clock.now() == pytest.approx(2 * seconds, abs=3e-6)


def test_a_timer_too_near_for_a_float_moves_time():
    async def wait_for_the_next_reading():
        loop, turns = asyncio.get_running_loop(), 0
        began = loop.time()
        while loop.time() == began:
            await asyncio.sleep(1e-18)
            turns += 1
        return turns

    with simulated():
        assert asyncio.run(wait_for_the_next_reading()) < 100


def test_yielding_in_a_loop_lets_a_sleeper_wake():
    done = []

    def spin():
        while not done:
            time.sleep(0)

    with simulated():
        in_threads(spin, lambda: done.append(time.sleep(0.01)))
    assert done


def test_the_seed_chooses_among_ready_threads():
    def order(seed):
        seen = []
        with simulated(seed=seed):
            in_threads(*[lambda n=n: (seen.append(n), time.sleep(1), seen.append(n)) for n in range(3)])
        return tuple(seen)

    orders = [order(seed) for seed in range(12)]
    assert orders == [order(seed) for seed in range(12)]
    assert orders[0] == (0, 1, 2, 0, 1, 2)
    assert {found[0] for found in orders} == {found[3] for found in orders} == {0, 1, 2}


def test_the_error_of_a_float_does_not_cost_a_turn():
    def order(left_over):
        seen = []
        with simulated(seed=4):
            work = [lambda n=n: (time.sleep(1), left_over and time.sleep(left_over), seen.append(n)) for n in range(5)]
            in_threads(*work)
        return seen

    assert order(1e-12) == order(0)


def test_an_older_event_loop_joins_when_it_is_handed_work():
    with closing(asyncio.new_event_loop()) as loop:
        (thread := threading.Thread(target=loop.run_forever)).start()
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0), loop).result()
        for _ in range(3):
            with simulated() as clock:
                asyncio.run_coroutine_threadsafe(asyncio.sleep(500), loop).result(timeout=600)
                assert clock.now() == pytest.approx(500, abs=1e-3)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@pytest.mark.parametrize("pause", [time.sleep, threading.Event().wait])
def test_an_older_poller_joins_and_may_end_in_the_run(pause):
    jobs = []

    def poll():
        while not jobs:
            pause(0.02)
        jobs.pop().set()

    (thread := threading.Thread(target=poll)).start()
    time.sleep(0.01)
    with simulated() as clock:
        jobs.append(done := threading.Event())
        assert done.wait(10)
        thread.join()
        time.sleep(500)
    assert clock.halts == []


def test_every_worker_of_an_older_pool_keeps_simulated_time():
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            list(pool.map(time.sleep, [0.002] * 8))
            with simulated() as clock:
                list(pool.map(time.sleep, [100] * 8, timeout=1000))
                assert clock.now() == 200


def test_writers_of_one_database_take_turns(tmp_path):
    def write(_):
        with closing(sqlite3.connect(tmp_path / "a.db", timeout=5)) as db:
            db.execute("begin immediate")
            time.sleep(0.05)
            db.commit()

    with simulated(), ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(write, range(3)))) == 3


def test_a_process_that_is_awaited_is_never_given_up_on():
    with simulated(real_io_seconds=0.05) as clock:
        assert subprocess.run(["sleep", "0.4"], timeout=60).returncode == 0
    assert set(clock.real_time) == {("another process", False)}


def test_jumping_ahead_of_real_work_is_recorded():
    with simulated(real_io_seconds=0.05) as clock, subprocess.Popen(["sleep", "30"]) as child:
        time.sleep(100)
        child.kill()
    assert clock.real_time == [("another process", True)]


def test_a_real_wait_that_times_out_moves_the_clock():
    with simulated() as clock:
        select.select([], [], [], 0.05)
        assert clock.now() == pytest.approx(0.05, abs=1e-3)


def test_files_are_dated_by_the_simulated_clock(tmp_path):
    def age(name):
        return round(time.time() - (tmp_path / name).stat().st_mtime, -2)

    (tmp_path / "older").touch()
    with simulated(epoch=4_000_000_000):
        (tmp_path / "first").write_text("1")
        time.sleep(3600)
        (tmp_path / "second").touch()
        shutil.copy2(tmp_path / "first", tmp_path / "copy")
        assert [age(name) for name in ("older", "first", "second", "copy")] == [3600, 3600, 0, 3600]
        os.utime(tmp_path / "second", (0, time.time() - 500))
        assert age("second") == 500
        assert all(entry.stat() == os.stat(entry) for entry in os.scandir(tmp_path))


def test_trio_keeps_simulated_time():
    trio = pytest.importorskip("trio")

    async def main():
        with trio.move_on_after(100):
            await trio.sleep_forever()
        await trio.to_thread.run_sync(time.sleep, 50)

    with simulated() as clock:
        trio.run(main)
        assert clock.now() == pytest.approx(150, abs=1e-3)
        clock.wind_down()


def test_time_machine_sets_the_date_and_the_clock_moves_it():
    time_machine = pytest.importorskip("time_machine")
    june = datetime.datetime(2020, 6, 1, tzinfo=datetime.UTC)

    def days_after_a_sleep():
        time.time()
        time.sleep(86_401)
        return (datetime.datetime.now(datetime.UTC) - june).days

    with simulated(epoch=2_000_000_000, max_seconds=1e6):
        with time_machine.travel(june):
            assert days_after_a_sleep() == 1
        assert time.time() == 2_000_086_401
    with time_machine.travel(june), simulated(max_seconds=1e6):
        assert days_after_a_sleep() == 1
    assert time.time() == pytest.approx(realtime.wall(), abs=60)


def test_green_threads_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "gevent.monkey", SimpleNamespace(saved={"time": {}}))
    with pytest.raises(ClockUnavailable, match="gevent"), simulated():
        pass


def test_a_strange_layout_is_refused_before_any_write(monkeypatch):
    monkeypatch.setattr(cpython, "_FORWARDERS", {})
    with pytest.raises(ClockUnavailable, match="lays out abs"):
        cpython.self_test.__wrapped__()


def test_a_broken_invariant_is_the_harnesss_fault():
    with simulated() as clock:
        clock.scheduler.owner.state = "finished"
        time.sleep(1)
    assert [cause for cause, _ in clock.halts] == ["harness"]


@pytest.mark.parametrize("limit", ["max_real_seconds", "watchdog_seconds"])
def test_a_limit_in_real_time_names_its_setting(limit):
    with simulated(**{limit: 0.1}) as clock, suppress(Halt):
        while True:
            realtime.sleep(0.2)
    ((cause, detail),) = clock.halts
    assert cause == "real-time"
    assert f"raise {limit}" in detail


def nap_then(effect):
    time.sleep(0.05)
    effect()


async def doze_then(effect):
    await asyncio.sleep(0.05)
    effect()


def test_no_work_outlives_the_run_and_idle_helpers_stay_of_use():
    effects, pool, loop = [], ThreadPoolExecutor(1), asyncio.new_event_loop()

    def effect():
        effects.append(threading.current_thread().name)

    with simulated() as clock:
        threading.Thread(target=nap_then, args=[effect], daemon=True).start()
        threading.Thread(target=lambda: threading.Event().wait(0.05) or effect(), daemon=True).start()
        threading.Timer(0.05, effect).start()
        for _ in range(3):
            pool.submit(nap_then, effect)
        (thread := threading.Thread(target=loop.run_forever)).start()
        asyncio.run_coroutine_threadsafe(doze_then(effect), loop)
        clock.wind_down()
    time.sleep(0.2)
    assert effects == []
    pool.submit(nap_then, effect).result(5)
    asyncio.run_coroutine_threadsafe(doze_then(effect), loop).result(5)
    assert len(effects) == 2
    pool.shutdown()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def test_steady_clocks_never_go_back():
    with simulated():
        time.sleep(3600)
        last = time.monotonic(), time.perf_counter_ns()
    assert time.monotonic() >= last[0]
    assert time.perf_counter_ns() >= last[1]
