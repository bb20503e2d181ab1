"""Converse through boto3."""

import io
import json
from typing import Any
from urllib.parse import urlsplit

from agentchaos.message import WireCall, WireMessage
from tests.wire.drivers.base import (
    Answer,
    Client,
    Request,
    Transport,
    compact,
    given,
)


class BedrockClient(Client):
    """Converse has no way to say `tool_choice="none"`."""

    wire = "bedrock"
    model = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"

    def _connect(self, transport: Transport | None, retries: int) -> Any:
        import boto3
        import urllib3
        from botocore.awsrequest import AWSResponse
        from botocore.config import Config

        # With all of these explicit, botocore has no reason to ask a metadata service.
        session = boto3.Session(aws_access_key_id="dummy", aws_secret_access_key="dummy", region_name="us-east-1")
        config = Config(defaults_mode="standard", retries={"total_max_attempts": retries + 1})
        sdk = session.client("bedrock-runtime", config=config)
        if transport:

            def handle(request: Any, **_: Any) -> AWSResponse:
                response = transport(urlsplit(request.url).path, request.headers, request.body)
                raw = urllib3.HTTPResponse(io.BytesIO(b"".join(response.chunks)), preload_content=False)
                return AWSResponse(request.url, response.status, response.headers, raw)

            sdk.meta.events.register("before-send", handle)
        return sdk

    def _send(self, request: Request) -> Answer:
        specs = [
            {"toolSpec": {"name": name, "description": about, "inputSchema": {"json": schema}}}
            for name, about, schema in request.tools
        ]
        choices = {None: None, "none": None, "required": {"any": {}}}
        choice = choices.get(request.tool_choice, {"tool": {"name": request.tool_choice}})
        structure = {"jsonSchema": {"schema": compact(request.schema)}}
        result = (self.sdk.converse_stream if request.stream else self.sdk.converse)(
            modelId=self.model,
            messages=[{"role": role, "content": blocks} for role, blocks in request.turns(self._blocks)],
            **given(
                system=request.system and [{"text": request.system}],
                toolConfig=specs and given(tools=specs, toolChoice=choice),
                outputConfig=request.schema and {"textFormat": {"type": "json_schema", "structure": structure}},
            ),
        )
        answer = Answer()
        if not request.stream:
            for block in result["output"]["message"]["content"]:
                answer.text += block.get("text", "")
                if use := block.get("toolUse"):
                    answer.calls.append(WireCall(use["toolUseId"], use["name"], compact(use["input"])))
        for event in [body for item in result["stream"] for body in item.values()] if request.stream else [result]:
            if use := event.get("start", {}).get("toolUse"):
                answer.calls.append(WireCall(use["toolUseId"], use["name"], ""))
            answer.text += event.get("delta", {}).get("text", "")
            if use := event.get("delta", {}).get("toolUse"):
                answer.extend_call(use["input"])
            answer.reason = event.get("stopReason", answer.reason)
            if usage := event.get("usage"):
                answer.usage = usage["inputTokens"], usage["outputTokens"]
        return answer

    def _blocks(self, message: WireMessage) -> list[Any]:
        if message.role == "tool":
            result = {"toolUseId": message.call_id, "content": [{"text": message.text}]}
            return [{"toolResult": {**result, "status": "error" if message.is_error else "success"}}]
        return [{"text": message.text}] * bool(message.text) + [
            {"toolUse": {"toolUseId": call.id, "name": call.name, "input": json.loads(call.arguments)}}
            for call in message.calls
        ]
