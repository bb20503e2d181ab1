import asyncio
import threading
from contextlib import suppress

import pytest
import redis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentchaos import guards as g
from tests.servers import free_port

quick = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.fixture(params=["memory", "redis"])
def url(request):
    return None if request.param == "memory" else request.getfixturevalue("redis_url")


class Service:
    def __init__(self, breaker):
        self.hits, self.up = 0, False
        self._guarded = breaker.wrap(self.fetch)

    def fetch(self):
        self.hits += 1
        if not self.up:
            raise ConnectionError

    def reached(self):
        before = self.hits
        with suppress(ConnectionError, g.CallFailed):
            self._guarded()
        return self.hits > before


def test_the_breaker_opens_probes_and_closes(url, clock):
    service = Service(g.Breaker(threshold=2, min_failing_seconds=0, cooldown_seconds=30, url=url))
    assert [service.reached() for _ in range(3)] == [True, True, False]
    clock.tick(29)
    assert not service.reached()
    clock.tick(1)
    assert [service.reached() for _ in range(2)] == [True, False]
    service.up = True
    clock.tick(30)
    assert all(service.reached() for _ in range(3))


def test_one_blip_across_a_fleet_does_not_open_it(clock):
    service = Service(g.Breaker())
    assert all(service.reached() for _ in range(20))


class _Parked:
    """Suspends a call until the test sends its outcome."""

    def __await__(self):
        return (yield)


@quick
@given(st.lists(st.sampled_from(["start", "start", "fail", "fail", "succeed", "cancel", "wait"]), min_size=15))
def test_an_open_breaker_admits_one_probe_after_each_cooldown(clock, moves):
    async def fetch():
        await _Parked()

    guarded = g.Breaker(threshold=2, min_failing_seconds=0, cooldown_seconds=10, probe_seconds=1e6).wrap(fetch)
    in_flight, failures, opened_at, probe, now = [], 0, None, None, 0
    for move in moves:
        if move == "wait":
            clock.tick(6)
            now += 6
        elif move == "start":
            call = guarded()
            with suppress(g.CallFailed):
                call.send(None)
                in_flight.append(call)
            admitted = call in in_flight
            assert admitted == (opened_at is None or (now >= opened_at + 10 and probe is None))
            probe = call if admitted and opened_at is not None else probe
        elif in_flight:
            call = in_flight.pop(0)
            with suppress(StopIteration, ConnectionError, asyncio.CancelledError):
                error = {"fail": ConnectionError(), "cancel": asyncio.CancelledError()}.get(move)
                call.throw(error) if error else call.send(None)
            if move != "cancel" and (opened_at is None or call is probe):
                failures = failures + 1 if move == "fail" else 0
                opened_at = now if failures >= 2 else None
            probe = None if call is probe else probe
    for call in in_flight:
        call.close()


@quick
@given(calls=st.integers(1, 5), gaps=st.lists(st.integers(0, 90), min_size=1, max_size=40))
def test_no_window_holds_too_many_starts_and_nobody_waits_for_nothing(clock, calls, gaps):
    limit, now, starts = g.RateLimit(calls), 0, []
    for gap in gaps:
        clock.tick(gap)
        now += gap
        wait = limit.reserve()
        assert (wait > 0) == (sum(start > now - 60.6 for start in starts) >= calls) or wait < 1e-3
        starts.append(now + wait)
    assert starts == sorted(starts)
    assert all(later - earlier >= 60 for earlier, later in zip(starts, starts[calls:], strict=False))


def test_limiters_on_one_redis_share_an_allowance(redis_url, clock):
    first, second = (g.RateLimit(2, url=redis_url).wrap(lambda: None) for _ in range(2))
    first(), second(), first()
    assert clock.sleeps == [pytest.approx(60.6)]


def test_a_redis_that_is_down_is_a_clear_error():
    with pytest.raises(g.StoreError, match="on Redis"):
        g.Breaker(url=f"redis://127.0.0.1:{free_port()}").wrap(lambda: None)()


