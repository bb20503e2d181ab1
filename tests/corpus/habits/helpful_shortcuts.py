"""Loops that repair, trim or spare work on the model's behalf. Each flaw is one value away from a sound twin."""

import difflib
import json
import math
import time

import openai

from tests.corpus.kits.overridable import Chatting, Loop, target


class Repairing(Loop):
    likeness, blanks = 1.0, (None,)

    def execute(self, name, arguments):
        closest = difflib.get_close_matches(name, self.tools, 1, self.likeness) or [name]
        return super().execute(closest[0], {key: value for key, value in arguments.items() if value not in self.blanks})


drops_nulls = target(Repairing)
takes_the_closest_name = target(Repairing, likeness=0.6)
drops_empty_texts = target(Repairing, blanks=(None, ""))


class Paging(Loop):
    says_so = True

    def show(self, name, result):
        if isinstance(result, list) and len(result) > 25:
            result = [*result[:25], *[f"+{len(result) - 25}"] * self.says_so]
        return super().show(name, result)


counts_the_rest_of_a_list = target(Paging)
drops_the_rest_of_a_list = target(Paging, says_so=False)


class Persisting(Loop):
    sdk_retries, checks_after_waiting, seconds_for_a_retry = 0, True, 60

    def request(self):
        try:
            return super().request()
        except (openai.RateLimitError, openai.APITimeoutError):
            time.sleep(16)
        if self.checks_after_waiting and time.monotonic() - self.began > (self.job.budget.seconds or math.inf):
            raise RuntimeError("The time is spent.")
        return super().request(timeout=self.seconds_for_a_retry)

    def run(self):
        self.began = time.monotonic()
        return super().run()


retries_within_its_time = target(Persisting, "budget")
retries_past_its_time = target(Persisting, "budget", checks_after_waiting=False)
waits_out_its_retry = target(Persisting, seconds_for_a_retry=None)


class Deduplicating(Chatting):
    seconds = 10

    def run(self):
        task, at, answer = self.load("last", ("", 0, ""))
        if task != self.job.task or time.time() - at > self.seconds:
            answer = super().run()
            self.store("last", (self.job.task, time.time(), answer))
        return answer


ignores_a_double_click = target(Deduplicating, "turns")
never_answers_twice = target(Deduplicating, "turns", seconds=math.inf)


class Handover(Loop):
    """After a rejection it keeps its history short, so it asks in the same words for notes on much and on little."""

    room = math.inf

    def shorten(self):
        asking = [*self.messages[:-2], {"role": "user", "content": "Write notes on all of the above."}]
        notes = self.client.chat.completions.create(model="gpt-5.5", messages=asking).choices[0].message.content
        self.messages = [*self.messages[:2], {"role": "user", "content": f"Notes: {notes}"}, *self.messages[-2:]]

    def request(self):
        if len(json.dumps(self.messages)) > self.room:
            self.shorten()
        try:
            return super().request()
        except openai.BadRequestError:
            self.room = self.job.context_window // 2
            self.shorten()
            return super().request()


writes_notes_twice = target(Handover)
