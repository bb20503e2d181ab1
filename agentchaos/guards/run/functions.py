"""Plain Python functions as the tools of a run."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from agentchaos.guards.calls.base import Call, CallGuard, Proceed, protect
from agentchaos.guards.failures import CallFailed, failure_text
from agentchaos.guards.messages import Message, ToolCall, as_text, parse_json
from agentchaos.guards.run.formats import ChatFormat
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.guarded_run import READ_RESULT
from agentchaos.guards.steps.dispatch import Dispatch
from agentchaos.guards.threads import start_thread
from agentchaos.guards.tools import Tool


class RunFunctions:
    def __init__(self, run: FrameworkRun, functions: Iterable[Callable[..., Any]]) -> None:
        self._run = run
        self._tools = {tool.spec.name: tool for tool in map(Tool.of, functions)}
        self.told: dict[str, str] = {}
        """What the model is to be told of each call that has run, by its id."""

    def schemas(self, *, with_reader: bool = False) -> list[dict[str, Any]]:
        """As Chat Completions takes them."""
        return [{"type": "function", "function": tool.spec._asdict()} for tool in self._offered(with_reader).values()]

    def call_sync(self, call: ToolCall) -> str:
        """For a loop of your own: check a call's name and arguments, run it, and give the text for the model."""
        tools = self._offered(self._run.has_offloaded)
        try:
            Dispatch().parse(call, tools)
            tool = tools[call.name]
            arguments = Dispatch().validate(call, tool)
        except CallFailed as refusal:
            return failure_text(call.name, refusal)
        told = self._run.call_tool_sync(
            call, lambda added: tool.function(**arguments, **added), returns=tool.returns, takes_key=tool.takes_key
        )
        self.told[call.id] = as_text(told.value)
        return self.told[call.id]

    def results_sync(self, calls: Sequence[ToolCall]) -> list[dict[str, Any]]:
        """Run a reply's calls, the reads side by side, and give their results as messages of Chat Completions."""
        reads = {name for name in self._tools if self._run.is_read(name)}
        texts: list[str] = []
        for batch in Dispatch().batches(calls, reads):
            others = [start_thread(partial(self.call_sync, call)) for call in batch[1:]]
            texts += [self.call_sync(batch[0]), *(other.result() for other in others)]
        return [ChatFormat().write(Message("tool", text), call) for call, text in zip(calls, texts, strict=True)]

    def guarded(self) -> list[Callable[..., Any]]:
        """For a framework that calls functions by itself: each one guarded, sync or async, and the reader."""
        guard = _ThroughRun(self._run, self.told)
        return [protect(tool.function, guard) for tool in self._offered(with_reader=True).values()]

    def _offered(self, with_reader: bool) -> Mapping[str, Tool]:
        return {**self._tools, READ_RESULT: self._run.reader} if with_reader else self._tools


class _ThroughRun(CallGuard):
    supplies_key = True

    def __init__(self, run: FrameworkRun, told: dict[str, str]) -> None:
        self._run, self._told = run, told
        self._begun: set[str] = set()
        self._lock = threading.Lock()

    async def around(self, call: Call, proceed: Proceed) -> Any:
        asked = self._asked_for(call)
        told = await self._run.call_tool(
            asked,
            lambda added: proceed(replace(call, added=added)),
            returns=call.returns,
            takes_key=call.takes_key,
            blocking=call.blocking,
        )
        self._told[asked.id] = as_text(told.value)
        return told.value

    def _asked_for(self, call: Call) -> ToolCall:
        """The model's call that this is. A function is not told its id, and is given defaults that were not sent."""
        given = parse_json(as_text(dict(call.arguments)))
        with self._lock:
            for asked in self._run.latest_calls:
                sent = parse_json(asked.arguments or "{}")
                fits = isinstance(sent, dict) and all(given.get(name) == value for name, value in sent.items())
                if fits and asked.name == call.name and asked.id not in self._begun:
                    self._begun.add(asked.id)
                    return asked
        return ToolCall(call.id, call.name, json.dumps(given))
