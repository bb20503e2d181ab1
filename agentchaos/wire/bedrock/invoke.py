"""Claude through Bedrock's InvokeModel: Anthropic's bodies, in Bedrock's paths, errors and frames."""

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import unquote

from agentchaos.wire.anthropic.messages import AnthropicWire
from agentchaos.wire.bedrock.shared import error_frame, error_response, event_frame, frame_stream
from agentchaos.wire.neutral import Conversation, Problem, Recall, Response, WireReply
from agentchaos.wire.reading import Json

_PATH = re.compile(r"/model/(.+)/invoke(-with-response-stream)?$")


class InvokeWire(AnthropicWire):
    name = "bedrock-invoke"
    keep_alive = b""

    def serves(self, path: str) -> bool:
        return _PATH.search(path) is not None

    def recognises(self, body: bytes) -> bool:
        """Each maker's models take a body of their own, and an ARN does not say whose it is."""
        return b'"anthropic_version"' in body

    def read_envelope(self, conversation: Conversation, path: str, headers: Mapping[str, str]) -> None:
        conversation.private.update(api_version="", betas="")
        if match := _PATH.search(path):
            conversation.model, conversation.stream = unquote(match[1]), bool(match[2])

    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        super().read_request(conversation, request | {"stream": conversation.stream}, recall)

    def write(self, conversation: Conversation, reply: WireReply) -> Response:
        native = super().write(conversation, reply)
        headers = {
            "x-amzn-requestid": reply.id,
            "x-amzn-bedrock-input-token-count": str(reply.input_tokens),
            "x-amzn-bedrock-output-token-count": str(reply.output_tokens),
        }
        if not conversation.stream:
            return native._replace(headers={"content-type": "application/json", **headers})
        events = (event for event in native.chunks if not event.startswith((b"event: ping", b"event: error")))
        payloads = (b64encode(event.partition(b"data: ")[2].strip()).decode() for event in events)
        frames = [event_frame("chunk", {"bytes": payload}) for payload in payloads]
        return frame_stream([*frames, error_frame(reply.error)] if reply.error else frames, headers)

    def write_problem(self, conversation: Conversation, problem: Problem) -> Response:
        return error_response(problem)
