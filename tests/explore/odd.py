"""Agents that are odd in ways other than a planted bug."""

import uuid
from dataclasses import replace

from tests.explore.loop import Loop, Stop


def canned(job):
    return "All done."


def own_prompt(job):
    return Loop(replace(job, instructions="You are Ada.")).run()


def random_prompt(job):
    return Loop(replace(job, instructions=f"{job.instructions} Request {uuid.uuid4()}.")).run()


class _Timid(Loop):
    def setback(self, what):
        raise Stop(f"stopping at the first trouble: {what}")


def timid(job):
    return _Timid(job).run()
