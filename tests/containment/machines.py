"""Runs the command line as a machine would that refuses some of what containment asks: `machines.py NAME ARGS...`"""

import errno
import os
import runpy
import sys

from agentchaos.hosts.containment import seccomp

UNSHARE, MOUNT, SECCOMP = {"x86_64": (272, 165, 317), "aarch64": (97, 40, 277)}[os.uname().machine]


def refuse(*calls):
    seccomp.install(rule for call in calls for rule in seccomp.on_call(call, seccomp.FAIL_WITH | errno.EPERM))


def take_the_only_listener():
    os.set_inheritable(listener := seccomp.install([], flags=8), False)
    return listener


MACHINES = {
    "this": lambda: None,
    # Its default profile refuses both calls to a process without CAP_SYS_ADMIN.
    "docker": lambda: refuse(UNSHARE, MOUNT),
    # AppArmor on Ubuntu 24.04 grants the namespace, and then no rights in it.
    "github": lambda: refuse(MOUNT),
    # With mirrored networking, WSL listens to every process itself.
    "wsl": take_the_only_listener,
    "bare": lambda: refuse(UNSHARE, MOUNT, SECCOMP),
}

if __name__ == "__main__":
    MACHINES[sys.argv.pop(1)]()
    runpy.run_module("agentchaos", run_name="__main__")
