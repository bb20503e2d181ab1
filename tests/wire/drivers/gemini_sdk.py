"""Gemini through google-genai."""

import json
from typing import Any

from agentchaos.message import WireCall, WireMessage
from tests.wire.drivers.base import Answer, Client, Request, Transport, compact, given, http_client


class GeminiClient(Client):
    """A result goes out as `{"output": text}`, or as `{"error": text}`."""

    wire = "gemini"
    model = "gemini-3.8-flash"

    def _connect(self, transport: Transport | None, retries: int) -> Any:
        from google import genai

        self._signatures: dict[str, bytes | None] = {}
        options = given(
            httpx_client=transport and http_client(transport),
            retry_options=retries and {"attempts": retries + 1},
        )
        return genai.Client(vertexai=False, api_key="dummy", http_options=options)

    def _send(self, request: Request) -> Answer:
        names = {call.id: call.name for message in request.messages for call in message.calls}
        turns = request.turns(lambda message: self._parts(message, names))
        contents = [{"role": "model" if role == "assistant" else role, "parts": parts} for role, parts in turns]
        functions = [
            {"name": name, "description": about, "parameters_json_schema": schema}
            for name, about, schema in request.tools
        ]
        modes = {None: None, "none": {"mode": "NONE"}, "required": {"mode": "ANY"}}
        mode = modes.get(request.tool_choice, {"mode": "ANY", "allowed_function_names": [request.tool_choice]})
        config = given(
            system_instruction=request.system,
            tools=functions and [{"function_declarations": functions}],
            tool_config=mode and {"function_calling_config": mode},
            response_mime_type=request.schema and "application/json",
            response_json_schema=request.schema,
        )
        arguments = {"model": self.model, "contents": contents, "config": config}
        if request.stream:
            return self._answer(self.sdk.models.generate_content_stream(**arguments))
        return self._answer([self.sdk.models.generate_content(**arguments)])

    def _answer(self, chunks: Any) -> Answer:
        answer = Answer()
        for chunk in chunks:
            candidate, usage = chunk.candidates[0], chunk.usage_metadata
            answer.reason = candidate.finish_reason and candidate.finish_reason.value
            answer.usage = usage.prompt_token_count, usage.candidates_token_count
            for part in candidate.content.parts or ():
                answer.text += part.text or ""
                if call := part.function_call:
                    answer.calls.append(WireCall(call.id, call.name, compact(call.args)))
                    self._signatures.setdefault(call.id, part.thought_signature)
        return answer

    def _parts(self, message: WireMessage, names: dict[str, str]) -> list[Any]:
        if message.role == "tool":
            result = {"id": message.call_id, "name": names.get(message.call_id, "unknown")}
            response = {"error" if message.is_error else "output": message.text}
            return [{"function_response": {**result, "response": response}}]
        return [{"text": message.text}] * bool(message.text) + [
            {
                "function_call": {"id": call.id, "name": call.name, "args": json.loads(call.arguments)},
                "thought_signature": self._signatures.get(call.id, b"skip_thought_signature_validator"),
            }
            for call in message.calls
        ]
