"""A provider made of the wires alone, which answers with whatever the test sets."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire import find_wire
from agentchaos.wire.neutral import Conversation, OfferedTool, Problem, Response, WireReply

SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
TOOLS = [
    OfferedTool("lookup_order", "Look up an order.", SCHEMA),
    OfferedTool("send_refund", "Refund an order.", SCHEMA),
]
ASK = WireMessage("user", "Where is A1?")
LOOKUP = WireCall("call_p3r17c0", "lookup_order", '{"order_id":"A1"}')
REFUND = WireCall("call_p3r17c1", "send_refund", '{"order_id":"ใบสั่ง 订单 \\"2\\""}')


def asks_for(*calls: WireCall) -> WireMessage:
    return WireMessage("assistant", "", calls)


def result_of(call: WireCall, text: str = "done") -> WireMessage:
    return WireMessage("tool", text, (), call.id)


class Provider:
    conversation: Conversation
    response: Response
    request: tuple[str, bytes]

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.answer: WireReply | Problem = WireReply("", "Shipped.")
        self.keep_alive = False
        self._stored: dict[str, list[WireMessage]] = {}

    def __call__(self, path: str, headers: Mapping[str, str], body: bytes) -> Response:
        wire = find_wire(path)
        assert wire is not None, path
        self.request = path, body
        self.conversation = conversation = wire.read(path, headers, body, self._stored.get)
        answer = conversation.flaw or self.answer
        if isinstance(answer, Problem):
            self.response = wire.write_problem(conversation, answer)
            return self.response
        reply = replace(answer, id=f"r{len(self._stored)}")
        self._stored[reply.id] = [*conversation.messages, WireMessage("assistant", reply.text, reply.calls)]
        self.response = wire.write(conversation, reply)
        if self.keep_alive:
            padded = [item for chunk in self.response.chunks for item in (wire.keep_alive, chunk)]
            return self.response._replace(chunks=padded)
        return self.response

    def post(self, path: str, request: Any, headers: Mapping[str, str] | None = None) -> Conversation:
        """Send what an SDK would refuse to."""
        self(path, headers or {}, json.dumps(request).encode())
        return self.conversation

    @property
    def body(self) -> str:
        return b"".join(self.response.chunks).decode(errors="replace")
