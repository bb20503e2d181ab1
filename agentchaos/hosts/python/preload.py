"""What libraries put off until first use: imports, and building pydantic models. It is most of a short run."""

import os
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]) + os.sep)


def is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return "-packages" in file or file.startswith(_LIBRARY_FOLDERS)


def watch_first_uses() -> Callable[[], list[str]]:
    """For good: only for a child. The result lists each `module` imported and `module:Model` built since."""
    loaded, built, rebuild = set(sys.modules), [], vars(BaseModel)["model_rebuild"].__func__

    def rebuild_and_note(model: type[BaseModel], /, *, _parent_namespace_depth: int = 2, **options: Any) -> Any:
        built.append(f"{model.__module__}:{model.__qualname__}")
        # pydantic looks for forward references in its caller's frame, which is now one further up.
        return rebuild(
            model, _parent_namespace_depth=_parent_namespace_depth and _parent_namespace_depth + 1, **options
        )

    def first_uses() -> list[str]:
        imported = [name for name in list(sys.modules) if name not in loaded]
        return [name for name in (*imported, *built) if is_library(name.partition(":")[0])]

    type.__setattr__(BaseModel, "model_rebuild", classmethod(rebuild_and_note))
    return first_uses


def prepare(name: str) -> None:
    module, _, model = name.partition(":")
    with suppress(Exception):  # The child will do it for itself.
        loaded = import_module(module)
        if model:
            getattr(loaded, model).model_rebuild()
