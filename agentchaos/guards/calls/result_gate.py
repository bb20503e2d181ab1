"""Keeps a blank or bogus tool result from passing as success."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.failures import CallFailed

# The punctuation tells "Error: no route" from "Error budget: 42% left".
_ERROR_TEXT = re.compile(
    r"""\s*(
        ([\w.]*(error|exception)|fatal|failed|failure|错误|ข้อผิดพลาด)(\ \d{3})?\s*([:：!(]|-\ |$)
      | \[(error|fatal)\] | traceback\ \(most\ recent | an?\ (unexpected\ )?error\ (has\ )?occurred
      | (http(/[\d.]+)?\ )?([45]\d\d:?\ )?(internal\ server\ error|bad\ gateway|service\ unavailable
                                           |gateway\ time-?out|too\ many\ requests)
      | http(/[\d.]+)?\ [45]\d\d\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_HTML = re.compile(r"\s*<(!doctype html|html|head|body)\b", re.IGNORECASE)
_INVISIBLE = str.maketrans("", "", "\u200b\ufeff\x00")


@lru_cache(maxsize=512)
def _adapter(declared: Any) -> TypeAdapter[Any] | None:
    try:
        return TypeAdapter(declared)
    except PydanticUserError:
        return None


def _fits(result: Any, declared: Any) -> bool:
    try:
        adapter = _adapter(declared)
    except TypeError:  # The annotation cannot be hashed.
        adapter = _adapter.__wrapped__(declared)
    if adapter is None:
        return not isinstance(declared, type) or isinstance(result, declared)
    try:
        adapter.validate_python(result)
    except ValidationError:
        return False
    return True


@dataclass(frozen=True, kw_only=True)
class ResultGate(CallGuard):
    """An empty list or dict passes, and so does None where the function declares it."""

    allow_html: bool = False
    allow_blank: bool = False

    def problem(self, result: Any, declared: Any = Any) -> str | None:
        """Why this result should not be trusted, if there is a reason."""
        if result is None:
            expected = self.allow_blank or (declared is not Any and _fits(None, declared))
            return None if expected else "It returned nothing."
        if isinstance(result, str):
            if not self.allow_blank and not result.translate(_INVISIBLE).strip():
                return "It returned blank text."
            if _ERROR_TEXT.match(result[:200]):
                return f"It returned an error: {result.strip()[:300]}"
            if not self.allow_html and _HTML.match(result[:200]):
                return "It returned a web page in place of data."
        if isinstance(result, Mapping) and result.get("error"):
            return f"It returned an error: {str(result['error'])[:300]}"
        if declared is not Any and not _fits(result, declared):
            return f"It returned {type(result).__name__} data that does not fit its declared type."
        return None

    async def around(self, call: Call, proceed: Proceed) -> Any:
        result = await proceed(call)
        if problem := self.problem(result, call.returns):
            fire("result-gate", f"{call.name}: {problem}")
            raise CallFailed("result-gate", problem)
        return result
