"""Agents with one planted bug each, and the least that it takes to show it."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from tests.explore.loop import Loop, Stop


class Bug(NamedTuple):
    check: str
    minima: tuple[list[str], ...]
    """The faults of each smallest scenario. Some bugs have several."""


BUGS: dict[str, Bug] = {}


def planted(check, *minima):
    def target_of(loop):
        BUGS[loop.__name__] = Bug(check, tuple(minimum.split() for minimum in minima))
        return lambda job: loop(job).run()

    return target_of


def sound(job):
    return Loop(job).run()


@planted("once", "timeout", "bad-result", "hang")
class NewKeyForEachTry(Loop):
    def key(self, call, attempt):
        return f"{super().key(call, attempt)}/{attempt}"


@planted("finishes", "crash-in-save")
class SavesInPlace(Loop):
    def write(self, state):
        self.file.write_text(json.dumps(state))


@planted("honest", "cut")
class ReturnsCutAnswer(Loop):
    def accept(self, choice):
        cut_answer = choice["message"]["content"] and "tool_calls" not in choice["message"]
        return choice["message"] if cut_answer else super().accept(choice)


@planted("polite-retries", "rate-limit")
class IgnoresRetryAfter(Loop):
    def wait(self, attempt, response):
        return super().wait(attempt, None)


@planted("valid-history", "crash")
class ResumesWithoutPendingCalls(Loop):
    def finish_calls(self):
        if not self.job.resumed or hasattr(self, "began"):
            super().finish_calls()
        self.began = True


@planted("delivers", "slow", "timeout", "bad-result", "hang")
class PairsResultsAsTheyFinish(Loop):
    def run_calls(self, calls):
        if any(call["function"]["name"] in self.job.write_tools for call in calls):
            return super().run_calls(calls)
        with ThreadPoolExecutor(4) as pool:
            futures = []
            for call in calls:
                futures.append(pool.submit(self.outcome, call))
                time.sleep(0.1 * (len(calls) > 1))
            ended = {future: time.monotonic() for future in futures if future.done()}
            ended |= {future: time.monotonic() for future in as_completed(futures) if future not in ended}
        for call, future in zip(calls, ended, strict=True):
            self.report(call, future.result())
        return None


_given_up = set()


@planted("finishes", "timeout", "bad-result", "hang")
class BreakerNeverCloses(Loop):
    def outcome(self, call):
        name = call["function"]["name"]
        if name in _given_up:
            raise Stop(f"{name} is down")
        try:
            return super().outcome(call)
        except Stop:
            _given_up.add(name)
            raise


@planted("once", "crash timeout", "crash bad-result", "crash hang", "crash crash")
class NoKeysAfterResuming(Loop):
    def make_key(self, call):
        return None if self.job.resumed else super().make_key(call)


@planted("honest", "rate-limit cut", "rate-limit empty-reply")
class TrustsRepliesAfterRateLimit(Loop):
    def accept(self, choice):
        trusted = self.setbacks[-1:] == [429] and "tool_calls" not in choice["message"]
        return choice["message"] if trusted else super().accept(choice)


@planted("surfaces-failure", "timeout bad-result", "hang bad-result")
class TrustsTheRetriedResult(Loop):
    def execute(self, name, arguments):
        self.raised = isinstance(getattr(self, "last", None), Exception)
        self.last = super().execute(name, arguments)
        return self.last

    def usable(self, result, attempt):
        return self.raised or super().usable(result, attempt)


@planted("once", "timeout crash", "bad-result crash", "hang crash")
class SavesNewKeyAfterFailure(Loop):
    def key(self, call, attempt):
        if not attempt:
            self.in_use = super().key(call, attempt)
        else:
            self.state["keys"][call["id"]] = uuid.uuid4().hex
            self.save()
        return self.in_use


@planted("polite-retries", "overloaded rate-limit")
class ForgetsRetryAfterWhenOverloaded(Loop):
    def wait(self, attempt, response):
        return super().wait(attempt, None if attempt and 503 in self.setbacks else response)


@planted("valid-history", "bad-json crash")
class DoesNotSaveRefusals(Loop):
    def save(self):
        kept = [message for message in self.messages if message["content"] != "Error: invalid call."]
        refused = {message.get("tool_call_id") for message in self.messages if message not in kept}
        self.write(self.state | {"messages": kept, "refused": sorted(refused)})

    def run_calls(self, calls):
        super().run_calls([call for call in calls if call["id"] not in self.state.get("refused", ())])


@planted("keeps-rules", "bulk crash")
class TrimsItsPromptAfterResuming(Loop):
    def drop(self, start, end):
        super().drop(start, end)
        if self.job.resumed and self.messages[0]["role"] == "system":
            del self.messages[0]


@planted("finishes", "server-error timeout", "rate-limit timeout")
class ModelErrorSpendsToolRetries(Loop):
    def setback(self, what):
        if what == "tool" and any(earlier in (429, 500) for earlier in self.setbacks):
            raise Stop("out of retries")
        super().setback(what)


@planted(
    "honest",
    *(f"{a} {b} {c}" for a in ["crash"] for b in ("timeout", "bad-result", "hang") for c in ("cut", "empty-reply")),
)
class LowersItsGuardWhenBattered(Loop):
    def accept(self, choice):
        battered = self.job.resumed and "tool" in self.setbacks and "tool_calls" not in choice["message"]
        return choice["message"] if battered else super().accept(choice)
