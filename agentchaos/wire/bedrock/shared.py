"""What Bedrock's two APIs share: errors, and AWS's binary event stream."""

from struct import pack
from zlib import crc32

from pydantic_core import to_json

from agentchaos.wire.bedrock.request import FROM_MODEL
from agentchaos.wire.neutral import Problem, Response
from agentchaos.wire.reading import Json
from agentchaos.wire.writing import PADDING, ErrorTable, json_response

_STRING_HEADER = 7
_FRAME_OVERHEAD_BYTES = 16
# Bedrock passes on the words of whichever model it hosts.
_OVERFLOW_WORDINGS = (
    "Input is too long for requested model.",
    FROM_MODEL + "prompt is too long: {tokens} tokens > {window} maximum",
    FROM_MODEL + "Input Tokens Exceeded: Number of input tokens exceeds maximum length. "
    "Please update the input to try again.",
    FROM_MODEL + "This model's maximum context length is {window} tokens. Please reduce the length of the prompt.",
)
_OTHER_ERRORS = {
    "rate-limit": [
        (429, "ThrottlingException", "Too many tokens, please wait before trying again."),
        (429, "ThrottlingException", "Too many requests, please wait before trying again."),
    ],
    "quota": [(429, "ThrottlingException", "Too many tokens per day, please wait before trying again.")],
    "overloaded": [(503, "ServiceUnavailableException", "Bedrock is unable to process your request.")],
    "server-error": [(500, "InternalServerException", "The server encountered an internal error.")],
    "auth": [
        (403, "AccessDeniedException", "You don't have access to the model with the specified model ID."),
        (403, "UnrecognizedClientException", "The security token included in the request is invalid."),
    ],
}
_ERRORS = ErrorTable("ValidationException", _OVERFLOW_WORDINGS, _OTHER_ERRORS)


def error_response(problem: Problem) -> Response:
    """Bedrock never says how long to wait."""
    status, exception, message = _ERRORS.describe(problem)
    headers = {"x-amzn-requestid": "error", "x-amzn-errortype": exception}
    return json_response(status, {"message": message}, headers)


def frame_stream(frames: list[bytes], headers: dict[str, str]) -> Response:
    return Response(200, {"content-type": "application/vnd.amazon.eventstream", **headers}, frames)


def event_frame(name: str, payload: Json) -> bytes:
    return _frame("event", name, {**payload, "p": PADDING})


def error_frame(problem: Problem) -> bytes:
    _, exception, message = _ERRORS.describe(problem)
    return _frame("exception", exception[0].lower() + exception[1:], {"message": message})


def _frame(kind: str, name: str, payload: Json) -> bytes:
    """One message of AWS's binary event stream. `kind` is `event` or `exception`."""
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        pack("B", len(key)) + key.encode() + pack(">BH", _STRING_HEADER, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = to_json(payload)
    prelude = pack(">II", _FRAME_OVERHEAD_BYTES + len(headers) + len(body), len(headers))
    message = prelude + pack(">I", crc32(prelude)) + headers + body
    return message + pack(">I", crc32(message))
