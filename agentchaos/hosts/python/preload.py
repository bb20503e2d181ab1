"""What libraries put off until first use: imports, pydantic models and caches. It is most of a short run."""

import platform
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from typing import Any

from pydantic import BaseModel

from agentchaos.hosts.python.type_caches import TypeCaches
from agentchaos.libraries import is_library_module

FirstUse = str | bytes
"""A `module` that was imported, a `module:Model` that was built, or some work on a type."""
_type_caches = TypeCaches()


def watch_first_uses() -> Callable[[], list[FirstUse]]:
    """For good: only for a child. The result lists the first uses since."""
    # Going through all the modules would copy a tenth of the pages that a short run touches.
    newest, built, rebuild = next(reversed(sys.modules)), [], vars(BaseModel)["model_rebuild"].__func__

    def rebuild_and_note(model: type[BaseModel], /, *, _parent_namespace_depth: int = 2, **options: Any) -> Any:
        built.append(f"{model.__module__}:{model.__qualname__}")
        # pydantic looks for forward references in its caller's frame, which is now one further up.
        return rebuild(
            model, _parent_namespace_depth=_parent_namespace_depth and _parent_namespace_depth + 1, **options
        )

    def first_uses() -> list[FirstUse]:
        imported = list(takewhile(newest.__ne__, reversed(sys.modules)))[::-1]
        return [
            *(name for name in (*imported, *built) if is_library_module(name.partition(":")[0])),
            *_type_caches.missed(),
        ]

    type.__setattr__(BaseModel, "model_rebuild", classmethod(rebuild_and_note))
    return first_uses


def prepare(uses: Iterable[FirstUse]) -> None:
    """Do them in this process, so that its next child need not."""
    platform.platform()  # SDKs send it in a header, and the first call starts a process.
    for use in uses:
        if isinstance(use, bytes):
            _type_caches.repeat(use)
            continue
        module, _, model = use.partition(":")
        with suppress(Exception):  # The child will do it for itself.
            loaded = import_module(module)
            if model:
                getattr(loaded, model).model_rebuild()
    _type_caches.survey()
