"""Searching the live objects of this process. No attribute is looked up, so none of the agent's code runs."""

import gc
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from types import (
    AsyncGeneratorType,
    CellType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    MethodType,
    ModuleType,
)
from typing import Any

from agentchaos.libraries import is_library_file

_PLAIN = (dict, list, tuple, set, frozenset, CellType)
RUNNING = (FrameType, CoroutineType, GeneratorType, AsyncGeneratorType)
"""A call under way may have a tool among its variables, but its function is not that tool's body."""
_frozen_functions: dict[str, list[FunctionType]] = {}
"""By module. A worker freezes its objects before it forks, and a child that searched them would copy every page."""


def is_library_function(function: FunctionType) -> bool:
    return is_library_file(str(function.__globals__.get("__file__") or function.__code__.co_filename))


def is_ours(item: object) -> bool:
    module = module_of(item) if type(item) is FunctionType else type(item).__module__
    return type(module) is str and module.partition(".")[0] == "agentchaos"


def module_of(function: FunctionType) -> str:
    """Where its code was written. `__module__` may have been copied from what it wraps."""
    return str(function.__globals__.get("__name__", ""))


def attributes(item: object) -> Mapping[str, Any]:
    with suppress(AttributeError, TypeError):
        return dict(object.__getattribute__(item, "__dict__"))
    return {}


def is_instance(item: object) -> bool:
    """An object of some class's own, as opposed to a container, a function, a class or a module."""
    return not issubclass(type(item), (*_PLAIN, FunctionType, MethodType, type, ModuleType, CodeType, *RUNNING))


def index_before_forking(modules: Iterable[str]) -> None:
    if wanted := {name for name in modules if name in sys.modules} - _frozen_functions.keys():
        gc.unfreeze()
        found = functions_in(wanted)
        _frozen_functions.update({name: [each for each in found if module_of(each) == name] for name in wanted})


def functions_in(modules: Collection[str]) -> list[FunctionType]:
    young = (item for item in gc.get_objects() if type(item) is FunctionType and module_of(item) in modules)
    return list(dict.fromkeys((*(each for name in modules for each in _frozen_functions.get(name, ())), *young)))


def holders_of(names: Collection[str]) -> dict[str, list[object]]:
    """For each name, the objects that go by it, and what is filed under it."""
    gc.unfreeze()
    everything = gc.get_objects()
    referents = gc.get_referents(*everything)
    texts = [item for item in referents if type(item) is str]
    spellings = _spellings(names, set(texts))
    holders: dict[str, list[object]] = defaultdict(list)
    for table in [item for item in everything if type(item) is dict and not item.keys().isdisjoint(names)]:
        # A module's or a class's names are only those of its functions, which are found by themselves.
        if "__builtins__" not in table and "__module__" not in table:
            for name in table.keys() & names:
                holders[name].append(table[name])
    for name, owner in _named_out_of_sight(names, referents):
        holders[name].append(owner)
    copies = {id(text): text for text in texts if text in spellings}
    del everything, referents, texts
    for holder in gc.get_referrers(*copies.values()) if copies else ():
        if holder is not copies and not is_ours(holder):
            held = {name for item in gc.get_referents(holder) if id(item) in copies for name in spellings[item]}
            # What holds several names is a list of tools, not one of them.
            if len(held) == 1:
                holders[held.pop()].append(holder)
    return _with_owners(holders)


def _named_out_of_sight(names: Collection[str], referents: list[object]) -> Iterator[tuple[str, object]]:
    """The collector does not list a `__dict__` that holds only texts and numbers."""
    tables = [item for item in referents if type(item) is dict and not gc.is_tracked(item)]
    naming = [table for table in tables if any(type(value) is str and value in names for value in table.values())]
    for owner in gc.get_referrers(*naming) if naming else ():
        values = attributes(owner).values() if is_instance(owner) and not is_ours(owner) else ()
        if len(held := {value for value in values if type(value) is str and value in names}) == 1:
            yield held.pop(), owner


def _spellings(names: Collection[str], texts: set[str]) -> dict[str, set[str]]:
    """Frameworks turn a title into a slug, and put the name of a server or a toolkit in front."""
    slugs: dict[str, set[str]] = defaultdict(set)
    for name in names:
        slugs[name.lower()].add(name)
    longest = max(map(len, names), default=0)
    found = {text: slugs[slug] for text in texts if len(text) <= longest and (slug := _slug(text)) in slugs}
    return found | {name: {name} for name in names}


def _slug(text: str) -> str:
    return text.lower().replace(" ", "_")


def _with_owners(holders: dict[str, list[object]]) -> dict[str, list[object]]:
    """A name may be kept in an object's `__dict__`, in its class, or in a record of metadata."""
    latest: Mapping[str, list[object]] = holders
    for _ in range(2):
        parts = {id(item): (name, item) for name, items in latest.items() for item in items if _is_a_part(item)}
        latest = defaultdict(list)
        for owner in gc.get_referrers(*(item for _, item in parts.values())) if parts else ():
            if (is_instance(owner) and not is_ours(owner)) or _is_a_dict_of_attributes(owner):
                held = {parts[id(item)][0] for item in gc.get_referents(owner) if id(item) in parts}
                # A table that files it under its name holds other tools too, which may not be on offer.
                if len(held) == 1 and not (type(owner) is dict and held <= owner.keys()):
                    latest[held.pop()].append(owner)
        for name, owners in latest.items():
            holders[name] += owners
    return dict(holders)


def _is_a_dict_of_attributes(item: object) -> bool:
    return type(item) is dict and "__builtins__" not in item and any(map(callable, item.values()))


def _is_a_part(item: object) -> bool:
    if type(item) is dict:
        return True
    # A record of metadata may hold the class of the tool's arguments, but nothing that does work.
    workers = (value for value in attributes(item).values() if callable(value) and not isinstance(value, type))
    return is_instance(item) and gc.is_tracked(item) and not any(True for _ in workers)
