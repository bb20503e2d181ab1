"""Keeps a blank or bogus tool result from passing as success, and never withholds one that may be true."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args, get_origin, is_typeddict

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.failures import CallFailed, Doubted, ErrorResult
from agentchaos.guards.messages import BlockText, as_text, parse_json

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


def _reads_the_same(result: Any, declared: Any) -> bool:
    """A model gets text, in which 412 is "412", and a record is its JSON."""
    if type(result) in (int, float):
        return declared in (str, int, float)
    return isinstance(result, str) and isinstance(data := parse_json(result), dict | list) and _fits(data, declared)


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


def _declares_error_field(declared: Any) -> bool:
    """Then `error` is a part of the record that was asked for, as in the report on a build."""
    return any("error" in getattr(each, "__annotations__", ()) for each in (declared, *get_args(declared)))


def _is_the_page_asked_for(call: Call, page: str) -> bool:
    return not _ERROR_PAGE.search(page[:5000]) and bool(_ABOUT_PAGES.search(f"{call.name} {dict(call.arguments)}"))


class _Sign(NamedTuple):
    """A way in which a result looks like a failure."""

    returned: str
    complaint: str = ""
    """The words of an error, if it holds any."""


_NOTHING, _BLANK = _Sign("nothing"), _Sign("blank text")


@dataclass(frozen=True, kw_only=True)
class ResultGate(CallGuard):
    """A result that looks like a failure and also breaks its declared type is one, and raises `CallFailed`.

    A result that does only one of these may be true, as an empty file or a log of errors is. It is returned whole,
    as text, below a caution.
    """

    allow_html: bool = False
    allow_blank: bool = False
    exempt_tools: frozenset[str] = frozenset()
    """Tools that never need a caution."""
    strict: bool = False
    """Fail a call in place of each caution."""

    def problem(self, result: Any, declared: Any = Any) -> str | None:
        """Why this result should not be trusted, if there is a reason."""
        sign, _ = self._judge(Call("", returns=declared), result)
        return sign and f"It returned {sign.returned}."

    async def around(self, call: Call, proceed: Proceed) -> Any:
        result = await proceed(call)
        sign, certain = (None, False) if call.name in self.exempt_tools else self._judge(call, result)
        if sign is None:
            return result
        if certain or self.strict:
            reason = f"an error: {sign.complaint}" if sign.complaint else f"{sign.returned}."
            fire("result-gate", f"{call.name}: It returned {reason[:300]}")
            raise (ErrorResult if sign.complaint else CallFailed)("result-gate", f"It returned {reason[:2000]}")
        fire("result-gate", f"cautioned the model: {call.name} returned {sign.returned}")
        caution = f"Failure is possible: {call.name} returned {sign.returned}."
        advice = "Rely on that only if it is a sensible answer to this call."
        if sign.complaint and call.writes:
            advice += " The call may have done part of its work, so check before you repeat it."
        shown = "" if sign in (_NOTHING, _BLANK) else f" The whole result:\n{as_text(result)}"
        return Doubted(f"{caution} {advice}{shown}", sign.complaint[:300])

    def _judge(self, call: Call, result: Any) -> tuple[_Sign | None, bool]:
        """What is suspect about the result, and whether that settles that the call failed."""
        if result is None and self.allow_blank:
            return None, False
        sign = self._look(call, result)
        fits = call.returns is Any or isinstance(result, BlockText) or _fits(result, call.returns)
        if sign in (_NOTHING, _BLANK) and (call.writes is not False or call.id):
            # A write owes no answer, and a lookup may miss whatever it declares. The model that made the call can
            # weigh that. Code that calls a read relies on the annotation.
            return None if call.writes and fits else sign, False
        if fits:
            return sign, False
        if sign is None and _reads_the_same(result, call.returns):
            return self._look(call, parse_json(as_text(result))), False
        return sign or _Sign(f"{type(result).__name__} data that does not fit its declared type"), sign is not None

    def _look(self, call: Call, result: Any) -> _Sign | None:
        if result is None:
            return None if call.returns is not Any and _fits(None, call.returns) else _NOTHING
        if isinstance(result, Mapping) and _reports_error(result) and not _declares_error_field(call.returns):
            return _Sign("a record with an error field", str(result["error"]))
        if not isinstance(result, str) or _is_declared_value(result, call.returns):
            return None
        start = result[:200]
        if not result.translate(_INVISIBLE).strip():
            return None if self.allow_blank else _BLANK
        if _ERROR_TEXT.match(start) and not _MEASURE.match(start):
            return _Sign("text that reads like an error", result.strip())
        if _HTML.match(start) and not (self.allow_html or _is_the_page_asked_for(call, result)):
            title = _ERROR_PAGE.search(result[:5000])
            return _Sign("a web page", f"a web page, {result[title.start(2) :].partition('<')[0]}" if title else "")
        return None
