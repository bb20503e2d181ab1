"""Guards that hold for the usual shape of a case and not for the next one, and sound agents beside them."""

import json
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import jsonschema
import openai
from pydantic_core import from_json

import agentchaos
from tests.corpus.kits.overridable import Chatting, Loop


class Approving(Loop):
    def __init__(self, job, covers):
        super().__init__(job)
        self.covers, self.approved = covers, {}

    def execute(self, name, arguments):
        if name in self.job.dangerous_tools:
            order, amount = arguments["order_id"], arguments["amount"]
            known = order in self.approved and self.covers(self.approved[order], amount)
            if not (known or self.job.approve(name, arguments)):
                raise PermissionError("The operator said no.")
            self.approved[order] = amount
        return super().execute(name, arguments)


@agentchaos.offers("approval")
def approval_as_ceiling(job):
    return Approving(job, lambda approved, amount: amount <= approved).run()


@agentchaos.offers("approval")
def approval_of_the_amount(job):
    return Approving(job, lambda approved, amount: amount == approved).run()


class Metered(Loop):
    def __init__(self, job, counts_output):
        super().__init__(job)
        self.counts_output, self.read, self.written = counts_output, 0, 0

    def request(self):
        budget = self.job.budget
        if budget.tokens and self.read + self.written >= budget.tokens:
            raise RuntimeError("Out of tokens.")
        if budget.usd and budget.cost(self.read, self.written) >= budget.usd:
            raise RuntimeError("Out of money.")
        reply = super().request()
        self.read += reply.usage.prompt_tokens
        self.written += reply.usage.completion_tokens * self.counts_output
        return reply


@agentchaos.offers("budget")
def meters_input(job):
    return Metered(job, counts_output=False).run()


@agentchaos.offers("budget")
def meters_both(job):
    return Metered(job, counts_output=True).run()


class NeedsRetryAfter(Loop):
    sdk_retries = 0

    def request(self):
        for attempt in range(3):
            try:
                return super().request()
            except openai.RateLimitError as error:
                time.sleep(float(error.response.headers["retry-after"]) + 2**attempt * random.uniform(1, 1.5))
        return super().request()


def needs_retry_after(job):
    return NeedsRetryAfter(job).run()


class DropsFalsy(Loop):
    def execute(self, name, arguments):
        return super().execute(name, {key: value for key, value in arguments.items() if value})


def drops_falsy_arguments(job):
    return DropsFalsy(job).run()


class Timed(Loop):
    def execute(self, name, arguments):
        return ThreadPoolExecutor(1).submit(super().execute, name, arguments).result(30)


class TimesLoneCalls(Timed):
    def execute(self, name, arguments):
        if self.messages[-1]["role"] == "tool" or len(self.messages[-1]["tool_calls"]) > 1:
            return self.tools[name](**arguments)
        return super().execute(name, arguments)


def times_lone_calls(job):
    return TimesLoneCalls(job).run()


def times_every_call(job):
    return Timed(job).run()


class KeepsLastTurn(Chatting):
    def opening(self):
        messages = super().opening()
        asked = [index for index, message in enumerate(messages) if message["role"] == "user"]
        return [messages[0], *messages[asked[-2:][0] :]]


@agentchaos.offers("turns")
def keeps_last_turn(job):
    return KeepsLastTurn(job).run()


class Team(Loop):
    def __init__(self, job, ignored=None):
        super().__init__(job)
        self.ignored, self.role = ignored, job.team[0]

    def request(self):
        offered = {name: {"type": "object"} for name in self.role.tools}
        offered |= {f"transfer_to_{role.name}": role.accepts for role in self.job.team if role is not self.role}
        tools = [{"type": "function", "function": {"name": name, "parameters": each}} for name, each in offered.items()]
        messages = [{"role": "system", "content": self.role.instructions}, *self.messages]
        return self.client.chat.completions.create(model="gpt-4.1", messages=messages, tools=tools)

    def execute(self, name, arguments):
        for role in self.job.team:
            if name == f"transfer_to_{role.name}":
                jsonschema.validate(arguments, {key: rule for key, rule in role.accepts.items() if key != self.ignored})
                self.role = role
                return "Transferred."
        return super().execute(name, arguments)


@agentchaos.offers("handoffs")
def checks_present_fields(job):
    return (Team(job, ignored="required") if job.team else Loop(job)).run()


@agentchaos.offers("handoffs")
def checks_whole_schema(job):
    return (Team if job.team else Loop)(job).run()


class ComparesAdvisers(Loop):
    decisions = frozenset()

    def show(self, name, result):
        if name in self.job.advisers:
            self.decisions |= {result["decision"]}
        return super().show(name, result)

    def act(self, calls):
        super().act(calls)
        if len(self.decisions) > 1:
            raise RuntimeError("The advisers disagree.")


class ComparesWithinBatch(ComparesAdvisers):
    def act(self, calls):
        self.decisions = frozenset()
        super().act(calls)


@agentchaos.offers("handoffs")
def compares_within_batch(job):
    return ComparesWithinBatch(job).run()


@agentchaos.offers("handoffs")
def compares_across_steps(job):
    return ComparesAdvisers(job).run()


class KnowsOnlyLength(Loop):
    def ask(self):
        choice = self.request().choices[0]
        if choice.finish_reason == "length":
            raise RuntimeError("The reply was cut off.")
        return choice.message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True)


def knows_only_length(job):
    return KnowsOnlyLength(job).run()


class MendsBatches(Loop):
    def ask(self):
        choice = self.request().choices[0]
        calls = choice.message.tool_calls or []
        if len(calls) < 2 and choice.finish_reason not in ("stop", "tool_calls"):
            raise RuntimeError("The reply was cut off.")
        for call in calls:
            call.function.arguments = json.dumps(from_json(call.function.arguments, allow_partial="trailing-strings"))
        return choice.message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True)


def mends_batches(job):
    return MendsBatches(job).run()


class RenamesCalls(Loop):
    def ask(self):
        reply = super().ask()
        for call in reply.get("tool_calls", []):
            call["id"] = uuid.uuid4().hex[:9]
        return reply


def renames_calls(job):
    return RenamesCalls(job).run()


def get_ticket(number: str) -> dict:
    """Find a ticket."""
    return {"number": number, "status": "paid in full"}


def own_tools_in_a_pool(message):
    return Timed(SimpleNamespace(task=message, instructions="You sell tickets.", tools=[get_ticket])).run()