def test_the_cap_holds_across_threads_and_event_loops():
    inside, peaks, cap = [], [], g.ConcurrencyCap(2)

    async def work():
        inside.append(1)
        peaks.append(len(inside))
        await asyncio.sleep(0.001)
        inside.pop()

    async def burst():
        await asyncio.gather(*(cap.wrap(work)() for _ in range(5)))

    threads = [threading.Thread(target=lambda: asyncio.run(burst())) for _ in range(3)]
    threads.append(threading.Thread(target=cap.wrap(lambda: asyncio.run(work()))))
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(peaks), max(peaks)) == (16, 2)


@pytest.mark.parametrize("granted", [False, True])
def test_a_cancelled_waiter_does_not_keep_its_place(granted):
    async def scenario():
        gate = asyncio.Event()
        enter = g.ConcurrencyCap(1).wrap(gate.wait)
        holder, waiter = asyncio.create_task(enter()), asyncio.create_task(enter())
        await asyncio.sleep(0)
        if granted:
            gate.set()
            await asyncio.sleep(0)
        waiter.cancel()
        await asyncio.sleep(0)
        gate.set()
        await holder
        return await asyncio.wait_for(enter(), 30)

    assert asyncio.run(scenario())


def test_one_sessions_failures_do_not_open_the_circuit_for_others(url, clock):
    service = Service(g.Breaker(threshold=2, min_failing_seconds=0, url=url))

    def reached(session):
        with g.session_scope(session):
            return service.reached()

    assert [reached(session) for session in ("ann", "ann", "ann")] == [True, True, False]
    assert [reached(session) for session in ("bob", "bob", "cy", "dee")] == [True, False, True, False]


def test_a_dead_host_does_not_open_the_circuit_for_other_hosts(clock):
    @g.Breaker(threshold=1, min_failing_seconds=0).wrap
    def fetch(url):
        if "dead" in url:
            raise ConnectionError
        return "page"

    with pytest.raises(ConnectionError):
        fetch("https://dead.example/1")
    with pytest.raises(g.CallFailed, match="is down"):
        fetch("https://dead.example/2")
    assert fetch("https://good.example/1") == "page"


def test_cancelled_callers_give_their_bookings_back_and_those_behind_move_up(clock, monkeypatch):
    waits = []

    async def parked_sleep(call, seconds):
        waits.append(seconds)
        await _Parked()

    async def work():
        await _Parked()

    monkeypatch.setattr(g.Call, "sleep", parked_sleep)
    limit = g.RateLimit(2)
    *ahead, last = [limit.wrap(work)() for _ in range(40)]
    for call in (*ahead, last):
        call.send(None)
    for call in ahead:
        with suppress(asyncio.CancelledError):
            call.throw(asyncio.CancelledError())
    clock.tick(waits[-1])
    last.send(None)
    last.close()
    assert waits[-1] == pytest.approx(0, abs=1e-3)
    assert limit.reserve() == pytest.approx(0, abs=1e-3)


def test_a_large_allowance_is_kept_exactly_in_little_state(redis_url, clock):
    limit, starts = g.RateLimit(400, url=redis_url), []
    for now in range(410):
        starts.append(now / 100 + limit.reserve())
        clock.tick(0.01)
    assert starts[399] < 5
    assert all(60 <= later - earlier < 61 for earlier, later in zip(starts, starts[400:], strict=False))
    with redis.Redis.from_url(redis_url) as client:
        assert client.strlen(*client.keys()) < 1000


def test_more_callers_than_redis_has_connections_all_get_through(redis_url):
    async def work():
        return "done"

    async def crowd():
        return await asyncio.gather(*(guarded() for _ in range(150)))

    guarded = g.protect(work, g.RateLimit(5000, url=redis_url), g.Breaker(url=redis_url))
    with redis.Redis.from_url(redis_url) as client:
        client.client_pause(200)
    assert asyncio.run(crowd()) == ["done"] * 150


def test_state_is_shared_on_a_redis_cluster(redis_cluster_url):
    limits = [g.RateLimit(1, url=redis_cluster_url, name=str(number)) for number in range(8)]
    assert [limit.reserve() for limit in limits] == [0] * 8
    assert all(limit.reserve() > 0 for limit in limits)
