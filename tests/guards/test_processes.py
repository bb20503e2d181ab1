"""Real processes that share state through real servers."""

import multiprocessing
import os
import time
from contextlib import closing, suppress

import pytest
from freezegun import freeze_time

from agentchaos import guards as g

# Children come from a clean single-threaded parent, whatever earlier tests left in this one.
context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(["agentchaos.guards.storage.store", "redis", "psycopg", "pytest", "freezegun"])

PROCESSES, THRESHOLD, CALLS_EACH = 10, 5, 20


def run_all(count, function, *args):
    children = [context.Process(target=function, args=args) for _ in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
        child.kill()
    return [child.exitcode for child in children]


def hammer(url, together, hits, probes):
    counter = hits

    @g.Breaker(threshold=THRESHOLD, min_failing_seconds=0, cooldown_seconds=600, url=url).wrap
    def dead_service():
        with counter.get_lock():
            counter.value += 1
        raise ConnectionError

    def call_repeatedly():
        together.wait(60)
        for _ in range(CALLS_EACH):
            with suppress(ConnectionError, g.CallFailed):
                dead_service()
        together.wait(60)

    call_repeatedly()
    counter = probes
    with freeze_time("2100-01-01"):
        call_repeatedly()


def storm(url):
    hits, probes = context.Value("i"), context.Value("i")
    assert run_all(PROCESSES, hammer, url, context.Barrier(PROCESSES), hits, probes) == [0] * PROCESSES
    return hits.value, probes.value


def test_ten_processes_share_one_breaker(redis_url):
    hits, probes = storm(redis_url)
    # Each of the other processes may have one call in flight when the circuit opens.
    assert THRESHOLD <= hits <= THRESHOLD + PROCESSES - 1
    assert probes == 1


def test_a_breaker_for_each_process_is_a_storm():
    assert storm(None) == (THRESHOLD * PROCESSES, PROCESSES)


def refund_once(location, together, effects):
    def refund(order_id):
        with effects.get_lock():
            effects.value += 1
        time.sleep(0.1)
        return {"receipt": "R1"}

    together.wait(60)
    with closing(g.Store(location)) as store:
        assert g.EffectJournal(store, session="s").wrap(refund)("A1") == {"receipt": "R1"}


def test_workers_on_one_session_run_its_effect_once_and_all_get_its_result(location):
    effects = context.Value("i")
    assert run_all(4, refund_once, location, context.Barrier(4), effects) == [0] * 4
    assert effects.value == 1


def die_inside_refund(location):
    def refund(order_id):
        os.kill(os.getpid(), 9)

    g.EffectJournal(g.Store(location), session="s", lease_seconds=0).wrap(refund)("A1")


def test_a_write_cut_short_by_a_kill_is_in_doubt(location, store):
    def refund(order_id):
        raise AssertionError("sent again")

    assert run_all(1, die_inside_refund, location) == [-9]
    with pytest.raises(g.CallFailed, match="outcome is unknown"):
        g.EffectJournal(store, session="s").wrap(refund)("A1")


def read_own_session(sessions, user):
    for position in range(1, 20):
        assert sessions.open(user) == [user] * position
        sessions.save(user, position, [user])


def use_then_fork(location):
    sessions, users = g.Sessions(g.Store(location)), ("ann", "bob", "cy")
    for user in users:
        sessions.save(user, 0, [user])
    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=read_own_session, args=(sessions, user), daemon=True) for user in users]
    for worker in workers:
        worker.start()
    sessions.store.close()
    for worker in workers:
        worker.join(30)
    assert [sessions.open(user) for user in users] == [[user] * 20 for user in users]


def test_workers_forked_from_a_used_store_keep_their_sessions_apart(location):
    assert run_all(1, use_then_fork, location) == [0]
