"""`signal.alarm` and `signal.setitimer` on the simulated clock. The real timer runs too, for code that never waits."""

import math
import signal
import threading

from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Alarm, Scheduler


def install(patches: Patches, scheduler: Scheduler) -> None:
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        return
    set_real_timer = signal.setitimer

    def setitimer(which: int, seconds: float, interval: float = 0.0) -> tuple[float, float]:
        left, old_interval = set_real_timer(which, seconds, interval)
        if which != signal.ITIMER_REAL:
            return left, old_interval
        if scheduler.alarm and left:
            left = (scheduler.alarm.due_ns - scheduler.now_ns) / 1e9
        # pytest-timeout limits a test's real time, and repeating timers belong to profilers.
        home = getattr(signal.getsignal(signal.SIGALRM), "__module__", "")
        simulates = seconds and not interval and home != "pytest_timeout"
        scheduler.alarm = Alarm(scheduler.due_after(seconds), ring) if simulates else None
        return left, old_interval

    def ring() -> None:
        # With no handler the signal would end the process, which may be pytest's.
        if callable(signal.getsignal(signal.SIGALRM)) and set_real_timer(signal.ITIMER_REAL, 0)[0]:
            signal.raise_signal(signal.SIGALRM)

    patches.attribute(signal, "setitimer", setitimer)
    patches.attribute(signal, "alarm", lambda seconds: math.ceil(setitimer(signal.ITIMER_REAL, seconds)[0]))
