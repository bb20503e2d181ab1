"""Custom faults and checks: loading them, and carrying them into the processes that need them."""

import sys
from importlib import import_module, util
from importlib.metadata import entry_points
from pathlib import Path

from agentchaos.checks import CHECKS
from agentchaos.errors import UsageError, describe_error
from agentchaos.faults.base import Fault


def load_plugins(names: list[str]) -> None:
    """Import the modules named in the settings, and those that installed packages declare."""
    if names and "" not in sys.path:
        sys.path.insert(0, "")
    for name in (*(entry.module for entry in entry_points(group="agentchaos")), *names):
        try:
            import_module(name)
        except Exception as error:
            raise UsageError(f"cannot load the plugin {name!r}: {describe_error(error)}") from None


def extension_files() -> dict[str, str]:
    """The modules that have defined a fault or a check, with their files: a conftest has no importable name."""
    homes = {fault.__module__ for fault in Fault.registry.values()} | {c.find.__module__ for c in CHECKS.values()}
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in sorted(homes)}
    return {name: file for name, file in files.items() if file and not name.startswith("agentchaos.")}


def load_file_as(name: str, file: str) -> None:
    name = "__agentchaos_main__" if name == "__main__" else name
    spec = util.spec_from_file_location(name, file)
    if name not in sys.modules and spec and spec.loader and Path(file).is_file():
        sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
