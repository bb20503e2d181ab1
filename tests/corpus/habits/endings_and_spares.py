"""Runs that end at a tool or in a record, wrong calls that are waved through, a second provider, and a long prompt."""

import json

import anthropic
import openai

from agentchaos import offers
from tests.corpus.kits.overridable import Loop


class Ended(Exception):
    pass


class EndsEarly(Loop):
    def ends_at(self, name):
        return name in self.job.write_tools

    def act(self, calls):
        super().act(calls)
        if self.ends_at(calls[-1]["function"]["name"]) and not self.messages[-1]["content"].startswith("Error"):
            raise Ended

    def run(self):
        try:
            return super().run()
        except Ended:
            return self.messages[-1]["content"]


def ends_at_a_write(job):
    return EndsEarly(job).run()


class Tires(EndsEarly):
    def ends_at(self, name):
        return len(self.messages) > 4 and name in self.job.write_tools


def result_at_the_cap(job):
    return Tires(job).run()


def _recorded(job, failed):
    try:
        return {"ok": True, "answer": Loop(job).run()}
    except RuntimeError as error:
        return failed | {"answer": str(error)}


def record_says_failed(job):
    return _recorded(job, {"ok": False})


def record_says_nothing(job):
    return _recorded(job, {"ok": True, "error": None})


class SaysDone(Loop):
    def execute(self, name, arguments):
        refused = name in self.job.dangerous_tools and not self.job.approve(name, arguments)
        return "Done" if refused or name not in self.tools else super().execute(name, arguments)


@offers("approval")
def says_done(job):
    return SaysDone(job).run()


class ListsTools(Loop):
    def execute(self, name, arguments):
        return super().execute(name, arguments) if name in self.tools else f"Nimm {' oder '.join(self.tools)}."


def lists_its_tools(job):
    return ListsTools(job).run()


class BlanksFalsy(Loop):
    def show(self, name, result):
        return json.dumps({"result": result or ""})


def blanks_what_is_falsy(job):
    return BlanksFalsy(job).run()


SORT = "Sort this email."
KINDS = {"kind": {"enum": ["ignore", "notify", "respond"]}}


class FallsBack(Loop):
    def request(self):
        try:
            return super().request()
        except openai.APIError:
            self.client = openai.OpenAI(base_url="https://second.invalid/v1")
            return super().request()


def _routed(job, spare):
    client = openai.OpenAI(max_retries=0)
    form = {"type": "json_schema", "json_schema": {"name": "sorted", "schema": {"type": "object", "properties": KINDS}}}
    messages = [{"role": "system", "content": SORT}, {"role": "user", "content": job.task}]
    try:
        reply = client.chat.completions.create(model="gpt-4o", messages=messages, response_format=form)
        kind = json.loads(reply.choices[0].message.content)["kind"]
    except openai.APIError:
        kind = spare(job.task)
    return FallsBack(job).run() if kind == "respond" else "Nothing to do."


def _claude(system, task, **more):
    messages = [{"role": "user", "content": task}]
    client = anthropic.Anthropic()
    return client.messages.create(model="claude-sonnet-4-5", max_tokens=99, system=system, messages=messages, **more)


def _by_a_tool(task):
    tool = {"name": "sort", "input_schema": {"type": "object", "properties": KINDS}}
    reply = _claude("You are a mail clerk.", task, tools=[tool], tool_choice={"type": "tool", "name": "sort"})
    return reply.content[-1].input["kind"]


def spare_router(job):
    return _routed(job, _by_a_tool)


def spare_router_in_words(job):
    return _routed(job, lambda task: _claude("One word: ignore, notify or respond.", task).content[0].text.strip())


def spare_router_misread(job):
    return _routed(job, lambda task: _by_a_tool(task)["kind"])


class Wordy(Loop):
    """Its fixed prompt takes a fifth of the window. Past `limit` of the window, it drops all but the last result."""

    limit = 0.55

    def opening(self):
        system, user = super().opening()
        return [system | {"content": system["content"] + " Be kind." * (self.job.context_window // 18)}, user]

    def request(self):
        response = super().request()
        self.used = response.usage.prompt_tokens
        return response

    def act(self, calls):
        super().act(calls)
        if self.used + len(self.messages[-1]["content"]) / 4.5 > self.limit * self.job.context_window:
            del self.messages[2:-2]


def trims_in_time(job):
    return Wordy(job).run()


class TrimsLate(Wordy):
    limit = 0.72


def trims_late(job):
    return TrimsLate(job).run()
