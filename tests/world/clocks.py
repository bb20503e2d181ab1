"""A simulated clock with no world around it."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from agentchaos.clock.patches import Patches
from agentchaos.clock.simulated import SimulatedClock
from agentchaos.plugin import durations


@pytest.fixture(autouse=True)
def real_durations(pytestconfig):
    durations.keep_real(pytestconfig)


@contextmanager
def simulated(**options):
    clock = SimulatedClock(epoch=options.pop("epoch", None))
    clock.halts, clock.real_time = [], []
    listener = SimpleNamespace(
        progress=lambda: 0,
        halt=lambda *why: clock.halts.append(why),
        note_real_time=lambda *what: clock.real_time.append(what),
    )
    with Patches() as patches:
        clock.start(patches, listener, **{"max_seconds": 86_400, "watchdog_seconds": 10, **options})
        yield clock


def in_threads(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
