"""Keeps a blank or bogus tool result from passing as success."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from typing import Any, Literal, get_args, get_origin, is_typeddict

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.failures import CallFailed, ErrorResult

_OUTAGE = r"internal\ server\ error|bad\ gateway|service\ unavailable|gateway\ time-?out|too\ many\ requests"
# The punctuation tells "Error: no route" from "Error budget: 42% left".
_ERROR_TEXT = re.compile(
    rf"""\s*(
        ((?-i:[\w.]*(Error|Exception))|(\w+\.)*(error|exception)|错误|ข้อผิดพลาด)
            (\ \d{{3}})?(\s*([:：!]|-\ |$)|\(|\ \((code|\d{{3}}\)))
      | (fatal|failed|failure)\s*([:!]|-\ )
      | \[(error|fatal)\] | traceback\ \(most\ recent | an?\ (unexpected\ )?error\ (has\ )?occurred
      | [45]\d\d:?\ ({_OUTAGE}) | ({_OUTAGE})\s*([.:!(\n]|$)
      | http(/[\d.]+)?\ [45]\d\d\b(?!\ (is|means)\b)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# "Failed: 0, Passed: 12" and "Error: 0.04" measure something.
_MEASURE = re.compile(r"\s*\w+\s*[:：]\s*(none|[±+-]?(\d{1,2}|\d+\.\d+)( ?[%a-z]{1,2})?)\s*([,;|/\n]|$)", re.IGNORECASE)
_NO_ERROR = ("", "none", "null", "ok", "success", "0", "200", "false")
_ABOUT_PAGES = re.compile(r"html|https?://|\burl\b|web_?page|_page\b|render|template", re.IGNORECASE)
_ERROR_PAGE = re.compile(rf"<(title|h1)[^>]*>\s*((error\ )?[45]\d\d\b|error\s*[:<]|{_OUTAGE})", re.IGNORECASE)
_HTML = re.compile(r"\s*<(!doctype html|html|head|body)\b", re.IGNORECASE)
_INVISIBLE = str.maketrans("", "", "\u200b\ufeff\x00")


@lru_cache(maxsize=512)
def _adapter(declared: Any) -> TypeAdapter[Any] | None:
    try:
        return TypeAdapter(declared)
    except PydanticUserError:
        return None


def _fits(result: Any, declared: Any) -> bool:
    if isinstance(result, Iterator):
        return True  # Checking its items would use them up.
    try:
        adapter = _adapter(declared)
    except TypeError:  # The annotation cannot be hashed.
        adapter = _adapter.__wrapped__(declared)
    if adapter is None:
        return _has_outline(result, declared)
    try:
        adapter.validate_python(result)
    except ValidationError:
        return False
    except PydanticUserError:  # The type names another that is not defined.
        return True
    return True


def _has_outline(result: Any, declared: Any) -> bool:
    """What can be told of a type that pydantic does not take."""
    if is_typeddict(declared):
        return isinstance(result, Mapping)
    try:
        return isinstance(result, get_origin(declared) if get_origin(declared) in (list, dict) else declared)
    except TypeError:  # A protocol, or a union of such types.
        return True


def _reports_error(record: Mapping[Any, Any]) -> bool:
    """Whether a record's `error` tells of a failure, and is not a measurement, a count or an all-clear."""
    error = record.get("error")
    if any(_affirms(record.get(key)) for key in ("ok", "success")):
        return False  # It says that it worked, or is a table by severity, as of colours or labels.
    if isinstance(error, Mapping):
        if "code" in error:
            return str(error["code"]).lower() not in _NO_ERROR
        return any(_is_complaint(value) for value in error.values())
    if isinstance(error, list | tuple):
        return any(_is_complaint(item) or isinstance(item, Mapping) for item in error)
    if type(error) is int:
        counts = [value for value in record.values() if type(value) in (int, float)]
        return str(error) not in _NO_ERROR and len(counts) == 1
    return error is True or isinstance(error, BaseException) or _is_complaint(error)


def _affirms(value: Any) -> bool:
    return value is True or (isinstance(value, str) and value.lower() not in ("", "0", "n", "no", "false"))


def _is_declared_value(result: Any, declared: Any) -> bool:
    """Whether the return annotation lists this very value, as `Literal["ok", "error"]` does."""
    if get_origin(declared) is Literal:
        return result in get_args(declared)
    return isinstance(result, Enum) or any(_is_declared_value(result, each) for each in get_args(declared))


def _is_complaint(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() not in _NO_ERROR and not _MEASURE.match(f"error: {value}")


def _is_the_page_asked_for(call: Call, result: Any) -> bool:
    if not (isinstance(result, str) and _HTML.match(result[:200])) or _ERROR_PAGE.search(result[:5000]):
        return False
    return bool(_ABOUT_PAGES.search(f"{call.name} {dict(call.arguments)}"))


@dataclass(frozen=True, kw_only=True)
class ResultGate(CallGuard):
    """An empty list or dict passes, and so does None where the function declares it."""

    allow_html: bool = False
    allow_blank: bool = False
    exempt_tools: frozenset[str] = frozenset()
    """Tools whose true results can look like failures, such as one that reads a file or runs a command."""

    def problem(self, result: Any, declared: Any = Any) -> str | None:
        """Why this result should not be trusted, if there is a reason."""
        failure = self._failure(result, declared)
        return failure.reason if failure else None

    def _failure(self, result: Any, declared: Any) -> CallFailed | None:
        if result is None:
            expected = self.allow_blank or (declared is not Any and _fits(None, declared))
            return None if expected else CallFailed("result-gate", "It returned nothing.")
        if isinstance(result, str) and not _is_declared_value(result, declared):
            if not self.allow_blank and not result.translate(_INVISIBLE).strip():
                return CallFailed("result-gate", "It returned blank text.")
            if _ERROR_TEXT.match(result[:200]) and not _MEASURE.match(result[:200]):
                return ErrorResult("result-gate", f"It returned an error: {result.strip()[:300]}")
            if not self.allow_html and _HTML.match(result[:200]):
                return CallFailed("result-gate", "It returned a web page in place of data.")
        if isinstance(result, Mapping) and _reports_error(result):
            return ErrorResult("result-gate", f"It returned an error: {str(result['error'])[:300]}")
        if declared is not Any and not _fits(result, declared):
            return CallFailed(
                "result-gate", f"It returned {type(result).__name__} data that does not fit its declared type."
            )
        return None

    async def around(self, call: Call, proceed: Proceed) -> Any:
        result = await proceed(call)
        if call.name in self.exempt_tools:
            return result
        gate = replace(self, allow_html=True) if _is_the_page_asked_for(call, result) else self
        if failure := gate._failure(result, call.returns):
            fire("result-gate", f"{call.name}: {failure.reason}")
            raise failure
        return result
