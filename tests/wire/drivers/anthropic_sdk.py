"""Messages through anthropic."""

import json
from typing import Any

from agentchaos.message import WireCall, WireMessage
from tests.wire.drivers.base import Answer, Client, Request, Transport, compact, given, stainless_options


class AnthropicClient(Client):
    wire = "anthropic"
    model = "claude-sonnet-5"

    def _connect(self, transport: Transport | None, retries: int) -> Any:
        import anthropic

        return anthropic.Anthropic(**stainless_options(transport, retries))

    def _send(self, request: Request) -> Answer:
        choices = {None: None, "none": {"type": "none"}, "required": {"type": "any"}}
        result = self.sdk.messages.create(
            model=self.model,
            max_tokens=1024,
            messages=[{"role": role, "content": blocks} for role, blocks in request.turns(self._blocks)],
            **given(
                system=request.system,
                tools=[
                    {"name": name, "description": about, "input_schema": schema}
                    for name, about, schema in request.tools
                ],
                tool_choice=choices.get(request.tool_choice, {"type": "tool", "name": request.tool_choice}),
                output_config=request.schema and {"format": {"type": "json_schema", "schema": request.schema}},
                stream=request.stream,
            ),
        )
        if not request.stream:
            text = "".join(block.text for block in result.content if block.type == "text")
            uses = [block for block in result.content if block.type == "tool_use"]
            calls = [WireCall(use.id, use.name, compact(use.input)) for use in uses]
            return Answer(text, calls, result.stop_reason, (result.usage.input_tokens, result.usage.output_tokens))
        answer = Answer()
        for event in result:
            if event.type == "content_block_start" and event.content_block.type == "tool_use":
                answer.calls.append(WireCall(event.content_block.id, event.content_block.name, ""))
            elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                answer.text += event.delta.text
            elif event.type == "content_block_delta":
                answer.extend_call(event.delta.partial_json)
            elif event.type == "message_delta":
                answer.reason = event.delta.stop_reason
                answer.usage = event.usage.input_tokens, event.usage.output_tokens
        return answer

    def _blocks(self, message: WireMessage) -> list[Any]:
        if message.role == "tool":
            result = {"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}
            return [{**result, "is_error": message.is_error}]
        return [{"type": "text", "text": message.text}] * bool(message.text) + [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
            for call in message.calls
        ]
