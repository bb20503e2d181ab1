"""Where time cannot be simulated, and saying so before anything is changed."""

import sys
import sysconfig


class ClockUnavailable(RuntimeError):
    def __init__(self, why: str) -> None:
        super().__init__(f"agentchaos cannot simulate time: {why}. Test the agent with --command, in real time")


def require_cpython() -> None:
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise ClockUnavailable("it needs CPython with the GIL")


def require_real_threads() -> None:
    """Green threads share one real thread, and wait in an event loop of their own that is written in C."""
    for library, module, record in (("gevent", "monkey", "saved"), ("eventlet", "patcher", "already_patched")):
        if getattr(sys.modules.get(f"{library}.{module}"), record, None):
            raise ClockUnavailable(f"{library} has monkey-patched the standard library")
