"""Guards that sit around one call, and how they are put around a function.

A guard is written once, as a coroutine. Around a sync function it waits by blocking, so it never suspends
and needs no event loop.
"""

import asyncio
import copy
import dis
import functools
import hashlib
import inspect
import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from itertools import pairwise
from types import CodeType
from typing import Any, TypeVar, cast

from pydantic_core import to_jsonable_python

from agentchaos.guards.events import Stopped
from agentchaos.guards.failures import Doubted, failure_text
from agentchaos.guards.frameworks import call_id_in, is_control_flow, is_injected
from agentchaos.guards.messages import as_text
from agentchaos.guards.threads import in_thread

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])

IDEMPOTENCY_KEY = "idempotency_key"


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    returns: Any = Any
    """The declared type of the result."""
    takes_key: bool = False
    added: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments that guards supply."""
    blocking: bool = False
    """The caller is sync."""
    id: str = ""
    """The same for a replay of this call, and for no other call of its turn. It is empty if unknown."""
    notes: list[str] = field(default_factory=list, compare=False)
    """What guards want the model to be told beside the result."""
    writes: bool | None = False
    """None means that nobody has said."""
    follows: str = ""
    """The id of the run's latest call that may have written, if that is known."""
    said: str | None = None
    """The text of the reply that made the call, where the model can confirm it. None if no guard reads replies."""
    passed: Mapping[str, Any] | None = None
    """What the tool will be passed, where the application may have changed the model's `arguments`."""

    def told(self, result: Any) -> Any:
        """The result with the notes, each of which is told once."""
        notes, self.notes[:] = list(self.notes), []
        return "\n".join([str(as_text(result)), *notes]) if notes or isinstance(result, Doubted) else result

    async def sleep(self, seconds: float) -> None:
        if self.blocking:
            time.sleep(seconds)
        else:
            await asyncio.sleep(seconds)

    async def run(self, work: Callable[[], _T], *, slow: bool) -> _T:
        return await in_thread(work) if slow and not self.blocking else work()

    def fingerprint(self, *context: str) -> str:
        """Equal for the same tool and arguments, whatever their order and whether 40 is written 40.0."""
        data = to_jsonable_python(dict(self.arguments), fallback=_without_address)
        text = _sorted_json([*context, self.name, _with_whole_numbers(json.dumps(data))])
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def _without_address(value: object) -> str:
    """No model sent this argument. It is something like a connection, and must read the same after a restart."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


_sorted_json = json.JSONEncoder(sort_keys=True).encode
_with_whole_numbers = json.JSONDecoder(parse_float=_number).decode

Proceed = Callable[[Call], Awaitable[Any]]


class CallGuard(ABC):
    supplies_key = False

    @abstractmethod
    async def around(self, call: Call, proceed: Proceed) -> Any:
        """Return the call's result, having awaited `proceed(call)` any number of times."""

    def wrap(self, function: _Function) -> _Function:
        """Guard a sync or async function, keeping its name, docstring and signature."""
        return protect(function, self)


def chain(guards: Iterable[CallGuard | None], innermost: Proceed) -> Proceed:
    proceed = innermost
    for guard in reversed([guard for guard in guards if guard]):
        proceed = functools.partial(guard.around, proceed=proceed)
    return proceed


_SCALARS = frozenset({str, int, float, bool, type(None)})


async def read_out(call: Call, result: Any) -> Any:
    """An iterator can be read only once, so whoever must look at one passes on a list."""
    if type(result) in _SCALARS:
        return result
    if isinstance(result, AsyncIterator) and not call.blocking:
        return [item async for item in result]
    return await call.run(lambda: _with_lists(result), slow=True) if _holds_iterator(result) else result


def _holds_iterator(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return not _SCALARS.issuperset(map(type, parts)) and any(map(_holds_iterator, parts))
    if type(value) in _SCALARS or isinstance(value, type):
        return False
    if is_dataclass(value):
        return any(_holds_iterator(getattr(value, each.name, None)) for each in fields(value))
    return isinstance(value, Iterator)


def _with_lists(value: Any) -> Any:
    if not _holds_iterator(value):
        return value
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        items = [_with_lists(item) for item in value]
        return getattr(value, "_make", tuple)(items) if isinstance(value, tuple) else items
    record = copy.copy(value)
    for each in fields(value):
        object.__setattr__(record, each.name, _with_lists(getattr(value, each.name, None)))  # It may be frozen.
    return record


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function, eval_str=True)
    except NameError:  # An annotation names something that is imported only for type checkers.
        return inspect.signature(function)


