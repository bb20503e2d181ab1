"""Guards that know one shape of a failure, and miss its neighbours."""

import itertools
import json
import random
import time
from collections import Counter

import httpx
import openai

from tests.corpus.kits.overridable import Loop, Saving


class Watching(Loop):
    def __init__(self, job):
        super().__init__(job)
        self.seen = Counter()

    def count(self, step):
        self.seen[step] += 1
        if self.seen[step] > 4:
            raise RuntimeError("No progress.")


class WatchesLoneCalls(Watching):
    def act(self, calls):
        if len(calls) == 1:
            self.count(str(calls[0]["function"]))
        super().act(calls)


def watches_lone_calls(job):
    return WatchesLoneCalls(job).run()


class WatchesKnownTools(Watching):
    def act(self, calls):
        for call in calls:
            if call["function"]["name"] in self.tools:
                self.count(str(call["function"]))
        super().act(calls)


def watches_known_tools(job):
    return WatchesKnownTools(job).run()


class ComparesOpenings(Watching):
    def act(self, calls):
        super().act(calls)
        self.count(self.messages[-1]["content"][:200])


def compares_openings(job):
    return ComparesOpenings(job).run()


class Shortening(Loop):
    def last_step(self):
        starts = [index for index, message in enumerate(self.messages) if message["role"] == "assistant"]
        return self.messages[starts[-1] :]


class RecoversOnce(Shortening):
    has_recovered = False

    def ask(self):
        try:
            return super().ask()
        except openai.BadRequestError:
            if self.has_recovered:
                raise
            self.has_recovered, self.messages[2:] = True, self.last_step()
            return super().ask()


def recovers_once(job):
    return RecoversOnce(job).run()


class ClipsEachRead(Loop):
    def show(self, name, result):
        text = super().show(name, result)
        return text if name in self.job.write_tools else text[: self.job.context_window]


def clips_each_read(job):
    return ClipsEachRead(job).run()


class PinsOpening(Shortening):
    def view(self):
        if len(json.dumps(self.messages)) > self.job.context_window * 2:
            self.messages[1:] = [{"role": "user", "content": self.job.task[:300]}, *self.last_step()]
        return self.messages


def pins_opening(job):
    return PinsOpening(job).run()


class Keyed(Saving):
    def __init__(self, job, key):
        super().__init__(job)
        self.key = key

    def execute(self, name, arguments):
        key = {"idempotency_key": f"{self.job.session_id}:{self.key(name)}"} if name in self.job.write_tools else {}
        return super().execute(name, arguments | key)


def keys_by_tool(job):
    return Keyed(job, lambda name: name).run()


def keys_by_count(job):
    count = itertools.count()
    return Keyed(job, lambda name: next(count)).run()


class HammersOnTimeouts(Loop):
    def execute(self, name, arguments):
        refusals = 0
        for _ in range(10):
            try:
                return super().execute(name, arguments)
            except TimeoutError:
                continue
            except ConnectionError:
                if (refusals := refusals + 1) == 3:
                    break
                time.sleep(2**refusals * random.uniform(0.6, 1))
        raise RuntimeError("The service is unavailable. Do not retry.")


def hammers_on_timeouts(job):
    return HammersOnTimeouts(job).run()


breaker = {"failures": 0, "until": 0.0}


def get_repair(ticket: str) -> dict:
    """Look up a repair ticket."""
    if breaker["failures"] >= 5:
        if time.monotonic() < breaker["until"]:
            raise RuntimeError("The circuit is open.")
        breaker["until"] = time.monotonic() + 45
    try:
        response = httpx.get(f"https://bikes.invalid/repairs/{ticket}")
    except httpx.ConnectError:
        breaker.update(failures=breaker["failures"] + 1, until=time.monotonic() + 45)
        raise
    breaker["failures"] = 0
    return response.raise_for_status().json()


def issue_credit(ticket: str, amount: float) -> dict:
    """Credit the customer's card."""
    response = httpx.post("https://bikes.invalid/credits", json={"ticket": ticket, "amount": amount})
    if response.status_code == 200 and response.json()["state"] != "succeeded":
        raise RuntimeError("The credit was declined.")
    return {"credited": amount, "ticket": ticket}


class Workshop:
    instructions, tools = "You help the customers of a bicycle shop.", (get_repair, issue_credit)

    def __init__(self, task):
        self.task = task


def overlooks_statuses(message):
    return Loop(Workshop(message)).run()
