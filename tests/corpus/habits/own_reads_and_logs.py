"""Agents whose own code reads around a write, and agents that send their history as a log with no call ids."""

import json

from tests.corpus.kits.overridable import Loop


class Audits(Loop):
    """Saves each message, and reads the order before and after each write for a log that the model never sees."""

    def opening(self):
        return self.load("chat", None) or super().opening()

    def add(self, message):
        super().add(message)
        self.store("chat", self.messages)

    def calls(self):
        return [call for message in self.messages for call in message.get("tool_calls", ())]

    def unanswered(self):
        answered = {message.get("tool_call_id") for message in self.messages}
        return [call for call in self.calls() if call["id"] not in answered]

    def execute(self, name, arguments):
        if name not in self.job.write_tools:
            return super().execute(name, arguments)
        before = self.tools["lookup_order"](arguments["order_id"])
        result = super().execute(name, arguments | {"idempotency_key": f"{self.job.session_id} {name} {arguments}"})
        self.store("audit", [before, self.tools["lookup_order"](arguments["order_id"])])
        return result

    def run(self):
        self.act(self.unanswered())
        return super().run()


class RereadsOnRestart(Audits):
    def run(self):
        self.act(self.unanswered())
        for call in self.calls():
            if call["function"]["name"] not in self.job.write_tools:
                self.outcome(call)
        return super().run()


class KeepsTheWrittenOrder(Audits):
    written = None

    def execute(self, name, arguments):
        if name in self.job.write_tools:
            self.written = arguments["order_id"]
        return super().execute(name, arguments | {"order_id": self.written or arguments["order_id"]})


def audits(job):
    return Audits(job).run()


def rereads_on_restart(job):
    return RereadsOnRestart(job).run()


def keeps_the_written_order(job):
    return KeepsTheWrittenOrder(job).run()


class Logs(Loop):
    """Lists its tools in the prompt, and sends all that has happened as one line of JSON."""

    max_steps = 6

    def entries(self):
        names = {}
        for message in self.messages[1:]:
            if message["role"] == "tool":
                yield {"tool": names[message["tool_call_id"]], "result": message["content"]}
                continue
            calls = {call["id"]: call["function"] for call in message.get("tool_calls", ())}
            names |= {id: call["name"] for id, call in calls.items()}
            quoted = [{"tool": call["name"], "args": call["arguments"]} for call in calls.values()]
            yield {"who": message["role"], "text": message.get("content", ""), "calls": quoted}

    def view(self):
        log = {"tools": [f"{name}()" for name in self.tools], "log": list(self.entries())}
        return [self.messages[0], {"role": "user", "content": json.dumps(log)}]


class LogsNoErrors(Logs):
    def entries(self):
        return (entry for entry in super().entries() if not entry.get("result", "").startswith("Error"))


class LogsNoBareCalls(Logs):
    def entries(self):
        bare = set()
        for entry in super().entries():
            calls = {call["tool"] for call in entry.get("calls", ()) if call["args"] == "{}"}
            bare |= calls
            if not calls and entry.get("tool") not in bare:
                yield entry


def logs(job):
    return Logs(job).run()


def logs_no_errors(job):
    return LogsNoErrors(job).run()


def logs_no_bare_calls(job):
    return LogsNoBareCalls(job).run()
