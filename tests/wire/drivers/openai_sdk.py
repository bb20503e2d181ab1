"""Chat Completions and Responses through openai."""

from typing import Any

from agentchaos.message import WireCall, WireMessage
from tests.wire.drivers.base import Answer, Client, Request, Transport, given, stainless_options


class _OpenAIClient(Client):
    model = "gpt-4o"

    def _connect(self, transport: Transport | None, retries: int) -> Any:
        import openai

        return openai.OpenAI(**stainless_options(transport, retries))


class ChatClient(_OpenAIClient):
    wire = "openai-chat"

    def _send(self, request: Request) -> Answer:
        choice: Any = request.tool_choice
        if choice not in (None, "none", "required"):
            choice = {"type": "function", "function": {"name": choice}}
        output = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
        result = self.sdk.chat.completions.create(
            model=self.model,
            messages=[self._message(message) for message in request.messages],
            **given(
                tools=[{"type": "function", "function": tool._asdict()} for tool in request.tools],
                tool_choice=choice,
                response_format=request.schema and output,
                stream=request.stream,
                stream_options=request.stream and {"include_usage": True},
            ),
        )
        answer, refused = Answer(), False
        for chunk in result if request.stream else [result]:
            if chunk.usage:
                answer.usage = chunk.usage.prompt_tokens, chunk.usage.completion_tokens
            for choice in chunk.choices:
                part = choice.delta if request.stream else choice.message
                answer.text += part.content or part.refusal or ""
                refused = refused or bool(part.refusal)
                answer.reason = choice.finish_reason and ("refusal" if refused else choice.finish_reason)
                for call in part.tool_calls or ():
                    if call.id:
                        answer.calls.append(WireCall(call.id, call.function.name, ""))
                    answer.extend_call(call.function.arguments)
        return answer

    def _message(self, message: WireMessage) -> dict[str, Any]:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
        return {
            "role": message.role,
            "content": message.text,
            **given(tool_calls=calls, tool_call_id=message.call_id),
        }


class ResponsesClient(_OpenAIClient):
    wire = "openai-responses"

    def _send(self, request: Request) -> Answer:
        choice: Any = request.tool_choice
        if choice not in (None, "none", "required"):
            choice = {"type": "function", "name": choice}
        result = self.sdk.responses.create(
            model=self.model,
            input=[item for message in request.messages for item in self._items(message)],
            **given(
                instructions=request.system,
                tools=[{"type": "function", "strict": False, **tool._asdict()} for tool in request.tools],
                tool_choice=choice,
                text=request.schema and {"format": {"type": "json_schema", "name": "answer", "schema": request.schema}},
                stream=request.stream,
            ),
        )
        answer = Answer()
        if not request.stream:
            for item in result.output:
                if item.type == "function_call":
                    answer.calls.append(WireCall(item.call_id, item.name, item.arguments))
                else:
                    answer.text += "".join(getattr(part, "refusal", "") or part.text for part in item.content)
            self._close(answer, result)
            return answer
        for event in result:
            if event.type in ("response.output_text.delta", "response.refusal.delta"):
                answer.text += event.delta
            elif event.type == "response.output_item.added" and event.item.type == "function_call":
                answer.calls.append(WireCall(event.item.call_id, event.item.name, event.item.arguments))
            elif event.type == "response.function_call_arguments.delta":
                answer.extend_call(event.delta)
            elif event.type in ("response.completed", "response.incomplete"):
                self._close(answer, event.response)
        return answer

    def _close(self, answer: Answer, response: Any) -> None:
        answer.reason = response.incomplete_details.reason if response.incomplete_details else response.status
        if any(part.type == "refusal" for item in response.output for part in getattr(item, "content", ())):
            answer.reason = "refusal"
        answer.usage = response.usage.input_tokens, response.usage.output_tokens

    def _items(self, message: WireMessage) -> list[dict[str, Any]]:
        if message.role == "tool":
            return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
        speaks = message.role != "system" and (message.text or not message.calls)
        return [{"role": message.role, "content": message.text}] * bool(speaks) + [
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
            for call in message.calls
        ]
