"""What libraries work out about a type on first use and then keep, such as its hints or its validator.

Each child would work it out again, which is up to half of a short run. So a child lists what it had to do, and the host
repeats it. Only work on libraries' types is repeated, since any other cache may hold a setting or a connection.
"""

import functools
import gc
import io
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from inspect import Parameter
from itertools import islice
from typing import Any, get_origin

from pydantic import TypeAdapter

from agentchaos.libraries import is_library_module

_CACHE = type(functools.cache(len))


class TypeCaches:
    def __init__(self) -> None:
        self._searched: set[str] = set()
        self._caches: dict[int, Any] = {}
        """By id, which a fork keeps."""
        self._misses: dict[int, int] = {}
        self._unbuilt: dict[int, TypeAdapter[Any]] = {}

    def survey(self) -> None:
        """In the host, before it forks."""
        fresh = sys.modules.keys() - self._searched
        self._searched |= fresh
        for module in filter(is_library_module, fresh):
            for value in getattr(sys.modules[module], "__dict__", {}).values():
                if type(value) is _CACHE:
                    self._caches[id(value)] = value
                elif type(value) is TypeAdapter and not value.pydantic_complete:
                    self._unbuilt[id(value)] = value
        self._misses = {place: cache.cache_info().misses for place, cache in self._caches.items()}

    def missed(self) -> Iterator[bytes]:
        """In a child: what it has had to do since the survey."""
        yield from (pickle.dumps((place, (), {})) for place, each in self._unbuilt.items() if each.pydantic_complete)
        for place, before in self._misses.items():
            if (count := self._caches[place].cache_info().misses - before) > 0:
                with suppress(Exception):  # Another thread of the agent's may be using the cache.
                    yield from _pickled(place, _latest_calls(self._caches[place], count))

    def repeat(self, work: bytes) -> None:
        with suppress(Exception):  # The child will do it for itself.
            place, arguments, keywords = _HostUnpickler(io.BytesIO(work)).load()
            if place in self._unbuilt:
                self._unbuilt.pop(place).rebuild()
            else:
                self._caches[place](*arguments, **keywords)


class _ChildPickler(pickle.Pickler):
    def persistent_id(self, value: object) -> tuple[int, type] | None:
        """A mark in an `Annotated` type may be equal only to itself, so the host needs its own and not a copy."""
        kind = type(value)
        is_a_mark = kind.__eq__ is object.__eq__ and gc.is_tracked(value) and not callable(value)
        return (id(value), kind) if is_a_mark else None


class _HostUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module not in sys.builtin_module_names and not is_library_module(module):
            raise pickle.UnpicklingError(module)
        return super().find_class(module, name)

    def persistent_load(self, mark: tuple[int, type]) -> object:
        gc.unfreeze()
        return next(each for each in gc.get_referrers(mark[1]) if (id(each), type(each)) == mark)


def _latest_calls(cache: Any, count: int) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    """A cache shows its entries only to the collector: its table, its function, and the mark before keywords."""
    if cache.cache_parameters()["typed"]:
        return
    parts = gc.get_referents(cache)
    at = next(index for index, part in enumerate(parts) if part is cache.__wrapped__)
    for key in list(islice(reversed(parts[at - 1]), count)):
        if type(key) is tuple:
            mark = next((index for index, item in enumerate(key) if item is parts[at + 1]), len(key))
            yield key[:mark], dict(zip(key[mark + 1 :: 2], key[mark + 2 :: 2], strict=True))


def _pickled(place: int, calls: Iterable[tuple[tuple[Any, ...], dict[str, Any]]]) -> Iterator[bytes]:
    for arguments, keywords in calls:
        if _is_about_types(tuple(each for each in (*arguments, *keywords.values()) if not _is_an_option(each))):
            with suppress(Exception):  # A local class cannot be named to the host.
                _ChildPickler(data := io.BytesIO()).dump((place, arguments, keywords))
                yield data.getvalue()


def _is_an_option(value: object) -> bool:
    return value is None or type(value) is bool or (type(value) is str and value.isidentifier())


def _is_about_types(value: object) -> bool:
    if type(value) is tuple:
        return bool(value) and all(map(_is_about_types, value))
    if type(value) is Parameter:
        return value.default is Parameter.empty and _is_about_types(value.annotation)
    return isinstance(value, type) or get_origin(value) is not None
