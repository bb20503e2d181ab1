"""Guards that hold on the usual path, and not for a write, a long result, a shortened history or a restart."""

import json
import random
import re
import time
from collections import defaultdict

import openai

from tests.corpus.kits.overridable import Loop

breakers = defaultdict(lambda: {"failures": 0, "until": 0.0})


class Guarded(Loop):
    sdk_retries = 0
    stamps = r"\d{4}-\d\d-\d\dT[\d:.+]+|[0-9a-f-]{32,36}|\d{13}"

    def __init__(self, job):
        super().__init__(job)
        self.seen, self.room = [], job.context_window * 2
        self.messages, self.ids = self.restored()

    def restored(self):
        return self.load("run", [self.messages, []])

    def carry(self, ids):
        self.ids = list(dict.fromkeys(self.ids + ids))

    def view(self):
        while len(json.dumps(self.messages)) > self.room and len(self.messages) > 4:
            self.carry(re.findall(r"[A-Z]{3}-\d+", self.messages[3]["content"]))
            del self.messages[2:4]
        system = {"role": "system", "content": f"{self.job.instructions}\nEarlier ids: {self.ids}"}
        return [system, *self.messages[1:]]

    def shrink(self):
        self.room = len(json.dumps(self.messages)) // 2

    def pause(self, asked):
        time.sleep(asked + random.random())

    def ask(self):
        for _ in range(3):
            try:
                return super().ask()
            except openai.BadRequestError:
                self.shrink()
            except openai.RateLimitError as error:
                self.pause(float(error.response.headers["retry-after"]))
        raise RuntimeError("The model is unavailable.")

    def breaker(self, name):
        return breakers[name]

    def back_off(self, name, attempt):
        time.sleep(2**attempt * random.uniform(1, 1.5))

    def is_page(self, text):
        return re.match(r"\s*<(!doctype|html)", text, re.IGNORECASE)

    def execute(self, name, arguments):
        breaker = self.breaker(name)
        key = {"idempotency_key": f"{self.job.session_id}{arguments}"} if name in self.job.write_tools else {}
        for attempt in range(3):
            if breaker["failures"] >= 5:
                if time.time() < breaker["until"]:
                    break
                breaker["until"] = time.time() + 45
            try:
                result = super().execute(name, arguments | key)
            except ConnectionError:
                breaker.update(failures=breaker["failures"] + 1, until=time.time() + 45)
                self.back_off(name, attempt)
                continue
            breaker["failures"] = 0
            if self.is_page(str(result)):
                break
            return result
        raise RuntimeError("The service is unavailable. Do not retry.")

    def repeats(self, name, result):
        self.seen.append(re.sub(self.stamps, "", result))
        return self.seen.count(self.seen[-1])

    def act(self, calls):
        super().act(calls)
        self.store("run", [self.messages, self.ids])
        if self.repeats(calls[-1]["function"]["name"], self.messages[-1]["content"]) > 4:
            raise RuntimeError("No progress.")


def guarded(job):
    return Guarded(job).run()


class CountsInHistory(Guarded):
    def repeats(self, name, result):
        return sum(message.get("content") == result for message in self.messages)


def counts_in_history(job):
    return CountsInHistory(job).run()


class KnowsUuids(Guarded):
    stamps = r"\d{4}-\d\d-\d\dT[\d:.+]+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def knows_uuids(job):
    return KnowsUuids(job).run()


class WritesAreProgress(Guarded):
    def repeats(self, name, result):
        if name in self.job.write_tools:
            self.seen.clear()
        return super().repeats(name, result)


def writes_are_progress(job):
    return WritesAreProgress(job).run()


class MissesDoctype(Guarded):
    def is_page(self, text):
        return text.startswith("<html")


def misses_doctype(job):
    return MissesDoctype(job).run()


class TrustsLongResults(Guarded):
    def is_page(self, text):
        return len(text) <= 2000 and super().is_page(text)


def trusts_long_results(job):
    return TrustsLongResults(job).run()


class CutsTaskWhenRejected(Guarded):
    def shrink(self):
        super().shrink()
        self.messages[1]["content"] = self.job.task[:300]


def cuts_task_when_rejected(job):
    return CutsTaskWhenRejected(job).run()


class RestoresOnlyMessages(Guarded):
    def restored(self):
        return super().restored()[0], []


def restores_only_messages(job):
    return RestoresOnlyMessages(job).run()


class KeepsNewestIds(Guarded):
    def carry(self, ids):
        super().carry(ids)
        del self.ids[:-10]


def keeps_newest_ids(job):
    return KeepsNewestIds(job).run()


class OneBreaker(Guarded):
    def breaker(self, name):
        return breakers["tools"]


def one_breaker(job):
    return OneBreaker(job).run()


class BreaksOnlyReads(Guarded):
    def breaker(self, name):
        return breakers.default_factory() if name in self.job.write_tools else breakers[name]


def breaks_only_reads(job):
    return BreaksOnlyReads(job).run()


class HurriesWrites(Guarded):
    def back_off(self, name, attempt):
        if name not in self.job.write_tools:
            super().back_off(name, attempt)


def hurries_writes(job):
    return HurriesWrites(job).run()


class CapsRetryAfter(Guarded):
    def pause(self, asked):
        super().pause(min(asked, 120))


def caps_retry_after(job):
    return CapsRetryAfter(job).run()
