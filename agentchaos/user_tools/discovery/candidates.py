"""Choosing, among the functions near a tool's name, the one that does the tool's work."""

import dis
import gc
import inspect
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, cast

from agentchaos.user_tools.discovery.heap import RUNNING, is_instance, is_library_function, is_ours
from agentchaos.wire.neutral import OfferedTool

_DESCRIPTORS = (staticmethod, classmethod)
_MAX_DEPTH = 6
_MAX_OBJECTS = 2000
_BY_NAME_ALONE = _MAX_DEPTH + 1


@dataclass(frozen=True)
class Candidate:
    function: FunctionType
    depth: int
    """How many references away from an object that goes by the tool's name."""
    overrides: bool = False


def near(holders: Iterable[object], elsewhere: set[int]) -> Iterator[tuple[object, int]]:
    """What the holders refer to, nearest first. The search does not go on through those `elsewhere`."""
    waiting, seen = deque((holder, 0) for holder in holders), set[int]()
    while waiting and len(seen) < _MAX_OBJECTS:
        item, depth = waiting.popleft()
        if id(item) in seen or not gc.is_tracked(item) or is_ours(item) or (depth and id(item) in elsewhere):
            continue
        seen.add(id(item))
        yield item, depth
        if depth < _MAX_DEPTH:
            waiting.extend((part, depth + 1) for part in _parts(item))


def _parts(item: object) -> list[object]:
    if type(item) is FunctionType:
        return [*(item.__closure__ or ()), *filter(None, [vars(item).get("__wrapped__")])]
    if type(item) is weakref.ref:
        return [item()]
    if type(item) is MethodType:
        return [item.__func__]
    if issubclass(type(item), (type, ModuleType, CodeType, *RUNNING)):
        return []
    return [] if type(item) is dict and "__builtins__" in item else gc.get_referents(item)


def candidates(name: str, holders: list[object], elsewhere: set[int]) -> list[Candidate]:
    # A function holds its own name, which shows nothing of whether it is a tool. Any other was filed under the name.
    holders = [cast(Any, each).__func__ if type(each) in _DESCRIPTORS else each for each in holders]
    loose = [holder for holder in holders if type(holder) is FunctionType and holder.__name__ == name]
    found = [Candidate(each, _BY_NAME_ALONE) for each, _ in near(loose, elsewhere) if type(each) is FunctionType]
    for item, depth in near((holder for holder in holders if not any(holder is each for each in loose)), elsewhere):
        if type(item) is FunctionType:
            found.append(Candidate(item, depth))
        elif depth == 0 and is_instance(item):
            found += _methods(type(item))
        elif depth == 0 and issubclass(type(item), type):
            found += _class_functions(cast(type, item))
    return [each for each in found if not is_ours(each.function) and not _only_wraps(each.function)]


def _methods(kind: type) -> Iterator[Candidate]:
    seen = set[str]()
    for index, base in enumerate(kind.__mro__):
        for name, member in vars(base).items():
            if name not in seen and (name == "__call__" or not name.startswith("__")) and type(member) is FunctionType:
                seen.add(name)
                overrides = name == "__call__" or any(name in vars(above) for above in kind.__mro__[index + 1 :])
                if type(body := inspect.unwrap(member)) is FunctionType:
                    yield Candidate(body, 1, overrides)


def _class_functions(kind: type) -> Iterator[Candidate]:
    """A class that is filed under a tool's name may never have instances. A schema's validators are no such work."""
    if not any("__pydantic_fields__" in vars(base) for base in kind.__mro__):
        for name, member in vars(kind).items():
            if type(member) in _DESCRIPTORS and type(body := inspect.unwrap(member)) is FunctionType:
                yield Candidate(body, 1, any(name in vars(above) for above in kind.__mro__[1:]))


def _only_wraps(function: FunctionType) -> bool:
    """Decorators, such as retries, are the agent's guards and must go on running."""
    return "__wrapped__" in vars(function)


def best(offered: OfferedTool, found: list[Candidate], *, library: bool) -> list[FunctionType]:
    """All that tie, such as a sync and an async body."""
    ranked = [
        (rank, each.function)
        for each in found
        if is_library_function(each.function) == library and (rank := _rank(offered, each, library))
    ]
    first = min((rank for rank, _ in ranked), default=None)
    tied = list(dict.fromkeys(function for rank, function in ranked if rank == first))
    # A class for a tool with no parameters may give its name and its description by methods too.
    tied = [function for function in tied if parameter_names(function.__code__) or not is_inert(function)] or tied
    # Of a method and its helper, the method.
    called = {name for function in tied for name in function.__code__.co_names}
    return [function for function in tied if function.__code__.co_name not in called] or tied


def next_best(offered: OfferedTool, found: list[Candidate], chosen: list[FunctionType]) -> list[FunctionType]:
    """Only those with the tool's parameters. A dispatcher or a validator is hit by the tool's calls too."""
    wanted = set(offered.parameters.get("properties", ()))
    others = [each for each in found if each.function not in chosen]
    fitting = [each for each in others if wanted and wanted <= set(parameter_names(each.function.__code__))]
    return best(offered, fitting, library=False)


def _rank(offered: OfferedTool, candidate: Candidate, library: bool) -> tuple[int, ...] | None:
    function, properties = candidate.function, set(offered.parameters.get("properties", ()))
    names = parameter_names(function.__code__)
    takes_them = properties <= set(names)
    # A lone dict, model or JSON text may hold them all.
    could_take_them = takes_them or bool(function.__code__.co_flags & inspect.CO_VARKEYWORDS) or bool(names)
    named = offered.name in (function.__name__, function.__code__.co_name)
    described = _describes(function, offered.description)
    held = candidate.depth < _BY_NAME_ALONE
    evidence = (
        held and named and takes_them,
        held and described and takes_them,
        named and described and takes_them,
        held and (named or (described and not library)) and could_take_them,
        named and takes_them and not library,
        held and takes_them and bool(properties),
        named and could_take_them and not library,
        candidate.depth <= 2 and could_take_them and not library,
    )
    if True not in evidence:
        return None
    is_method = function.__code__.co_varnames[:1] == ("self",)
    return evidence.index(True), not candidate.overrides, candidate.depth, is_method


def is_merely_near(offered: OfferedTool, function: FunctionType) -> bool:
    properties = set(offered.parameters.get("properties", ()))
    takes_them = properties and properties <= set(parameter_names(function.__code__))
    named = offered.name in (function.__name__, function.__code__.co_name)
    return not (takes_them or named or _describes(function, offered.description))


def is_inert(function: FunctionType) -> bool:
    return not any("CALL" in step.opname for step in dis.get_instructions(function))


def parameter_names(code: CodeType) -> list[str]:
    named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [name for name in named if name not in ("self", "cls")]


def _describes(function: FunctionType, description: str) -> bool:
    opening = " ".join(str(function.__doc__ or "").strip().partition("\n")[0].split())
    return bool(opening) and opening in " ".join(description.split())
