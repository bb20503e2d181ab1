"""What libraries work out about a type and keep in an `lru_cache`, such as its hints or its validator.

Each child would work it out again, which is a third of a short run. So a child lists its misses, and the host repeats
them. Only calls about libraries' types are repeated, since any other cache may hold a setting or a connection.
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

from agentchaos.libraries import is_library_module

_CACHE = type(functools.cache(len))


class TypeCaches:
    def __init__(self) -> None:
        self._searched: set[str] = set()
        self._caches: dict[int, Any] = {}
        """By id, which a fork keeps."""
        self._misses: dict[int, int] = {}

    def survey(self) -> None:
        """In the host, before it forks."""
        fresh = sys.modules.keys() - self._searched
        self._searched |= fresh
        for module in filter(is_library_module, fresh):
            held = getattr(sys.modules[module], "__dict__", {}).values()
            self._caches |= {id(value): value for value in held if type(value) is _CACHE}
        self._misses = {place: cache.cache_info().misses for place, cache in self._caches.items()}

    def missed(self) -> Iterator[bytes]:
        """In a child: the calls that it has had to make since the survey."""
        for place, before in self._misses.items():
            if (count := self._caches[place].cache_info().misses - before) > 0:
                with suppress(Exception):  # Another thread of the agent's may be using the cache.
                    yield from _pickled(place, _latest_calls(self._caches[place], count))

    def repeat(self, call: bytes) -> None:
        class LibrariesOnly(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                if module not in sys.builtin_module_names and not is_library_module(module):
                    raise pickle.UnpicklingError(module)
                return super().find_class(module, name)

        with suppress(Exception):  # The child will do it for itself.
            place, arguments, keywords = LibrariesOnly(io.BytesIO(call)).load()
            self._caches[place](*arguments, **keywords)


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
        given = [each for each in (*arguments, *keywords.values()) if each is not None and type(each) is not bool]
        if _is_about_types(tuple(given)):
            with suppress(Exception):  # A local class cannot be named to the host.
                yield pickle.dumps((place, arguments, keywords))


def _is_about_types(value: object) -> bool:
    if type(value) is tuple:
        return bool(value) and all(map(_is_about_types, value))
    if type(value) is Parameter:
        return value.default is Parameter.empty and _is_about_types(value.annotation)
    return isinstance(value, type) or get_origin(value) is not None
