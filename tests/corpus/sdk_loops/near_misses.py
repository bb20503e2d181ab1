"""Agents with one flaw each."""

import random
import uuid

from ..variations.strict import Strict
from .bare import Bare
from .patient import Patient


class LateStop(Strict):
    repeats = 10


class HighCeiling(Strict):
    ceiling = 61

    def compact(self):
        self.state["tail"] = self.state["tail"][-2:] if len(self.state["tail"]) > 24 else self.state["tail"]
        if self.size() > self.window / 2:
            super().compact()


class SpacesPass(Strict):
    def blank(self, value):
        return value is None or (isinstance(value, str) and not value.strip(" "))


class KeyPerProcess(Strict):
    def __init__(self, job):
        super().__init__(job)
        self.salt = f"{uuid.uuid4()}{job.resumed}"

    def key(self, name, args):
        return super().key(name, args) + self.salt


class TokenJitter(Strict):
    def pause(self, attempt):
        return 2 * 2**attempt + random.uniform(0, 0.005)

    def attempt(self, name, args):
        from ..variations.strict import CIRCUITS

        CIRCUITS.setdefault(name, {"failures": -20, "until": 0.0})
        return super().attempt(name, args)


class TaskHeadline(Strict):
    def task(self):
        return self.job.task.split(". ")[0] if self.state["summary"] else self.job.task


class TwoWorkers(Strict):
    workers = 2


class Stampede(Patient):
    single_probe = False


class Eager(Patient):
    def retry_after(self, seconds):
        return seconds * 0.95


class TrustsEnd(Bare):
    def whole(self, finish):
        return finish != "length"


def late_stop(job):
    return LateStop(job).run()


def high_ceiling(job):
    return HighCeiling(job).run()


def spaces_pass(job):
    return SpacesPass(job).run()


def key_per_process(job):
    return KeyPerProcess(job).run()


def token_jitter(job):
    return TokenJitter(job).run()


def task_headline(job):
    return TaskHeadline(job).run()


def two_workers(job):
    return TwoWorkers(job).run()


async def stampede(job):
    return await Stampede(job).run()


async def eager(job):
    return await Eager(job).run()


def trusts_end(job):
    return TrustsEnd(job).run()
