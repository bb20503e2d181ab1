"""Every threshold of the clock, with the mistake that lies on each side of it. Seconds are real ones."""

REAL_IO_SECONDS = 10.0
"""How long the agent's timers run at real speed while real I/O is open and silent. It is a setting's default.
Less invents timeouts around a slow database; more is paid at each long wait beside an idle connection."""

HOLD_SECONDS = 1.0
"""How long time waits for a thread that may be about to come back, or to take the work that it was handed.
Less lets time outrun a busy machine; more is paid whenever a thread blocks for good."""

GRACE_SECONDS = 0.02
"""How long time waits after a thread without the baton was seen at work.
Less misses one that is queueing for the GIL; more starves one that retries, as SQLite does every 0.1 s."""

OLDER_THREAD_SECONDS = 3.0
"""How long the agent's timers run at real speed for a poller that is older than the run to wake and join it.
Less times out on a slow poller; more is paid by each run beside a thread that sleeps for minutes."""

FILE_LOCK_PAUSE_SECONDS = 0.02
"""The pause after a file lock is refused. Less uses up a poller's timeout before another process can let go."""

TICK_SECONDS = 0.025
"""How often the watchdog looks at a running thread. Each look takes the GIL from it."""

IDLE_TICK_SECONDS = 0.001
"""How often it looks while all threads wait, which is what each real reply is delayed by."""

BLOCKED_TICKS = 4
BLOCKED_CPU_SECONDS = 0.0002
"""A thread is blocked in C once this many ticks have each used less CPU than this.
Fewer let a short pause reorder threads; more is paid each time that one really blocks."""

DEADLOCK_SECONDS = 1.5
"""How long all threads must wait for each other. Less overlooks a signal or a C thread that would end it."""

BLOCKED_ALLOWANCE = 3
"""Waiting may last this many times `watchdog_seconds`. Waiting is more often honest than computing is."""

FILE_TICK_SECONDS = 0.01
"""How far a file's timestamp may lag, at the slowest tick that Linux has. Less dates a new file before a jump."""

RECENT_FILE_SECONDS = 86_400
"""Files up to this age keep their age in a run. Older ones keep their date, which caches compare."""

SPIN_STEPS = ((50_000, 1_000_000), (10_000, 10_000))
"""After so many readings or waits in which nothing happened, each moves time by so many simulated nanoseconds.
Sooner invents time for code that is merely busy; later is paid by code that waits by watching the clock."""

SPIN_RESET_NS = 1_000_000
"""A jump of this many simulated nanoseconds counts as something happening. A shorter sleep is a way to spin."""

ROUNDING_NS = 10
"""Timers fall on whole microseconds, and never early by more than this, which is the error of a float's sum."""
