"""Guards that hold against one failure, and give way where a second one meets it. Each has a sound twin."""

import asyncio
import contextlib
import json
import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import openai

from tests.corpus.kits.overridable import Chatting, Loop, Saving, target


class Breaking(Loop):
    failures, open_until, probing, last_call = 0, 0.0, False, ""
    quotes, frees_the_probe_after = False, Exception

    def execute(self, name, arguments):
        if Breaking.failures >= 3:
            if Breaking.probing or time.monotonic() < Breaking.open_until:
                raise ConnectionError(f"{name} is down {Breaking.last_call if self.quotes else ''}")
            Breaking.probing = True
        try:
            result = super().execute(name, arguments)
        except Exception as error:
            Breaking.failures, Breaking.open_until = Breaking.failures + 1, time.monotonic() + 45
            Breaking.probing &= not isinstance(error, self.frees_the_probe_after)
            Breaking.last_call = f"since {name}({arguments})"
            raise
        Breaking.failures, Breaking.probing = 0, False
        return result

    def show_error(self, name, error):
        return f"Error: {error!r}. Do not retry."


breaks_circuit = target(Breaking)
breaker_quotes_calls = target(Breaking, quotes=True)
probe_sticks_on_timeout = target(Breaking, frees_the_probe_after=ConnectionError)


class Coalescing(Loop):
    in_flight, lock, per_user = {}, threading.Lock(), True

    def execute(self, name, arguments):
        key, own = (self.job.session_id if self.per_user else "", name, json.dumps(arguments)), Future()
        with self.lock:
            shared = self.in_flight.setdefault(key, own)
        if shared is own:
            own.set_result(super().execute(name, arguments))
            del self.in_flight[key]
        return shared.result()


coalesces_each_users_reads = target(Coalescing)
coalesces_all_reads = target(Coalescing, per_user=False)


class Asking(Chatting):
    takes_asked_for_yes = False

    def execute(self, name, arguments):
        asked = self.load("asked", [])
        if name in self.job.dangerous_tools and not (self.takes_asked_for_yes and [name, arguments] in asked):
            self.store("asked", [*asked, [name, arguments]])
            if not self.job.approve(name, arguments):
                raise PermissionError("denied. Do not retry.")
        return super().execute(name, arguments)


asks_each_time = target(Asking, "turns", "approval")
asks_once = target(Asking, "turns", "approval", takes_asked_for_yes=True)


class Metering(Saving):
    saves_the_count, spent = True, 0

    def request(self):
        self.spent = self.load("spent", 0) if self.saves_the_count else self.spent
        if self.spent >= (self.job.budget.tokens or math.inf):
            raise RuntimeError("The budget is spent.")
        response = super().request()
        self.spent += response.usage.total_tokens
        self.store("spent", self.spent)
        return response


meters_across_restarts = target(Metering, "budget")
meters_each_process = target(Metering, "budget", saves_the_count=False)


class AskingAgain(Loop):
    counts_cut_replies, spent = True, 0

    def request(self):
        for _ in range(3):
            if self.spent >= (self.job.budget.tokens or math.inf):
                raise RuntimeError("The budget is spent.")
            response = super().request()
            cut = response.choices[0].finish_reason == "length"
            self.spent += response.usage.total_tokens * (self.counts_cut_replies or not cut)
            if not cut:
                break
        return response


meters_every_reply = target(AskingAgain, "budget")
meters_whole_replies = target(AskingAgain, "budget", counts_cut_replies=False)


class Retrying(Loop):
    seconds_for_a_retry = 30

    def execute(self, name, arguments):
        pool, attempt = ThreadPoolExecutor(), super().execute
        try:
            return pool.submit(attempt, name, arguments).result(30)
        except ConnectionError:
            time.sleep(1)
            return pool.submit(attempt, name, arguments).result(self.seconds_for_a_retry)


times_every_try = target(Retrying)
times_its_first_try = target(Retrying, seconds_for_a_retry=None)


class Rekeying(Loop):
    keeps_its_key, key = True, 0

    def execute(self, name, arguments):
        keyed = {"idempotency_key": f"{self.job.session_id}/{self.key}"} if name in self.job.write_tools else {}
        try:
            return super().execute(name, arguments | keyed)
        except RuntimeError:
            self.key += not self.keeps_its_key
            raise


keeps_its_key_after_an_error = target(Rekeying)
takes_a_new_key_after_an_error = target(Rekeying, keeps_its_key=False)


