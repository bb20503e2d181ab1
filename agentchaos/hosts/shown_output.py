"""Keeping secrets out of what an agent prints, where the user has asked to see it."""

import io
import os
import sys
from collections.abc import Set

from agentchaos.redaction import redact
from agentchaos.secret_values import secrets_among


class _RedactingStream(io.TextIOWrapper):
    def __init__(self, descriptor: int, secrets: Set[str]) -> None:
        raw = open(descriptor, "wb", buffering=0, closefd=False)  # noqa: SIM115
        super().__init__(raw, errors="backslashreplace", write_through=True)
        self._secrets = secrets

    def write(self, text: str) -> int:
        super().write(redact(text, self._secrets | secrets_among(os.environ)))
        return len(text)


def redact_output(secrets: Set[str]) -> None:
    """For good. Variables that are set later count too."""
    sys.stdout, sys.stderr = _RedactingStream(1, secrets), _RedactingStream(2, secrets)
