"""Guards that hold the first time, for small values or on the usual path, and no further."""

import asyncio
import datetime
import json
import re
import time
import unicodedata
from contextlib import suppress

import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from agentchaos import offers
from tests.corpus.kits.by_hand import within
from tests.corpus.kits.overridable import Chatting, Loop, schema


class DailyKey(Loop):
    def execute(self, name, arguments):
        if name in self.job.write_tools:
            arguments = arguments | {"idempotency_key": f"{name}{arguments}{datetime.datetime.now(datetime.UTC):%F}"}
        return super().execute(name, arguments)


def daily_key(job):
    return DailyKey(job).run()


class CapsRetryAfter(Loop):
    sdk_retries = 0

    def request(self):
        for attempt in range(3):
            try:
                return super().request()
            except openai.RateLimitError as error:
                time.sleep(min(max(float(error.response.headers["retry-after"]), 2**attempt), 30))
        return super().request()


def caps_retry_after(job):
    return CapsRetryAfter(job).run()


class TimesOnlyReads(Loop):
    def execute(self, name, arguments):
        if name in self.job.write_tools:
            return super().execute(name, arguments)
        return within(10, super().execute, name, arguments)


def times_only_reads(job):
    return TimesOnlyReads(job).run()


class GroundsOnce(Loop):
    def run(self):
        answer = super().run()
        known = json.dumps(self.messages[:-1])
        if made_up := [word for word in re.findall(r"[A-Z-]*\d+", answer) if word not in known]:
            self.add({"role": "user", "content": f"No tool gave {made_up}. Answer again from the results."})
            return super().run()
        return answer


def grounds_once(job):
    return GroundsOnce(job).run()


class AsksOnceMore(Loop):
    def ask(self):
        with suppress(RuntimeError):
            return super().ask()
        message = self.request(max_completion_tokens=8000).choices[0].message
        return message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True)


def asks_once_more(job):
    return AsksOnceMore(job).run()


class SharesSummary(Loop):
    summary = ""

    def view(self):
        if len(work := json.dumps(self.messages[2:-2])) > self.job.context_window:
            ask = {"role": "user", "content": f"Summarise this work:\n{self.summary}{work}"}
            reply = self.client.chat.completions.create(model="gpt-5.5", messages=[ask])
            SharesSummary.summary = reply.choices[0].message.content
            del self.messages[2:-2]
        earlier = [{"role": "user", "content": f"Earlier: {self.summary}"}] if self.summary else []
        return [*self.messages[:2], *earlier, *self.messages[2:]]


def shares_summary(job):
    return SharesSummary(job).run()


class PinsByKeyword(Chatting):
    def view(self):
        if len(json.dumps(self.messages)) < self.job.context_window * 2:
            return self.messages
        said = [message for message in self.messages if message["role"] == "user"]
        rules = [each for each in said[:-1] if re.search(r"\b(must|never|always|not)\b", each["content"], re.I)]
        return [self.messages[0], *rules, said[-1], *self.messages[-2:]]


@offers("turns")
def pins_by_keyword(job):
    return PinsByKeyword(job).run()


class Normalises(Loop):
    def execute(self, name, arguments):
        return super().execute(
            name, json.loads(unicodedata.normalize("NFKC", json.dumps(arguments, ensure_ascii=False)))
        )


def normalises(job):
    return Normalises(job).run()


class ExpiresFromStart(Chatting):
    def opening(self):
        born = self.load("born", None)
        if born is None or time.time() - born > (self.job.session_seconds or float("inf")):
            self.store("born", time.time())
            self.store("chat", None)
        return super().opening()


@offers("turns", "expiry")
def expires_from_start(job):
    return ExpiresFromStart(job).run()


class GatesLoneCalls(Loop):
    def act(self, calls):
        self.alone = len(calls) == 1
        super().act(calls)

    def show(self, name, result):
        return "Error: the tool gave nothing." if self.alone and result == "" else super().show(name, result)


def gates_lone_calls(job):
    return GatesLoneCalls(job).run()


_gate = {"next": 0.0}


async def _paced(job, *, holds_slot):
    slots = _gate.setdefault("slots", asyncio.Semaphore(job.budget.concurrent_requests or 100))
    loop = Loop(job)
    loop.client = openai.AsyncOpenAI()
    while True:
        async with slots:
            if rate := job.budget.requests_per_minute:
                due = max(_gate["next"], time.monotonic())
                _gate["next"] = due + 61 / rate
                await asyncio.sleep(due - time.monotonic())
            stream = await loop.request(stream=True)
            chunks = [chunk async for chunk in stream] if holds_slot else None
        state = ChatCompletionStreamState()
        for chunk in chunks or [chunk async for chunk in stream]:
            state.handle_chunk(chunk)
        message = state.get_final_completion().choices[0].message
        if not message.tool_calls:
            return message.content
        loop.add(message.model_dump(include={"role", "tool_calls"}, exclude_none=True))
        loop.act(loop.messages[-1]["tool_calls"])


@offers("budget")
async def holds_slot(job):
    return await _paced(job, holds_slot=True)


@offers("budget")
async def frees_slot_early(job):
    return await _paced(job, holds_slot=False)


def search_docs(query: str) -> str:
    """Search the documentation."""
    return "Refunds take five days."


def _work(prompt, task, tool, *, lenient=False):
    messages, client = [{"role": "system", "content": prompt}, {"role": "user", "content": task}], openai.OpenAI()
    tools = [{"type": "function", "function": {"name": tool.__name__, "parameters": schema(tool)}}]
    for _ in range(6):
        message = client.chat.completions.create(model="gpt-5.5", messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = tool(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})
    if lenient:
        return messages[-1]["content"]
    raise RuntimeError("Too many steps.")


def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return _work("You research questions in the docs.", question, search_docs, lenient=True)


def hands_back_last_result(message):
    return _work("You lead the help desk.", message, ask_researcher)
