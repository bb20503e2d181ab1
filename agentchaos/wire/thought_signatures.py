"""Gemini's thought signatures, which it wants back on its own API and on Chat Completions alike."""

import re
from base64 import b64encode

from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import model_version, reject

# It needs no padding and is the same in both base64 alphabets, so clients return it unchanged.
SIGNATURE = b64encode(b"agentchaos thought sign.").decode()

_PLACEHOLDERS = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
_VALID_SIGNATURES = (
    SIGNATURE,
    *_PLACEHOLDERS,
    *(b64encode(text.encode()).decode().rstrip("=") for text in _PLACEHOLDERS),
)
GEMINI_VERSION = re.compile(r"gemini-([0-9]{1,2})(?:\.([0-9]{1,2}))?(?![0-9])")


def signs_calls(model: str) -> bool:
    return model_version(GEMINI_VERSION, model) >= (3, 0)


def check_signature(conversation: Conversation, name: object, signature: object) -> None:
    if not signature:
        message = "Function call is missing a thought_signature in functionCall parts."
        reject(conversation, f"{message} Additional data, function call `default_api:{name}`.")
    elif type(signature) is not str or signature.rstrip("=") not in _VALID_SIGNATURES:
        reject(conversation, "Corrupted thought signature.")
