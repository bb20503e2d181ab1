import functools
import sys
from decimal import Decimal
from inspect import Parameter
from types import ModuleType

import pytest

from agentchaos.hosts.python.type_caches import TypeCaches


class UsersOwn:
    pass


@pytest.mark.parametrize("size", [None, 8])
@pytest.mark.parametrize(
    ("arguments", "keywords", "is_repeated"),
    [
        ((Decimal,), {}, True),
        ((list[Decimal] | None,), {"include_extras": True}, True),
        (((Parameter("amount", Parameter.KEYWORD_ONLY, annotation=float),),), {}, True),
        (((Parameter("amount", Parameter.KEYWORD_ONLY, annotation=float, default=1),),), {}, False),
        ((), {}, False),
        ((None, True), {}, False),
        (("https://payments.invalid",), {}, False),
        ((Decimal,), {"base_url": "https://payments.invalid"}, False),
        ((list[UsersOwn],), {}, False),
    ],
)
def test_the_host_repeats_only_calls_about_the_types_of_libraries(monkeypatch, size, arguments, keywords, is_repeated):
    calls, library = [], ModuleType("library")
    library.cached = functools.lru_cache(size)(lambda *given, **named: calls.append((given, named)))
    monkeypatch.setitem(sys.modules, "library", library)
    caches = TypeCaches(lambda module: module in ("library", "decimal", "inspect", "types", "typing"))
    library.cached(int)
    caches.survey()

    library.cached(*arguments, **keywords)
    missed = list(caches.missed())
    library.cached.cache_clear()
    calls.clear()
    for call in missed:
        caches.repeat(call)

    assert calls == ([(arguments, keywords)] if is_repeated else [])
