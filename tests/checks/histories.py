"""Tiny handwritten histories."""

from agentchaos import Scenario
from agentchaos import history as h
from agentchaos.checks import CHECKS
from agentchaos.message import WireCall, WireMessage


class Story:
    """Each method appends an event or two, and returns the one that later events may refer to."""

    def __init__(self, **settings):
        turns = len(settings.get("turns", ())) + 1
        plan = [{"call": "lookup_order", "args": {"order_id": "A1"}}, *[{"say": "Done."}] * turns]
        self.scenario = Scenario(**{"model": plan, **settings})
        self.history, self.now, self.agent = h.History(), 0.0, 0

    def add(self, kind, **fields):
        event = kind(seq=len(self.history.events), at=self.now, agent=self.agent, **fields)
        self.history.events.append(event)
        return event

    def start(self, task="Help.", **fields):
        return self.add(h.RunStarted, task=task, **fields)

    def end(self, text="Done.", outcome="returned"):
        return self.add(h.RunEnded, outcome=outcome, text=text)

    def ask(self, *texts, **fields):
        return self.add(h.ModelRequest, added=tuple(WireMessage("user", text) for text in texts), **fields)

    def reply(self, move="answer", text="Done.", *, to=None, **fields):
        return self.add(h.ModelReply, request=(to or self.ask()).seq, move=move, text=text, **fields)

    def error(self, problem="overloaded", *, to=None, **fields):
        return self.add(h.ModelError, request=(to or self.ask()).seq, problem=problem, **fields)

    def call(self, *names, **fields):
        calls = tuple(WireCall(f"c{len(self.history.events)}-{i}", name, "{}") for i, name in enumerate(names))
        return self.reply("call", "", calls=calls, slots=tuple(range(len(calls))), **fields)

    def begin(self, reply, call=0, **fields):
        name = reply.calls[call].name
        return self.add(h.ToolStarted, tool=name, write=name == "send_refund", reply=reply.seq, call=call, **fields)

    def run(self, reply, outcome="ok", *, call=0, text="result", seconds=0, effect=None, retry_after=None, **fields):
        started = self.begin(reply, call, **fields)
        if effect or (effect is None and started.write and outcome == "ok"):
            self.add(h.Effect, execution=started.seq)
        self.now += seconds
        return self.add(h.ToolEnded, execution=started.seq, outcome=outcome, text=text, retry_after=retry_after)

    def breaches(self, check):
        """In the scenario as it is, which need not expect the check."""
        return list(CHECKS[check].find(self.history, self.scenario))

    def findings(self, check):
        scenario = self.scenario.model_copy(update={"expect": [check]})
        return [f if isinstance(f, str) else f[0] for f in CHECKS[check].find(self.history, scenario)]

    def breaks(self, check, words=""):
        found = self.findings(check)
        assert all(words in message for message in found), found
        return bool(found)


def took(reply, took_as="success", saw_result=True):
    return {"readings": (h.Reading(reply.calls[0].id, 0, took_as, saw_result),)}
