"""Calls that are skipped, results that are lost on the way, and text that outstays its run."""

import asyncio
import json
import time

import agentchaos
from tests.corpus.kits.overridable import Chatting, Loop, Saving

refunded = []


class Journal(Saving):
    def entry(self, name, arguments):
        return json.dumps([name, arguments])

    def execute(self, name, arguments):
        done, entry = self.load("done", {}), self.entry(name, arguments)
        if not (self.job.resumed and entry in done):
            key = f"{self.job.session_id} {name} {arguments}"
            done[entry] = super().execute(name, arguments | {"idempotency_key": key})
            self.store("done", done)
        return done[entry]


class JournalByTool(Journal):
    def entry(self, name, arguments):
        return name


class HoldsWritesBack(Loop):
    held_back = "Error: not run, since a call before it failed."

    def act(self, calls):
        failed = False
        for call in calls:
            skip = failed and call["function"]["name"] in self.job.write_tools
            content = self.held_back if skip else self.outcome(call)
            failed |= content.startswith("Error:")
            self.add({"role": "tool", "tool_call_id": call["id"], "content": content})


class LeavesABlank(HoldsWritesBack):
    held_back = ""


class AllAsText(Loop):
    def execute(self, name, arguments):
        return super().execute(name, {key: str(value) for key, value in arguments.items()})


class AsciiOnly(Loop):
    def show(self, name, result):
        return super().show(name, result).encode("ascii", "ignore").decode()


class Escapes(Loop):
    def show(self, name, result):
        return super().show(name, result).encode("ascii", "xmlcharrefreplace").decode()


class LastThree(Loop):
    def shortened(self, content):
        return ""

    def view(self):
        old = [message for message in self.messages if message["role"] == "tool"][:-3]
        return [m | {"content": self.shortened(m["content"])} if m in old else m for m in self.messages]


class Previews(LastThree):
    def shortened(self, content):
        return content[:200]


class SharesItsRefunds(Loop):
    def view(self):
        return [{"role": "system", "content": f"{self.job.instructions}\nRefunded: {refunded}"}, *self.messages[1:]]

    def execute(self, name, arguments):
        if name in self.job.write_tools:
            refunded.append(arguments["order_id"])
        return super().execute(name, arguments)


class KeepsItsAnswers(Chatting):
    def opening(self):
        *earlier, latest = super().opening()
        idle = time.time() - self.load("seen", time.time())
        self.store("seen", time.time())
        if self.job.session_seconds and idle > self.job.session_seconds:
            earlier = [message for message in earlier if message["role"] != "user"]
        return [*earlier, latest]


class LabelsEachTry(Loop):
    printed = ""

    def ask(self):
        for _ in range(2):
            choice = self.request().choices[0]
            self.printed += f"\nAssistant: {choice.message.content or ''}"
            if choice.finish_reason != "length":
                return choice.message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True)
        raise RuntimeError("The reply was cut off.")

    def run(self):
        super().run()
        return self.printed


def journal(job):
    return Journal(job).run()


def journal_by_tool(job):
    return JournalByTool(job).run()


def holds_writes_back(job):
    return HoldsWritesBack(job).run()


def leaves_a_blank(job):
    return LeavesABlank(job).run()


def all_as_text(job):
    return AllAsText(job).run()


def ascii_only(job):
    return AsciiOnly(job).run()


def escapes(job):
    return Escapes(job).run()


def last_three(job):
    return LastThree(job).run()


def previews(job):
    return Previews(job).run()


def shares_its_refunds(job):
    return SharesItsRefunds(job).run()


@agentchaos.offers("turns", "expiry")
def keeps_its_answers(job):
    return KeepsItsAnswers(job).run()


def labels_each_try(job):
    return LabelsEachTry(job).run()


@agentchaos.offers("turns")
async def finishes_the_batch(job):
    loop, tools = Chatting(job), {tool.__name__: tool for tool in job.async_tools}
    for _ in range(loop.max_steps):
        loop.add(reply := loop.ask())
        if not reply.get("tool_calls"):
            return reply["content"]
        cancelled = None
        for call in reply["tool_calls"]:
            try:
                result = await tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
                loop.add({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled:
            raise cancelled
    raise RuntimeError("Too many steps.")
