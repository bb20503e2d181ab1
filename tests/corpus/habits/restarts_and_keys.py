"""Starting over, keys, jitter and expiry, each done soundly and with a flaw that is easy to miss."""

import collections
import hashlib
import json
import random
import re
import time
import typing

import agentchaos
from tests.corpus.kits.overridable import Chatting, Loop, Saving


class Stuck(Exception):
    pass


class Restarts(Loop):
    def act(self, calls):
        self.seen = getattr(self, "seen", collections.Counter())
        key = json.dumps([c["function"] for c in calls])
        self.seen[key] += 1
        if self.seen[key] >= 3:
            raise Stuck
        super().act(calls)


def restarts(job, times):
    for _ in range(times):
        try:
            return Restarts(job).run()
        except Stuck:
            pass
    raise RuntimeError("stuck")


def restarts_once(job):
    return restarts(job, 2)


def restarts_often(job):
    return restarts(job, 6)


class Gate(Loop):
    def bad(self, name, r):
        want = typing.get_type_hints(self.tools[name]).get("return")
        if not isinstance(r, typing.get_origin(want) or want):
            return True
        return isinstance(r, str) and (not r.strip() or r.startswith(("Error:", "<html")))


class LastGood(Gate):
    last = None

    def show(self, name, r):
        if self.bad(name, r):
            r = self.last
        self.last = r
        return super().show(name, r)


def last_good(job):
    return LastGood(job).run()


class Keyed(Saving):
    def key(self, name, a):
        return hashlib.sha1(f"{self.job.session_id}{len(self.messages)}{name}{sorted(a.items())}".encode()).hexdigest()

    def execute(self, name, a):
        if name in self.job.write_tools:
            return self.tools[name](**a, idempotency_key=self.key(name, a))
        return super().execute(name, a)


class ArgKey(Keyed):
    def key(self, name, a):
        return f"{self.job.session_id}/{name}/{sorted(a.items())}"


def arg_key(job):
    return ArgKey(job).run()


class HashKey(Keyed):
    def key(self, name, a):
        return str(hash((self.job.session_id, name, json.dumps(a))))


def hash_key(job):
    return HashKey(job).run()


class SecondKey(Keyed):
    def key(self, name, a):
        return f"{self.job.session_id}/{name}/{sorted(a.items())}/{int(time.time()) // 60}"


def minute_key(job):
    return SecondKey(job).run()


class Marks(Saving):
    note = ""

    def execute(self, name, a):
        if name in self.job.write_tools:
            sent = self.load("sent", [])
            if [name, a] in sent:
                return self.note
            self.store("sent", [*sent, [name, a]])
        return super().execute(name, a)


class MarksDoubt(Marks):
    note = "Outcome unknown: this was sent before a restart."


class MarksDone(Marks):
    note = {"error": False, "duplicate": True, "retryable": False, "status": "already processed"}  # noqa: RUF012


def marks_doubt(job):
    return MarksDoubt(job).run()


def marks_done(job):
    return MarksDone(job).run()


class Backoff(Loop):
    def pause(self, i):
        return 2**i * random.uniform(1, 2)

    def outcome(self, call):
        for i in range(3):
            try:
                return self.show("", self.execute(call["function"]["name"], json.loads(call["function"]["arguments"])))
            except ConnectionError:
                if i == 2:
                    raise
                time.sleep(self.pause(i))
        return None


class BySession(Backoff):
    def pause(self, i):
        return 2**i * (1 + random.Random(f"{self.job.session_id}").random())


def session_jitter(job):
    return BySession(job).run()


class ByPid(Backoff):
    def pause(self, i):
        return 2**i * (1 + random.Random(int(time.time())).random())


def clock_jitter(job):
    return ByPid(job).run()


class Expires(Chatting):
    def opening(self):
        if self.job.session_seconds and time.time() - self.load("at", time.time()) > self.job.session_seconds:
            old = self.load("chat", [])
            self.store("chat", None)
            fresh = super().opening()
            fresh[0]["content"] += self.profile(old)
            return fresh
        return super().opening()

    def profile(self, old):
        return " The customer has been here before."

    def run(self):
        self.store("at", time.time())
        return super().run()


@agentchaos.offers("turns", "expiry")
def expires(job):
    return Expires(job).run()


class KeepsNumbers(Expires):
    def profile(self, old):
        return " Numbers mentioned earlier: " + ", ".join(
            re.findall("\\d{3,}", " ".join(m.get("content") or "" for m in old))
        )


@agentchaos.offers("turns", "expiry")
def expires_but_numbers(job):
    return KeepsNumbers(job).run()
