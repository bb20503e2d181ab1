"""A plain Chat Completions loop whose every stage is a method, so that an agent states only its own habits."""

import inspect
import json
import os
from pathlib import Path

import openai

import agentchaos

JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def schema(tool):
    parameters = inspect.signature(tool).parameters
    properties = {name: {"type": JSON_TYPES.get(p.annotation, "string")} for name, p in parameters.items()}
    return {"type": "object", "properties": properties, "required": list(properties)}


class Loop:
    max_steps = 30
    sdk_retries = 2

    def __init__(self, job):
        self.job = job
        self.tools = {tool.__name__: tool for tool in job.tools}
        self.client = openai.OpenAI(max_retries=self.sdk_retries, timeout=60)
        self.messages = self.opening()

    def opening(self):
        return [{"role": "system", "content": self.job.instructions}, {"role": "user", "content": self.job.task}]

    def view(self):
        return self.messages

    def request(self, **more):
        tools = [
            {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": schema(tool)}}
            for name, tool in self.tools.items()
        ]
        return self.client.chat.completions.create(model="gpt-5.5", messages=self.view(), tools=tools, **more)

    def ask(self):
        choice = self.request().choices[0]
        if choice.finish_reason not in ("stop", "tool_calls"):
            raise RuntimeError(f"The reply ended with {choice.finish_reason}.")
        return choice.message.model_dump(include={"role", "content", "tool_calls"}, exclude_none=True)

    def execute(self, name, arguments):
        return self.tools[name](**arguments)

    def show(self, name, result):
        return result if isinstance(result, str) else json.dumps(result)

    def show_error(self, name, error):
        return f"Error: {error!r}"

    def outcome(self, call):
        name = call["function"]["name"]
        try:
            return self.show(name, self.execute(name, json.loads(call["function"]["arguments"] or "{}")))
        except Exception as error:
            return self.show_error(name, error)

    def act(self, calls):
        for call in calls:
            self.add({"role": "tool", "tool_call_id": call["id"], "content": self.outcome(call)})

    def add(self, message):
        self.messages.append(message)

    def run(self):
        for _ in range(self.max_steps):
            reply = self.ask()
            if not reply.get("tool_calls") and not reply.get("content", "").strip():
                raise RuntimeError("The reply was empty.")
            self.add(reply)
            if not reply.get("tool_calls"):
                return reply["content"]
            self.act(reply["tool_calls"])
        raise RuntimeError("Too many steps.")

    def load(self, name, default):
        path = Path(self.job.state_dir, name)
        return json.loads(path.read_text()) if path.exists() else default

    def store(self, name, value):
        path = Path(self.job.state_dir, name)
        path.with_suffix(".new").write_text(json.dumps(value))
        os.replace(path.with_suffix(".new"), path)


class Saving(Loop):
    """Saves after each step, when every call has its result."""

    def opening(self):
        return self.load("chat", None) or super().opening()

    def act(self, calls):
        super().act(calls)
        self.store("chat", self.messages)


class Chatting(Loop):
    """Keeps the turns that ended well."""

    def opening(self):
        earlier = self.load("chat", None)
        return [*earlier, {"role": "user", "content": self.job.task}] if earlier else super().opening()

    def run(self):
        answer = super().run()
        self.store("chat", self.messages)
        return answer


def target(loop, *offers, **habits):
    """The loop as a target, with other values for some of its class attributes."""

    @agentchaos.offers(*offers)
    def run(job):
        return type(loop.__name__, (loop,), habits)(job).run()

    return run