def with_stored_signature(method: _Function) -> _Function:
    """For a hook that its framework inspects at every call, which would cost more than most guards do."""
    vars(method)["__signature__"] = inspect.signature(method)
    return method


def declared_result(function: Callable[..., Any], signature: inspect.Signature) -> Any:
    """With no annotation, None is a failure unless the function has nothing else to return."""
    declared = signature.return_annotation
    if declared is signature.empty:
        code = getattr(inspect.unwrap(function), "__code__", None)
        return object if code and _returns_only_none(code) else Any
    return Any if isinstance(declared, str) else declared


@functools.lru_cache(maxsize=512)
def _returns_only_none(code: CodeType) -> bool:
    for before, step in pairwise(dis.get_instructions(code)):
        if step.opname == "RETURN_CONST" and step.argval is not None:  # Python 3.12 and 3.13.
            return False
        loads_none = before.opname == "LOAD_CONST" and before.argval is None
        if step.opname == "RETURN_VALUE" and (step.is_jump_target or not loads_none):
            return False
    return True


def protect(function: _Function, *guards: CallGuard) -> _Function:
    """Put several guards around a function, the first outermost."""
    signature = signature_of(function)
    returns = declared_result(function, signature)
    blocking = not inspect.iscoroutinefunction(function)
    takes_key = IDEMPOTENCY_KEY in signature.parameters
    journalled = any(guard.supplies_key for guard in guards)
    defaults = {name: p.default for name, p in signature.parameters.items() if p.default is not p.empty}

    hints = {name: p.annotation for name, p in signature.parameters.items()}

    async def guarded(*args: Any, **kwargs: Any) -> Any:
        async def invoke(call: Call) -> Any:
            result = function(*args, **{**kwargs, **call.added})
            return result if blocking else await result

        # Keywords are not bound, since a function may accept some that its signature does not show.
        arguments = {**defaults, **signature.bind_partial(*args).arguments, **kwargs}
        arguments.pop(IDEMPOTENCY_KEY, None)
        injected = [name for name, value in arguments.items() if is_injected(hints.get(name), value)]
        call_id = max((call_id_in(hints.get(name), arguments.pop(name)) for name in injected), default="")
        call = Call(function.__name__, arguments, returns, takes_key, blocking=blocking, id=call_id, writes=journalled)
        result = await chain(guards, invoke)(call)
        # A framework hands the result to a model. Any other caller needs it as it is.
        return call.told(result) if injected else result

    def guarded_sync(*args: Any, **kwargs: Any) -> Any:
        return run_blocking(guarded(*args, **kwargs))

    wrapper: Any = functools.wraps(function)(guarded_sync if blocking else guarded)
    if takes_key and journalled:
        # Frameworks offer the signature to the model, which must not choose the key.
        shown = [p for name, p in signature.parameters.items() if name != IDEMPOTENCY_KEY]
        wrapper.__signature__ = signature.replace(parameters=shown)
        wrapper.__annotations__ = kept = {n: a for n, a in function.__annotations__.items() if n != IDEMPOTENCY_KEY}
        wrapper.__annotate__ = lambda form: dict(kept)  # What a further functools.wraps copies, from Python 3.14.
    return cast(_Function, wrapper)


def run_blocking(coroutine: Coroutine[Any, Any, _T]) -> _T:
    """Finish a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return cast(_T, finished.value)
    coroutine.close()
    raise RuntimeError("a guard around a sync function must wait with Call.sleep or Call.run")


class ReportFailure(CallGuard):
    """Returns a tool's error as text, for frameworks in which an exception would end the run.

    It also adds the guards' notes to a result. A framework's own signals, such as an interrupt, pass through.
    """

    async def around(self, call: Call, proceed: Proceed) -> Any:
        try:
            return call.told(await proceed(call))
        except Exception as error:
            if isinstance(error, Stopped) or is_control_flow(error):
                raise
            return failure_text(call.name, error)
