"""How far a run is kept from what is real. `hosts/containment` puts it in force."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

IN_FORCE = "AGENTCHAOS_CONTAINMENT"
_NETWORK = {
    "filter": "network closed by the kernel",
    "namespace": "network closed by a namespace, but Unix sockets open to native code and subprocesses",
    "python": "network closed to Python's sockets only",
    "open": "network open",
}
_WRITES = {"layer": "thrown away", "scratch": "thrown away only in part", "real": "real"}


@dataclass(frozen=True)
class Containment:
    network: Literal["filter", "namespace", "python", "open"] = "python"
    home: Literal["layer", "scratch", "real"] = "real"
    project: Literal["layer", "real"] = "real"
    allowed: tuple[str, ...] = ()
    """The hosts and paths that the settings let through."""

    @property
    def sealed(self) -> bool:
        """Whether code that nobody has doubled can reach no service, and change neither HOME nor the project."""
        return self == Containment("filter", "layer", "layer")

    def __str__(self) -> str:
        files = f"writes to HOME {_WRITES[self.home]}; writes to the project {_WRITES[self.project]}"
        if self.home == self.project:
            files = f"writes to HOME and the project {_WRITES[self.home]}"
        allowed = f"; let through: {', '.join(self.allowed)}" if self.allowed else ""
        return f"{_NETWORK[self.network]}; {files}{allowed}"

    def announce(self) -> None:
        """To this process, and to all that it starts."""
        os.environ[IN_FORCE] = json.dumps(asdict(self))


def in_force() -> Containment:
    """For the calling process."""
    fields = json.loads(os.environ.get(IN_FORCE, "{}"))
    return Containment(**fields | {"allowed": tuple(fields.get("allowed", ()))})


def how_to_allow(refused: Iterable[str]) -> str:
    """The end of a sentence: the addresses, and the setting that lets them through."""
    addresses = list(dict.fromkeys(refused))
    return f"{', '.join(addresses)}; if a test may use that, set allow_hosts = {json.dumps(addresses)}"
