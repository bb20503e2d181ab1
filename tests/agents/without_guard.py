"""The guarded loop with one guard off. The scenario's instructions name it, so one warm process serves all."""

import agentchaos
from agentchaos.bundled import build_target


@agentchaos.offers("turns", "expiry", "budget", "approval", "handoffs")  # Not "guards": judge it by what it does.
async def target(job):
    return await build_target(stream=True, without=job.instructions.rpartition("Off: ")[2].split())(job)
