import functools
import sys
from decimal import Decimal
from graphlib import TopologicalSorter
from inspect import Parameter
from types import ModuleType
from typing import Annotated

import pytest
from pydantic import ConfigDict, TypeAdapter

from agentchaos.hosts.python.type_caches import TypeCaches


class UsersOwn:
    pass


@pytest.fixture
def library(monkeypatch):
    module = ModuleType("library")
    module.__file__ = "/site-packages/library.py"
    monkeypatch.setitem(sys.modules, "library", module)
    return module


@pytest.mark.parametrize("size", [None, 8])
@pytest.mark.parametrize(
    ("arguments", "keywords", "is_repeated"),
    [
        ((Decimal,), {}, True),
        ((list[Decimal] | None,), {"include_extras": True}, True),
        (((Parameter("amount", Parameter.KEYWORD_ONLY, annotation=float),),), {}, True),
        (((Parameter("amount", Parameter.KEYWORD_ONLY, annotation=float, default=1),),), {}, False),
        ((Annotated[int, TopologicalSorter()], "kind"), {}, True),  # The mark equals no copy of itself.
        ((), {}, False),
        (("production",), {}, False),
        ((None, True), {}, False),
        (("https://payments.invalid",), {}, False),
        ((Decimal,), {"base_url": "https://payments.invalid"}, False),
        ((list[UsersOwn],), {}, False),
    ],
)
def test_the_host_repeats_only_calls_about_the_types_of_libraries(library, size, arguments, keywords, is_repeated):
    calls = []
    library.cached = functools.lru_cache(size)(lambda *given, **named: calls.append((given, named)))
    caches = TypeCaches()
    library.cached(int)
    caches.survey()

    library.cached(*arguments, **keywords)
    missed = list(caches.missed())
    library.cached.cache_clear()
    calls.clear()
    for call in missed:
        caches.repeat(call)

    assert calls == ([(arguments, keywords)] if is_repeated else [])


def test_the_host_builds_a_validator_that_a_child_had_to_build(library, monkeypatch):
    library.used, library.unused = (TypeAdapter(list[int], config=ConfigDict(defer_build=True)) for _ in range(2))
    caches = TypeCaches()
    caches.survey()

    with monkeypatch.context() as in_the_child:
        in_the_child.setattr(library.used, "pydantic_complete", True)
        missed = list(caches.missed())
    for work in missed:
        caches.repeat(work)

    assert (library.used.pydantic_complete, library.unused.pydantic_complete) == (True, False)