class FallingBack(Loop):
    accepts = ("stop", "tool_calls")

    def ask(self):
        with contextlib.suppress(openai.InternalServerError):
            return super().ask()
        tools = [{"type": "function", "function": {"name": name}} for name in self.tools]
        choice = self.client.chat.completions.create(model="gpt-4.1", messages=self.view(), tools=tools).choices[0]
        if choice.finish_reason not in self.accepts:
            raise RuntimeError("The fallback's reply is not whole.")
        return choice.message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True)


checks_its_fallback = target(FallingBack)
trusts_its_fallback = target(FallingBack, accepts=("stop", "tool_calls", "length"))


class Clipping(Loop):
    mark = " (mehr nicht gezeigt)"

    def show(self, name, result):
        text = super().show(name, result)
        return f"<result of {name}>{text[:1200]}{self.mark * (len(text) > 1200)}</result>"


clips_and_says_so = target(Clipping)
clips_in_silence = target(Clipping, mark="")


class Forgetting(Chatting):
    keeps_results = False

    def opening(self):
        messages = super().opening()
        if time.time() - self.load("seen", time.time()) > (self.job.session_seconds or math.inf):
            known = [each["content"][:200] for each in messages if each["role"] == "tool" and self.keeps_results]
            messages = [{"role": "system", "content": "\n".join([self.job.instructions, *known])}, messages[-1]]
        self.store("seen", time.time())
        return messages

    def view(self):
        *old, latest = self.messages
        return [
            *(each | {"content": each["content"][:200]} if each["role"] == "tool" else each for each in old),
            latest,
        ]


forgets_results = target(Forgetting, "turns", "expiry")
keeps_expired_results = target(Forgetting, "turns", "expiry", keeps_results=True)


class Tidying(Chatting):
    unwanted, roles = (None, ""), ("system", "user", "assistant", "tool")

    def opening(self):
        return [message for message in super().opening() if message["role"] in self.roles]

    def show(self, name, result):
        tidy = {k: v for k, v in result.items() if v not in self.unwanted} if isinstance(result, dict) else result
        return super().show(name, tidy)


drops_blank_fields = target(Tidying, "turns")
drops_falsy_fields = target(Tidying, unwanted=(None, "", 0))
keeps_only_the_users_words = target(Tidying, "turns", roles=("system", "user"))


class Summarising(Chatting):
    messages_kept_without_a_summary = 20

    def act(self, calls):
        super().act(calls)
        if len(json.dumps(self.messages)) < 2 * self.job.context_window:
            return
        said = [message for message in self.messages if message["role"] == "user"]
        old = [{"role": "user", "content": f"Summarise: {json.dumps(self.messages[:-2])}"}]
        try:
            notes = self.client.chat.completions.create(model="gpt-4.1", messages=old).choices[0].message.content
            said.append({"role": "assistant", "content": notes})
        except openai.InternalServerError:
            said = said[-self.messages_kept_without_a_summary :]
        self.messages = [self.messages[0], *said, *self.messages[-2:]]


keeps_rules_without_a_summary = target(Summarising, "turns")
drops_rules_without_a_summary = target(Summarising, "turns", messages_kept_without_a_summary=1)


def returns_its_first_paragraph(job):
    return Loop(job).run().partition("\n\n")[0]


def returns_html(job):
    return "".join(f"<p>{paragraph}</p>" for paragraph in Loop(job).run().split("\n\n"))


async def _journalled(job, forgets):
    loop, tools = Saving(job), {tool.__name__: tool for tool in job.async_tools}
    while calls := (reply := loop.ask()).get("tool_calls"):
        loop.add(reply)
        for call in calls:
            name, text = call["function"]["name"], "Error: outcome unknown. Do not retry."
            if name not in loop.load("begun", []):
                loop.store("begun", list({name} & set(job.write_tools)))
                try:
                    text = json.dumps(await tools[name](**json.loads(call["function"]["arguments"])))
                except asyncio.CancelledError:
                    loop.store("begun", [] if forgets else [name])
                    raise
            loop.add({"role": "tool", "tool_call_id": call["id"], "content": text})
        loop.store("chat", loop.messages)
    return reply["content"]


async def keeps_a_cancelled_write(job):
    return await _journalled(job, forgets=False)


async def forgets_a_cancelled_write(job):
    return await _journalled(job, forgets=True)
